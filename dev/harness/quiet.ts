import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import type { Admin } from 'kafkajs';
import { cursorField } from '../../src/mirror/log-position.ts';

/** A model under a lease is due within this time. Anything later is a timer. */
const LEASE_HORIZON_MS = 31_000;

export const stateKey = (name: string): string => `{regate}:${name}`;

export interface Installation {
  redis: Redis;
  admin: Admin;
  topics: string[];
  /** The sinks that are switched on. */
  sinks: ('tags' | 'slack')[];
}

/** What a watcher still has to do. Once nothing is left, silence is the watcher's answer and not just its delay. */
export async function outstandingWork({ redis, admin, topics, sinks }: Installation): Promise<string[]> {
  const replies = await redis
    .multi()
    .hmget(stateKey('meta'), 'phase', 'printedUpTo')
    .hgetall(stateKey('cursor'))
    .xrevrange(stateKey('diffs'), '+', '-', 'COUNT', 1)
    .hlen(stateKey('refetch'))
    .zcount(stateKey('due'), '-inf', Date.now() + LEASE_HORIZON_MS)
    .zcard(stateKey('tags:due'))
    .zcard(stateKey('slack:due'))
    .zcard(stateKey('slack:pending'))
    .exec();
  const [[phase, printedUpTo], cursors, [[lastDiff] = [null]], refetches, due, tags, slackModels, slackCauses] = (
    replies ?? []
  ).map(([, reply]) => reply) as [
    (string | null)[],
    Record<string, string>,
    [string | null][],
    number,
    number,
    number,
    number,
    number,
  ];

  // Asked after Redis, so that the events of the watcher's own last write are seen.
  const behind: string[] = [];
  for (const topic of topics) {
    for (const { partition, high } of await admin.fetchTopicOffsets(topic)) {
      const field = cursorField({ topic, partition });
      if (cursors[field] !== high) behind.push(`the log of ${field}`);
    }
  }
  const work = {
    'the first load': phase !== 'ready',
    refetches: refetches > 0,
    models: due > 0,
    diffs: lastDiff !== printedUpTo,
    tags: sinks.includes('tags') && tags > 0,
    slack: sinks.includes('slack') && slackModels + slackCauses > 0,
  };
  return [...behind, ...Object.entries(work).flatMap(([name, isLeft]) => (isLeft ? name : []))];
}

export async function untilQuiet(
  installation: Installation,
  isUp: () => boolean,
  failure: () => string | undefined,
  timeoutMs = 60_000,
): Promise<void> {
  const deadline = Date.now() + timeoutMs;
  // Twice running, which also gives the last printed line time to come through the pipe.
  for (let quietChecks = 0; quietChecks < 2; await sleep(40)) {
    const work = isUp() ? await outstandingWork(installation) : ['starting'];
    quietChecks = work.length === 0 ? quietChecks + 1 : 0;
    const problem =
      failure() ?? (Date.now() > deadline ? `The watcher is still busy with ${work.join(', ')}` : undefined);
    if (problem) throw new Error(problem);
  }
}
