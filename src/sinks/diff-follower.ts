import type { Logger } from 'pino';
import { type DiffEntry, diffsAfter } from '../store/diff-stream.ts';
import { diffCursorOf, setDiffCursor } from '../store/outputs.ts';
import type { State } from '../store/state.ts';
import { LeasedRounds } from './leased-rounds.ts';
import type { Sink } from './sink.ts';

const MAX_BACKOFF_MS = 60_000;

/** An output that takes every diff, in order. */
export interface DiffTaker {
  /** One word. Its place in the stream is stored under it, and `regate status` shows it. */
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
  const rounds = new LeasedRounds(shared, {
    name,
    failure: `Cannot deliver ${name}`,
    maxBackoffMs: MAX_BACKOFF_MS,
    log,
  });
  const { state } = rounds;

  const round = async (): Promise<number> => {
    const { entries, hasGap } = await diffsAfter(state, await diffCursorOf(state, name), taker.batchSize);
    const last = entries.at(-1);
    if (!last) return Infinity;
    try {
      await taker.take(entries);
    } catch (error) {
      return rounds.failed(error, (error as { retryAfterMs?: number }).retryAfterMs);
    }
    if (hasGap)
      log.error(`The output ${name} fell so far behind that diffs before ${entries[0]?.diff.id} were dropped.`);
    await rounds.succeeded();
    await setDiffCursor(state, name, last.diff.id);
    return 0;
  };
  return {
    name,
    deliver: () => rounds.run(round),
    stop: async () => taker.stop?.(),
  };
}
