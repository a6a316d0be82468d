import { z } from 'zod';
import { DEFAULT_PREFIX } from '../facts/own-writes.ts';
import { duration } from '../support/duration.ts';
import { mapping, word } from '../support/schemas.ts';
import { datahubSection } from './gms-settings.ts';
import { kafkaSection } from './kafka-settings.ts';
import { operationSections } from './operation-settings.ts';
import { redisSection } from './redis-settings.ts';
import { slackSection } from './slack-settings.ts';
import { values } from './values.ts';

const { httpUrl } = values;
const switchedOn = z.boolean().default(true);

export const configFileSchema = mapping({
  datahub: datahubSection,
  source: values.source.optional(),
  kafka: kafkaSection,
  redis: redisSection,
  policy: word.optional(),
  prefix: word
    .refine((text) => /^[a-z][a-z0-9_-]{0,39}$/.test(text), 'expected lower-case letters, digits, - or _')
    .default(DEFAULT_PREFIX),
  writeBack: mapping({
    mode: values.writeBackMode.optional(),
    tags: switchedOn,
    assetTags: switchedOn,
    properties: switchedOn,
    incidents: switchedOn,
    link: switchedOn,
    dossier: z.boolean().default(false),
    runs: switchedOn,
    alertRecord: switchedOn,
    evidenceUrl: httpUrl.optional(),
    auditLog: word.optional(),
  }).prefault({}),
  slack: slackSection,
  diffs: mapping({
    webhookUrl: httpUrl.optional(),
    webhookSecret: values.secret.optional(),
    kafkaTopic: word
      .refine((name) => /^[\w.-]{1,249}$/.test(name), 'expected letters, digits, dots, - or _')
      .optional(),
  }).prefault({}),
  waits: mapping({ worse: duration().default(10_000), better: duration().default(60_000) }).prefault({}),
  ...operationSections,
  logLevel: values.logLevel.optional(),
});

export type ConfigFile = z.output<typeof configFileSchema>;
