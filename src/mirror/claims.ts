import type { Claim } from '../gate/write-plan.ts';
import { type State, toPairs } from './state.ts';

/** For each target, the claims on it by model. */
export async function readClaims(state: State, targets: readonly string[]): Promise<Map<string, Claim[]>[]> {
  const hashes = await state.run<string[][]>(targets.map((target) => ['HGETALL', state.key('claims', target)]));
  return hashes.map((hash) => new Map(toPairs(hash).map(([model, json]) => [model, JSON.parse(json) as Claim[]])));
}

/** Every entity that was ever claimed, gated, or seen with something of ours on it. */
export async function writeTargets(state: State): Promise<string[]> {
  const [targets] = await state.run<[string[]]>([['SMEMBERS', state.key('writes', 'targets')]]);
  return targets;
}
