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
  source: values.source.optional().meta({
    description: "Where changes come from: `kafka`, or `http` for DataHub's event feed.",
    variable: 'REGATE_SOURCE',
    usual: 'kafka',
  }),
  kafka: kafkaSection,
  redis: redisSection,
  policy: word
    .optional()
    .meta({ description: 'A policy file, `default` or `strict`.', variable: 'REGATE_POLICY', usual: 'default' }),
  prefix: word
    .refine((text) => /^[a-z][a-z0-9_-]{0,39}$/.test(text), 'expected lower-case letters, digits, - or _')
    .default(DEFAULT_PREFIX)
    .describe('Starts the names of tags, properties, incidents, runs and Redis keys.'),
  writeBack: mapping({
    mode: values.writeBackMode
      .optional()
      .meta({ description: '`off`, `dry-run` or `apply`.', variable: 'REGATE_WRITE_BACK', usual: 'dry-run' }),
    tags: switchedOn.describe('`regate:blocked`, `regate:unverified` and `regate:risk:<rule>` on models.'),
    assetTags: switchedOn.describe('`regate:risk:<rule>` on the asset at fault, while it blocks a model.'),
    properties: switchedOn.describe(
      '`regate.verdict`, `.failingRules`, `.findings`, `.gaps`, `.changedAt`, `.policyHash`, `.fingerprint` and `.exceptions` on models.',
    ),
    incidents: switchedOn.describe('One incident for each root cause that blocks.'),
    link: switchedOn.describe('A link on each model that does not pass.'),
    dossier: z.boolean().default(false).describe("A summary in a marked block of the model's documentation."),
    runs: switchedOn.describe('Each change of verdict as a DataProcessInstance.'),
    alertRecord: switchedOn.describe('What Slack has been told, to outlast a loss of Redis.'),
    mlflowTags: switchedOn.describe('`regate.verdict` and `regate.link` on the version in MLflow.'),
    evidenceUrl: httpUrl.optional().describe('Where the link goes, with `{urn}` filled in.'),
    auditLog: word
      .optional()
      .describe('A file for the audit log. Commands default to `audit.jsonl` in `redis.folder`.'),
  }).prefault({}),
  slack: slackSection,
  alertmanager: alertmanagerSection,
  diffs: diffsSection,
  waits: mapping({
    worse: duration().default(10_000).describe('How long alerts and writes wait with bad news.'),
    better: duration().default(60_000).describe('The same for good news.'),
  }).prefault({}),
  ...operationSections,
  logLevel: values.logLevel
    .optional()
    .meta({ description: '`debug`, `info`, `warn` or `error`.', variable: 'REGATE_LOG_LEVEL', usual: 'info' }),
});

/** The keys that hold a mapping, and so may be left empty. */
export const SECTIONS = Object.entries(configFileSchema.shape).flatMap(([key, schema]) =>
  schema instanceof z.ZodPrefault ? key : [],
);

export type ConfigFile = z.output<typeof configFileSchema>;
