import { setTimeout as sleep } from 'node:timers/promises';
import kafkajs, { type Admin } from 'kafkajs';
import { prepareKafkajs } from './kafkajs-setup.ts';

export interface Topics {
  versioned: string;
  timeseries: string;
}

export interface Message {
  topic: string;
  key: string;
  value: Buffer;
  /** In milliseconds. Without it, the time at which the message goes out. */
  timestamp?: string;
}

export interface Producer {
  /** Resolves once the broker has acknowledged every message. Calls are sent in the order they were made. */
  send(messages: Message[]): Promise<void>;
  stop(): Promise<void>;
}

const batchBytes = 256 * 1024;
const ninetyDaysMs = 90 * 24 * 60 * 60 * 1000;
const leaderChecks = 100;

/** Creates the two change log topics and connects a producer that behaves like GMS's. */
export async function startProducer(brokers: string[], topics: Topics, partitions: number): Promise<Producer> {
  prepareKafkajs();
  const kafka = new kafkajs.Kafka({
    clientId: 'stand-in-gms',
    brokers,
    connectionTimeout: 10_000,
    logLevel: kafkajs.logLevel.NOTHING,
  });
  const admin = kafka.admin();
  await admin.connect();
  await createTopics(admin, topics, partitions).finally(() => admin.disconnect());

  const producer = kafka.producer({
    createPartitioner: kafkajs.Partitioners.DefaultPartitioner,
    allowAutoTopicCreation: false,
  });
  await producer.connect();

  async function sendInBatches(messages: Message[]): Promise<void> {
    for (const batch of batches(messages)) {
      const topicMessages = Object.values(topics)
        .map((topic: string) => ({ topic, messages: batch.filter((message) => message.topic === topic) }))
        .filter((forTopic) => forTopic.messages.length > 0);
      await producer.sendBatch({ topicMessages, compression: kafkajs.CompressionTypes.Snappy });
    }
  }

  let lastSend = Promise.resolve();
  return {
    send(messages) {
      const sent = lastSend.then(() => sendInBatches(messages));
      lastSend = sent.catch(() => {});
      return sent;
    },
    async stop() {
      await lastSend;
      await producer.disconnect();
    },
  };
}

async function createTopics(admin: Admin, topics: Topics, numPartitions: number): Promise<void> {
  await admin.createTopics({
    // kafkajs's own wait gives up if a KRaft broker has not yet heard of the topic its controller just created.
    waitForLeaders: false,
    topics: [
      { topic: topics.versioned, numPartitions },
      { topic: topics.timeseries, numPartitions, configEntries: [{ name: 'retention.ms', value: `${ninetyDaysMs}` }] },
    ],
  });
  for (let check = 1; check <= leaderChecks; check++) {
    await sleep(50);
    try {
      await admin.fetchTopicOffsets(topics.versioned);
      await admin.fetchTopicOffsets(topics.timeseries);
      return;
    } catch (error) {
      if (check === leaderChecks) throw error;
    }
  }
}

function* batches(messages: Message[]): Generator<Message[]> {
  let batch: Message[] = [];
  let bytes = 0;
  for (const message of messages) {
    if (batch.length > 0 && bytes + message.value.length > batchBytes) {
      yield batch;
      batch = [];
      bytes = 0;
    }
    batch.push(message);
    bytes += message.value.length;
  }
  if (batch.length > 0) yield batch;
}
