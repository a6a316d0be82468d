import type { Logger } from 'pino';
import type { WatchSettings } from '../config/config.ts';
import { FeedSource } from './feed-source.ts';
import { KafkaSource } from './kafka-source.ts';
import type { ChangeSource } from './source.ts';

/** The source that the configuration names. Nothing is connected until it is opened. */
export function changeSourceOf(settings: WatchSettings, log: Logger): ChangeSource {
  return settings.source === 'http' ? new FeedSource(settings.gms) : new KafkaSource(settings.kafka, log);
}
