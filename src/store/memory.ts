// Baselines and history in bulk, for exports and imports.

import { chunks, sortedUnique } from '../core/support/collections.ts';
import { toPairs } from './encoding.ts';
import type { State } from './state.ts';
import {
  type DeploymentBaseline,
  type SchemaBaseline,
  deploymentBaselinesIn,
  readSchemaBaselines,
} from './stored-baselines.ts';

const PAGE_SIZE = 200;

/** Each with its table, a page at a time. */
export async function* allSchemaBaselines(state: State): AsyncGenerator<({ dataset: string } & SchemaBaseline)[]> {
  for (const urns of chunks(await allSorted(state.names('schemas')), PAGE_SIZE)) {
    const baselines = await readSchemaBaselines(state, urns);
    yield urns.flatMap((dataset, i) => baselines[i]?.map((baseline) => ({ dataset, ...baseline })) ?? []);
  }
}

export async function* allDeploymentBaselines(
  state: State,
): AsyncGenerator<({ model: string } & DeploymentBaseline)[]> {
  for (const urns of chunks(await allSorted(state.names('deployments')), PAGE_SIZE)) {
    const hashes = await state.run<string[][]>(urns.map((urn) => ['HGETALL', state.key('deployments', urn)]));
    yield urns.flatMap((model, i) =>
      deploymentBaselinesIn(new Map(toPairs(hashes[i] ?? []))).map((each) => ({ model, ...each })),
    );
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
