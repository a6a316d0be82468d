import { aspectsFetched, isTimeseries, keyAspectOf } from '../../core/facts/aspects.ts';
import { slotName } from '../../core/facts/entity.ts';
import { type FactUpdate, type Projection, projectStored } from '../../core/facts/project.ts';
import { entityTypeOf, isDbt } from '../../core/urn/urn.ts';
import { fetchLastBuild } from './builds.ts';
import { Gms, type StoredEntity } from './client.ts';

/** The newest point by report time may be an ALTER, a backfill or one partition's, so more of them are read. */
const TIMESERIES_DEPTH = {
  operation: { sortField: 'lastUpdatedTimestamp', limit: 100 },
  assertionRunEvent: { sortField: 'timestampMillis', limit: 1000 },
};

const MAX_PAGES_OF_RESULTS = 20;

/**
 * The point that came with the entity, if it is a write or a pass of the whole table, and the fact `partialPoints`. A dbt
 * node needs none, since its table's writes usually make its builds irrelevant. Undefined if more must be read.
 */
export function newestPoints(entity: StoredEntity, projection: Projection): FactUpdate[] | undefined {
  const series = timeseriesOf(entity, projection);
  if (!series) return undefined;
  const { urn } = entity;
  const { name, points } = series;
  const isGoodNews = points.some(
    ({ slot, fact }) => slot === 'operation' || (slot === slotName(name, '') && fact === 'SUCCESS'),
  );
  return isGoodNews || isDbt(urn)
    ? [...points, { holder: urn, slot: 'partialPoints', fact: true, edges: [] }]
    : undefined;
}

/** Every point of an entity that can bear on a verdict, a dbt node's last build included. */
export async function fetchAllPoints(gms: Gms, entity: StoredEntity, projection: Projection): Promise<FactUpdate[]> {
  return (await Promise.all([fetchPoints(gms, entity, projection), fetchLastBuild(gms, entity, projection)])).flat();
}

/** The same for an entity that is known to exist. */
export function fetchPointsOf(gms: Gms, urn: string, projection: Projection): Promise<FactUpdate[]> {
  return fetchAllPoints(gms, { urn, aspects: new Map([[keyAspectOf(entityTypeOf(urn)), { value: {} }]]) }, projection);
}

async function fetchPoints(gms: Gms, entity: StoredEntity, projection: Projection): Promise<FactUpdate[]> {
  // A batch leaves the aspect out if the index fails, as if there were no point. Only the aspect's own route tells which.
  const series = timeseriesOf(entity, projection);
  if (!series) return [];
  const { urn } = entity;
  const { name, points: updates } = series;
  const { sortField, limit } = TIMESERIES_DEPTH[name as keyof typeof TIMESERIES_DEPTH];
  for (let pages = 0, until: number | undefined; pages < MAX_PAGES_OF_RESULTS; pages++) {
    const points = await gms.timeseries(entityTypeOf(urn), urn, name, sortField, limit, until);
    updates.push(...pointsIn(urn, name, projection, points));
    // An older point still stands if it is another partition's, or if these were all upkeep or skipped tests.
    const isSettled = updates.length > 0 && updates.every(({ slot }) => slot === name || slot === slotName(name, ''));
    const oldest = (points.at(-1) as Record<string, number> | undefined)?.[sortField];
    if (points.length < limit || isSettled || oldest === undefined || oldest === until) break;
    // Each ingestion reports the same operation again, so those of one instant may fill any number of pages.
    until = name === 'operation' ? oldest - 1 : oldest;
  }
  return updates;
}

/** The timeseries aspect that rules read of an entity, with the point that came with it. */
function timeseriesOf(
  { urn, aspects }: StoredEntity,
  projection: Projection,
): { name: string; points: FactUpdate[] } | undefined {
  const name = aspectsFetched(entityTypeOf(urn)).find(isTimeseries);
  // The index goes on serving an erased entity's points for a while.
  if (!name || !aspects.has(keyAspectOf(entityTypeOf(urn)))) return undefined;
  return { name, points: pointsIn(urn, name, projection, aspects.has(name) ? [aspects.get(name)?.value] : []) };
}

function pointsIn(urn: string, name: string, projection: Projection, values: readonly unknown[]): FactUpdate[] {
  return values
    .flatMap((value) => projectStored(urn, name, value, projection))
    .filter(({ rank }) => rank !== undefined);
}
