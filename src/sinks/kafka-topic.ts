import { CompressionTypes, type Kafka, Partitioners } from 'kafkajs';
import { SetupError, reasonOf } from '../core/support/errors.ts';
import type { DiffTaker } from './diff-follower.ts';

/** Produces each diff as JSON, keyed by its model, so that one model's stay in order. */
export function kafkaTopic(kafka: Kafka, topic: string): DiffTaker {
  // Whether a missing topic is created is the broker's to decide, as for any producer.
  const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner, maxInFlightRequests: 1 });
  return {
    name: 'kafka',
    batchSize: 20,
    async take(entries) {
      const messages = entries.map(({ diff }) => ({ key: diff.model, value: JSON.stringify(diff) }));
      try {
        await producer.connect();
        await producer.send({ topic, messages, acks: -1, compression: CompressionTypes.GZIP, timeout: 10_000 });
      } catch (error) {
        throw new SetupError(`Kafka does not take diffs for the topic ${topic} (${reasonOf(error)}).`);
      }
    },
    stop: () => producer.disconnect(),
  };
}
