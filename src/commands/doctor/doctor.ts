import {
  type Configuration,
  policyOf,
  readConfiguration,
  sourceOf,
  watchSettingsOf,
  writeSettingsOf,
} from '../../config/config.ts';
import { resolveGms } from '../../config/gms-settings.ts';
import { kafkaSettingsOf } from '../../config/kafka-settings.ts';
import { mlflowSettingsOf } from '../../config/mlflow-settings.ts';
import { redisSettingsOf } from '../../config/redis-settings.ts';
import { slackSettingsOf } from '../../config/slack-settings.ts';
import { values } from '../../config/values.ts';
import type { Variables } from '../../config/variables.ts';
import { keepWebhooksSecret } from '../../config/webhook-secrets.ts';
import { reviewWaivers } from '../../core/gate/waiver-review.ts';
import { plural } from '../../core/support/text.ts';
import { Gms } from '../../datahub/gms/client.ts';
import { describeWaivers } from '../../reports/digest.ts';
import { checkAlertmanager } from './alertmanager.ts';
import { type CheckResult, Checklist, skipped, warning } from './checklist.ts';
import { checkReads, describeServer } from './datahub.ts';
import { checkFeed } from './feed.ts';
import { checkKafka } from './kafka.ts';
import { checkMlflow } from './mlflow.ts';
import { checkRedis } from './redis.ts';
import { checkSlack } from './slack.ts';
import { proveWriteBack } from './write-back.ts';

/** Longer than one request may take, so that a failure is told in its own words where it can be. */
const MAX_CHECK_MS = 40_000;
const PARTS = ['configuration', 'datahub', 'mlflow', 'source', 'redis', 'slack', 'alertmanager', 'write-back'] as const;

/** What `doctor --format json` prints. */
export interface DoctorReport {
  schemaVersion: 1;
  checks: CheckResult[];
}

export interface DoctorOptions {
  config?: string;
  variables: Variables;
  mlflow?: string;
  testWrite?: boolean;
  testAlert?: boolean;
  longestCheckMs?: number;
}

type Lists = Record<(typeof PARTS)[number], Checklist>;

/** Checks all that the watcher needs. Each part reads its own settings, so that a slip in one hides nothing of another. */
export async function examine(options: DoctorOptions): Promise<DoctorReport> {
  const { config, variables, longestCheckMs = MAX_CHECK_MS } = options;
  const lists = Object.fromEntries(PARTS.map((part) => [part, new Checklist(part, longestCheckMs)])) as Lists;

  const configuration = (await lists.configuration.settle(() => readConfiguration(config, variables)))?.settings;
  if (configuration) {
    const ended = new AbortController();
    await Promise.all([
      checkPolicy(lists.configuration, configuration),
      checkDataHub(lists, configuration, options, ended.signal),
      lists.mlflow
        .settle(() => mlflowSettingsOf(options.mlflow ?? configuration.file.mlflow.url, variables))
        .then((mlflow) => mlflow && checkMlflow(lists.mlflow, mlflow.settings, ended.signal)),
      lists.redis
        .settle(() => redisSettingsOf(configuration))
        .then((redis) => redis && checkRedis(lists.redis, redis.settings, configuration.file.prefix)),
      checkAlertmanager(lists.alertmanager, configuration),
      lists.slack
        .settle(() => slackSettingsOf(configuration.file.slack, variables))
        .then((slack) => {
          keepWebhooksSecret({ slack: slack?.settings, diffs: {} });
          return slack && checkSlack(lists.slack, slack.settings, options.testAlert ?? false);
        }),
    ]).finally(() => ended.abort());
    await checkOtherSettings(lists, configuration);
  } else {
    // The defaults would lead to other servers than the ones that the file means.
    for (const part of PARTS.slice(1)) lists[part].skip(['settings'], 'configuration.settings');
  }
  return { schemaVersion: 1, checks: PARTS.flatMap((part) => lists[part].results) };
}

function checkPolicy(list: Checklist, configuration: Configuration): Promise<boolean> {
  return list.run('policy', async () => {
    const { policy, hash } = await policyOf(configuration);
    const expired = describeWaivers(reviewWaivers(policy.waivers, Date.now()));
    return expired.length > 0
      ? warning(`${expired.join(' ')} Renew what is still wanted, and remove the rest.`)
      : `The policy ${hash} is valid, with ${plural(policy.waivers.length, 'waiver')}.`;
  });
}

/** What the watcher would refuse at its start, and no part has named. */
async function checkOtherSettings(lists: Lists, configuration: Configuration): Promise<void> {
  const refused = Object.values(lists)
    .flatMap(({ results }) => results)
    .find(({ id, status }) => id.endsWith('.settings') && status === 'fail');
  if (refused) return lists.configuration.skip(['settings'], refused.id);
  await lists.configuration.run('settings', async () => {
    const variables = { ...configuration.variables, REGATE_POLICY: 'default' };
    const { prefix, writeBack } = await watchSettingsOf({ ...configuration, variables });
    return `The settings are valid: the prefix is ${prefix}, and write-back is set to ${writeBack.mode}.`;
  });
}

async function checkDataHub(
  lists: Lists,
  configuration: Configuration,
  { testWrite }: DoctorOptions,
  signal: AbortSignal,
): Promise<void> {
  const { file, folder, variables } = configuration;
  const settings = (await lists.datahub.settle(() => resolveGms(file, variables)))?.settings;
  if (!settings) {
    for (const list of [lists.source, lists['write-back']]) list.skip(['settings'], 'datahub.settings');
    return;
  }
  const source = await lists.source.settle(() => {
    const kind = sourceOf(configuration);
    return kind === 'http'
      ? kind
      : kafkaSettingsOf(file.kafka, { variables, folder, gmsUrl: settings.url, gmsToken: settings.token });
  });

  const checkSource = async (): Promise<void> => {
    if (source?.settings === 'http') await checkFeed(lists.source, settings, signal);
    else if (source) await checkKafka(lists.source, source.settings, file.prefix);
  };
  const checkServer = async (): Promise<void> => {
    const gms = new Gms(settings, signal, () => {});
    const list = lists['write-back'];
    const keepsAlertRecord = file.writeBack.alertRecord && usesSlack(configuration);
    const mode = values.writeBackMode.safeParse(variables['REGATE_WRITE_BACK']).data ?? file.writeBack.mode;
    const isUp = await checkReads(lists.datahub, gms, settings, keepsAlertRecord && mode === 'apply');
    if (!testWrite) list.note('scratch', skipped('Nothing was written; --test-write tries each kind of write.'));
    else if (!isUp) list.skip(['scratch'], 'datahub.server');
    else {
      const writes = await list.settle(() => writeSettingsOf(configuration));
      if (writes) await proveWriteBack(list, gms, writes.settings, keepsAlertRecord);
    }
    // Last, since some of what a release lacks shows only in writes.
    if (isUp) await lists.datahub.run('version', () => describeServer(gms));
    else lists.datahub.skip(['version'], 'datahub.server');
  };
  await Promise.all([checkSource(), checkServer()]);
}

function usesSlack({ file, variables }: Configuration): boolean {
  try {
    return slackSettingsOf(file.slack, variables) !== undefined;
  } catch {
    // Set up, though wrongly, which its own part says.
    return true;
  }
}
