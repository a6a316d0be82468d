import { expect, test } from 'vitest';
import { type AspectRecord, PII, columnTagged, dataset, record, table, written } from '../../dev/harness/estate.ts';
import { checkFromScratch, storedVerdicts, wrongVerdicts } from '../../dev/harness/from-scratch.ts';
import type { Stage } from '../../dev/harness/stage.ts';
import { stateOf, storedVerdictOf } from '../../dev/harness/stored.ts';
import { MlflowStore } from '../../src/store/mlflow-store.ts';
import { regate } from '../support/cli.ts';
import { call, freshName, mlflowProxy, register, setAlias } from '../support/mlflow.ts';
import { brief, ingested, v } from '../support/registry.ts';
import { change, expectSilence, headlines, openStage, reportOf } from '../support/stage.ts';
import { COLUMNS, customers, features, shop, trainedOn } from '../unit/registry/estate.ts';

const upTo = (count: number) => Array.from({ length: count }, (_, i) => i + 1);

/** Version 1 serves and is sound, version 2 leaks, and the rest are sound. */
async function watchingRegistry(count = 3, more: AspectRecord[] = []) {
  const name = freshName();
  await register(name, trainedOn('spend'));
  await register(name, trainedOn('refunded'));
  await register(name, trainedOn('spend'), count - 2);
  await setAlias(name, 'champion', 1);
  const proxy = await mlflowProxy();
  const fresh = [features, customers].map((urn) => written(urn, Date.now()));
  const stage = await openStage([
    ...shop.filter(({ aspect }) => aspect !== 'operation'),
    ...fresh,
    ...upTo(count).flatMap((n) => ingested(n, {}, name)),
    ...more,
  ]);
  const options = {
    config: { mlflow: { url: proxy.url, pollEvery: '1s' }, writeBack: { mode: 'apply', mlflowTags: false } },
  };
  const watcher = await stage.watch(options);
  await stage.quiet();
  await polled(stage);
  const verdicts = async () =>
    (
      await storedVerdicts(
        stage,
        upTo(count + 1).map((n) => v(n, name)),
      )
    ).map(({ urn, verdict, serving }) => `${brief(urn).slice(name.length + 1)} ${verdict}${serving ? ' serving' : ''}`);
  const expectConvergence = async () => {
    const stored = await storedVerdicts(
      stage,
      upTo(count + 1).map((n) => v(n, name)),
    );
    expect(wrongVerdicts(stored, await checkFromScratch(stage, 'default', ['--all', '--mlflow', proxy.url]))).toEqual(
      [],
    );
  };
  return { name, stage, proxy, watcher, options, verdicts, expectConvergence };
}

/** Until a poll that began after this call has been taken in. */
async function polled(stage: Stage) {
  const since = Date.now();
  await expect
    .poll(async () => (await new MlflowStore(await stateOf(stage.installation)).pollTimes()).polledAt)
    .toBeGreaterThan(since);
  await stage.quiet();
}

const revisions = (stage: Stage, urns: string[]) =>
  Promise.all(urns.map(async (urn) => (await storedVerdictOf(stage.installation, urn)).revision));

test('moving the alias onto an old leaky version alerts, and touches no other old version', async () => {
  const { name, stage, proxy, verdicts, expectConvergence } = await watchingRegistry(30);
  expect([await verdicts(), stage.slack.posts]).toEqual([['1 pass serving', '30 pass'], []]);
  const old = upTo(18)
    .slice(2)
    .map((n) => v(n, name));
  const before = await revisions(stage, old);
  proxy.requests.length = 0;

  await setAlias(name, 'champion', 2);
  await polled(stage);
  expect(await verdicts()).toEqual(['2 block serving', '30 pass']);
  expect(stage.slack.posts).toMatchObject([{ text: expect.stringMatching(/^Blocked: leakage.*_2 \(serving\)/) }]);
  expect(stage.diffs.findLast(({ after }) => after === 'block')).toMatchObject({
    serving: true,
    cause: { kind: 'change', changes: [{ aspect: 'aliases' }] },
  });
  expect(await stage.tagsOf(v(2, name))).toContain('regate:blocked');
  expect(await revisions(stage, old)).toEqual(before);
  expect(
    proxy.requests
      .map(({ path }) => path.split('?')[0])
      .filter((path) => !path!.endsWith('registered-models/search'))
      .sort(),
  ).toEqual(['/api/2.0/mlflow/runs/get', '/model-versions/get-artifact']);
  await expectConvergence();
});

test('a blocked candidate that is promoted is told again, once', async () => {
  const { name, stage } = await watchingRegistry();
  await setAlias(name, 'challenger', 2);
  await polled(stage);
  await setAlias(name, 'champion', 2);
  await polled(stage);
  expect(headlines(stage).map((text) => text!.split(':')[0])).toEqual(['Blocked', 'Blocked, and now serving']);
  expect(stage.slack.posts[0]!.text).toContain('(not serving)');
  await expectSilence(stage, () => polled(stage));
});

