import type { Logger } from 'pino';
import { reasonOf } from '../core/support/errors.ts';
import { Lease } from '../store/lease.ts';
import { noteProblem } from '../store/outputs.ts';
import type { State } from '../store/state.ts';
import { FailureLog, Fatal, backoff } from '../util/loop.ts';

interface RoundsOptions {
  /** The output's, and so the lease's. */
  name: string;
  /** What a failure is logged as. */
  failure: string;
  maxBackoffMs: number;
  log: Logger;
}

/** The rounds of an output that one process runs at a time, and that rests after a failure. */
export class LeasedRounds {
  /** Fenced by the lease. */
  readonly state: State;
  readonly #options: RoundsOptions;
  readonly #lease: Lease;
  readonly #failureLog: FailureLog;
  #failures = 0;
  #retryAt = 0;

  constructor(shared: State, options: RoundsOptions) {
    this.#options = options;
    this.#lease = new Lease(shared, options.name);
    this.#failureLog = new FailureLog(options.log);
    this.state = this.#lease.state;
  }

  /** Returns when there is next work, as `round` does. */
  async run(round: () => Promise<number>): Promise<number> {
    return Date.now() < this.#retryAt ? this.#retryAt : ((await this.#lease.hold(round)) ?? Infinity);
  }

  async succeeded(): Promise<void> {
    this.#failures = 0;
    await noteProblem(this.state, this.#options.name, undefined);
  }

  /** Returns when to try again, which is no sooner than `askedMs` from now. */
  async failed(error: unknown, askedMs = 0): Promise<number> {
    if (error instanceof Fatal) throw error;
    const { name, failure, maxBackoffMs } = this.#options;
    this.#failureLog.report(`${failure}, and will try again`, error);
    await noteProblem(this.state, name, reasonOf(error));
    this.#retryAt = Date.now() + Math.max(backoff(++this.#failures, maxBackoffMs), askedMs);
    return this.#retryAt;
  }
}
