import type { Audit, Decision } from '../core/gate/audit.ts';
import type { State } from './state.ts';

/**
 * The watcher's writes that are under way, by keys of the caller's. Each is noted before it is sent and forgotten once
 * it is audited, so one that is left over may have been made by a process that then died.
 */
export class StartedWrites {
  readonly #state: State;
  readonly #audit: Audit;
  readonly #hash: string;

  constructor(state: State, audit: Audit) {
    this.#state = state;
    this.#audit = audit;
    this.#hash = state.key('writes', 'started');
  }

  /** `run` must audit how they end. */
  async during<T>(
    writes: ReadonlyMap<string, readonly Omit<Decision, 'outcome'>[]>,
    run: () => Promise<T>,
  ): Promise<T> {
    const fields = [...writes].flatMap(([key, some]) => [
      key,
      JSON.stringify(some.map((write) => ({ ...write, outcome: 'started' }))),
    ]);
    await this.#state.run([['HSET', this.#hash, ...fields]]);
    return run().finally(() => this.#state.run([['HDEL', this.#hash, ...writes.keys()]]));
  }

  /** Enters those that are left over in the audit log. */
  async recover(keys: readonly string[]): Promise<void> {
    const [stored] = await this.#state.run<[(string | null)[]]>([['HMGET', this.#hash, ...keys]]);
    const leftOver = stored.flatMap((json) => JSON.parse(json ?? '[]') as Decision[]);
    if (leftOver.length === 0) return;
    await this.#audit(leftOver);
    await this.#state.run([['HDEL', this.#hash, ...keys]]);
  }
}
