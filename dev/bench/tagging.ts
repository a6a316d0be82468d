import { randomUUID } from 'node:crypto';
import { INGESTED_AT, PII, column, columnTagged, dataset, mlModel, model, table } from '../harness/estate.ts';
import { Stage } from '../harness/stage.ts';

const MAX_WAIT_MS = 600_000;

export interface Tagging {
  /** All that the watcher sends to GMS, for every kind of write and for reading them back. */
  requestsPerModel: number;
  /** From the change until all is written, with the default wait of ten seconds. */
  seconds: number;
}

/** One change blocks so many models, under `apply` and otherwise default settings. */
export async function tagging(brokers: string[], count: number): Promise<Tagging> {
  const stage = await Stage.open({ brokers, datahub: { topicSuffix: `_${randomUUID()}`, indexLagMs: 0 } });
  try {
    const { hub } = stage;
    const features = dataset('features');
    const models = Array.from({ length: count }, (_, i) => mlModel(`model_${i}`));
    const records = [
      ...table(features, ['spend']),
      ...models.flatMap((urn) => model(urn, [column(features, 'spend')])),
    ];
    await hub.withoutEvents(() => hub.upsertAll(records, { at: INGESTED_AT }));
    await hub.indexed();
    await stage.watch({ config: { waits: { better: '1s' } }, nodeFlags: [] });
    await stage.quiet(MAX_WAIT_MS);

    const [before, startedAt] = [hub.requests.length, performance.now()];
    await hub.upsertAll([columnTagged(features, 'spend', PII)]);
    await stage.quiet(MAX_WAIT_MS);
    const measured = {
      requestsPerModel: (hub.requests.length - before) / count,
      seconds: (performance.now() - startedAt) / 1000,
    };
    for (const urn of models)
      if (!JSON.stringify(hub.aspect(urn, 'globalTags'))?.includes('regate:blocked'))
        throw new Error(`${urn} has no tag.`);
    return measured;
  } finally {
    await stage.close();
  }
}
