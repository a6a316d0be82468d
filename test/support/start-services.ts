import type { TestProject } from 'vitest/node';
import type { KafkaSecurity } from '../../dev/services/kafka-security.ts';
import { startKafka } from '../../dev/services/kafka.ts';
import { findRedisServer } from '../../dev/services/redis.ts';

declare module 'vitest' {
  export interface ProvidedContext {
    brokers: string[];
    kafkaSecurity: KafkaSecurity;
  }
}

/** One Kafka serves the whole run, and tests keep apart by topic name. Each starts its own Redis, fetched here. */
export default async function startServices(project: TestProject): Promise<() => Promise<void>> {
  const [kafka] = await Promise.all([startKafka({ isSecured: true }), findRedisServer()]);
  project.provide('brokers', kafka.brokers);
  project.provide('kafkaSecurity', kafka.security!);
  return () => kafka.stop();
}
