import { GmsError, type GmsSettings, addressOf } from '../../datahub/gms/http.ts';
import { Lease } from '../../store/lease.ts';
import { LogPosition } from '../../store/log-position.ts';
import { Alarm, repeat, together } from '../../util/loop.ts';
import type { Pulse } from '../../util/vitals.ts';
import { type ChangeSource, CursorLost, type FollowOptions } from '../source.ts';
import { FEED_TOPICS, FeedClient } from './client.ts';
import { type FeedCursor, decodeCursor, distance, encodeCursor } from './cursor.ts';
import { FeedFollower, FeedStuck, type Level } from './follower.ts';
import { cursorAt } from './search.ts';

/** The change log, read from GMS over HTTP. Each topic's cursor is stored under the topic's name. */
export class FeedSource implements ChangeSource {
  readonly #settings: GmsSettings;
  readonly #closing = new AbortController();
  /** By topic: where to go on after events that GMS cannot serve. The scan that follows makes up for them. */
  readonly #pastUnreadable = new Map<string, FeedCursor>();

  constructor(settings: GmsSettings) {
    this.#settings = settings;
  }

  async open(): Promise<string> {
    for (const feed of this.#clients(this.#closing.signal)) {
      await feed.ends().catch((error: unknown) => {
        // Being busy is no reason not to start.
        if (!(error instanceof GmsError && error.status === 429)) throw error;
      });
    }
    return `the event feed of ${addressOf(this.#settings)}`;
  }

  async cursorsAt(time: number): Promise<Map<string, string>> {
    const cursors = new Map<string, string>();
    for (const feed of this.#clients(this.#closing.signal)) {
      const past = this.#pastUnreadable.get(feed.topic);
      const start = await cursorAt(feed, time);
      const later = [...start].map(
        ([partition, offset]) => [partition, Math.max(offset, past?.get(partition) ?? 0)] as const,
      );
      cursors.set(feed.topic, encodeCursor(new Map(later)));
    }
    return cursors;
  }

  /** The feed has no consumer groups, so one process polls while the others wait to take over. */
  async follow(options: FollowOptions): Promise<void> {
    const { state, log, vitals } = options;
    const lease = new Lease(state, 'feed');
    const ended = new AbortController();
    const pulse = vitals.watch('event feed', ended.signal);
    try {
      await repeat(
        { failure: 'Cannot follow the event feed', log, pulse, neverRests: true, signal: options.signal },
        async () => {
          await lease.hold((signal) => this.#poll({ ...options, state: lease.state, signal }, pulse), options.signal);
          return Infinity;
        },
      );
    } catch (error) {
      if (error instanceof FeedStuck) this.#pastUnreadable.set(error.topic, error.ends);
      // The log may have been replaced, and its offsets with it.
      else if (error instanceof CursorLost) this.#pastUnreadable.clear();
      throw error;
    } finally {
      ended.abort();
    }
  }

  close(): Promise<void> {
    this.#closing.abort();
    return Promise.resolve();
  }

  #poll({ state, log, vitals, signal: stop }: FollowOptions, pulse: Pulse): Promise<void> {
    const levels = new Map<string, Level>();
    const alarm = new Alarm();
    const position = new LogPosition(state);
    const followers = FEED_TOPICS.map((topic) => (signal: AbortSignal) => {
      const follower = new FeedFollower(new FeedClient(this.#settings, topic, signal), state, log, (level) => {
        levels.set(topic, level);
        alarm.notify();
      });
      const failure = 'Cannot read the event feed, and will try again';
      return repeat({ failure, log, signal, pulse: vitals.watch(topic, signal) }, () => follower.step());
    });
    return together(stop, [
      ...followers,
      (signal) =>
        repeat({ failure: 'Cannot note how far the event feed is read', log, signal, alarm, pulse }, () =>
          markIfLevel(position, levels),
        ),
    ]);
  }

  #clients(signal: AbortSignal): FeedClient[] {
    return FEED_TOPICS.map((topic) => new FeedClient(this.#settings, topic, signal));
  }
}

/** Goes by the cursors in Redis, which a rewind or a new scan may have moved back. Returns when to run again. */
async function markIfLevel(position: LogPosition, levels: ReadonlyMap<string, Level>): Promise<number> {
  const { cursors, phase } = await position.read();
  const times = FEED_TOPICS.map((topic) => {
    const [cursor, level] = [decodeCursor(cursors.get(topic) ?? ''), levels.get(topic)];
    return cursor && level && distance(cursor, level.ends) === 0 ? level.at : 0;
  });
  if (!times.includes(0)) await position.markCaughtUp(Math.min(...times));
  return phase === 'ready' ? Infinity : Date.now() + 100;
}
