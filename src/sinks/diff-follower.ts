import type { Logger } from 'pino';
import { type DiffEntry, diffsAfter } from '../mirror/diff-stream.ts';
import { Lease } from '../mirror/lease.ts';
import type { State } from '../mirror/state.ts';
import { reasonOf } from '../support/errors.ts';
import { FailureLog, Fatal, backoff } from '../support/loop.ts';
import { type Sink, noteProblem } from './sink.ts';

const LONGEST_BACKOFF_MS = 60_000;

/** An output that takes every diff, in order. */
export interface DiffTaker {
  name: string;
  /** How many it takes at once. */
  batchSize: number;
  /** Rejects to be given the same ones again, after the error's `retryAfterMs` if it has one. */
  take(entries: DiffEntry[]): Promise<void>;
  stop?(): Promise<void>;
}

/** Follows the diff stream from where this output left off. A crash between taking and noting that repeats a batch. */
export function diffFollower(shared: State, taker: DiffTaker, log: Logger): Sink {
  const { name } = taker;
  const lease = new Lease(shared, name);
  const { state } = lease;
  const failureLog = new FailureLog(log);
  let failures = 0;
  let retryAt = 0;

  const round = async (): Promise<number> => {
    const [cursor] = await state.run<[string | null]>([['HGET', state.key('diff-cursors'), name]]);
    const { entries, hasGap } = await diffsAfter(state, cursor ?? undefined, taker.batchSize);
    const last = entries.at(-1);
    if (!last) return Infinity;
    try {
      await taker.take(entries);
    } catch (error) {
      if (error instanceof Fatal) throw error;
      failureLog.report(`Cannot deliver ${name}, and will try again`, error);
      await noteProblem(state, name, reasonOf(error));
      const asked = (error as { retryAfterMs?: number }).retryAfterMs ?? 0;
      return (retryAt = Date.now() + Math.max(backoff(++failures, LONGEST_BACKOFF_MS), asked));
    }
    if (hasGap)
      log.error(`The output ${name} fell so far behind that diffs before ${entries[0]?.diff.id} were dropped.`);
    failures = 0;
    await noteProblem(state, name, undefined);
    await state.run([['HSET', state.key('diff-cursors'), name, last.diff.id]]);
    return 0;
  };
  return {
    name,
    deliver: async () => (Date.now() < retryAt ? retryAt : ((await lease.hold(round)) ?? Infinity)),
    stop: async () => taker.stop?.(),
  };
}
