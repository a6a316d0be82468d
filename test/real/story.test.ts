import { randomBytes } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import * as demo from '../../dev/demo/estate.ts';
import { type AspectRecord, PII, columnTagged } from '../../dev/harness/estate.ts';
import { WatcherProcess } from '../../dev/harness/watcher-process.ts';
import { startRedis } from '../../dev/services/redis.ts';
import { startSlack } from '../../dev/slack/stand-in.ts';
import { entityTypeOf } from '../../src/core/urn/urn.ts';
import { Gms } from '../../src/datahub/gms/client.ts';
import { proposal } from '../../src/datahub/writes/change.ts';
import { regate } from '../support/cli.ts';
import { scratchFile, scratchFolder } from '../support/gate.ts';

// Variables of its own, so that a developer's DATAHUB_GMS_URL never decides where this writes.
const {
  REGATE_TEST_GMS_URL: url,
  REGATE_TEST_GMS_TOKEN: token,
  REGATE_TEST_BROKERS: brokers,
  REGATE_TEST_REGISTRY_URL: registry,
} = process.env;

const PATIENCE = { timeout: 180_000, interval: 500 };
const scratch = `regate_test_${randomBytes(4).toString('hex')}`;

/** Moves every table, model, feature and job that a value names into this run's namespace. */
const own = <T>(value: T): T =>
  JSON.parse(JSON.stringify(value).replace(/dataPlatform:\w+,|mlFeature:\(|dataFlow:\(\w+,/g, `$&${scratch}.`));

test("the demo's story holds on a real DataHub", async () => {
  if (!url)
    throw new Error('Set REGATE_TEST_GMS_URL to the GMS to test against; docs/CONTRIBUTING.md says what is written.');
  const gms = new Gms({ url, token });
  await gms.verify();
  const [estate, models, customers] = [own(demo.estate), own(demo.models), own(demo.customers)];
  const urns = [...new Set(estate.map(({ urn }) => urn))];
  expect(urns.filter((urn) => !urn.includes(scratch))).toEqual([]);

  const ingest = async (records: AspectRecord[]) => {
    for (const { urn, aspect, value } of records) await gms.propose([proposal('UPSERT', urn, aspect, value)]);
  };
  const [redis, slack] = await Promise.all([startRedis(), startSlack()]);
  const folder = scratchFolder();
  scratchFile(
    'policy.yaml',
    stringify({ scope: { include: models }, writeBack: { include: { urn: `*${scratch}*` } } }),
    folder,
  );
  const settings = {
    prefix: scratch,
    source: brokers ? 'kafka' : 'http',
    policy: 'policy.yaml',
    writeBack: { mode: 'apply', auditLog: 'audit.jsonl' },
    slack: { token: slack.token, channel: '#ml-alerts', apiUrl: slack.apiUrl },
    waits: { worse: '2s', better: '2s' },
  };
  const config = ['--config', scratchFile('regate.yaml', stringify(settings), folder)];
  const variables = { DATAHUB_GMS_URL: url, DATAHUB_GMS_TOKEN: token };

  let watcher: WatcherProcess | undefined;
  onTestFinished(async ({ task }) => {
    await watcher?.stop();
    if (task.result?.state === 'fail') console.error(watcher?.logs.map(({ msg }) => msg).join('\n'));
    const cleaned = await regate(['clean', '--confirm', ...config], variables);
    const erased = await Promise.allSettled(urns.map((urn) => gms.erase(urn)));
    await Promise.all([redis.stop(), slack.stop()]);
    const left = urns.filter((_, i) => erased[i]?.status === 'rejected');
    expect({ ...cleaned, left }, `Remove what has ${scratch} in its name`).toMatchObject({ code: 0, left: [] });
  }, 600_000);

  // The models are trained after DataHub has seen their tables, by its own clock.
  const isModelProperties = ({ aspect }: AspectRecord) => aspect === 'mlModelProperties';
  await ingest(estate.filter((each) => !isModelProperties(each)));
  const tables = await gms.get(
    'dataset',
    urns.filter((urn) => entityTypeOf(urn) === 'dataset'),
    ['schemaMetadata'],
  );
  const date = Math.max(...tables.map(({ aspects }) => aspects.get('schemaMetadata')?.recordedAt ?? 0)) + 1;
  const trained = estate
    .filter(isModelProperties)
    .map((each) => ({ ...each, value: { ...each.value, created: undefined, date } }));
  await ingest(trained);

  const { diffs } = (watcher = new WatcherProcess(config, {
    ...variables,
    REDIS_URL: redis.url,
    KAFKA_BOOTSTRAP_SERVER: brokers,
    SCHEMA_REGISTRY_URL: registry,
  }));
  const verdicts = () => models.map((urn) => diffs.findLast(({ model }) => model === urn)?.after);
  const blocked = async () => {
    const tagged = await gms.get('mlModel', models, ['globalTags']);
    const tagsOf = (urn: string) => tagged.find((each) => each.urn === urn)?.aspects.get('globalTags')?.value ?? {};
    return models.map((urn) => JSON.stringify(tagsOf(urn)).includes(`${scratch}:blocked`));
  };
  await expect.poll(() => !watcher.isRunning || diffs.length >= models.length, PATIENCE).toBe(true);
  expect(verdicts()).toEqual(['pass', 'pass', 'pass']);

  await ingest([columnTagged(customers, 'postcode', PII)]);
  await expect.poll(verdicts, PATIENCE).toEqual(['block', 'block', 'pass']);
  await expect.poll(blocked, PATIENCE).toEqual([true, true, false]);
  await expect.poll(() => slack.posts.length, PATIENCE).toBe(1);

  // A real log cannot be published again, so everything is ingested again. The counts below show that it was silent.
  await ingest([...estate.filter((each) => !isModelProperties(each) && each.aspect !== 'globalTags'), ...trained]);

  await ingest([columnTagged(customers, 'postcode')]);
  await expect.poll(verdicts, PATIENCE).toEqual(['pass', 'pass', 'pass']);
  await expect.poll(blocked, PATIENCE).toEqual([false, false, false]);
  await expect.poll(() => slack.posts.length, PATIENCE).toBe(2);
  expect(diffs).toHaveLength(7);
  expect(watcher.errors).toEqual([]);
});
