import type { Catalog } from '../facts/catalog.ts';
import { type Entity, isRemoved } from '../facts/entity.ts';
import { linksOf } from '../facts/model-links.ts';
import { propertiesIn } from '../facts/properties.ts';
import { gather, greatest } from '../support/collections.ts';
import { DAY } from '../support/duration.ts';
import { parseInstant } from '../support/parse-instant.ts';
import { inMilliseconds } from '../support/time.ts';
import { isDataset, isModel } from '../urn/urn.ts';

export type TimeSource = 'run' | 'job' | 'created' | 'date' | 'materialisation';

export interface ReferenceTime {
  time: number;
  source: TimeSource;
}

/** DataHub has no field for it, so these are the custom properties in use. */
const MATERIALISED_AT = ['last_materialized_at', 'last_materialised_at', 'last_recomputed_at'];

/** The jobs and runs that made a model. */
export function trainersOf(catalog: Catalog, model: string): Entity[] {
  const entity = catalog.entity(model);
  return [...new Set([...linksOf(entity).trainingJobs, ...(entity.incoming.writers ?? [])])]
    .filter((urn) => !isDataset(urn) && !isModel(urn))
    .map((urn) => catalog.entity(urn))
    .filter((trainer) => !isRemoved(trainer));
}

/** Of several runs, the last one made the model as it is now. */
export function trainingTimeOf(catalog: Catalog, model: string, now: number): ReferenceTime | undefined {
  const { created, date } = catalog.entity(model).facts.mlModelProperties ?? {};
  const trainers = trainersOf(catalog, model).map(({ facts }) => facts);
  return (
    latest(
      'run',
      trainers.map((facts) => facts.dataProcessInstanceProperties?.startedAt),
      now,
    ) ??
    latest(
      'job',
      trainers.map((facts) => facts.dataJobInfo?.trainingStartedAt),
      now,
    ) ??
    latest('created', [created], now) ??
    latest('date', [date], now)
  );
}

/** From the feature's own properties, else from its feature table's. */
export function materialisationOf(catalog: Catalog, feature: string, now: number): ReferenceTime | undefined {
  const timesOn = (urns: readonly string[]): (number | undefined)[] =>
    gather(urns, (urn) => {
      const properties = propertiesIn(catalog.entity(urn).facts);
      return MATERIALISED_AT.filter((name) => properties.has(name)).map((name) =>
        parseTime(properties.get(name) ?? ''),
      );
    });
  return (
    latest('materialisation', timesOn([feature]), now) ??
    latest('materialisation', timesOn(catalog.entity(feature).incoming.featureTables ?? []), now)
  );
}

function parseTime(written: string): number | undefined {
  return /^\d+(\.\d+)?$/.test(written.trim()) ? inMilliseconds(Number(written)) : parseInstant(written, 'start-of-day');
}

/** A time far ahead would make every change look as if it came before. */
function latest(source: TimeSource, times: (number | undefined)[], now: number): ReferenceTime | undefined {
  const time = greatest(times.filter((each) => each !== undefined && each > 0 && each <= now + DAY));
  return time === undefined ? undefined : { time, source };
}
