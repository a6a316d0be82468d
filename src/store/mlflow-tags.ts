import { chunks } from '../core/support/collections.ts';
import { toPairs } from './encoding.ts';
import type { State } from './state.ts';

/** A copy of the tags that MLflow has of ours, by version, which saves asking it at each change. */
export async function readMlflowTags<Tags>(state: State): Promise<Map<string, Tags>> {
  const [fields] = await state.run<[string[]]>([['HGETALL', state.key('mlflow-tags')]]);
  return new Map(toPairs(fields).map(([version, json]) => [version, JSON.parse(json) as Tags]));
}

/** Undefined stands for a version that has none. */
export async function storeMlflowTags(
  state: State,
  changes: readonly (readonly [string, object | undefined])[],
): Promise<void> {
  const key = state.key('mlflow-tags');
  for (const some of chunks(changes, 1000))
    await state.run(
      some.map(([version, tags]) => (tags ? ['HSET', key, version, JSON.stringify(tags)] : ['HDEL', key, version])),
    );
}

/** Gives every name under which this state has set tags, since a move of its DataHub changes the name. */
export async function noteInstallation(state: State, installation: string): Promise<string[]> {
  const key = state.key('mlflow-tags', 'installations');
  const [, all] = await state.run<[number, string[]]>([
    ['SADD', key, installation],
    ['SMEMBERS', key],
  ]);
  return all;
}
