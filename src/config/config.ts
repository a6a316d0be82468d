import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { KafkaSettings } from '../changelog/kafka/client.ts';
import type { LoadedPolicy } from '../core/policy/policy.ts';
import type { GmsSettings } from '../datahub/gms/http.ts';
import { WRITE_KINDS, type WriteSettings } from '../datahub/writes/change.ts';
import type { MlflowSettings } from '../mlflow/http.ts';
import type { AlertmanagerSettings } from '../sinks/alertmanager/client.ts';
import type { Waits } from '../sinks/hold.ts';
import type { SlackSettings } from '../sinks/slack/routes.ts';
import { readYamlFile } from '../util/yaml-file.ts';
import { alertmanagerSettingsOf } from './alertmanager-settings.ts';
import { type DiffSettings, diffSettingsOf } from './diff-settings.ts';
import { resolveGms } from './gms-settings.ts';
import { kafkaSettingsOf } from './kafka-settings.ts';
import { mlflowSettingsOf } from './mlflow-settings.ts';
import { type OperationSettings, operationSettingsOf } from './operation-settings.ts';
import { FollowedPolicy } from './policy/follow.ts';
import { type FileListener, loadPolicy } from './policy/load.ts';
import { type RedisSettings, redisSettingsOf } from './redis-settings.ts';
import { type ConfigFile, SECTIONS, configFileSchema } from './schema.ts';
import { slackSettingsOf } from './slack-settings.ts';
import { type Source, type WriteBackMode, values } from './values.ts';
import { type Variables, variable } from './variables.ts';

const DEFAULT_FILE = 'regate.yaml';

/** The configuration file, and the folder that the paths in it start from. */
export interface Configuration {
  file: ConfigFile;
  folder: string;
  variables: Variables;
}

export interface WatchSettings extends OperationSettings {
  source: Source;
  gms: GmsSettings;
  mlflow?: MlflowSettings;
  mlflowPollEvery: number;
  kafka: KafkaSettings;
  redis: RedisSettings;
  policy: FollowedPolicy;
  prefix: string;
  writeBack: {
    mode: WriteBackMode;
    settings: WriteSettings;
    auditLog?: string;
    keepsAlertRecord: boolean;
    tagsMlflow: boolean;
  };
  slack?: SlackSettings;
  alertmanager?: AlertmanagerSettings;
  diffs: DiffSettings;
  waits: Waits;
  logLevel: string;
}

export async function readConfiguration(givenPath: string | undefined, variables: Variables): Promise<Configuration> {
  const path = givenPath ?? (variables['REGATE_CONFIG'] || (existsSync(DEFAULT_FILE) ? DEFAULT_FILE : undefined));
  const file =
    path === undefined ? configFileSchema.parse({}) : (await readYamlFile(path, SECTIONS)).parse(configFileSchema);
  return { file, folder: dirname(path ?? DEFAULT_FILE), variables };
}

export function policyOf(
  { file, folder, variables }: Configuration,
  givenPath?: string,
  onFile?: FileListener,
): Promise<LoadedPolicy> {
  const override = givenPath ?? variable(variables, 'REGATE_POLICY', values.word);
  return override === undefined ? loadPolicy(file.policy, folder, onFile) : loadPolicy(override, '.', onFile);
}

/** A variable wins over the file, and the file over the defaults, which are those of DataHub's quickstart. */
export async function watchSettingsOf(configuration: Configuration): Promise<WatchSettings> {
  const { file, folder, variables } = configuration;
  const gms = await resolveGms(file, variables);
  const source = sourceOf(configuration);
  const mode = variable(variables, 'REGATE_WRITE_BACK', values.writeBackMode) ?? file.writeBack.mode ?? 'dry-run';

  return {
    gms,
    mlflow: mlflowSettingsOf(file.mlflow.url, variables),
    mlflowPollEvery: file.mlflow.pollEvery,
    source,
    kafka: kafkaSettingsOf(file.kafka, {
      variables,
      folder,
      gmsUrl: gms.url,
      gmsToken: gms.token,
      isUnused: source === 'http' && !file.diffs.kafkaTopic,
    }),
    ...operationSettingsOf(file, variables),
    redis: redisSettingsOf(configuration),
    policy: await FollowedPolicy.open((onFile) => policyOf(configuration, undefined, onFile)),
    prefix: file.prefix,
    writeBack: {
      mode,
      keepsAlertRecord: mode === 'apply' && file.writeBack.alertRecord,
      tagsMlflow: mode === 'apply' && file.writeBack.mlflowTags,
      settings: writeSettingsOf(configuration),
      auditLog: namedAuditLogOf(configuration),
    },
    slack: slackSettingsOf(file.slack, variables),
    alertmanager: alertmanagerSettingsOf(file.alertmanager, variables),
    diffs: diffSettingsOf(file.diffs, variables),
    waits: file.waits,
    logLevel: variable(variables, 'REGATE_LOG_LEVEL', values.logLevel) ?? file.logLevel ?? 'info',
  };
}

export function writeSettingsOf({ file: { prefix, writeBack, datahub }, variables }: Configuration): WriteSettings {
  const uiUrl = variable(variables, 'DATAHUB_UI_URL', values.httpUrl) ?? datahub.uiUrl;
  return { prefix, uiUrl, evidenceUrl: writeBack.evidenceUrl, kinds: WRITE_KINDS.filter((kind) => writeBack[kind]) };
}

export function sourceOf({ file, variables }: Configuration): Source {
  return variable(variables, 'REGATE_SOURCE', values.source) ?? file.source ?? 'kafka';
}

/** The file that `writeBack.auditLog` names, if any. */
export function namedAuditLogOf({ file: { writeBack }, folder }: Configuration): string | undefined {
  return writeBack.auditLog && resolve(folder, writeBack.auditLog);
}

/** Where the commands that run once keep their audit log, having no Redis. */
export function auditLogOf(configuration: Configuration): string {
  return namedAuditLogOf(configuration) ?? join(redisSettingsOf(configuration).folder, 'audit.jsonl');
}
