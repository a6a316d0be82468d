// What tests, the fault runner and the benchmark read of a watcher's state, all through the store.

import type { Entity } from '../../src/core/facts/entity.ts';
import { type DiffEntry, diffsAfter } from '../../src/store/diff-stream.ts';
import { DueSet } from '../../src/store/due-set.ts';
import { State } from '../../src/store/state.ts';
import { readEntities } from '../../src/store/stored-entities.ts';
import { type StoredVerdict, readVerdicts } from '../../src/store/verdicts.ts';
import type { Installation } from './quiet.ts';

type WithRedis = Pick<Installation, 'redis'>;

/** The state that a watcher has opened, for the store's own methods. */
export async function stateOf({ redis }: WithRedis): Promise<State> {
  const state = await State.find(redis, 'regate');
  if (!state) throw new Error('No watcher has run on this Redis.');
  return state;
}

export async function storedVerdictOf(installation: WithRedis, model: string): Promise<StoredVerdict> {
  const [stored] = await readVerdicts(await stateOf(installation), [model]);
  return stored as StoredVerdict;
}

/** Undefined unless it is loaded. */
export async function mirroredEntity(installation: WithRedis, urn: string): Promise<Entity | undefined> {
  return (await readEntities(await stateOf(installation), [urn]))[0]?.entity;
}

export async function storedDiffs(installation: WithRedis, after?: string): Promise<DiffEntry['diff'][]> {
  const { entries } = await diffsAfter(await stateOf(installation), after, 1_000_000);
  return entries.map(({ diff }) => diff);
}

/** Makes due now what a set has put off, and leaves the work to the watchers. */
export async function skipWait(
  installation: WithRedis,
  name: 'refetch:later' | 'writes:due',
  isWanted: (member: string) => boolean = () => true,
): Promise<void> {
  const due = new DueSet(await stateOf(installation), name);
  await due.mark([...(await due.times()).keys()].filter(isWanted), Date.now());
}
