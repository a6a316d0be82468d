import { type Command, type State, toPairs } from '../../mirror/state.ts';
import type { Thread } from './client.ts';
import type { Concern } from './concerns.ts';

export interface Cause {
  id: string;
  /** By model. */
  concerns: Map<string, Concern>;
  thread?: Thread;
}

/** What Slack has been told and is still owed, in Redis. It has one writer at a time: the holder of the sink's lock. */
export class Ledger {
  readonly #state: State;
  readonly #pending: string;
  readonly #threads: string;

  constructor(state: State) {
    this.#state = state;
    this.#pending = state.key('slack', 'pending');
    this.#threads = state.key('slack', 'threads');
  }

  /** By cause. */
  async concernsOf(model: string): Promise<Map<string, Concern>> {
    const [ids] = await this.#state.run<[string[]]>([['SMEMBERS', this.#modelKey(model)]]);
    if (ids.length === 0) return new Map();
    const stored = await this.#state.run<string[]>(ids.map((id) => ['HGET', this.#causeKey(id), model]));
    return new Map(ids.map((id, i) => [id, JSON.parse(stored[i] ?? '') as Concern]));
  }

  async replaceConcerns(
    model: string,
    before: ReadonlyMap<string, Concern>,
    after: ReadonlyMap<string, Concern>,
  ): Promise<void> {
    const ids = [...new Set([...before.keys(), ...after.keys()])];
    const changed = ids.filter((id) => JSON.stringify(before.get(id)) !== JSON.stringify(after.get(id)));
    if (changed.length === 0) return;
    await this.#state.run(
      changed.flatMap((id) => [...this.#put(id, model, after.get(id)), ['ZADD', this.#pending, 0, id]]),
    );
  }

  /** The causes to look at now, and when the next one after them comes up. */
  async dueCauses(now: number): Promise<{ causes: Cause[]; nextAt: number }> {
    const [ids, [, nextAt = Infinity]] = await this.#state.run<[string[], string[]]>([
      ['ZRANGEBYSCORE', this.#pending, '-inf', now],
      ['ZRANGEBYSCORE', this.#pending, `(${now}`, '+inf', 'WITHSCORES', 'LIMIT', 0, 1],
    ]);
    const causes = await Promise.all(
      ids.map(async (id): Promise<Cause> => {
        const [fields, thread] = await this.#state.run<[string[], string | null]>([
          ['HGETALL', this.#causeKey(id)],
          ['HGET', this.#threads, id],
        ]);
        const concerns = new Map(toPairs(fields).map(([model, json]) => [model, JSON.parse(json) as Concern]));
        return { id, concerns, thread: thread ? (JSON.parse(thread) as Thread) : undefined };
      }),
    );
    return { causes, nextAt: Number(nextAt) };
  }

  async countDue(after: number, until: number): Promise<number> {
    const [count] = await this.#state.run<[number]>([['ZCOUNT', this.#pending, `(${after}`, until]]);
    return count;
  }

  async postpone(causes: readonly { id: string; until: number }[]): Promise<void> {
    await this.#state.run(
      causes.map(({ id, until }) =>
        Number.isFinite(until) ? ['ZADD', this.#pending, until, id] : ['ZREM', this.#pending, id],
      ),
    );
  }

  /** After Slack has accepted. A crash just before this repeats the message; the other order would lose it. */
  async recordTold(told: readonly { cause: Cause; models: readonly string[] }[], thread?: Thread): Promise<void> {
    await this.#state.run(
      told.flatMap(({ cause: { id, concerns }, models }): Command[] => {
        const updates = models.flatMap((model) => {
          const concern = concerns.get(model);
          return this.#put(
            id,
            model,
            concern?.standing === 'clear' ? undefined : concern && { ...concern, told: concern.standing },
          );
        });
        const isOver =
          models.length === concerns.size && [...concerns.values()].every(({ standing }) => standing === 'clear');
        if (isOver) return [...updates, ['HDEL', this.#threads, id]];
        return thread ? [...updates, ['HSET', this.#threads, id, JSON.stringify(thread)]] : updates;
      }),
    );
  }

  #put(id: string, model: string, concern?: Concern): Command[] {
    if (!concern)
      return [
        ['HDEL', this.#causeKey(id), model],
        ['SREM', this.#modelKey(model), id],
      ];
    return [
      ['HSET', this.#causeKey(id), model, JSON.stringify(concern)],
      ['SADD', this.#modelKey(model), id],
    ];
  }

  #causeKey(id: string): string {
    return this.#state.key('slack', 'cause', id);
  }

  #modelKey(model: string): string {
    return this.#state.key('slack', 'model', model);
  }
}
