import { createRequire } from 'node:module';
import { Kafka, logLevel } from 'kafkajs';
import type { Logger } from 'pino';
import { SetupError, reasonOf } from '../support/errors.ts';
import { registerCodecs } from './codecs.ts';
import type { RegistrySettings } from './registry.ts';

export interface KafkaSettings {
  brokers: string[];
  groupId?: string;
  topics: { versioned: string; timeseries: string };
  registry: RegistrySettings;
}

export function kafkaClient(settings: KafkaSettings, log: Pick<Logger, 'debug'>): Kafka {
  registerCodecs();
  stopIdleTimers();
  return new Kafka({
    clientId: 'regate',
    brokers: settings.brokers,
    connectionTimeout: 5000,
    retry: { retries: 2, initialRetryTime: 200 },
    logLevel: logLevel.WARN,
    // What matters comes back as an error or a crash, and is worded there.
    logCreator: () => (entry) => log.debug({ kafkajs: entry.log }, entry.log.message),
  });
}

/** What kafkajs threw, with the setting to check. */
export function kafkaFailure({ brokers }: KafkaSettings, error: unknown): SetupError {
  return new SetupError(
    `Cannot reach Kafka at ${brokers.join(',')} (${reasonOf(error)}); check KAFKA_BOOTSTRAP_SERVER.`,
  );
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
