import { type Revocation, readGrants } from '../mirror/grants.ts';
import { type LogName, logPages } from '../mirror/logs.ts';
import { type State, toPairs } from '../mirror/state.ts';
import { deploymentBaselinesIn, schemaBaselinesIn } from '../mirror/stored-baselines.ts';
import type { KeptWaiver } from '../mirror/stored-waivers.ts';
import type { WrittenOverride } from '../policy/break-glass.ts';
import { chunks, compareText, sortedUnique } from '../support/collections.ts';
import type { StateRecord } from './format.ts';

const PAGE_SIZE = 200;

/** What DataHub cannot give back, a page at a time. Beside a running watcher, it holds all that was there at the start. */
export async function* exportRecords(state: State): AsyncGenerator<StateRecord[]> {
  for await (const hashes of hashesUnder(state, 'schemas')) {
    yield hashes.flatMap(([dataset, fields]) =>
      schemaBaselinesIn(fields).map((baseline): StateRecord => ({ type: 'schema', dataset, ...baseline })),
    );
  }
  for await (const hashes of hashesUnder(state, 'deployments')) {
    yield hashes.flatMap(([model, fields]) =>
      deploymentBaselinesIn(fields).map((each): StateRecord => ({ type: 'deployment', model, ...each })),
    );
  }
  const datasets = await allSorted(state.redis.sscanStream(state.key('had-upstreams'), { count: 1000 }));
  for (const some of chunks(datasets, PAGE_SIZE)) yield some.map((dataset) => ({ type: 'had-upstreams', dataset }));

  const waivers = await readGrants<KeptWaiver>(state, 'waivers');
  const overrides = await readGrants<WrittenOverride>(state, 'overrides');
  const [revocations] = await state.run<[string[]]>([['HGETALL', state.key('revocations')]]);
  // Before what they revoke, which is thus never in force during an import.
  yield toPairs(revocations)
    .sort(([a], [b]) => compareText(a, b))
    .map(([of, json]) => ({ type: 'revocation', of, ...(JSON.parse(json) as Revocation) }));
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

async function* hashesUnder(state: State, family: string): AsyncGenerator<[urn: string, Map<string, string>][]> {
  for (const urns of chunks(await allSorted(state.names(family)), PAGE_SIZE)) {
    const hashes = await state.run<string[][]>(urns.map((urn) => ['HGETALL', state.key(family, urn)]));
    yield urns.map((urn, i) => [urn, new Map(toPairs(hashes[i] ?? []))]);
  }
}

/** So that two exports can be compared line by line. */
async function allSorted(pages: AsyncIterable<string[]>): Promise<string[]> {
  const all: string[] = [];
  for await (const page of pages) all.push(...page);
  return sortedUnique(all);
}
