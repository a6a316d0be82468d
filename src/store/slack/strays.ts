import { State } from '../state.ts';
import type { AlertEntry } from './entry.ts';

/** What a process posted after it had lost its lease. */
export interface Stray {
  alert: string;
  model: string;
  posted: AlertEntry;
}

export async function addStrays(state: State, strays: readonly Stray[]): Promise<void> {
  await state.run(strays.map((stray) => ['RPUSH', state.key('slack', 'strays'), JSON.stringify(stray)]));
}

export async function readStrays(state: State): Promise<Stray[]> {
  const [all] = await state.run<[string[]]>([['LRANGE', state.key('slack', 'strays'), 0, -1]]);
  return all.map((json) => JSON.parse(json) as Stray);
}

/** The oldest so many. */
export async function dropStrays(state: State, count: number): Promise<void> {
  await state.run([['LTRIM', state.key('slack', 'strays'), count, -1]]);
}
