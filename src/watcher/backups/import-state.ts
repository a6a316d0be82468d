import { getOrCreate } from '../../core/support/collections.ts';
import { SetupError } from '../../core/support/errors.ts';
import { type CatalogIdentity, compareCatalogs, describeMismatch } from '../../datahub/gms/identity.ts';
import { storeGrantRecord, versionsWaivedBy } from '../../store/grants.ts';
import { Lease } from '../../store/lease.ts';
import { LogMerge } from '../../store/log-merge.ts';
import { mergeHistories, mergeMemory } from '../../store/memory.ts';
import type { State } from '../../store/state.ts';
import { schemaFieldsOf, seenAtField } from '../../store/stored-baselines.ts';
import { initIdentity } from '../../store/stored-identity.ts';
import { overrideGrant, storeOverrides } from '../../store/stored-overrides.ts';
import { waiverFieldOf } from '../../store/stored-waivers.ts';
import { type StateRecord, type Tally, emptyTally } from './format.ts';

const BATCH_SIZE = 100;

type Memory = StateRecord<'schema' | 'deployment' | 'had-upstreams' | 'waiver'>;

/** A state that has no DataHub yet takes the export's, so that a watcher on another one refuses to start on it. */
export async function requireSameCatalog(state: State, exported: CatalogIdentity): Promise<void> {
  const own = await initIdentity(state, exported);
  if (compareCatalogs(exported, own) === 'same') return;
  throw new SetupError(
    `The export is of ${describeMismatch(exported, own)}. To apply its waivers, baselines and history here all the same, pass --any-catalog.`,
  );
}

/** Merges checked records into the state, and counts those that changed it. Doing it again finishes a broken-off import. */
export async function importRecords(
  shared: State,
  records: AsyncIterable<StateRecord> | Iterable<StateRecord>,
  longestWaitMs?: number,
): Promise<Tally> {
  const lease = new Lease(shared, 'import');
  const added = await lease.hold(() => merge(lease.state, records, longestWaitMs));
  if (!added) throw new SetupError('Another import is at work on this Redis; try again when it has ended.');
  return added;
}

async function merge(
  state: State,
  records: AsyncIterable<StateRecord> | Iterable<StateRecord>,
  longestWaitMs?: number,
): Promise<Tally> {
  const added = emptyTally();
  const [diffs, audit] = [new LogMerge(state, 'diffs'), new LogMerge(state, 'audit')];
  const histories = new Map<string, string[]>();
  const batch: Memory[] = [];
  const flush = async (): Promise<void> => {
    const some = batch.splice(0);
    const changed = await mergeMemory(state, await Promise.all(some.map((record) => asStored(state, record))));
    some.forEach(({ type }, i) => (added[type] += Number(changed[i])));
  };

  for await (const record of records) {
    if (record.type === 'audit') {
      await audit.add([record.id, ['entry', JSON.stringify(record.entry)]]);
    } else if (record.type === 'diff') {
      await diffs.add([record.id, ['diff', JSON.stringify(record.diff), 'writable', '0']]);
      getOrCreate(histories, record.diff.model, () => []).push(record.id);
    } else if ('of' in record) {
      const { type, of, ...content } = record;
      if (await storeGrantRecord(state, `${type}s`, of, content)) added[type]++;
    } else if (record.type === 'override') {
      added.override += await storeOverrides(state, [overrideGrant(record.override)]);
    } else if (batch.push(record) >= BATCH_SIZE) {
      await flush();
    }
  }
  await flush();
  added.audit = await audit.finish(longestWaitMs);
  added.diff = await diffs.finish(longestWaitMs);
  await mergeHistories(state, histories);
  return added;
}

async function asStored(state: State, record: Memory): Promise<object> {
  const { type } = record;
  switch (type) {
    case 'schema':
      return { type, urn: record.dataset, ...schemaFieldsOf(record) };
    case 'deployment': {
      const { model, deployment, seenAt, settings } = record;
      const seen = { seenAtField: seenAtField(deployment), seenAt: `${seenAt}` };
      return { type, urn: model, deployment, ...seen, settings: JSON.stringify(settings) };
    }
    case 'had-upstreams':
      return { type, urn: record.dataset };
    case 'waiver':
      return { type, ...waiverFieldOf(record.waiver), models: await versionsWaivedBy(state, [record.waiver]) };
  }
}
