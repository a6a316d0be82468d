import { type LogPosition, cursorField } from '../../store/log-position.ts';
import { CursorLost } from '../source.ts';
import type { ChangeLogTopics, PartitionRange } from './topics.ts';

const EVERY_MS = 1000;
const STALE_AFTER_MS = 10_000;
/** Asking Kafka is most of what an idle watcher does. */
const RESTING = { afterMs: 20_000, everyMs: 5000 };

/** Compares the cursor with the ends of the log, to learn up to when the mirror is complete. Idle topics count too. */
export class LagCheck {
  readonly #topics: Pick<ChangeLogTopics, 'ranges'>;
  readonly #position: LogPosition;
  /** Where the log ended at some instant. It is kept until reached, since a busy log's current end never is. */
  #goal?: { at: number; ranges: PartitionRange[] };
  #behind = new Set<string>();
  #ranAt = 0;
  #moved = { ends: '', at: 0 };

  constructor(topics: Pick<ChangeLogTopics, 'ranges'>, position: LogPosition) {
    this.#topics = topics;
    this.#position = position;
  }

  /** The cursor fields of the partitions with unread records. Undefined while Kafka or Redis does not answer. */
  get behind(): ReadonlySet<string> | undefined {
    return Date.now() - this.#ranAt < STALE_AFTER_MS ? this.#behind : undefined;
  }

  /** Returns when to run again. */
  async run(): Promise<number> {
    // Read before the log's ends, so that a cursor can be beyond them only if the log was cut back.
    const { cursors, phase, isFarBehind } = await this.#position.read();
    const latest = { at: Date.now(), ranges: await this.#topics.ranges() };
    const cursorOf = (range: PartitionRange): bigint => BigInt(cursors.get(cursorField(range)) ?? 0);

    if (phase === 'scanning') return Date.now() + EVERY_MS;

    // kafkajs would skip ahead without a word.
    const lost = latest.ranges.find(
      (range) => cursorOf(range) < BigInt(range.low) || cursorOf(range) > BigInt(range.high),
    );
    if (lost) throw new CursorLost(`Kafka no longer holds offset ${cursorOf(lost)} of ${cursorField(lost)}`);

    const unread = latest.ranges.map((range) => Number(BigInt(range.high) - cursorOf(range)));
    this.#behind = new Set(latest.ranges.filter((_, i) => unread[i]).map(cursorField));
    this.#ranAt = Date.now();
    const ends = latest.ranges.map(({ high }) => high).join();
    if (ends !== this.#moved.ends || this.#behind.size > 0) this.#moved = { ends, at: this.#ranAt };
    await this.#position.noteUnread(unread.reduce((a, b) => a + b));

    this.#goal ??= latest;
    const reached = [latest, this.#goal].find(({ ranges }) =>
      ranges.every((range) => cursorOf(range) >= BigInt(range.high)),
    );
    if (reached) {
      this.#goal = latest;
      await this.#position.markCaughtUp(reached.at);
    }
    // Models wait for the end of either.
    if (phase !== 'ready' || isFarBehind) return Date.now() + 100;
    return Date.now() + (this.#ranAt > this.#moved.at + RESTING.afterMs ? RESTING.everyMs : EVERY_MS);
  }
}
