import { EventEmitter, once } from 'node:events';
import { isTimeseries } from '../model/aspects.ts';
import type { ChangeLog } from '../model/records.ts';
import type { Topics } from './producer.ts';

export interface Entry {
  event: ChangeLog;
  appendedAt: number;
  /** GMS's own consumer cannot deserialize it. */
  isUnreadable?: boolean;
}

export interface Partition {
  /** The real topic's name, a hyphen and a number. */
  name: string;
  entries: Entry[];
  /** Retention has taken the entries before this offset. */
  start: number;
}

const feedNames = { versioned: 'MetadataChangeLog_Versioned_v1', timeseries: 'MetadataChangeLog_Timeseries_v1' };

/** The two topics in memory, for the HTTP feed to serve with or without a broker. */
export class EventLog {
  /** By the name that the feed gives the topic. */
  readonly topics = new Map<string, Partition[]>(Object.values(feedNames).map((name) => [name, []]));
  readonly #realNames: Topics;
  readonly #all: ChangeLog[] = [];
  readonly #news = new EventEmitter().setMaxListeners(0);
  isClosed = false;

  constructor(realNames: Topics, partitions: number) {
    this.#realNames = realNames;
    for (let count = 0; count < partitions; count++) this.addPartition();
  }

  addPartition(): void {
    for (const kind of ['versioned', 'timeseries'] as const) {
      const partitions = this.topics.get(feedNames[kind]);
      partitions?.push({ name: `${this.#realNames[kind]}-${partitions.length}`, entries: [], start: 0 });
    }
  }

  append(event: ChangeLog, { appendedAt = Date.now(), isUnreadable }: Partial<Omit<Entry, 'event'>> = {}): void {
    const partitions = this.topics.get(feedNames[isTimeseries(event.aspectName) ? 'timeseries' : 'versioned']) ?? [];
    const hash = Buffer.from(event.entityUrn).reduce((sum, byte) => (sum * 31 + byte) % 65_521, 0);
    partitions[hash % partitions.length]?.entries.push({ event, appendedAt, isUnreadable });
    this.#all.push(event);
    this.#news.emit('news');
  }

  /** Appends every event so far again, and returns how many. */
  replay(): number {
    const events = this.#all.slice();
    for (const event of events) this.append(event);
    this.#all.length = events.length;
    return events.length;
  }

  /** Retention takes every event so far. */
  expire(): void {
    for (const partition of [...this.topics.values()].flat()) partition.start = partition.entries.length;
  }

  ends(): Map<string, Map<string, number>> {
    const endsOf = (partitions: Partition[]): Map<string, number> =>
      new Map(partitions.map(({ name, entries }) => [name, entries.length]));
    return new Map([...this.topics].map(([topic, partitions]) => [topic, endsOf(partitions)]));
  }

  /** Resolves at the next event, or after that time. */
  async news(longestMs: number): Promise<void> {
    const timer = setTimeout(() => this.#news.emit('news'), longestMs);
    await once(this.#news, 'news');
    clearTimeout(timer);
  }

  close(): void {
    this.isClosed = true;
    this.#news.emit('news');
  }
}
