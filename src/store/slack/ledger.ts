import { chunks, sortedUnique } from '../../core/support/collections.ts';
import { toPairs } from '../encoding.ts';
import type { Command, State } from '../state.ts';
import type { AlertEntry } from './entry.ts';
import type { SlackMessage, Thread } from './message.ts';

/** What people have said of an alert with its buttons. */
export interface Marks {
  acknowledgedBy?: string;
  snoozedBy?: string;
  snoozedUntil?: string;
}

/** When its snooze runs out, or ran out. 0 if it never had one. */
export function snoozeEnd({ snoozedUntil = '' }: Marks): number {
  return Date.parse(snoozedUntil) || 0;
}

/** One root cause on one route. Its id is that of the root cause, a hyphen, and the key of the route. */
export interface Alert {
  id: string;
  /** By model. */
  entries: Map<string, AlertEntry>;
  marks: Marks;
  /** With a digest of what its first message now says. */
  thread?: Thread & { shown: string };
}

export interface Edit {
  thread: Thread;
  message: SlackMessage;
}

export interface AlertChange {
  alert: Alert;
  /** Those whose entries have changed. */
  models: readonly string[];
  edit?: Edit;
}

const SHARDS = Array.from({ length: 16 }, (_, digit) => digit.toString(16));

export function splitAlertId(id: string): { causeId: string; route: string } {
  const [causeId = '', ...rest] = id.split('-');
  return { causeId, route: rest.join('-') };
}

/** What Slack has been told and is still owed, in Redis. But for `mark`, its one writer is the holder of the sink's lease. */
export class Ledger {
  readonly #state: State;
  readonly #isRecorded: boolean;

  /** `isRecorded`: a copy is kept in DataHub, and must learn of each change. */
  constructor(state: State, { isRecorded = false } = {}) {
    this.#state = state;
    this.#isRecorded = isRecorded;
  }

  /** By root cause. What is left on an earlier route, to say that it has moved, is not among them. */
  async entriesOf(model: string): Promise<Map<string, AlertEntry>> {
    const [ids] = await this.#state.run<[string[]]>([['SMEMBERS', this.#key('model', model)]]);
    if (ids.length === 0) return new Map();
    const stored = await this.#state.run<string[]>(ids.map((id) => ['HGET', this.#key('cause', id), model]));
    const entries = ids.map((id, i) => [splitAlertId(id).causeId, JSON.parse(stored[i] ?? '') as AlertEntry] as const);
    return new Map(entries.filter(([, { ending }]) => ending !== 'moved'));
  }

  async replaceEntries(
    model: string,
    before: ReadonlyMap<string, AlertEntry>,
    after: ReadonlyMap<string, AlertEntry>,
  ): Promise<void> {
    const causeIds = [...new Set([...before.keys(), ...after.keys()])];
    const commands = causeIds
      .filter((causeId) => JSON.stringify(before.get(causeId)) !== JSON.stringify(after.get(causeId)))
      .flatMap((causeId): Command[] => {
        const routes = new Set([before, after].flatMap((entries) => entries.get(causeId)?.context?.route ?? []));
        return [...routes].flatMap((route): Command[] => {
          const [id, entry] = [`${causeId}-${route}`, after.get(causeId)];
          const earlier = before.get(causeId);
          // A thread that has heard of it is owed a last word.
          const moved: AlertEntry | undefined =
            entry?.context && earlier && earlier.told !== 'clear'
              ? { ...earlier, serving: entry.serving, standing: 'clear', ending: 'moved', since: entry.since }
              : undefined;
          const onRoute = entry?.context?.route === route ? entry : moved;
          return [...this.#put(id, model, onRoute), ['ZADD', this.#key('pending'), 0, id]];
        });
      });
    if (commands.length > 0) await this.#state.run(commands);
  }

  /** Gives an alert's models to another route, with all that they are owed. */
  async reroute(alert: Alert, route: string): Promise<void> {
    const id = `${splitAlertId(alert.id).causeId}-${route}`;
    const moving = [...alert.entries].filter(([, { ending }]) => ending !== 'moved');
    await this.#state.run([
      ...this.#commandsFor({ alert: { ...alert, entries: new Map() }, models: [...alert.entries.keys()] }),
      ...moving.flatMap(([model, entry]) =>
        this.#put(id, model, { ...entry, context: entry.context && { ...entry.context, route } }),
      ),
      ['ZADD', this.#key('pending'), 0, id],
    ]);
  }

