import { DueSet } from '../store/due-set.ts';
import type { State } from '../store/state.ts';

/** With this many models waiting for a place in the gate's queue, a cause is still spreading. */
const BURST = { models: 100, maxWaitMs: 60_000, minBetweenMs: 15_000 };
export const BURST_POLL_MS = 500;

/** An output that waits for a burst to end names all its models at once, and leaves the processor to the gate. */
export class BurstWait {
  readonly #due: DueSet;
  #burstSince?: number;
  #waitedAt = -Infinity;

  constructor(state: State) {
    this.#due = new DueSet(state, 'due');
  }

  async shouldWait(): Promise<boolean> {
    const now = Date.now();
    if ((await this.#due.count(now)) < BURST.models) this.#burstSince = undefined;
    // The output gets its turn between two bursts.
    else if (now >= this.#waitedAt + BURST.minBetweenMs) this.#burstSince ??= now;
    const waits = now < (this.#burstSince ?? -Infinity) + BURST.maxWaitMs;
    if (waits) this.#waitedAt = now;
    return waits;
  }
}
