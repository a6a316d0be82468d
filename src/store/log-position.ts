import { toPairs } from './encoding.ts';
import type { State } from './state.ts';

const MAX_FIRST_LOAD_MS = 600_000;
/** A watcher that has not been level with the log for longer is not current. */
export const MAX_LAG_MS = 30_000;

/** With more unread records than this, much of what is gated or fetched would be overtaken a moment later. */
const FAR_BEHIND_RECORDS = 10_000;
/** An older count is that of a consumer that has stopped, and there is nothing to wait for. */
const COUNT_HOLDS_FOR_MS = 10_000;
/** While the log is that far ahead such work waits, though never longer than this. */
export const MAX_WAIT_FOR_THE_LOG_MS = 60_000;

export interface TopicPartition {
  topic: string;
  partition: number;
}

/** `scanning`: reading GMS. `catching-up`: applying what changed meanwhile. Models are gated only when `ready`. */
export type Phase = 'scanning' | 'catching-up' | 'ready';

export function cursorField({ topic, partition }: TopicPartition): string {
  return `${topic}/${partition}`;
}

/** How far the mirror has followed the log. It lives beside the facts, so that the two are lost or rewound together. */
export class LogPosition {
  readonly #state: State;
  readonly #meta: string;

  constructor(state: State) {
    this.#state = state;
    this.#meta = state.key('meta');
  }

  async read(): Promise<{
    phase?: Phase;
    source?: string;
    readyAt: number;
    caughtUpAt: number;
    isFarBehind: boolean;
    cursors: Map<string, string>;
  }> {
    const [[phase, source, readyAt, caughtUpAt, unread, unreadAt], cursors] = await this.#state.run<
      [(string | null)[], string[]]
    >([
      ['HMGET', this.#meta, 'phase', 'source', 'readyAt', 'caughtUpAt', 'unread', 'unreadAt'],
      ['HGETALL', this.#state.key('cursor')],
    ]);
    return {
      phase: (phase ?? undefined) as Phase | undefined,
      source: source ?? undefined,
      readyAt: Number(readyAt),
      caughtUpAt: Number(caughtUpAt),
      isFarBehind: Number(unread) > FAR_BEHIND_RECORDS && Date.now() < Number(unreadAt) + COUNT_HOLDS_FOR_MS,
      cursors: new Map(toPairs(cursors)),
    };
  }

  /** The offset of the next record to apply. */
  async cursorOf(partition: TopicPartition): Promise<string> {
    const [offset] = await this.#state.run<[string | null]>([
      ['HGET', this.#state.key('cursor'), cursorField(partition)],
    ]);
    return offset ?? '0';
  }

  /** Has one of the consumers scan the catalog again. A resync follows, for what search had not indexed by then. */
  async markLost(): Promise<void> {
    await this.#state.run([
      ['HDEL', this.#meta, 'source'],
      ['HSET', this.#meta, 'phase', 'scanning', 'resyncWanted', Date.now()],
    ]);
  }

  async noteUnread(records: number, at = Date.now()): Promise<void> {
    await this.#state.run([['HSET', this.#meta, 'unread', records, 'unreadAt', at]]);
  }

  async beginScan(source: string, cursors: ReadonlyMap<string, string>): Promise<void> {
    const cursor = this.#state.key('cursor');
    await this.#state.run([
      ['DEL', cursor],
      ['HDEL', this.#meta, 'unread'],
      ...[...cursors].map(([field, start]) => ['HSET', cursor, field, start]),
      ['HSET', this.#meta, 'phase', 'scanning', 'source', source],
    ]);
  }

  async endScan(): Promise<void> {
    await this.#state.run([['HSET', this.#meta, 'phase', 'catching-up']]);
  }

  /** Every change made before that instant has been applied. The first time, with no doubt left, models can be gated. */
  async markCaughtUp(at: number): Promise<void> {
    await this.#state.script('mark-caught-up', { at: `${at}`, now: `${Date.now()}`, maxLagMs: MAX_LAG_MS });
  }

  /** At a start: the watcher is not current until it has taken in, and gated, all that has changed up to now. */
  async wantLevel(): Promise<void> {
    const now = Date.now();
    await this.#state.run([
      ['HSET', this.#meta, 'levelWanted', now, 'mlflowWantedAt', now],
      ['PUBLISH', this.#state.key('wake'), 'mlflow'],
    ]);
  }

  /** Models that keep failing hold it up for ten minutes at most. */
  async isFirstLoadRunning(): Promise<boolean> {
    const [{ phase, readyAt }, { unchecked }] = await Promise.all([this.read(), this.modelCounts()]);
    if (phase !== 'ready') return true;
    if (unchecked === 0 || Date.now() < readyAt + MAX_FIRST_LOAD_MS) return unchecked > 0;
    const [failing] = await this.#state.run<[string[]]>([
      ['ZINTER', 2, this.#state.key('unchecked'), this.#state.key('failing')],
    ]);
    return failing.length < unchecked;
  }

  /** How many models there are, and how many of them have never been gated. */
  async modelCounts(): Promise<{ total: number; unchecked: number }> {
    const [total, unchecked] = await this.#state.run<[number, number]>([
      ['SCARD', this.#state.key('models')],
      ['SCARD', this.#state.key('unchecked')],
    ]);
    return { total, unchecked };
  }
}
