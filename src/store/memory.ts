// Baselines and history in bulk, for exports and imports.

import { chunks, sortedUnique } from '../core/support/collections.ts';
import { toPairs } from './encoding.ts';
import type { State } from './state.ts';

const PAGE_SIZE = 200;

/** The hashes of baselines, by table or by model. */
export async function* baselineHashes(
  state: State,
  family: 'schemas' | 'deployments',
): AsyncGenerator<[urn: string, Map<string, string>][]> {
  for (const urns of chunks(await allSorted(state.names(family)), PAGE_SIZE)) {
    const hashes = await state.run<string[][]>(urns.map((urn) => ['HGETALL', state.key(family, urn)]));
    yield urns.map((urn, i) => [urn, new Map(toPairs(hashes[i] ?? []))]);
  }
}

export function tablesThatHadUpstreams(state: State): Promise<string[]> {
  return allSorted(state.redis.sscanStream(state.key('had-upstreams'), { count: 1000 }));
}

/** Merges records as `import-memory.lua` describes them, and says of each whether it changed something. */
export async function mergeMemory(state: State, records: readonly object[]): Promise<boolean[]> {
  return ((await state.script('import-memory', { records, now: `${Date.now()}` })) as number[]).map(Boolean);
}

/** Adds the ids of imported diffs to their models' histories. */
export async function mergeHistories(state: State, histories: ReadonlyMap<string, string[]>): Promise<void> {
  for (const some of chunks([...histories], 20))
    await state.script('import-histories', { histories: some, now: `${Date.now()}` });
}

/** So that two exports can be compared line by line. */
async function allSorted(pages: AsyncIterable<string[]>): Promise<string[]> {
  const all: string[] = [];
  for await (const page of pages) all.push(...page);
  return sortedUnique(all);
}
