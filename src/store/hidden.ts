import type { Hidden } from '../core/gate/hidden.ts';
import { toPairs } from './encoding.ts';
import type { State } from './state.ts';

// `withheld` is the set of types of which the last listing could not show all, and `withheld:counts` says how many.

export async function noteListing(state: State, type: string, isWhole: boolean, hidden?: Hidden): Promise<void> {
  const counts = state.key('withheld', 'counts');
  await state.run([
    [isWhole ? 'SREM' : 'SADD', state.key('withheld'), type],
    hidden ? ['HSET', counts, type, JSON.stringify(hidden)] : ['HDEL', counts, type],
  ]);
}

export async function readHidden(state: State): Promise<Hidden[]> {
  const [types, fields] = await state.run<[string[], string[]]>([
    ['SMEMBERS', state.key('withheld')],
    ['HGETALL', state.key('withheld', 'counts')],
  ]);
  const counts = new Map(toPairs(fields));
  return types.sort().map((type) => JSON.parse(counts.get(type) ?? 'null') ?? { type, count: null, total: null });
}

/** Whether a model may exist that has no verdict, so that what no verdict accounts for may still be at risk. */
export async function mayMissModels(state: State): Promise<boolean> {
  const replies = await state.run<number[]>([
    ['SISMEMBER', state.key('withheld'), 'mlModel'],
    ['SCARD', state.key('unchecked')],
  ]);
  return replies.some((reply) => reply > 0);
}

export async function hiddenTypes(state: State): Promise<string[]> {
  const [types] = await state.run<[string[]]>([['SMEMBERS', state.key('withheld')]]);
  return types.sort();
}
