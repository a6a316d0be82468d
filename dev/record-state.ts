// Records what a watcher stores today, for test/services/upgrade.test.ts. Run it once for each new format:
//   npm run setup && npx tsx dev/record-state.ts && npm run format
import { writeFile } from 'node:fs/promises';
import { loadPolicy } from '../src/config/policy/load.ts';
import { DAY } from '../src/core/support/duration.ts';
import { AspectHistory } from '../src/datahub/gms/aspect-history.ts';
import { Gms } from '../src/datahub/gms/client.ts';
import { auditTo } from '../src/sinks/audit.ts';
import { MIGRATIONS, formatAfter } from '../src/store/format.ts';
import { State } from '../src/store/state.ts';
import { StoredBaselines } from '../src/store/stored-baselines.ts';
import { exportRecords } from '../src/watcher/backups/export-state.ts';
import { stateFileText } from '../src/watcher/backups/write-file.ts';
import { Fetcher } from '../src/watcher/fetcher.ts';
import { REVIEWS } from '../src/watcher/grant-reviews.ts';
import { grantOverrides, grantWaivers } from '../src/watcher/grants.ts';
import { MirrorCatalog } from '../src/watcher/mirror-catalog.ts';
import * as estate from './harness/estate.ts';
import { type RedisDump, dumpRedis } from './harness/redis-dump.ts';
import { Stage, type WatchOptions } from './harness/stage.ts';
import type { SlackMessage } from './slack/stand-in.ts';

export interface RecordedState {
  recordedAt: number;
  catalog: estate.AspectRecord[];
  options: WatchOptions;
  messages: SlackMessage[];
  redis: RedisDump;
}

const { INGESTED_AT, PII, column, dataset, deployment, record } = estate;
const [raw, mart, churn] = [dataset('raw'), dataset('mart'), estate.mlModel('churn')];
const rows = 'urn:li:assertion:rows';
const catalog = [
  ...estate.table(raw, ['amount', 'email'], INGESTED_AT),
  ...estate.table(mart, ['spend'], INGESTED_AT),
  estate.lineage(mart, [raw], { spend: [column(raw, 'amount')] }),
  estate.job(estate.dataJob('load'), [raw], [mart]),
  estate.assertion(rows, mart),
  estate.assertionRun(rows, mart, 'SUCCESS', INGESTED_AT),
  estate.incident('late', [raw], { state: 'RESOLVED' }),
  ...estate.model(churn, [column(mart, 'spend')], { deployments: [deployment('churn')] }),
  record(deployment('churn'), 'mlModelDeploymentProperties', { customProperties: { Image: 'churn:1' } }),
  estate.columnTagged(raw, 'amount', PII),
  estate.deprecated(raw),
];
// Nothing in it may depend on the day on which it is read.
const options = { policy: { rules: { freshness: 'off' } }, config: { writeBack: { mode: 'off' } } };

async function grantOneOfEach(stage: Stage, state: State): Promise<void> {
  const audit = auditTo({ state }, 'watch');
  const terms = { models: [churn], reason: 'Moves to raw_v2', by: 'privacy' };
  const waive = (expires: string): ReturnType<typeof grantWaivers> =>
    grantWaivers({ state, audit }, { ...terms, rule: 'deprecation', expires });
  for (const { id } of await waive('2998-01-01')) await REVIEWS.waivers.revoke({ state, audit }, id, terms);
  await stage.quiet();
  await waive('2999-01-01');
  await stage.quiet();

  const gms = new Gms({ url: stage.hub.url });
  const baselines = new StoredBaselines(state, new AspectHistory(gms, { cache: true }));
  await grantOverrides({ state, audit }, { ...terms, expires: new Date(Date.now() + DAY).toISOString() }, async () => ({
    catalog: new MirrorCatalog(state, new Fetcher(state, gms), baselines),
    policy: (await loadPolicy('policy-0.yaml', stage.folder)).policy,
  }));
}

const stage = await Stage.open({});
try {
  await stage.hub.upsertAll(catalog, { at: INGESTED_AT });
  await stage.hub.indexed();
  const watcher = await stage.watch(options);
  await stage.quiet();
  const state = await State.open(stage.installation.redis, 'regate');
  await grantOneOfEach(stage, state);
  await stage.quiet();
  await watcher.stop();

  const redis = await dumpRedis(state.redis);
  const recorded: RecordedState = { recordedAt: Date.now(), catalog, options, messages: stage.slack.messages, redis };
  const name = `test/fixtures/redis-v${formatAfter(MIGRATIONS)}`;
  // Every later release has to read the recording of a released format. Delete that of an unreleased one to renew it.
  await writeFile(`${name}.json`, JSON.stringify(recorded), { flag: 'wx' });
  await writeFile(`${name}-export.jsonl`, stateFileText(exportRecords(state)), { flag: 'wx' });
} finally {
  await stage.close();
}
