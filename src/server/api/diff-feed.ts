import { EventEmitter, once } from 'node:events';
import { DiffWaiter, START, diffsAfter, lastDiffId } from '../../store/diff-stream.ts';
import type { State } from '../../store/state.ts';

const BATCH_SIZE = 100;

export interface Batch {
  diffs: { id: string; json: string }[];
  /** The stream no longer has the position that was asked for, so diffs may be missing. */
  hasGap: boolean;
  /** To go on from. */
  position: string;
}

/** One reader waits on the stream of diffs for all clients, and only while there are any. */
export class DiffFeed {
  readonly #state: State;
  #reader?: Reader;
  #clients = 0;

  constructor(state: State) {
    this.#state = state;
  }

  get clients(): number {
    return this.#clients;
  }

  /**
   * An empty batch with the starting position, then every diff after it. Nothing is queued for a client:
   * one that is slow to ask for the next batch falls back to reading the stream itself.
   */
  async *follow(after: string | undefined, signal: AbortSignal): AsyncGenerator<Batch> {
    if (!this.#reader || this.#reader.hasEnded) this.#reader = new Reader(this.#state);
    const reader = this.#reader;
    this.#clients++;
    try {
      let position = after ?? (await lastDiffId(this.#state));
      yield { diffs: [], hasGap: false, position };
      while (!signal.aborted && !reader.hasEnded) {
        const { latest } = reader;
        if (latest && position !== latest.batch.position) {
          const batch = latest.after === position ? latest.batch : await batchAfter(this.#state, position);
          const isAtEnd = batch.diffs.length === 0;
          // A position beyond the end, as after a rewind, would hide all that comes before it is reached.
          position = isAtEnd && batch.hasGap ? latest.batch.position : batch.position;
          if (!isAtEnd || batch.hasGap) yield { ...batch, position };
          if (!isAtEnd) continue;
        }
        if (reader.latest === latest) await reader.next(signal);
      }
    } finally {
      if (--this.#clients === 0) this.close();
    }
  }

  close(): void {
    this.#reader?.end();
  }
}

class Reader {
  latest?: { after: string; batch: Batch };
  hasEnded = false;
  readonly #events = new EventEmitter().setMaxListeners(0);
  readonly #waiter: DiffWaiter;

  constructor(state: State) {
    this.#waiter = new DiffWaiter(state);
    // Its clients' streams end with it, and they come back with their positions.
    this.#read(state).catch(() => this.end());
  }

  async next(signal: AbortSignal): Promise<void> {
    if (!this.hasEnded) await once(this.#events, 'news', { signal }).catch(() => {});
  }

  end(): void {
    this.hasEnded = true;
    this.#waiter.close();
    this.#events.emit('news');
  }

  async #read(state: State): Promise<void> {
    let position = await lastDiffId(state);
    this.#publish(position, { diffs: [], hasGap: false, position });
    while (!this.hasEnded) {
      await this.#waiter.wait(position);
      const batch = await batchAfter(state, position);
      if (batch.diffs.length === 0) continue;
      this.#publish(position, batch);
      position = batch.position;
    }
  }

  #publish(after: string, batch: Batch): void {
    this.latest = { after, batch };
    this.#events.emit('news');
  }
}

async function batchAfter(state: State, after: string): Promise<Batch> {
  const { entries, hasGap } = await diffsAfter(state, after === START ? undefined : after, BATCH_SIZE);
  const diffs = entries.map(({ diff }) => ({ id: diff.id, json: JSON.stringify(diff) }));
  return { diffs, hasGap, position: diffs.at(-1)?.id ?? after };
}
