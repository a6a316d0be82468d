import { RUN_EVENT, writeAt } from '../../core/facts/builds.ts';
import { type FactUpdate, type Projection, factIfReadable } from '../../core/facts/project.ts';
import { greatest } from '../../core/support/collections.ts';
import { isDbt } from '../../core/urn/urn.ts';
import { type Gms, MAX_EDGES, type StoredEntity } from './client.ts';
import { isForbidden } from './refusals.ts';

const RUN = 'dataProcessInstance';
const FIRST_PAGE_SIZE = 5;
const EVENTS_PER_RUN = 10;

/** A dbt node's last successful build, as a write. Only the builds since then are read, however many came before. */
export async function fetchLastBuild(
  gms: Gms,
  { urn, aspects }: StoredEntity,
  projection: Projection,
): Promise<FactUpdate[]> {
  if (!isDbt(urn) || !aspects.has('datasetKey')) return [];
  try {
    for (let start = 0, count = FIRST_PAGE_SIZE; start < MAX_EDGES; start += count, count *= 4) {
      const runs = await gms.latestRunsInto([urn], start, Math.min(count, MAX_EDGES - start));
      const time = await lastSuccessAmong(gms, runs, projection);
      if (time !== undefined) return [writeAt(urn, time)];
      if (runs.length < count) break;
    }
  } catch (error) {
    // The node itself can be read. Without a write, `freshness` reports a gap.
    if (!isForbidden(error)) throw error;
  }
  return [];
}

async function lastSuccessAmong(gms: Gms, runs: string[], projection: Projection): Promise<number | undefined> {
  const batch = await gms.get(RUN, runs, ['dataProcessInstanceKey', RUN_EVENT]);
  const times = await Promise.all(
    batch.map(async ({ urn, aspects }) => {
      // Old releases leave points out of a batch, and so does any release whose index fails.
      const events = aspects.has(RUN_EVENT)
        ? [aspects.get(RUN_EVENT)?.value]
        : await gms.timeseries(RUN, urn, RUN_EVENT, 'timestampMillis', EVENTS_PER_RUN);
      return events.map((event) => factIfReadable(urn, RUN_EVENT, event, projection)?.rank);
    }),
  );
  return greatest(times.flat());
}
