import { expect, onTestFinished, test } from 'vitest';
import { startDataHub } from '../../dev/datahub/stand-in.ts';
import { Stage } from '../../dev/harness/stage.ts';
import { stateOf } from '../../dev/harness/stored.ts';
import { readStoredStatus } from '../../src/store/status.ts';
import { runHere } from '../support/cli-here.ts';
import { scratchFile } from '../support/gate.ts';
import { base } from '../support/live-estate.ts';

test('state and its exports keep to their DataHub, which may move', async () => {
  const [stage, production] = await Promise.all([Stage.open({}), startDataHub()]);
  onTestFinished(() => stage.close().then(() => production.stop()));
  await stage.hub.upsertAll(base());
  await production.upsertAll(base());
  const { redis } = stage.installation;
  const start = (url: string, ...args: string[]) =>
    stage.watch({ args: ['--role', 'consumer', ...args], variables: { DATAHUB_GMS_URL: url } });
  const accepted = async (url: string, ...args: string[]) => {
    const watcher = await start(url, ...args);
    await expect.poll(async () => (await readStoredStatus(await stateOf({ redis }))).processes).toHaveLength(1);
    expect(await watcher.stop()).toBe(0);
  };

  await accepted(stage.hub.url);
  await accepted(stage.hub.url.replace('127.0.0.1', 'localhost'));
  const refused = await start(production.url);
  expect(await refused.exitCode).toBe(2);
  const said = refused.logs.at(-1)?.msg ?? '';
  expect(said).toMatch(/is of the DataHub at http:\/\/localhost.*another server id.*another REDIS_URL/);
  expect(production.requests.filter(({ write }) => write)).toEqual([]);

  const inRedis = { REDIS_URL: stage.redisServer.url };
  const exported = scratchFile('staging.jsonl', (await runHere(['export'], inRedis)).stdout);
  const check = (url: string, more = {}) =>
    runHere(['check', '--all', '--state', exported], { DATAHUB_GMS_URL: url, ...more });
  expect((await check(stage.hub.url)).code).toBe(0);
  expect(await check(production.url)).toMatchObject({ code: 2, stderr: expect.stringContaining('another server id') });
  expect((await check(production.url, { REGATE_ANY_CATALOG: 'true' })).code).toBe(0);

  await accepted(production.url, '--same-catalog', /--same-catalog (\w+)/.exec(said)![1]!);
  expect(await runHere(['import', exported], inRedis)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--any-catalog'),
  });
  expect((await runHere(['import', exported, '--any-catalog'], inRedis)).code).toBe(0);

  // Without an id, as where telemetry is off, only the address is left to go by.
  stage.hub.intercept(({ path }) => (path.includes('telemetry') ? 404 : undefined));
  expect((await check(stage.hub.url)).code).toBe(0);
  production.intercept(({ path }) => (path.includes('telemetry') ? 404 : undefined));
  expect((await check(production.url)).stderr).toContain('nothing shows that');

  // An import into an empty Redis brings its DataHub along.
  await redis.flushall();
  expect((await runHere(['import', exported], inRedis)).code).toBe(0);
  expect(await (await start(production.url)).exitCode).toBe(2);
});

test.for([
  ['all of GMS', () => true],
  ["the route of GMS's id", (path: string) => path.includes('telemetry')],
] as const)('a process with an address of its own starts and waits while %s is down', async ([, isDown]) => {
  const stage = await Stage.open({});
  onTestFinished(() => stage.close());
  await stage.hub.upsertAll(base());
  await stage.watch();
  await stage.quiet();
  const variables = { DATAHUB_GMS_URL: stage.hub.url.replace('127.0.0.1', 'localhost') };
  const startsAndStops = async () => {
    const gate = await stage.watch({ args: ['--role', 'gate'], variables });
    await expect.poll(() => !gate.isRunning || gate.logs.some(({ msg }) => msg.startsWith('Watching'))).toBe(true);
    expect(await gate.stop(), gate.errors.join()).toBe(0);
  };

  await startsAndStops();
  stage.hub.intercept(({ path }) => (isDown(path) ? 503 : undefined));
  await startsAndStops();
});
