import type { Logger } from 'pino';
import type { WatchSettings } from '../config/config.ts';
import { KafkaSource } from './kafka-source.ts';
import type { ChangeSource } from './source.ts';

/** The source that the configuration names. Nothing is connected until it is opened. */
export function changeSourceOf(settings: WatchSettings, log: Logger): ChangeSource {
  return new KafkaSource(settings.kafka, log);
}
