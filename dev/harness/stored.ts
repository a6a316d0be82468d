import { State } from '../../src/store/state.ts';
import { type StoredVerdict, readVerdicts } from '../../src/store/verdicts.ts';
import type { Installation } from './quiet.ts';

/** The state that a watcher has opened, for the store's own methods. */
export async function stateOf({ redis }: Pick<Installation, 'redis'>): Promise<State> {
  const state = await State.find(redis, 'regate');
  if (!state) throw new Error('No watcher has run on this Redis.');
  return state;
}

export async function storedVerdictOf(
  installation: Pick<Installation, 'redis'>,
  model: string,
): Promise<StoredVerdict> {
  const [stored] = await readVerdicts(await stateOf(installation), [model]);
  return stored as StoredVerdict;
}
