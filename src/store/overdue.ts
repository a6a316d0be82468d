import { chunks } from '../core/support/collections.ts';
import type { State } from './state.ts';

// Queueing a model moves its due time ahead, so the jobs are asked too. They are read from BullMQ's keys, since opening
// a queue writes to Redis.

export interface GateJob {
  models: string[];
}

/** How many models are in jobs that no worker has begun. */
export async function countQueued(state: State): Promise<number> {
  return (await modelsIn(state, ['wait'], Infinity)).length;
}

/** How many models have waited for a gate since before this time. */
export async function countOverdue(state: State, time: number): Promise<number> {
  const [overdue] = await state.run<[number]>([['ZCOUNT', state.key('due'), '-inf', time]]);
  const queued = new Set(await modelsIn(state, ['wait', 'active'], time));
  const dues = await state.run<(string | null)[][]>(
    chunks([...queued], 1000).map((some) => ['ZMSCORE', state.key('due'), ...some]),
  );
  // One whose lease ran out long ago is counted already.
  return overdue + dues.flat().filter((due) => Number(due) > time).length;
}

async function modelsIn(state: State, lists: readonly ('wait' | 'active')[], queuedBy: number): Promise<string[]> {
  const keyOf = (name: string): string => state.key('queue', 'batches', name);
  const ids = await state.run<string[][]>(lists.map((list) => ['LRANGE', keyOf(list), 0, -1]));
  const jobs = await state.run<(string | null)[][]>(ids.flat().map((id) => ['HMGET', keyOf(id), 'timestamp', 'data']));
  return jobs.flatMap(([queuedAt, data]) =>
    data && Number(queuedAt) <= queuedBy ? (JSON.parse(data) as GateJob).models : [],
  );
}
