import { createRequire } from 'node:module';
import { type Admin, type Consumer, Kafka, logLevel } from 'kafkajs';
import type { Logger } from 'pino';
import { SetupError, reasonOf } from '../support/errors.ts';
import { didYouMean } from '../support/text.ts';
import { registerCodecs } from './codecs.ts';

export interface KafkaSettings {
  brokers: string[];
  groupId?: string;
  topics: { versioned: string; timeseries: string };
}

/** The offsets that a partition holds: from `low`, up to but not including `high`. */
export interface PartitionRange {
  topic: string;
  partition: number;
  low: string;
  high: string;
}

const TOPIC_VARIABLES = {
  versioned: 'METADATA_CHANGE_LOG_VERSIONED_TOPIC_NAME',
  timeseries: 'METADATA_CHANGE_LOG_TIMESERIES_TOPIC_NAME',
} as const;

/** DataHub's limit for one message is 5 MiB. */
const LARGEST_FETCH_BYTES = 6 * 2 ** 20;

/** The two MetadataChangeLog topics. */
export class ChangeLogTopics {
  readonly names: string[];
  readonly client: Kafka;
  readonly #settings: KafkaSettings;
  readonly #admin: Admin;

  constructor(settings: KafkaSettings, log: Logger) {
    registerCodecs();
    stopIdleTimers();
    this.#settings = settings;
    this.names = Object.values(settings.topics);
    this.client = new Kafka({
      clientId: 'regate',
      brokers: settings.brokers,
      connectionTimeout: 5000,
      retry: { retries: 2, initialRetryTime: 200 },
      logLevel: logLevel.WARN,
      // What matters comes back as an error or a crash, and is worded there.
      logCreator: () => (entry) => log.debug({ kafkajs: entry.log }, entry.log.message),
    });
    this.#admin = this.client.admin();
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
          `Kafka at ${where} has no topic ${topic}${didYouMean(topic, existing)}; check KAFKA_BOOTSTRAP_SERVER and ${TOPIC_VARIABLES[kind]}.`,
        );
      }
      // Reaches the partitions' leaders too, under the addresses that they advertise.
      await this.ranges();
      return [(await this.#admin.describeCluster()).clusterId, ...this.names].join(' ');
    } catch (error) {
      if (error instanceof SetupError) throw error;
      throw new SetupError(`Cannot reach Kafka at ${where} (${reasonOf(error)}); check KAFKA_BOOTSTRAP_SERVER.`);
    }
  }

  async ranges(): Promise<PartitionRange[]> {
    const ranges: PartitionRange[] = [];
    for (const topic of this.names) {
      const partitions = await this.#admin.fetchTopicOffsets(topic);
      ranges.push(...partitions.map(({ partition, low, high }) => ({ topic, partition, low, high })));
    }
    return ranges;
  }

  /** Where each partition stood at an instant. */
  async offsetsAt(time: number): Promise<{ topic: string; partition: number; offset: string }[]> {
    const offsets = [];
    for (const topic of this.names) {
      const partitions = await this.#admin.fetchTopicOffsetsByTimestamp(topic, time);
      offsets.push(...partitions.map(({ partition, offset }) => ({ topic, partition, offset })));
    }
    return offsets;
  }

  consumer(defaultGroupId: string): Consumer {
    return this.client.consumer({
      groupId: this.#settings.groupId ?? defaultGroupId,
      allowAutoTopicCreation: false,
      maxBytesPerPartition: LARGEST_FETCH_BYTES,
      maxBytes: 2 * LARGEST_FETCH_BYTES,
      maxWaitTimeInMs: 500,
      sessionTimeout: 15_000,
      heartbeatInterval: 2000,
      // kafkajs restarts after some crashes and silently stays down after others, so the caller rebuilds after all.
      retry: { retries: 6, restartOnFailure: () => Promise.resolve(false) },
    });
  }

  async close(): Promise<void> {
    await this.#admin.disconnect();
  }
}

interface RequestQueue {
  pending: unknown[];
  scheduleCheckPendingRequests: (this: RequestQueue) => void;
}

let areIdleTimersStopped = false;

/** Each idle kafkajs 2.2.4 connection re-arms a timer with a negative delay for ever. Enqueueing arms it again. */
export function stopIdleTimers(): void {
  if (areIdleTimersStopped) return;
  areIdleTimersStopped = true;
  const { prototype } = createRequire(import.meta.url)('kafkajs/src/network/requestQueue') as {
    prototype: RequestQueue;
  };
  const schedule = prototype.scheduleCheckPendingRequests;
  prototype.scheduleCheckPendingRequests = function scheduleUnlessIdle(): void {
    if (this.pending.length > 0) schedule.call(this);
  };
}