  async alert(id: string): Promise<Alert> {
    const [fields, marks, thread] = await this.#state.run<[string[], string[], string | null]>([
      ['HGETALL', this.#key('cause', id)],
      ['HGETALL', this.#key('marks', id)],
      ['HGET', this.#key('threads'), id],
    ]);
    const entries = new Map(toPairs(fields).map(([model, json]) => [model, JSON.parse(json) as AlertEntry]));
    return {
      id,
      entries,
      marks: Object.fromEntries(toPairs(marks)),
      thread: thread ? (JSON.parse(thread) as Alert['thread']) : undefined,
    };
  }

  async threadsOf(ids: readonly string[]): Promise<{ route: string; thread?: Thread }[]> {
    const threads = await this.#state.run<(string | null)[]>(ids.map((id) => ['HGET', this.#key('threads'), id]));
    return ids.map((id, i) => ({
      route: splitAlertId(id).route,
      thread: JSON.parse(threads[i] ?? 'null') ?? undefined,
    }));
  }

  /** Those whose ids start with this digit. */
  async alertsIn(shard: string): Promise<Alert[]> {
    const [ids] = await this.#state.run<[string[]]>([['SMEMBERS', this.#key('shard', shard)]]);
    return Promise.all(sortedUnique(ids).map((id) => this.alert(id)));
  }

  async allAlerts(): Promise<Alert[]> {
    return (await Promise.all(SHARDS.map((shard) => this.alertsIn(shard)))).flat();
  }

  /** Each model is then taken in again, to be compared with its verdict. `toldAt` comes last, so a crash repeats all. */
  async replaceAll(alerts: readonly Alert[], toldAt: number): Promise<void> {
    const due = (models: string[]): Command[] =>
      models.map((model) => ['ZADD', this.#state.key('slack', 'due'), 0, model]);
    for (const old of await this.allAlerts()) {
      const models = [...old.entries.keys()];
      await this.#state.run([...this.#commandsFor({ alert: { ...old, entries: new Map() }, models }), ...due(models)]);
    }
    for (const alert of alerts) {
      const [models, marks] = [[...alert.entries.keys()], Object.entries(alert.marks).flat()];
      await this.#state.run([
        ...this.#commandsFor({ alert, models }),
        ...(marks.length > 0 ? [['HSET', this.#key('marks', alert.id), ...marks]] : []),
        ['ZADD', this.#key('pending'), 0, alert.id],
        // One that is not listed again, having been deleted meanwhile, is gated all the same, and so resolved.
        ...models.flatMap((model) => [
          ['SADD', this.#state.key('models'), model],
          ['SADD', this.#state.key('unchecked'), model],
          ['ZADD', this.#state.key('due'), 'LT', Date.now(), model],
        ]),
        ...due(models),
      ]);
    }
    await this.#state.run([
      ['DEL', this.#key('edits')],
      ['HSET', this.#state.key('meta'), 'toldAt', toldAt],
    ]);
  }

  /** Models that have had a verdict other than `unknown`, for which turning `unknown` is news. */
  async noteConclusive(models: readonly string[]): Promise<void> {
    for (const some of chunks(models, 1000)) {
      if ((await this.areConclusive(some)).every(Boolean)) continue;
      await this.#state.run([['SADD', this.#key('conclusive'), ...some], ...this.#unsaved('models')]);
    }
  }

  async areConclusive(models: readonly string[]): Promise<boolean[]> {
    const [flags] = await this.#state.run<[number[]]>([['SMISMEMBER', this.#key('conclusive'), ...models]]);
    return flags.map(Boolean);
  }

  async conclusiveModels(): Promise<string[]> {
    const [models] = await this.#state.run<[string[]]>([['SMEMBERS', this.#key('conclusive')]]);
    return sortedUnique(models);
  }

  /** The causes to look at now, and when the next one after them comes up. */
  async dueAlerts(now: number): Promise<{ alerts: Alert[]; nextAt: number }> {
    const [pending, marked] = [this.#key('pending'), this.#key('marked')];
    const [, , ids, [, nextAt = Infinity]] = await this.#state.run<[number, number, string[], string[]]>([
      ['ZUNIONSTORE', pending, 2, pending, marked, 'AGGREGATE', 'MIN'],
      ['DEL', marked],
      ['ZRANGEBYSCORE', pending, '-inf', now],
      ['ZRANGEBYSCORE', pending, `(${now}`, '+inf', 'WITHSCORES', 'LIMIT', 0, 1],
    ]);
    return { alerts: await Promise.all(ids.map((id) => this.alert(id))), nextAt: Number(nextAt) };
  }

  async countDue(after: number, until: number): Promise<number> {
    const [count] = await this.#state.run<[number]>([['ZCOUNT', this.#key('pending'), `(${after}`, until]]);
    return count;
  }

  async postpone(alerts: readonly { id: string; until: number }[]): Promise<void> {
    const pending = this.#key('pending');
    await this.#state.run(
      alerts.map(({ id, until }) => (Number.isFinite(until) ? ['ZADD', pending, until, id] : ['ZREM', pending, id])),
    );
  }

  /** Safe without the lease: the cause is queued apart, where the sink's own postponing cannot undo it. */
  async mark(id: string, marks: Marks): Promise<void> {
    await this.#state.run([
      ['HSET', this.#key('marks', id), ...Object.entries(marks).flat()],
      ['ZADD', this.#key('marked'), 0, id],
      ['PUBLISH', this.#state.key('wake'), 'sinks'],
    ]);
  }

  /** Before a post. Should the process die before its outcome is recorded, whatever stands by then is told. */
  async beginPost(items: readonly AlertChange[]): Promise<void> {
    await this.#state.run([
      ...this.#putAll(items, (entry) => ({ ...entry, isUnsure: true })),
      ['HSET', this.#state.key('meta'), 'tellingAt', await this.#nextToldAt()],
    ]);
  }

  async cancelPost(items: readonly AlertChange[]): Promise<void> {
    await this.#state.run(this.#putAll(items, (entry) => entry));
  }

  async endPost(changes: readonly AlertChange[]): Promise<void> {
    await this.#state.run([
      ...changes.flatMap((change) => this.#commandsFor(change)),
      ['HSET', this.#state.key('meta'), 'toldAt', await this.#nextToldAt()],
      // Any part will do: the record's index is written with it.
      ...this.#unsaved('models'),
    ]);
  }

  /** For a watcher that keeps no record in DataHub. */
  async forgetUnsaved(): Promise<void> {
    await this.#state.run([['DEL', this.#key('unsaved')]]);
  }

  async record(changes: readonly AlertChange[]): Promise<void> {
    await this.#state.run(changes.flatMap((change) => this.#commandsFor(change)));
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

  /** Rises even if the clock does not. */
  async #nextToldAt(): Promise<number> {
    const [times] = await this.#state.run<[(string | null)[]]>([
      ['HMGET', this.#state.key('meta'), 'toldAt', 'tellingAt', 'toldBeforeLoss'],
    ]);
    return Math.max(Date.now(), ...times.map((time) => Number(time) + 1));
  }

  #commandsFor({ alert: { id, entries, thread }, models, edit }: AlertChange): Command[] {
    const shard = id.charAt(0);
    const ended = [
      ['HDEL', this.#key('threads'), id],
      ['DEL', this.#key('marks', id)],
      ['SREM', this.#key('shard', shard), id],
    ];
    return [
      ...models.flatMap((model) => this.#put(id, model, entries.get(model))),
      ...(edit
        ? [['HSET', this.#key('edits'), `${edit.thread.channelId} ${edit.thread.ts}`, JSON.stringify(edit)]]
        : []),
      ...(entries.size > 0 && thread ? [['HSET', this.#key('threads'), id, JSON.stringify(thread)]] : []),
      ...(entries.size > 0 ? [] : ended),
      ...(models.length > 0 || edit ? this.#unsaved(shard) : []),
    ];
  }

  #unsaved(part: string): Command[] {
    const commands = [
      ['ZADD', this.#key('unsaved'), 0, part],
      ['PUBLISH', this.#state.key('wake'), 'sinks'],
    ];
    return this.#isRecorded ? commands : [];
  }

  #putAll(items: readonly AlertChange[], change: (entry: AlertEntry) => AlertEntry): Command[] {
    return items.flatMap(({ alert: { id, entries }, models }) =>
      models.flatMap((model) => {
        const entry = entries.get(model);
        return this.#put(id, model, entry && change(entry));
      }),
    );
  }

  #put(id: string, model: string, entry?: AlertEntry): Command[] {
    const [alert, ofModel] = [this.#key('cause', id), this.#key('model', model)];
    return entry
      ? [
          ['HSET', alert, model, JSON.stringify(entry)],
          ['SADD', ofModel, id],
          ['SADD', this.#key('shard', id.charAt(0)), id],
        ]
      : [
          ['HDEL', alert, model],
          ['SREM', ofModel, id],
        ];
  }

  #key(...parts: string[]): string {
    return this.#state.key('slack', ...parts);
  }
}
