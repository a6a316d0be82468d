import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import type { Admin } from 'kafkajs';
import { decodeCursor, distance } from '../../src/changelog/feed/cursor.ts';
import { cursorField } from '../../src/store/log-position.ts';

/** A model under a lease is due within this time. Anything later is a timer. */
const LEASE_HORIZON_MS = 31_000;

export const stateKey = (name: string): string => `{regate}:${name}`;

export interface Installation {
  redis: Redis;
  admin: Admin;
  topics: string[];
  /** In place of Kafka: for each topic of the HTTP feed, the offset at which each of its partitions ends. */
  feedEnds?: () => Map<string, ReadonlyMap<string, number>>;
}

/** What a watcher still has to do. Once nothing is left, silence is the watcher's answer and not just its delay. */
export async function outstandingWork({ redis, admin, topics, feedEnds }: Installation): Promise<string[]> {
  const now = Date.now();
  const replies = await redis
    .multi()
    .hmget(stateKey('meta'), 'phase', 'outputs', 'rebuildOwed')
    .hgetall(stateKey('cursor'))
    .hgetall(stateKey('diff-cursors'))
    .xrevrange(stateKey('diffs'), '+', '-', 'COUNT', 1)
    .hlen(stateKey('refetch'))
    .zcount(stateKey('due'), '-inf', now + LEASE_HORIZON_MS)
    .zcount(stateKey('writes:due'), '-inf', now + LEASE_HORIZON_MS)
    .zcard(stateKey('slack:unsaved'))
    .hlen(stateKey('slack:rebuild'))
    .zcard(stateKey('slack:due'))
    .zcount(stateKey('slack:pending'), '-inf', now + LEASE_HORIZON_MS)
    .zcard(stateKey('slack:marked'))
    .hlen(stateKey('slack:edits'))
    .exec();
  const [[phase, outputNames, rebuildOwed], cursors, diffCursors, [[lastDiff] = []], refetches, due, writes, ...slack] =
    (replies ?? []).map(([, reply]) => reply) as [
      (string | null)[],
      Record<string, string>,
      Record<string, string>,
      [string][],
      number,
      number,
      number,
      ...number[],
    ];
  const [unsaved = 0] = slack;
  const isBusy = (output: string): boolean =>
    ({
      writes: writes > 0,
      slack: rebuildOwed !== null || slack.some((count) => count > 0),
      'alert-record': unsaved > 0,
    })[output] ?? diffCursors[output] !== lastDiff;

  const work = {
    'the first load': phase !== 'ready',
    refetches: refetches > 0,
    models: due > 0,
    'the outputs': !outputNames,
  };
  const busy = [
    ...(JSON.parse(outputNames ?? '[]') as string[]).filter(isBusy),
    ...Object.entries(work).flatMap(([name, isLeft]) => (isLeft ? name : [])),
  ];
  if (busy.length > 0) return busy;

  // Asked after Redis, so that the events of the watcher's own last write are seen.
  const behind: string[] = [];
  for (const [topic, ends] of feedEnds?.() ?? []) {
    if (distance(decodeCursor(cursors[topic] ?? '') ?? new Map(), ends) > 0) behind.push(`the feed of ${topic}`);
  }
  for (const topic of feedEnds ? [] : topics) {
    for (const { partition, high } of await admin.fetchTopicOffsets(topic)) {
      const field = cursorField({ topic, partition });
      if (cursors[field] !== high) behind.push(`the log of ${field}`);
    }
  }
  return behind;
}

export async function untilQuiet(
  installation: Installation,
  isUp: () => boolean,
  failure: () => string | undefined,
  timeoutMs = 60_000,
): Promise<void> {
  const deadline = Date.now() + timeoutMs;
  // Twice running, which also gives the last printed line time to come through the pipe.
  for (let quietChecks = 0; quietChecks < 2; await sleep(60)) {
    const work = isUp() ? await outstandingWork(installation) : ['starting'];
    quietChecks = work.length === 0 ? quietChecks + 1 : 0;
    const problem =
      failure() ?? (Date.now() > deadline ? `The watcher is still busy with ${work.join(', ')}` : undefined);
    if (problem) throw new Error(problem);
  }
}
