// What kafkajs and BullMQ can do with no work to carry. kafkajs gets the watcher's settings and its decoders.

import { randomUUID } from 'node:crypto';
import { Queue, Worker } from 'bullmq';
import { Redis } from 'ioredis';
import kafkajs, { type Consumer } from 'kafkajs';
import { stopIdleTimers } from '../../../src/changelog/kafka/client.ts';
import { registerCodecs } from '../../../src/changelog/kafka/codecs.ts';
import { FETCH_SETTINGS, PARTITIONS_AT_ONCE } from '../../../src/changelog/kafka/topics.ts';
import { chunks } from '../../../src/core/support/collections.ts';

export interface BaselineOptions {
  brokers: string[];
  topics: string[];
  redisUrl: string;
  count: number;
}

const CONCURRENCY = 16;
const AS_THE_WATCHER = { autoCommit: false, partitionsConsumedConcurrently: PARTITIONS_AT_ONCE };
const REMOVED = { removeOnComplete: true, removeOnFail: true };

const BASELINES = {
  /** Events per second, from the first batch on. */
  async count(options: BaselineOptions): Promise<number> {
    const consumer = await subscribe(options, { fromBeginning: true });
    let seen = 0;
    let first: { at: number; events: number } | undefined;
    return new Promise((resolve, reject) => {
      consumer
        .run({
          ...AS_THE_WATCHER,
          async eachBatch({ batch }) {
            seen += batch.messages.length;
            first ??= { at: performance.now(), events: seen };
            if (seen >= options.count) resolve((seen - first.events) / ((performance.now() - first.at) / 1000));
          },
        })
        .catch(reject);
    });
  },

  /** For each event, the milliseconds from its timestamp to the run of its job. */
  async pipeline(options: BaselineOptions): Promise<number[]> {
    const consumer = await subscribe(options, { fromBeginning: false });
    const waits: number[] = [];
    const jobs = new Jobs<{ sentAt: number }>(options);
    const done = jobs.work(({ sentAt }) => waits.push(Date.now() - sentAt));
    const stopListening = consumer.on(consumer.events.FETCH, () => {
      stopListening();
      process.send?.('ready');
    });
    await consumer.run({
      ...AS_THE_WATCHER,
      eachBatch: ({ batch }) => jobs.add(batch.messages.map(({ timestamp }) => ({ sentAt: Number(timestamp) }))),
    });
    await done;
    return waits;
  },

  /** Jobs per second, through a queue that is already full. */
  async jobs(options: BaselineOptions): Promise<number> {
    const jobs = new Jobs<object>(options);
    const all = Array.from({ length: options.count }, () => ({}));
    for (const some of chunks(all, 500)) await jobs.add(some);
    let startedAt = 0;
    await jobs.work(() => (startedAt ||= performance.now()));
    return options.count / ((performance.now() - startedAt) / 1000);
  },
};

export type Baseline = keyof typeof BASELINES;

class Jobs<Data> {
  readonly #connection: Redis;
  readonly #queue: Queue;
  readonly #count: number;

  constructor({ redisUrl, count }: BaselineOptions) {
    this.#connection = new Redis(redisUrl, { maxRetriesPerRequest: null });
    this.#queue = new Queue(randomUUID(), { connection: this.#connection, streams: { events: { maxLen: 100 } } });
    this.#count = count;
  }

  async add(all: Data[]): Promise<void> {
    await this.#queue.addBulk(all.map((data) => ({ name: 'job', data, opts: REMOVED })));
  }

  /** Resolves once all the expected jobs have run. */
  work(run: (data: Data) => unknown): Promise<void> {
    let left = this.#count;
    const options = { connection: this.#connection, concurrency: CONCURRENCY };
    const worker = new Worker<Data>(this.#queue.name, async ({ data }) => void run(data), options);
    return new Promise((resolve) => worker.on('completed', () => --left === 0 && resolve()));
  }
}

async function subscribe({ brokers, topics }: BaselineOptions, from: { fromBeginning: boolean }): Promise<Consumer> {
  registerCodecs();
  stopIdleTimers();
  const kafka = new kafkajs.Kafka({ brokers, logLevel: kafkajs.logLevel.ERROR });
  const consumer = kafka.consumer({ groupId: randomUUID(), ...FETCH_SETTINGS });
  await consumer.connect();
  await consumer.subscribe({ topics, ...from });
  return consumer;
}

const [baseline, options = ''] = process.argv.slice(2);
const result = await BASELINES[baseline as Baseline](JSON.parse(options) as BaselineOptions);
process.send?.(result, () => process.exit());
