import type { Logger } from 'pino';
import { SetupError } from '../../core/support/errors.ts';
import { quoteOf } from '../../core/support/secrets.ts';
import { LogPosition } from '../../store/log-position.ts';
import type { State } from '../../store/state.ts';
import { applyRecords } from '../apply.ts';
import { type Interpretation, interpretEvent } from '../interpret.ts';
import { CursorLost } from '../source.ts';
import { type FeedClient, type FeedPage, isFeedFailure } from './client.ts';
import { type FeedCursor, decodeCursor, distance, encodeCursor } from './cursor.ts';
import { FeedEvent } from './event.ts';

/** Small enough that one script never holds Redis for long. */
const MAX_EVENTS = 500;
const FIRST_PAGE_SIZE = 100;
const PAGE_CHARACTERS = 8_000_000;
const IDLE_WAIT_S = 2;
/** Lets a steady trickle gather into pages. */
const GATHER_MS = 50;
const CHECK_RETENTION_EVERY_MS = 30_000;
const MAX_FAILURES = 5;

/** Where a topic ended at some instant. */
export interface Level {
  at: number;
  ends: FeedCursor;
}

/** GMS cannot serve some event before `ends`, and gives no way to step over just that one. */
export class FeedStuck extends CursorLost {
  readonly topic: string;
  readonly ends: FeedCursor;

  constructor(topic: string, ends: FeedCursor, reason: string) {
    super(`DataHub cannot serve the next events of ${topic} (${reason})`);
    this.topic = topic;
    this.ends = ends;
  }
}

/** Applies one topic of the feed to the mirror, a page at a time. */
export class FeedFollower {
  readonly #feed: FeedClient;
  readonly #state: State;
  readonly #log: Logger;
  readonly #onLevel: (level: Level) => void;
  /** It is kept until reached, since a busy topic's current end never is. */
  #goal?: Level;
  #pageSize = FIRST_PAGE_SIZE;
  #retentionCheckedAt = -Infinity;
  #failures = 0;

  constructor(feed: FeedClient, state: State, log: Logger, onLevel: (level: Level) => void) {
    this.#feed = feed;
    this.#state = state;
    this.#log = log;
    this.#onLevel = onLevel;
  }

  /** Returns when to run again. */
  async step(): Promise<number> {
    const { topic } = this.#feed;
    // Read before the topic's ends, so that it can be beyond them only if the log was cut back.
    const stored = (await new LogPosition(this.#state).read()).cursors.get(topic) ?? '0';
    const known = decodeCursor(stored);
    if (!known) throw new CursorLost(`The stored cursor of ${topic} is not one of DataHub's event feed`);

    const { ends } = await this.#goalFor(known);
    const cursor = await this.#withEveryPartition(known, ends);
    if (Date.now() > this.#retentionCheckedAt + CHECK_RETENTION_EVERY_MS) await this.#checkRetention(cursor);

    // GMS holds a page back until it is full, so it is asked for no more than is known to be there.
    const backlog = distance(cursor, ends);
    const { events, next } = await this.#read(cursor, Math.min(backlog, this.#pageSize));
    if (distance(next, cursor) > 0) throw new CursorLost(`DataHub's log of ${topic} was cut back`);
    // From an offset that is gone, GMS goes on at the end of the log without a word.
    const isWithheld = backlog > 0 && events.length === 0;
    if (isWithheld || distance(cursor, next) !== events.length) await this.#checkRetention(cursor);
    if (isWithheld) throw new SetupError(`DataHub has more events in ${topic}, but sent none in time.`);

    if (distance(known, next) > 0) await this.#apply(events, stored, encodeCursor(next));
    return backlog > events.length ? 0 : Date.now() + GATHER_MS;
  }

  async #goalFor(cursor: FeedCursor): Promise<Level> {
    if (this.#goal && distance(cursor, this.#goal.ends) > 0) return this.#goal;
    if (this.#goal) this.#onLevel(this.#goal);
    const latest = { at: Date.now(), ends: await this.#feed.ends() };
    if (distance(latest.ends, cursor) > 0) throw new CursorLost(`DataHub's log of ${this.#feed.topic} was cut back`);
    if (distance(cursor, latest.ends) === 0) this.#onLevel(latest);
    return (this.#goal = latest);
  }

  /** GMS would read a partition that was added, and that the cursor does not name, only from its end. */
  async #withEveryPartition(cursor: FeedCursor, ends: FeedCursor): Promise<FeedCursor> {
    if ([...ends.keys()].every((partition) => cursor.has(partition))) return cursor;
    return new Map([...(await this.#feed.startsBefore(0)), ...cursor]);
  }

  async #checkRetention(cursor: FeedCursor): Promise<void> {
    const starts = await this.#feed.startsBefore(0);
    const isGone = [...cursor].some(([partition, offset]) => offset < (starts.get(partition) ?? 0));
    if (isGone) throw new CursorLost(`DataHub no longer holds the next events of ${this.#feed.topic}`);
    this.#retentionCheckedAt = Date.now();
  }

  /** With none to fetch, it waits for one. */
  async #read(cursor: FeedCursor, count: number): Promise<FeedPage> {
    try {
      const page = await (count > 0 ? this.#feed.read(cursor, count) : this.#feed.read(cursor, 1, IDLE_WAIT_S));
      const characters = page.events.reduce((sum, event) => sum + event.length, 0);
      if (characters > 0) {
        const fitting = Math.ceil((PAGE_CHARACTERS * page.events.length) / characters);
        this.#pageSize = Math.min(fitting, this.#pageSize * 2, MAX_EVENTS);
      }
      this.#failures = 0;
      return page;
    } catch (error) {
      if (!isFeedFailure(error)) throw error;
      const { topic } = this.#feed;
      if (error.said.includes('offsetId')) throw new CursorLost(`DataHub refuses the stored cursor of ${topic}`);
      // If this fails too, the broker is away, and the events are not to blame.
      const ends = await this.#feed.ends();
      throw ++this.#failures < MAX_FAILURES ? error : new FeedStuck(topic, ends, quoteOf(error.said, 200));
    }
  }

  async #apply(events: readonly string[], from: string, to: string): Promise<void> {
    const { topic } = this.#feed;
    const projection = { prefix: this.#state.name, now: Date.now() };
    const read: Interpretation[] = [];
    for (const text of events) read.push(await interpretEvent(new FeedEvent(text), { topic }, projection));
    await applyRecords(this.#state, read, { field: topic, from, to }, this.#log);
  }
}
