import type { Claim } from '../core/gate/write-plan.ts';
import { entityTypeOf } from '../core/urn/urn.ts';
import { toPairs } from './encoding.ts';
import type { State } from './state.ts';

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

/** Remembers that a model has claimed these in this state, or with false forgets it. */
export async function setClaimedBefore(state: State, targets: readonly string[], wasClaimed: boolean): Promise<void> {
  if (targets.length > 0)
    await state.run(targets.map((urn) => [wasClaimed ? 'SADD' : 'SREM', claimedKey(state, urn), urn]));
}

export async function wasClaimedBefore(state: State, target: string): Promise<boolean> {
  const [isKnown] = await state.run<[number]>([['SISMEMBER', claimedKey(state, target), target]]);
  return isKnown === 1;
}

function claimedKey(state: State, target: string): string {
  return state.key('writes', entityTypeOf(target) === 'incident' ? 'known-incidents' : 'known-assets');
}
