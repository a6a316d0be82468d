import type { Consumer } from 'kafkajs';
import { type LogPosition, type TopicPartition, cursorField } from '../../store/log-position.ts';

/** Keeps a consumer's place in its partitions at the cursor in Redis, whatever Kafka has on record for the group. */
export class Assignment {
  readonly #consumer: Pick<Consumer, 'seek' | 'commitOffsets'>;
  readonly #position: LogPosition;
  /** Where the consumer stands in each partition. Absent until it has been put anywhere. */
  #places = new Map<string, { partition: TopicPartition; offset?: string; committed?: string }>();
  #isCommitting = false;

  constructor(consumer: Pick<Consumer, 'seek' | 'commitOffsets'>, position: LogPosition) {
    this.#consumer = consumer;
    this.#position = position;
  }

  get fields(): string[] {
    return [...this.#places.keys()];
  }

  replace(partitionsByTopic: Record<string, number[]>): void {
    const assigned = Object.entries(partitionsByTopic).flatMap(([topic, numbers]) =>
      numbers.map((partition) => ({ topic, partition })),
    );
    this.#places = new Map(assigned.map((partition) => [cursorField(partition), { partition }]));
  }

  noteApplied(partition: TopicPartition, nextOffset: string): void {
    const place = this.#places.get(cursorField(partition));
    if (place) place.offset = nextOffset;
  }

  /** Tells Kafka the places that have moved. They are only for lag monitoring, so a failure waits for the next time. */
  async commit(): Promise<void> {
    const moved = [...this.#places.values()].flatMap((place) =>
      place.offset === undefined || place.offset === place.committed ? [] : { place, offset: place.offset },
    );
    if (moved.length === 0 || this.#isCommitting) return;
    this.#isCommitting = true;
    try {
      await this.#consumer.commitOffsets(moved.map(({ place, offset }) => ({ ...place.partition, offset })));
      for (const { place, offset } of moved) place.committed = offset;
    } catch {
      // A consumer that cannot reach its group crashes, and is reported then.
    } finally {
      this.#isCommitting = false;
    }
  }

  /** Also run on a timer: if Redis loses its last second while a partition is idle, no batch would show it. */
  async alignWithCursors(): Promise<void> {
    const before = [...this.#places.values()].map((place) => ({ place, offset: place.offset }));
    const { cursors } = await this.#position.read();
    for (const { place, offset } of before) {
      const cursor = cursors.get(cursorField(place.partition)) ?? '0';
      if (offset !== undefined && BigInt(cursor) >= BigInt(offset)) continue;
      this.#consumer.seek({ ...place.partition, offset: cursor });
      place.offset = cursor;
    }
  }
}
