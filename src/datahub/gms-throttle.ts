import { setTimeout as sleep } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';
import { getOrCreate } from '../support/collections.ts';

const USUAL_REQUESTS_PER_SECOND = 100;
/** After a quiet spell, this many seconds' worth of requests may go at once. */
const BURST_SECONDS = 10;
const CONCURRENT_OF_A_KIND = 8;

const throttles = new Map<string, Throttle>();

/** Paces all that one process asks of one server. */
export class Throttle {
  readonly #lanes = new Map<string, LimitFunction>();
  #perSecond = USUAL_REQUESTS_PER_SECOND;
  /** When the requests let through so far will have been earned. On the monotonic clock, like the next. */
  #earnedAt = -Infinity;
  #heldUntil = -Infinity;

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
      for (let wait = this.#takeTurn(); wait > 0; wait = this.#heldUntil - performance.now())
        await sleep(wait, undefined, { signal });
      return request();
    });
  }

  holdFor(ms: number): void {
    this.#heldUntil = Math.max(this.#heldUntil, performance.now() + ms);
  }

  /** Returns how long to wait for it. */
  #takeTurn(): number {
    const now = performance.now();
    this.#earnedAt = Math.max(this.#earnedAt, now - BURST_SECONDS * 1000) + 1000 / this.#perSecond;
    return Math.max(this.#earnedAt, this.#heldUntil) - now;
  }
}
