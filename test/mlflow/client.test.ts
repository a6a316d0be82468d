import { resolve } from 'node:path';
import { describe, expect, inject, test } from 'vitest';
import { run } from '../../dev/services/processes.ts';
import { mlflowSettingsOf } from '../../src/config/mlflow-settings.ts';
import { lookupUrn } from '../../src/core/facts/lookups.ts';
import { versionLookup } from '../../src/core/facts/registry.ts';
import { Mlflow } from '../../src/mlflow/client.ts';
import { MlflowLookups } from '../../src/mlflow/lookups.ts';
import { regate } from '../support/cli.ts';
import { asProposals, scratchFile, scratchFolder } from '../support/gate.ts';
import { call, freshName, mlflowProxy, register, setAlias } from '../support/mlflow.ts';
import { ingested, v } from '../support/registry.ts';
import { openStage } from '../support/stage.ts';
import { shop, trainedOn } from '../unit/registry/estate.ts';

const { url, variables, python } = inject('mlflow');
const clientOf = (address = url, pageSize?: number) => new Mlflow(mlflowSettingsOf(address, {})!, undefined, pageSize);
const fileOf = (name: string, count = 1) => {
  const records = [...shop, ...Array.from({ length: count }, (_, i) => ingested(i + 1, {}, name)).flat()];
  return ['--from', scratchFile('in.json', JSON.stringify(asProposals(records))), '--now', '2027-01-15T12:00:00Z'];
};

test("it reads what MLflow's own client logs, and keeps no secret of it", async () => {
  const name = freshName();
  await run(python, [resolve('test/mlflow/train.py'), name], {
    cwd: scratchFolder(),
    env: { ...variables, PATH: process.env.PATH },
  });
  const lookups = new MlflowLookups(clientOf());
  const read = async (version: string) => {
    const { mlflowVersion } = await lookups.factsOf(versionLookup({ name, version }));
    const artifact = await lookups.factsOf(lookupUrn('mlflow-artifact', `${version}/${name}`));
    const { mlflowRun } = await lookups.factsOf(lookupUrn('mlflow-run', mlflowVersion!.runId!));
    return { aliases: mlflowVersion!.aliases, ...artifact.mlflowArtifact, ...mlflowRun };
  };
  const frame = { name: 'dataset', context: 'train', sources: [], columns: ['spend', 'visits'] };
  expect(await read('1')).toEqual({ aliases: ['champion'], datasets: [frame], labelHints: [] });
  expect(await read('2')).toEqual({
    aliases: [],
    signature: ['spend'],
    datasets: [
      frame,
      {
        name: 'q',
        context: 'training',
        sources: ['analytics.features'],
        columns: ['customer_id', 'spend', 'visits', 'churned'],
      },
    ],
    labelHints: [['target', 'churned']],
  });
});

test('it pages, and takes any name', async () => {
  const stem = freshName();
  const names = [`${stem} it's "ü" 100%`, `${stem} it_s "ü" 100%`, `${stem}&a=b`];
  for (const [i, name] of names.entries()) await register(name, { signature: ['a'] }, 5 - i);
  const mlflow = clientOf(url, 2);
  expect((await mlflow.registeredModels()).map(({ name }) => name)).toEqual(expect.arrayContaining(names));
  const numbers = await Promise.all(
    names.map(async (name) => (await mlflow.versionsOf(name)).map(({ version }) => version).join('')),
  );
  expect(numbers).toEqual(['12345', '1234', '123']);
  expect(await mlflow.modelFile(names[2]!, '1')).toContain('signature');
  expect([await mlflow.registeredModel(freshName()), await mlflow.run('f'.repeat(32))]).toEqual([undefined, undefined]);
});

test('check goes by the alias, and forgets a deleted version', async () => {
  const name = freshName();
  await register(name, trainedOn('home'));
  await register(name, trainedOn('spend'), 2);
  await setAlias(name, 'champion', 1);
  const from = fileOf(name, 3);
  const check = (...args: string[]) => regate(['check', ...args, ...from, '--mlflow', url]);

  const all = await check('--all', '--format', 'json');
  expect([all.code, JSON.parse(all.stdout).models]).toMatchObject([
    1,
    [
      { urn: v(1, name), serving: true, aliases: ['champion'], verdict: 'block' },
      { urn: v(3, name), serving: false, verdict: 'pass' },
    ],
  ]);
  expect((await check(`models:/${name}@champion`)).stdout).toContain('serving @champion · ');
  await call('model-versions/delete', { name, version: '1' }, 'DELETE');
  expect((await check(name)).code).toBe(0);
});

test('with --from, only the flag contacts MLflow; with a server, the variable does', async () => {
  const [name, proxy] = [freshName(), await mlflowProxy()];
  await register(name, trainedOn('home'));
  const env = { MLFLOW_TRACKING_URI: proxy.url };
  expect([(await regate(['check', '--all', ...fileOf(name)], env)).code, proxy.requests]).toEqual([3, []]);

  const { hub } = await openStage([...shop, ...ingested(1, {}, name)]);
  const live = { ...env, DATAHUB_GMS_URL: hub.url };
  expect([(await regate(['check', '--all', '--mlflow', 'off'], live)).code, proxy.requests]).toEqual([3, []]);
  expect((await regate(['check', '--all'], { ...live, MLFLOW_TRACKING_URI: 'sqlite:///mlflow.db' })).code).toBe(3);
  expect((await regate(['check', '--all'], live)).code).toBe(1);
});