test('a version or a model that is deleted in MLflow stops blocking before DataHub hears of it', async () => {
  const { name, stage, verdicts, expectConvergence } = await watchingRegistry();
  await call('registered-models/alias', { name, alias: 'champion' }, 'DELETE');
  await polled(stage);
  expect(await verdicts()).toEqual(['1 pass', '2 block', '3 pass']);
  await call('model-versions/delete', { name, version: '2' }, 'DELETE');
  await polled(stage);
  expect([await verdicts(), await stage.tagsOf(v(2, name))]).toEqual([['1 pass', '3 pass'], ['mlflow_none']]);
  await expectConvergence();

  const run = 'urn:li:dataProcessInstance:r';
  const { run_id: id } = (await call('model-versions/update', { name, version: '1', description: '' }, 'PATCH'))
    .model_version;
  await change(stage, record(run, 'mlTrainingRunProperties', { id }), ...ingested(1, { trainingJobs: [run] }, name));
  await call('registered-models/delete', { name }, 'DELETE');
  await polled(stage);
  // Only of version 1 does DataHub name a run, which shows that this is the server that had it.
  expect(await verdicts()).toEqual(['2 unknown', '3 unknown']);
});

test('an outage changes no stored verdict, holds up no change in DataHub, and is made up for', async () => {
  const { name, stage, proxy, watcher, verdicts, expectConvergence } = await watchingRegistry();
  await expectSilence(stage, async () => {
    proxy.answer = () => ({ status: 503 });
    await setAlias(name, 'champion', 2);
    await expect.poll(() => watcher.errors.join()).toContain('Cannot poll MLflow');
  });

  await register(name, trainedOn('visits'));
  await change(stage, columnTagged(customers, 'amount', PII), ...ingested(4, {}, name));
  expect(await verdicts()).toEqual(['1 block serving', '4 unknown']);
  expect((await reportOf(stage, v(4, name))).gaps.map(({ kind }) => kind)).toContain('mlflow-unavailable');

  proxy.answer = undefined;
  await polled(stage);
  await expect.poll(verdicts).toEqual(['2 block serving', '4 pass']);
  await expectConvergence();
});

test('after a wipe during an outage, nothing is taken back until MLflow answers', async () => {
  const { name, stage, proxy, watcher, verdicts } = await watchingRegistry();
  await setAlias(name, 'champion', 2);
  await polled(stage);
  proxy.answer = () => ({ status: 503 });
  await stage.installation.redis.flushall();
  await expect.poll(() => watcher.errors.join()).toContain('Cannot check a model');
  expect(await verdicts()).toEqual([]);

  proxy.answer = undefined;
  await expect.poll(verdicts).toEqual(['2 block serving', '3 pass']);
  await stage.quiet();
  expect([stage.slack.posts.length, await stage.tagsOf(v(2, name))]).toEqual([
    1,
    expect.arrayContaining(['regate:blocked']),
  ]);
});

test('a table that gets the logged name later is seen, and so is its end', async () => {
  const { stage, verdicts, expectConvergence } = await watchingRegistry();
  const twin = dataset('other.analytics.features');
  await change(stage, ...table(twin, COLUMNS));
  expect(await verdicts()).toEqual(['1 unknown serving', '3 unknown']);
  await expectConvergence();
  await change(stage, record(twin, 'status', { removed: true }));
  expect(await verdicts()).toEqual(['1 pass serving', '3 pass']);
});

test('a restart with other settings drops what the old ones gave', async () => {
  const { stage, watcher, options, verdicts } = await watchingRegistry();
  await watcher.stop();
  const second = await stage.watch({ config: { mlflow: { url: 'off' } } });
  await expect.poll(verdicts).toEqual(['1 unknown', '2 unknown', '3 unknown']);
  await second.stop();
  await stage.watch(options);
  await expect.poll(verdicts).toEqual(['1 pass serving', '3 pass']);
});

test("the watcher's commands and API take a registered model, and see an alias that has just moved", async () => {
  const { name, stage, watcher, options, verdicts } = await watchingRegistry();
  await watcher.stop();
  const slow = await stage.watch({ config: { mlflow: { ...options.config.mlflow, pollEvery: '1h' } } });
  await expect.poll(() => slow.logs.find(({ url }) => url)?.url).toBeDefined();
  await stage.quiet();
  const server = slow.logs.find(({ url }) => url)!.url as string;
  const env = {
    REDIS_URL: stage.redisServer.url,
    DATAHUB_GMS_URL: stage.hub.url,
    MLFLOW_TRACKING_URI: options.config.mlflow.url,
  };

  await setAlias(name, 'champion', 2);
  expect((await regate(['check', `models:/${name}@champion`, '--server', server])).code).toBe(1);
  const answer = await fetch(`${server}/api/v1/models/${encodeURIComponent(`${name}@champion`)}`);
  expect(await answer.json()).toMatchObject({ model: { urn: v(2, name), serving: true } });
  expect((await regate(['history', name], env)).stdout).toContain(`${name}_2  new → block`);

  const terms = ['--rule', 'leakage', '--by', 'dana', '--reason', 'Known', '--expires', '1d'];
  expect((await regate(['waive', name, '--store', ...terms], env)).code).toBe(0);
  await register(name, trainedOn('refunded'));
  await change(stage, ...ingested(4, {}, name));
  expect((await regate(['check', name, '--server', server])).code).toBe(0);
  expect(await verdicts()).toEqual(['2 pass serving', '4 pass']);
});
