import type { WrittenOverride } from '../../core/policy/break-glass.ts';
import { chunks } from '../../core/support/collections.ts';
import { toPairs } from '../../store/encoding.ts';
import { readGrantRecords, readGrants } from '../../store/grants.ts';
import { type LogName, logPages } from '../../store/logs.ts';
import { allDeploymentBaselines, allSchemaBaselines, tablesThatHadUpstreams } from '../../store/memory.ts';
import type { State } from '../../store/state.ts';
import type { KeptWaiver } from '../../store/stored-waivers.ts';
import type { StateRecord } from './format.ts';

const PAGE_SIZE = 200;

/** What DataHub cannot give back, a page at a time. Beside a running watcher, it holds all that was there at the start. */
export async function* exportRecords(state: State): AsyncGenerator<StateRecord[]> {
  for await (const some of allSchemaBaselines(state)) yield some.map((each) => ({ type: 'schema', ...each }));
  for await (const some of allDeploymentBaselines(state)) yield some.map((each) => ({ type: 'deployment', ...each }));
  const datasets = await tablesThatHadUpstreams(state);
  for (const some of chunks(datasets, PAGE_SIZE)) yield some.map((dataset) => ({ type: 'had-upstreams', dataset }));

  const waivers = await readGrants<KeptWaiver>(state, 'waivers');
  const overrides = await readGrants<WrittenOverride>(state, 'overrides');
  // These come before their grants, so that one which is pending or revoked is never in force during an import.
  const requests = await readGrantRecords(state, 'approval-requests');
  const approvals = await readGrantRecords(state, 'approvals');
  const revocations = await readGrantRecords(state, 'revocations');
  yield revocations.map(([of, revocation]) => ({ type: 'revocation', of, ...revocation }));
  yield requests.map(([of, request]) => ({ type: 'approval-request', of, ...request }));
  yield approvals.map(([of, approval]) => ({ type: 'approval', of, ...approval }));
  yield waivers.map(({ written }) => ({ type: 'waiver', waiver: written }));
  yield overrides.map(({ written }) => ({ type: 'override', override: written }));

  yield* logRecords(state, 'diffs', 'diff', 'diff');
  yield* logRecords(state, 'audit', 'audit', 'entry');
}

async function* logRecords(state: State, log: LogName, type: string, field: string): AsyncGenerator<StateRecord[]> {
  for await (const page of logPages(state, log)) {
    yield page.map(
      ([id, fields]) => ({ type, id, [field]: JSON.parse(new Map(toPairs(fields)).get(field) ?? '') }) as StateRecord,
    );
  }
}
