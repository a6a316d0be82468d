import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import type { Admin } from 'kafkajs';
import { decodeCursor, distance } from '../../src/changelog/feed/cursor.ts';
import { SetupError } from '../../src/core/support/errors.ts';
import { cursorField } from '../../src/store/log-position.ts';
import { type Outstanding, readOutstanding } from '../../src/store/outstanding.ts';
import { State, StateLost } from '../../src/store/state.ts';

/** A model under a lease is due within this time. Anything later is a timer. */
const LEASE_HORIZON_MS = 31_000;

export interface Installation {
  redis: Redis;
  admin: Admin;
  topics: string[];
  /** In place of Kafka: for each topic of the HTTP feed, the offset at which each of its partitions ends. */
  feedEnds?: () => Map<string, ReadonlyMap<string, number>>;
}

/** What a watcher still has to do. Once nothing is left, silence is the watcher's answer and not just its delay. */
export async function outstandingWork({ redis, admin, topics, feedEnds }: Installation): Promise<string[]> {
  const left = await outstandingIn(redis);
  if (!left) return ['the first load'];
  const { cursors, outputs } = left;
  const work = {
    'the first load': !left.isLoaded,
    refetches: left.refetches > 0,
    models: left.models > 0,
    'the outputs': !outputs,
  };
  const busy = [...(outputs ?? []), ...Object.entries(work).flatMap(([name, isLeft]) => (isLeft ? name : []))];
  if (busy.length > 0) return busy;

  // Asked after Redis, so that the events of the watcher's own last write are seen.
  const behind: string[] = [];
  for (const [topic, ends] of feedEnds?.() ?? []) {
    if (distance(decodeCursor(cursors.get(topic) ?? '') ?? new Map(), ends) > 0) behind.push(`the feed of ${topic}`);
  }
  for (const topic of feedEnds ? [] : topics) {
    for (const { partition, high } of await admin.fetchTopicOffsets(topic)) {
      const field = cursorField({ topic, partition });
      if (cursors.get(field) !== high) behind.push(`the log of ${field}`);
    }
  }
  return behind;
}

/** Undefined while there is no state, or one that is being migrated or replaced. */
async function outstandingIn(redis: Redis): Promise<Outstanding | undefined> {
  try {
    const state = await State.find(redis, 'regate');
    return state && (await readOutstanding(state, Date.now() + LEASE_HORIZON_MS));
  } catch (error) {
    if (error instanceof StateLost || error instanceof SetupError) return undefined;
    throw error;
  }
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
