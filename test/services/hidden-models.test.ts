import { expect, test } from 'vitest';
import {
  INGESTED_AT,
  PII,
  column,
  columnTagged,
  dataset,
  deprecated,
  feature,
  incident,
  mlFeature,
  mlModel,
  model,
  record,
  table,
} from '../../dev/harness/estate.ts';
import { exitCodeOf } from '../../src/commands/common/exit-codes.ts';
import { regate } from '../support/cli.ts';
import { churn, healthy, mart, raw, scratchFile } from '../support/gate.ts';
import { checkAllAt, hubWith } from '../support/hub.ts';
import { amountIsPii } from '../support/live-estate.ts';
import { resynced } from '../support/operations.ts';
import { openStage, reportOf } from '../support/stage.ts';
import { incidentsIn } from '../support/written.ts';

const [other, elsewhere] = [mlModel('other'), dataset('elsewhere')];
const blocked = () => [...healthy(Date.now()), amountIsPii];
const fleet = () => [...blocked(), ...table(elsewhere, ['x']), ...model(other, [column(elsewhere, 'x')])];

test.for([
  ['one of two', fleet, '1 of the 2 models', 2],
  ['the only one', blocked, 'the only model', 1],
] as const)(
  'where the blocked model is hidden and is %s, a check of all exits with 3 and says so',
  async ([, records, words, total]) => {
    const hub = await hubWith(records());
    hub.deny({ urns: [churn] });
    const run = (format: string) => regate(['check', '--all', '--format', format], { DATAHUB_GMS_URL: hub.url });
    const [json, text, markdown, html] = await Promise.all([run('json'), run('text'), run('markdown'), run('html')]);

    expect([json, text, markdown, html].map(({ code }) => code)).toEqual([3, 3, 3, 3]);
    expect(JSON.parse(json.stdout)).toMatchObject({
      verdict: 'unknown',
      hidden: [{ type: 'mlModel', count: 1, total, required: true }],
    });
    for (const { stdout } of [text, markdown, html]) expect(stdout).toContain(`does not let regate list ${words}.`);
    expect(markdown.stdout).toMatch(/^## . regate: unknown/u);
  },
);

test('a model that is named passes beside a hidden one, unless that is a version of it', async () => {
  const group = 'urn:li:mlModelGroup:(urn:li:dataPlatform:mlflow,ltv,PROD)';
  const [first, second] = [mlModel('ltv_1'), mlModel('ltv_2')];
  const versions = [first, second].flatMap((urn) => model(urn, [column(elsewhere, 'x')], { groups: [group] }));
  const hub = await hubWith([...fleet(), ...versions]);
  const exitCodeFor = async (name: string) => exitCodeOf(await checkAllAt(hub, { all: false, models: [name] }));
  expect(await exitCodeFor('ltv')).toBe(0);
  hub.deny({ urns: [second] });
  expect([await exitCodeFor('other'), await exitCodeFor('ltv')]).toEqual([0, 3]);

  // Its tags cannot be read, so nothing shows that the scope leaves it out.
  const policy = scratchFile('policy.yaml', 'scope: { include: [{ tag: watched }] }');
  expect((await checkAllAt(hub, { policy })).verdict).toBe('unknown');
});

test("a hidden feature table is a gap of its features' models, and a hidden incident of our own is none", async () => {
  const [spend, holder] = [mlFeature('spend'), 'urn:li:mlFeatureTable:(urn:li:dataPlatform:feast,features)'];
  const ours = incident(`regate-${'a'.repeat(24)}`, [mart]);
  const hub = await hubWith([
    ...healthy(Date.now()),
    ...model(churn, undefined, { mlFeatures: [spend] }),
    ...feature(spend, [mart]),
    record(holder, 'mlFeatureTableProperties', { mlFeatures: [spend] }),
    deprecated(holder),
    ours,
  ]);
  hub.deny({ urns: [holder, ours.urn] });
  const { models, hidden } = await checkAllAt(hub);
  expect(models[0]?.gaps.filter(({ kind }) => kind === 'forbidden')).toMatchObject([{ subject: holder }]);
  expect(hidden).toMatchObject([
    { type: 'incident', required: false },
    { type: 'mlFeatureTable', required: false },
  ]);
});

test('nothing is resolved when the blocked model becomes hidden, under a running watcher or after a wipe', async () => {
  const stage = await openStage([]);
  const { hub, installation } = stage;
  // Or the log would show the model that GMS withholds.
  await hub.withoutEvents(() => hub.upsertAll(fleet(), { at: INGESTED_AT }));
  await hub.indexed();
  const options = { config: { writeBack: { mode: 'apply', assetTags: true, runs: false } } };
  let watcher!: Awaited<ReturnType<typeof stage.watch>>;
  await hub.withoutEvents(async () => {
    watcher = await stage.watch(options);
    await stage.quiet();
    await hub.indexed();
  });
  const written = async () => ({
    tags: [churn, raw].map((urn) => hub.aspect(urn, 'globalTags')),
    incidents: (await incidentsIn(hub)).map(({ status }) => status.state),
  });
  const before = await written();
  expect(JSON.stringify(before)).toMatch(/regate:blocked.*regate:risk:pii.*ACTIVE/);
  const atServer = () => regate(['check', '--all', '--format', 'json', '--server', watcher.url!]);

  hub.deny({ urns: [churn] });
  await resynced(stage);
  expect((await reportOf(stage, churn)).verdict).toBe('block');
  expect((await atServer()).code).toBe(1);

  await watcher.stop();
  await installation.redis.flushall();
  watcher = await stage.watch(options);
  await stage.quiet();
  const { code, stdout } = await atServer();
  expect([code, JSON.parse(stdout).hidden]).toEqual([3, [{ type: 'mlModel', count: 1, total: 2, required: true }]]);
  expect((await regate(['status'], { REDIS_URL: stage.redisServer.url })).stdout).toContain('1 of the 2 models');
  expect(await written()).toEqual(before);
  expect(stage.slack.posts.map(({ text }) => text).join()).not.toMatch(/resolved/i);
});

test('a hidden table that differs from a readable one only by capitals is a gap, for a check and for the watcher', async () => {
  const twin = dataset('Raw');
  const stage = await openStage([
    ...healthy(Date.now()),
    ...table(twin, ['amount', 'email']),
    columnTagged(twin, 'amount', PII),
    ...table(elsewhere, ['x']),
  ]);
  const { hub } = stage;
  expect((await checkAllAt(hub)).verdict).toBe('block');
  hub.deny({ urns: [elsewhere, twin] });
  const unknown = { verdict: 'unknown', gaps: [{ rule: 'lineage', kind: 'forbidden' }] };
  expect((await checkAllAt(hub)).models).toMatchObject([unknown]);
  await stage.watch({ config: { writeBack: { mode: 'off' } } });
  await stage.quiet();
  expect(await reportOf(stage, churn)).toMatchObject({ verdict: 'unknown' });

  await hub.hardDelete(twin);
  await hub.indexed();
  hub.deny({ urns: [elsewhere] });
  expect((await checkAllAt(hub)).verdict).toBe('pass');
});
