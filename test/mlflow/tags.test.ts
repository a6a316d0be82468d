import { expect, test } from 'vitest';
import { written } from '../../dev/harness/estate.ts';
import { outputStatus } from '../../src/store/outputs.ts';
import { State } from '../../src/store/state.ts';
import { regate } from '../support/cli.ts';
import { scratchFile, scratchFolder } from '../support/gate.ts';
import { call, freshName, mlflowProxy, register, setAlias } from '../support/mlflow.ts';
import { ingested } from '../support/registry.ts';
import { openStage } from '../support/stage.ts';
import { customers, features, shop, trainedOn } from '../unit/registry/estate.ts';

/** Version 1 serves, version 2 is a challenger that leaks, and version 3 is sound. The tests share a server, so each has a prefix. */
async function registry() {
  const [name, prefix] = [freshName(), freshName()];
  for (const input of ['spend', 'refunded', 'spend']) await register(name, trainedOn(input));
  await Promise.all([setAlias(name, 'champion', 1), setAlias(name, 'challenger', 2)]);
  await call('model-versions/set-tag', { name, version: '2', key: `${prefix}.note`, value: 'theirs' });
  const proxy = await mlflowProxy();
  const stage = await openStage([
    ...shop.filter(({ aspect }) => aspect !== 'operation'),
    ...[features, customers].map((urn) => written(urn, Date.now())),
    ...[1, 2, 3].flatMap((n) => ingested(n, {}, name)),
  ]);
  const tagsOf = async (version: number) => {
    const { tags = [] } = (
      await call('model-versions/update', { name, version: `${version}`, description: '' }, 'PATCH')
    ).model_version;
    return Object.fromEntries(tags.map(({ key, value }) => [key.replace(`${prefix}.`, ''), value]));
  };
  const verdicts = async () => (await Promise.all([1, 2, 3].map(tagsOf))).map(({ verdict }) => verdict);
  const config = scratchFile('regate.yaml', `prefix: ${prefix}`);
  const run = (...args: string[]) =>
    regate([...args, '--config', config], {
      DATAHUB_GMS_URL: stage.hub.url,
      MLFLOW_TRACKING_URI: proxy.url,
      REGATE_STATE_DIR: scratchFolder(),
    });
  return { name, prefix, proxy, stage, tagsOf, verdicts, run };
}

test('under apply the watcher tags each version in scope, through an outage, and clean removes just its tags', async () => {
  const { name, prefix, proxy, stage, tagsOf, verdicts, run } = await registry();
  const config = {
    prefix,
    slack: undefined,
    mlflow: { url: proxy.url, pollEvery: '1s' },
    server: { publicUrl: 'https://regate.example' },
  };
  proxy.answer = ({ method }) => (method === 'GET' ? undefined : { status: 503 });
  const watcher = await stage.watch({ config });
  await expect.poll(() => watcher.errors.join()).toContain('Cannot deliver to mlflow-tags');
  proxy.answer = undefined;
  await expect.poll(verdicts).toEqual(['pass', 'block', 'pass']);
  await expect
    .poll(() => tagsOf(2))
    .toEqual({
      verdict: 'block',
      link: expect.stringMatching(/^https:\/\/regate.example\/\?view=model&urn=.*_2/),
      installation: expect.stringContaining(prefix),
      note: 'theirs',
    });

  // A verdict that nobody keeps current must not stay.
  await call('registered-models/alias', { name, alias: 'challenger' }, 'DELETE');
  await expect.poll(() => tagsOf(2)).toEqual({ note: 'theirs' });
  await watcher.stop();

  expect((await run('clean')).stdout).toContain(`Would: models:/${name}/1: remove our tags in MLflow`);
  expect(await verdicts()).toEqual(['pass', undefined, 'pass']);
  expect((await run('clean', '--confirm')).code).toBe(0);
  expect(await Promise.all([1, 2, 3].map(tagsOf))).toEqual([{}, { note: 'theirs' }, {}]);
});

test("another installation's tags give way only to a worse verdict, and the clash is reported", async () => {
  const { name, prefix, proxy, stage, tagsOf, verdicts } = await registry();
  await register(name, trainedOn('spend'));
  for (const [version, verdict] of Object.entries({ 1: 'block', 2: 'pass', 4: 'pass' }))
    for (const [tag, value] of Object.entries({ verdict, installation: 'staging' }))
      await call('model-versions/set-tag', { name, version, key: `${prefix}.${tag}`, value });

  await stage.watch({ config: { prefix, slack: undefined, mlflow: { url: proxy.url, pollEvery: '1s' } } });
  await expect.poll(verdicts).toEqual(['block', 'block', 'pass']);
  await expect.poll(async () => (await tagsOf(2)).installation).toContain(prefix);
  expect(await tagsOf(4)).toEqual({ verdict: 'pass', installation: 'staging' });
  const { problems } = await outputStatus(await State.open(stage.installation.redis, prefix), 'mlflow-tags');
  expect(problems).toEqual([expect.stringContaining(`staging also tags models:/${name}/1`)]);
});

test('a promotion step stops at a blocked challenger, and a check tags only under apply', async () => {
  const { name, proxy, verdicts, run } = await registry();
  const challenger = ['check', `models:/${name}@challenger`];
  expect((await run(...challenger, '--write-back', 'dry-run')).code).toBe(1);
  expect(proxy.requests.filter(({ method }) => method !== 'GET')).toEqual([]);
  await run(...challenger, '--write-back', 'apply', '--confirm');
  await setAlias(name, 'challenger', 3);
  expect((await run(...challenger, '--write-back', 'apply', '--confirm')).code).toBe(0);
  expect(await verdicts()).toEqual([undefined, 'block', 'pass']);
});
