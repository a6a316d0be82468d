import { z } from 'zod';
import { DEFAULT_PREFIX } from '../core/facts/own-writes.ts';
import { duration } from '../core/support/duration.ts';
import { mapping, word } from '../core/support/schemas.ts';
import { alertmanagerSection } from './alertmanager-settings.ts';
import { diffsSection } from './diff-settings.ts';
import { datahubSection } from './gms-settings.ts';
import { kafkaSection } from './kafka-settings.ts';
import { mlflowSection } from './mlflow-settings.ts';
import { operationSections } from './operation-settings.ts';
import { redisSection } from './redis-settings.ts';
import { slackSection } from './slack-settings.ts';
import { values } from './values.ts';

const { httpUrl } = values;
const switchedOn = z.boolean().default(true);

export const configFileSchema = mapping({
  datahub: datahubSection,
  mlflow: mlflowSection,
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
    mlflowTags: switchedOn,
    evidenceUrl: httpUrl.optional(),
    auditLog: word.optional(),
  }).prefault({}),
  slack: slackSection,
  alertmanager: alertmanagerSection,
  diffs: diffsSection,
  waits: mapping({ worse: duration().default(10_000), better: duration().default(60_000) }).prefault({}),
  ...operationSections,
  logLevel: values.logLevel.optional(),
});

/** The keys that hold a mapping, and so may be left empty. */
export const SECTIONS = Object.entries(configFileSchema.shape).flatMap(([key, schema]) =>
  schema instanceof z.ZodPrefault ? key : [],
);

export type ConfigFile = z.output<typeof configFileSchema>;
