import type { TestProject } from 'vitest/node';
import { startKafka } from '../../dev/services/kafka.ts';
import { startRedis } from '../../dev/services/redis.ts';

declare module 'vitest' {
  export interface ProvidedContext {
    redisUrl: string;
    brokers: string[];
  }
}

/** One Redis and one Kafka serve the whole run. Tests keep apart by key prefix and topic name. */
export default async function startServices(project: TestProject): Promise<() => Promise<void>> {
  const [redis, kafka] = await Promise.all([startRedis(), startKafka()]);
  project.provide('redisUrl', redis.url);
  project.provide('brokers', kafka.brokers);
  return async () => {
    await Promise.all([redis.stop(), kafka.stop()]);
  };
}
