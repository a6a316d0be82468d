import type { Audit, Decision } from '../core/gate/audit.ts';
import type { State } from './state.ts';

/**
 * The watcher's writes that are under way, by a key of the caller's. Each is noted before it is sent and forgotten once
 * it is audited, so one that is left over may have been made by a process that then died.
 */
export class StartedWrites {
  readonly #state: State;
  readonly #audit: Audit;

  constructor(state: State, audit: Audit) {
    this.#state = state;
    this.#audit = audit;
  }

  /** `run` must audit how it ends. */
  async during<T>(key: string, write: Omit<Decision, 'outcome'>, run: () => Promise<T>): Promise<T> {
    const started: Decision = { ...write, outcome: 'started' };
    await this.#state.run([['HSET', this.#state.key('writes', 'started'), key, JSON.stringify(started)]]);
    return run().finally(() => this.#state.run([['HDEL', this.#state.key('writes', 'started'), key]]));
  }

  /** Enters those that are left over in the audit log. */
  async recover(keys: readonly string[]): Promise<void> {
    const hash = this.#state.key('writes', 'started');
    const [stored] = await this.#state.run<[(string | null)[]]>([['HMGET', hash, ...keys]]);
    const leftOver = stored.flatMap((json) => (json ? (JSON.parse(json) as Decision) : []));
    if (leftOver.length === 0) return;
    await this.#audit(leftOver);
    await this.#state.run([['HDEL', hash, ...keys]]);
  }
}
