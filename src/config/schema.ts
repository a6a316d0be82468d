import { z } from 'zod';
import { DEFAULT_PREFIX } from '../facts/own-writes.ts';
import { duration } from '../support/duration.ts';
import { mapping, word } from '../support/schemas.ts';
import { slackSection } from './slack-settings.ts';
import { values } from './values.ts';

const { httpUrl, token, brokers } = values;
const switchedOn = z.boolean().default(true);

export const configFileSchema = mapping({
  datahub: mapping({ url: httpUrl.optional(), token: token.optional(), uiUrl: httpUrl.optional() }).prefault({}),
  kafka: mapping({
    brokers: brokers.optional(),
    schemaRegistryUrl: httpUrl.optional(),
    groupId: word.optional(),
    topics: mapping({ versioned: word.optional(), timeseries: word.optional() }).prefault({}),
  }).prefault({}),
  redis: mapping({ url: values.redisUrl.optional(), folder: word.optional(), server: word.optional() }).prefault({}),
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
  logLevel: values.logLevel.optional(),
});

export type ConfigFile = z.output<typeof configFileSchema>;