describe('credentials', () => {
  const basic = `Basic ${Buffer.from('dana:p@ss word-1').toString('base64')}`;

  test.for<[string, (address: string) => object, string]>([
    [
      'a user and password',
      () => ({ MLFLOW_TRACKING_USERNAME: 'dana', MLFLOW_TRACKING_PASSWORD: 'p@ss word-1' }),
      basic,
    ],
    ['a token', () => ({ MLFLOW_TRACKING_TOKEN: 'token-12345' }), 'Bearer token-12345'],
    ['the address', (address) => ({ MLFLOW_TRACKING_URI: address.replace('//', '//dana:p%40ss%20word-1@') }), basic],
  ])('come from %s', async ([, variablesFor, expected]) => {
    const proxy = await mlflowProxy();
    await new Mlflow(
      mlflowSettingsOf(undefined, { MLFLOW_TRACKING_URI: proxy.url, ...variablesFor(proxy.url) })!,
    ).registeredModels();
    expect(new Set(proxy.requests.map(({ headers }) => headers.authorization))).toEqual(new Set([expected]));
  });

  test('that a server quotes back are not printed', async () => {
    const proxy = await mlflowProxy();
    proxy.answer = ({ headers }) => ({
      status: 403,
      body: { error_code: 'PERMISSION_DENIED', message: `no ${headers.authorization}` },
    });
    const { code, stdout } = await regate(['check', '--all', ...fileOf('churn'), '--mlflow', proxy.url], {
      MLFLOW_TRACKING_TOKEN: 'token-12345',
    });
    expect([code, stdout.includes('answered 403'), stdout.includes('token-12345')]).toEqual([3, true, false]);
  });
});

test.for<[string, object, string]>([
  ['is down', { status: 503, body: 'no upstream' }, 'answered 503'],
  ['wants credentials', { status: 401, body: '' }, 'needs credentials; set MLFLOW_TRACKING_USERNAME'],
  ['is a sign-in page', { status: 200, body: '<html>' }, 'does not answer like MLflow'],
  ['is another service', { status: 404, body: 'Not found' }, 'does not answer like MLflow'],
])('an MLflow that %s gives check a required gap, and no draft', async ([, reply, words]) => {
  const proxy = await mlflowProxy();
  proxy.answer = () => reply as never;
  const source = [...fileOf('churn').slice(0, 2), '--mlflow', proxy.url];
  const { code, stdout } = await regate(['check', '--all', '--format', 'json', ...source]);
  expect([code, JSON.parse(stdout).models[0].gaps]).toEqual([
    3,
    expect.arrayContaining([
      expect.objectContaining({ kind: 'mlflow-unavailable', required: true, message: expect.stringContaining(words) }),
    ]),
  ]);
  expect(await regate(['declare', '--all', '--suggest', ...source])).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining(words),
  });
});

test('a passing failure is tried again, and an artifact store that fails costs only the signature', async () => {
  const [name, proxy] = [freshName(), await mlflowProxy()];
  await register(name, { ...trainedOn('spend'), params: {} });
  proxy.answer = ({ path }) =>
    proxy.requests.length === 1
      ? { status: 502 }
      : path.includes('get-artifact')
        ? { status: 500, body: 'no credentials for S3' }
        : undefined;
  const { stdout } = await regate(['check', '--all', '--format', 'json', ...fileOf(name), '--mlflow', proxy.url]);
  const [model] = JSON.parse(stdout).models;
  expect([model.verdict, model.gaps[0].kind]).toEqual(['warn', 'unreadable-signature']);
});

test('a server that begins to answer 500 just as the signature is asked for is an outage, and no unreadable file', async () => {
  const [name, proxy] = [freshName(), await mlflowProxy()];
  await register(name, trainedOn('home'));
  const hasBegun = () => proxy.requests.some(({ path }) => path.includes('get-artifact'));
  proxy.answer = ({ path }) => (hasBegun() && !path.includes('/runs/') ? { status: 500 } : undefined);
  const { code, stdout } = await regate(['check', '--all', '--format', 'json', ...fileOf(name), '--mlflow', proxy.url]);
  expect([code, JSON.parse(stdout).models[0].gaps[0].kind]).toEqual([3, 'mlflow-unavailable']);
});

test('doctor tries it', async () => {
  await register(freshName(), trainedOn('spend'));
  const proxy = await mlflowProxy();
  const { hub, redisServer } = await openStage(shop);
  const env = {
    DATAHUB_GMS_URL: hub.url,
    REDIS_URL: redisServer.url,
    REGATE_SOURCE: 'http',
    MLFLOW_TRACKING_URI: proxy.url,
  };
  const checks = async () =>
    JSON.parse((await regate(['doctor', '--format', 'json'], env)).stdout)
      .checks.filter(({ id }: { id: string }) => id.startsWith('mlflow.'))
      .map(({ id, status }: { id: string; status: string }) => `${id} ${status}`);
  expect(await checks()).toEqual(['mlflow.registry ok', 'mlflow.training ok']);
  proxy.answer = () => ({ status: 401 });
  expect(await checks()).toEqual(['mlflow.registry fail', 'mlflow.training skipped']);
});
