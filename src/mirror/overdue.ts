import type { State } from './state.ts';

/**
 * How many models have waited for a gate since before this time. Queueing one moves its due time ahead, so its job is
 * asked too. That is read from BullMQ's keys, since opening a queue writes to Redis.
 */
export async function countOverdue(state: State, time: number): Promise<number> {
  const queueKey = (name: string): string => state.key('queue', 'gate', name);
  const [unqueued, waiting, active] = await state.run<[number, string[], string[]]>([
    ['ZCOUNT', state.key('due'), '-inf', time],
    ['LRANGE', queueKey('wait'), 0, -1],
    ['LRANGE', queueKey('active'), 0, -1],
  ]);
  const ids = [...waiting, ...active];
  if (ids.length === 0) return unqueued;
  const jobs = await state.run<(string | null)[][]>(ids.map((id) => ['HMGET', queueKey(id), 'timestamp', 'data']));
  const queued = jobs.flatMap(([queuedAt, data]) =>
    data && Number(queuedAt) <= time ? (JSON.parse(data) as { urn: string }).urn : [],
  );
  if (queued.length === 0) return unqueued;
  // One whose lease ran out long ago is counted already.
  const [dues] = await state.run<[(string | null)[]]>([['ZMSCORE', state.key('due'), ...queued]]);
  return unqueued + dues.filter((due) => Number(due) > time).length;
}
