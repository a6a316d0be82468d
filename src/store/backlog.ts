import type { State } from './state.ts';

/** The oldest work that is not done: verdicts may lack whatever has happened since. */
export interface Backlog {
  since: number;
  reason: string;
}

/** Returns whether this call changed it, so that of several processes only one says so. */
export async function setBehind(state: State, backlog: Backlog | undefined): Promise<boolean> {
  const meta = state.key('meta');
  const [changed] = await state.run<[number]>([
    backlog ? ['HSETNX', meta, 'behind', JSON.stringify(backlog)] : ['HDEL', meta, 'behind'],
  ]);
  return changed === 1;
}

/** After a loss, for a process that remembers the watcher being behind, so that its catching up is still told. */
export async function restoreBehind(state: State, backlog: Backlog): Promise<void> {
  await state.run([
    ['HSETNX', state.key('meta'), 'behind', JSON.stringify(backlog)],
    ['HSETNX', state.key('meta'), 'behindTold', '{}'],
  ]);
}

/** Until its next commit. It is reported by name, so it no longer keeps the whole watcher from being current. */
export async function noteFailingModel(state: State, model: string): Promise<void> {
  await state.run([
    ['ZADD', state.key('failing'), 'NX', Date.now(), model],
    ['SREM', state.key('backlog'), model],
  ]);
}

/** Longest first. */
export async function failingModels(state: State): Promise<string[]> {
  const [models] = await state.run<[string[]]>([['ZRANGE', state.key('failing'), 0, -1]]);
  return models;
}
