import type { z } from 'zod';
import type { KafkaSettings } from '../changelog/kafka-client.ts';
import { mapping, word } from '../support/schemas.ts';
import { values } from './values.ts';
import { type Variables, variable } from './variables.ts';

export const kafkaSection = mapping({
  brokers: values.brokers.optional(),
  schemaRegistryUrl: values.httpUrl.optional(),
  groupId: word.optional(),
  topics: mapping({ versioned: word.optional(), timeseries: word.optional() }).prefault({}),
}).prefault({});

export function kafkaSettingsOf(
  kafka: z.output<typeof kafkaSection>,
  { variables, gmsUrl }: { variables: Variables; folder: string; gmsUrl: string },
): KafkaSettings {
  const text = (name: string): string | undefined => variable(variables, name, values.word);
  const url = (name: string): string | undefined => variable(variables, name, values.httpUrl);
  return {
    brokers: variable(variables, 'KAFKA_BOOTSTRAP_SERVER', values.brokers) ?? kafka.brokers ?? ['localhost:9092'],
    groupId: kafka.groupId,
    topics: {
      versioned:
        text('METADATA_CHANGE_LOG_VERSIONED_TOPIC_NAME') ?? kafka.topics.versioned ?? 'MetadataChangeLog_Versioned_v1',
      timeseries:
        text('METADATA_CHANGE_LOG_TIMESERIES_TOPIC_NAME') ??
        kafka.topics.timeseries ??
        'MetadataChangeLog_Timeseries_v1',
    },
    registry: {
      url:
        url('SCHEMA_REGISTRY_URL') ??
        url('KAFKA_SCHEMAREGISTRY_URL') ??
        kafka.schemaRegistryUrl ??
        `${gmsUrl.replace(/\/+$/, '')}/schema-registry/api`,
    },
  };
}
