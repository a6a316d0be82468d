import { check } from '../../src/commands/check/check.ts';
import { startDataHub } from '../datahub/stand-in.ts';
import {
  INGESTED_AT,
  TEAM,
  assertion,
  column,
  dataset,
  feature,
  incident,
  mlFeature,
  mlModel,
  modelProperties,
  owned,
} from '../harness/estate.ts';
import { chain, columnNames } from './shapes.ts';

/** The GMS requests that `check` makes for 20 features over a chain of five tables with 30 columns each, one the label. The catalog also has so many unrelated assertions and incidents. */
export async function coldCheckRequests(unrelated = 0): Promise<number> {
  const { records, last } = chain(5, 30);
  const names = columnNames(20);
  const urn = mlModel('cold');
  const hub = await startDataHub({ indexLagMs: 0 });
  try {
    await hub.upsertAll(
      [
        ...records,
        ...names.flatMap((name) => feature(mlFeature(name), [last], { source_column: name })),
        modelProperties(urn, undefined, {
          mlFeatures: names.map(mlFeature),
          customProperties: { 'regate.label': column(last, 'column_29') },
        }),
        owned(urn, TEAM),
        ...Array.from({ length: unrelated }, (_, i) =>
          i % 2 === 0
            ? assertion(`urn:li:assertion:${i}`, dataset(`other_${i}`))
            : incident(`${i}`, [dataset(`other_${i}`)]),
        ),
      ],
      { at: INGESTED_AT },
    );
    await hub.indexed();
    const { verdict } = await check({ models: [urn], datahub: { url: hub.url }, policy: 'default' });
    if (verdict !== 'block') throw new Error('The cold check missed the personal data at the start of the chain.');
    return hub.requests.length;
  } finally {
    await hub.stop();
  }
}
