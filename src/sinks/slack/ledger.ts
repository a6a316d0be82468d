import { type Command, type State, toPairs } from '../../mirror/state.ts';
import type { SlackMessage, Thread } from './client.ts';
import type { Concern } from './concerns.ts';

/** What people have said of an alert with its buttons. */
export interface Marks {
  acknowledgedBy?: string;
  snoozedBy?: string;
  snoozedUntil?: string;
}

/** One root cause on one route. Its id is that of the root cause, a hyphen, and the key of the route. */
export interface Cause {
  id: string;
  /** By model. */
  concerns: Map<string, Concern>;
  marks: Marks;
  /** With a digest of what its first message now says. */
  thread?: Thread & { shown: string };
}

export interface Edit {
  thread: Thread;
  message: SlackMessage;
}

export function splitCauseId(id: string): { alert: string; route: string } {
  const [alert = '', route = ''] = id.split('-');
  return { alert, route };
}

/** What Slack has been told and is still owed, in Redis. But for `mark`, its one writer is the holder of the sink's lock. */
export class Ledger {
  readonly #state: State;

  constructor(state: State) {
    this.#state = state;
  }

  /** By root cause. */
  async concernsOf(model: string): Promise<Map<string, Concern>> {
    const [ids] = await this.#state.run<[string[]]>([['SMEMBERS', this.#key('model', model)]]);
    if (ids.length === 0) return new Map();
    const stored = await this.#state.run<string[]>(ids.map((id) => ['HGET', this.#key('cause', id), model]));
    return new Map(ids.map((id, i) => [splitCauseId(id).alert, JSON.parse(stored[i] ?? '') as Concern]));
  }

  async replaceConcerns(
    model: string,
    before: ReadonlyMap<string, Concern>,
    after: ReadonlyMap<string, Concern>,
  ): Promise<void> {
    const alerts = [...new Set([...before.keys(), ...after.keys()])];
    const commands = alerts
      .filter((alert) => JSON.stringify(before.get(alert)) !== JSON.stringify(after.get(alert)))
      .flatMap((alert): Command[] => {
        const routes = new Set([before, after].flatMap((concerns) => concerns.get(alert)?.context?.route ?? []));
        return [...routes].flatMap((route): Command[] => {
          const [id, concern] = [`${alert}-${route}`, after.get(alert)];
          const onRoute = concern?.context?.route === route ? concern : undefined;
          return [...this.#put(id, model, onRoute), ['ZADD', this.#key('pending'), 0, id]];
        });
      });
    if (commands.length > 0) await this.#state.run(commands);
  }

  async cause(id: string): Promise<Cause> {
    const [fields, marks, thread] = await this.#state.run<[string[], string[], string | null]>([
      ['HGETALL', this.#key('cause', id)],
      ['HGETALL', this.#key('marks', id)],
      ['HGET', this.#key('threads'), id],
    ]);
    const concerns = new Map(toPairs(fields).map(([model, json]) => [model, JSON.parse(json) as Concern]));
    return {
      id,
      concerns,
      marks: Object.fromEntries(toPairs(marks)),
      thread: thread ? (JSON.parse(thread) as Cause['thread']) : undefined,
    };
  }

  /** The causes to look at now, and when the next one after them comes up. */
  async dueCauses(now: number): Promise<{ causes: Cause[]; nextAt: number }> {
    const [pending, marked] = [this.#key('pending'), this.#key('marked')];
    const [, , ids, [, nextAt = Infinity]] = await this.#state.run<[number, number, string[], string[]]>([
      ['ZUNIONSTORE', pending, 2, pending, marked, 'AGGREGATE', 'MIN'],
      ['DEL', marked],
      ['ZRANGEBYSCORE', pending, '-inf', now],
      ['ZRANGEBYSCORE', pending, `(${now}`, '+inf', 'WITHSCORES', 'LIMIT', 0, 1],
    ]);
    return { causes: await Promise.all(ids.map((id) => this.cause(id))), nextAt: Number(nextAt) };
  }

  async countDue(after: number, until: number): Promise<number> {
    const [count] = await this.#state.run<[number]>([['ZCOUNT', this.#key('pending'), `(${after}`, until]]);
    return count;
  }

  async postpone(causes: readonly { id: string; until: number }[]): Promise<void> {
    const pending = this.#key('pending');
    await this.#state.run(
      causes.map(({ id, until }) => (Number.isFinite(until) ? ['ZADD', pending, until, id] : ['ZREM', pending, id])),
    );
  }

  /** Safe without the lock: the cause is queued apart, where the sink's own postponing cannot undo it. */
  async mark(id: string, marks: Marks): Promise<void> {
    await this.#state.run([
      ['HSET', this.#key('marks', id), ...Object.entries(marks).flat()],
      ['ZADD', this.#key('marked'), 0, id],
      ['PUBLISH', this.#state.key('wake'), 'sinks'],
    ]);
  }

  /** After Slack has accepted. A crash just before this repeats the message; the other order would lose it. */
  async record(changes: readonly { cause: Cause; models: readonly string[]; edit?: Edit }[]): Promise<void> {
    const commands = changes.flatMap(({ cause: { id, concerns, thread }, models, edit }): Command[] => [
      ...models.flatMap((model) => this.#put(id, model, concerns.get(model))),
      ...(edit
        ? [['HSET', this.#key('edits'), `${edit.thread.channelId} ${edit.thread.ts}`, JSON.stringify(edit)]]
        : []),
      ...(concerns.size > 0 && thread ? [['HSET', this.#key('threads'), id, JSON.stringify(thread)]] : []),
      ...(concerns.size > 0
        ? []
        : [
            ['HDEL', this.#key('threads'), id],
            ['DEL', this.#key('marks', id)],
          ]),
    ]);
    await this.#state.run(commands);
  }

  /** A later edit of the same message replaces one that is still owed. */
  async nextEdit(): Promise<(Edit & { done(): Promise<void> }) | undefined> {
    const [[field, json]] = await this.#state.run<[string[]]>([['HRANDFIELD', this.#key('edits'), 1, 'WITHVALUES']]);
    if (field === undefined || json === undefined) return undefined;
    const done = async (): Promise<void> => {
      await this.#state.run([['HDEL', this.#key('edits'), field]]);
    };
    return { ...(JSON.parse(json) as Edit), done };
  }

  #put(id: string, model: string, concern?: Concern): Command[] {
    const [cause, ofModel] = [this.#key('cause', id), this.#key('model', model)];
    return concern
      ? [
          ['HSET', cause, model, JSON.stringify(concern)],
          ['SADD', ofModel, id],
        ]
      : [
          ['HDEL', cause, model],
          ['SREM', ofModel, id],
        ];
  }

  #key(...parts: string[]): string {
    return this.#state.key('slack', ...parts);
  }
}
