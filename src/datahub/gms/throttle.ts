import { setTimeout as sleep } from 'node:timers/promises';
import { TokenBucket } from 'limiter';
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
  #bucket = bucketOf(USUAL_REQUESTS_PER_SECOND);
  /** On the monotonic clock. */
  readonly #heldUntil = { all: -Infinity, writes: -Infinity };

  static of(address: string, perSecond?: number): Throttle {
    const throttle = getOrCreate(throttles, address, () => new Throttle());
    if (perSecond !== undefined && perSecond !== throttle.#bucket.tokensPerInterval)
      throttle.#bucket = bucketOf(perSecond);
    return throttle;
  }

  /** Each kind of call has places of its own, so that one that hangs takes none from the others. */
  run<T>(kind: string, request: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    const lane = getOrCreate(this.#lanes, kind, () => pLimit(CONCURRENT_OF_A_KIND));
    return lane(async () => {
      signal?.throwIfAborted();
      await this.#bucket.removeTokens(1);
      for (let wait = this.#heldFor(kind); wait > 0; wait = this.#heldFor(kind))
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
}

function bucketOf(perSecond: number): TokenBucket {
  const bucketSize = Math.max(perSecond * BURST_SECONDS, 1);
  return Object.assign(new TokenBucket({ bucketSize, tokensPerInterval: perSecond, interval: 'second' }), {
    content: bucketSize,
  });
}
