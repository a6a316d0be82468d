import type { Admin, Consumer, Kafka } from 'kafkajs';
import type { Logger } from 'pino';
import { SetupError } from '../../core/support/errors.ts';
import { didYouMean } from '../../core/support/text.ts';
import type { TopicPartition } from '../../store/log-position.ts';
import { type KafkaSettings, kafkaClient } from './client.ts';
import { kafkaFailure } from './failure.ts';

/** The offsets that a partition holds: from `low`, up to but not including `high`. */
export interface PartitionRange extends TopicPartition {
  low: string;
  high: string;
}

interface PartitionOffset extends TopicPartition {
  offset: string;
}

const TOPIC_VARIABLES = {
  versioned: 'METADATA_CHANGE_LOG_VERSIONED_TOPIC_NAME',
  timeseries: 'METADATA_CHANGE_LOG_TIMESERIES_TOPIC_NAME',
} as const;

/**
 * A fetch is decompressed whole, so these bound memory. They do not bound a message, which DataHub allows 5 MiB: a broker
 * sends the first batch of a fetch whatever its size, and kafkajs shuffles the partitions for every fetch.
 */
export const FETCH_SETTINGS = {
  maxBytesPerPartition: 2 ** 19,
  maxBytes: 2 ** 21,
  maxWaitTimeInMs: 1000,
};

/** So that one is decoded while Redis applies another, and the small batches of one fetch share a round trip. */
export const PARTITIONS_AT_ONCE = 8;

/** The two MetadataChangeLog topics. */
export class ChangeLogTopics {
  readonly names: string[];
  readonly #client: Kafka;
  readonly #settings: KafkaSettings;
  #admin: Admin;

  constructor(settings: KafkaSettings, log: Pick<Logger, 'debug'>) {
    this.#settings = settings;
    this.names = Object.values(settings.topics);
    this.#client = kafkaClient(settings, log);
    this.#admin = this.#client.admin();
  }

  /** Connects, and checks that both topics exist. Returns a name for this log, which differs for another DataHub's. */
  async open(): Promise<string> {
    const where = this.#settings.brokers.join(',');
    try {
      await this.#admin.connect();
      const existing = await this.#admin.listTopics();
      for (const kind of ['versioned', 'timeseries'] as const) {
        const topic = this.#settings.topics[kind];
        if (existing.includes(topic)) continue;
        throw new SetupError(
          `Kafka at ${where} has no topic ${topic}${didYouMean(topic, existing)}; check KAFKA_BOOTSTRAP_SERVER and ${TOPIC_VARIABLES[kind]}${this.#settings.sasl || this.#settings.tls ? ', and that this user may Describe it' : ''}.`,
        );
      }
      // Reaches the partitions' leaders too, under the addresses that they advertise.
      await this.ranges();
      return [(await this.#admin.describeCluster()).clusterId, ...this.names].join(' ');
    } catch (error) {
      throw this.failure(error);
    }
  }

  async ranges(): Promise<PartitionRange[]> {
    const ranges: PartitionRange[] = [];
    try {
      for (const topic of this.names) {
        const partitions = await this.#admin.fetchTopicOffsets(topic);
        ranges.push(...partitions.map(({ partition, low, high }) => ({ topic, partition, low, high })));
      }
      return ranges;
    } catch (error) {
      // kafkajs goes on using a connection that no longer answers.
      void this.#admin.disconnect().catch(() => {});
      this.#admin = this.#client.admin();
      throw this.failure(error);
    }
  }

  /** The groups that the broker knows and lets us see. */
  async groups(): Promise<string[]> {
    return (await this.#admin.listGroups()).groups.map(({ groupId }) => groupId);
  }

  async committedBy(groupId: string): Promise<PartitionOffset[]> {
    const topics = await this.#admin.fetchOffsets({ groupId, topics: this.names });
    return topics
      .flatMap(({ topic, partitions }) => partitions.map(({ partition, offset }) => ({ topic, partition, offset })))
      .filter(({ offset }) => offset !== '-1');
  }

  /** Where each partition stood at an instant. */
  async offsetsAt(time: number): Promise<PartitionOffset[]> {
    const offsets = [];
    for (const topic of this.names) {
      const partitions = await this.#admin.fetchTopicOffsetsByTimestamp(topic, time);
      offsets.push(...partitions.map(({ partition, offset }) => ({ topic, partition, offset })));
    }
    return offsets;
  }

  consumer(groupId: string): Consumer {
    return this.#client.consumer({
      groupId,
      allowAutoTopicCreation: false,
      ...FETCH_SETTINGS,
      sessionTimeout: 15_000,
      heartbeatInterval: 2000,
      // kafkajs restarts after some crashes and silently stays down after others, so the caller rebuilds after all.
      retry: { retries: 6, restartOnFailure: () => Promise.resolve(false) },
    });
  }

  /** What kafkajs threw, with the setting to check. */
  failure(error: unknown): SetupError {
    return kafkaFailure(this.#settings, error);
  }

  async close(): Promise<void> {
    await this.#admin.disconnect();
  }
}
