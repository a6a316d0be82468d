import { setTimeout as sleep } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';
import { getOrCreate } from '../../core/support/collections.ts';

const USUAL_REQUESTS_PER_SECOND = 100;
/** After a quiet spell, this many seconds' worth of requests may go at once. */
const BURST_SECONDS = 10;
const CONCURRENT_OF_A_KIND = 8;
const WRITES = ['action=ingestProposalBatch', 'action=delete'];

const throttles = new Map<string, Throttle>();

/** Paces all that one process asks of one server. */
export class Throttle {
  readonly #lanes = new Map<string, LimitFunction>();
  #perSecond = USUAL_REQUESTS_PER_SECOND;
  /** When the requests let through so far will have been earned. On the monotonic clock, like the next. */
  #earnedAt = -Infinity;
  readonly #heldUntil = { all: -Infinity, writes: -Infinity };

  static of(address: string, perSecond?: number): Throttle {
    const throttle = getOrCreate(throttles, address, () => new Throttle());
    throttle.#perSecond = perSecond ?? throttle.#perSecond;
    return throttle;
  }

  /** Each kind of call has places of its own, so that one that hangs takes none from the others. */
  run<T>(kind: string, request: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    const lane = getOrCreate(this.#lanes, kind, () => pLimit(CONCURRENT_OF_A_KIND));
    return lane(async () => {
      signal?.throwIfAborted();
      for (let wait = Math.max(this.#takeTurn(), this.#heldFor(kind)); wait > 0; wait = this.#heldFor(kind))
        await sleep(wait, undefined, { signal });
      return request();
    });
  }

  /** GMS also throttles writes alone, when its indexing lags, and that must not hold up verdicts. */
  holdAfter(kind: string, ms: number): void {
    const scope = WRITES.includes(kind) ? 'writes' : 'all';
    this.#heldUntil[scope] = Math.max(this.#heldUntil[scope], performance.now() + ms);
  }

  #heldFor(kind: string): number {
    const { all, writes } = this.#heldUntil;
    return (WRITES.includes(kind) ? Math.max(all, writes) : all) - performance.now();
  }

  /** Returns how long to wait for it. */
  #takeTurn(): number {
    const now = performance.now();
    this.#earnedAt = Math.max(this.#earnedAt, now - BURST_SECONDS * 1000) + 1000 / this.#perSecond;
    return this.#earnedAt - now;
  }
}
