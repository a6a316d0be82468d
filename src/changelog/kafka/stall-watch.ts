import { SetupError } from '../../core/support/errors.ts';
import type { Pulse } from '../../util/vitals.ts';
import type { LagCheck } from './lag-check.ts';

/** Joining waits for the group's other members, the frozen one that this consumer replaces among them. */
const MAX_JOIN_S = 90;

/** Tells a consumer that is idle from one that is alive but fetches nothing, as kafkajs can be for days. */
export class StallWatch {
  readonly #lag: Pick<LagCheck, 'behind'>;
  readonly #pulse: Pulse;
  readonly #patienceSeconds: number;
  /** For each partition that it was assigned, how long records have waited there. Absent until it has joined. */
  #waited?: Map<string, number>;
  #joiningSeconds = 0;
  #batches = 0;

  constructor(lag: Pick<LagCheck, 'behind'>, pulse: Pulse, stalledAfterMs: number) {
    this.#lag = lag;
    this.#pulse = pulse;
    this.#patienceSeconds = stalledAfterMs / 1000;
  }

  assign(fields: readonly string[]): void {
    // Carried over, or a group that keeps rebalancing would never count as stalled.
    this.#waited = new Map(fields.map((field) => [field, this.#waited?.get(field) ?? 0]));
  }

  async whileApplying(field: string, apply: () => Promise<void>): Promise<void> {
    this.#batches++;
    try {
      await apply();
      this.#pulse.beat();
    } catch (error) {
      this.#pulse.fail(error);
      throw error;
    } finally {
      this.#batches--;
      if (this.#waited?.has(field)) this.#waited.set(field, 0);
    }
  }

  crashed(error: unknown): void {
    if (this.#pulse.problem?.kind !== 'stalled') this.#pulse.fail(error);
  }

  /** Once a second. Returns why the consumer should be rebuilt, if it should. */
  tick(): SetupError | undefined {
    const [waited, behind] = [this.#waited, this.#lag.behind];
    if (!behind) {
      this.#pulse.fail('waiting for Kafka or Redis');
      return undefined;
    }
    if (!waited) {
      const isStuck = ++this.#joiningSeconds > Math.max(MAX_JOIN_S, this.#patienceSeconds);
      return isStuck ? this.#stall(`it has not joined its group in ${this.#joiningSeconds} s`) : undefined;
    }
    if (this.#batches > 0) return undefined;
    for (const [field, seconds] of waited) waited.set(field, behind.has(field) ? seconds + 1 : 0);
    const [field, seconds = 0] = [...waited].sort((a, b) => b[1] - a[1])[0] ?? [];
    if (seconds === 0) this.#pulse.beat();
    return seconds > this.#patienceSeconds
      ? this.#stall(`records of ${field} have waited for ${seconds} s`)
      : undefined;
  }

  #stall(message: string): SetupError {
    this.#pulse.stall(message);
    return new SetupError(message);
  }
}
