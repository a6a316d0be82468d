import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { Redis } from 'ioredis';
import { Kafka } from 'kafkajs';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { Damage } from '../../dev/harness/damage.ts';
import { column, dataset, deployment, deprecated, lineage, model, record, schema } from '../../dev/harness/estate.ts';
import { findRedisServer, startRedis } from '../../dev/services/redis.ts';
import { loadPolicy } from '../../src/config/policy/load.ts';
import { NO_HISTORY } from '../../src/core/facts/baselines.ts';
import { Gms } from '../../src/datahub/gms/client.ts';
import { check } from '../../src/index.ts';
import { auditTo } from '../../src/sinks/audit.ts';
import { diffFollower } from '../../src/sinks/diff-follower.ts';
import { diffPrinter } from '../../src/sinks/diff-printer.ts';
import { kafkaTopic } from '../../src/sinks/kafka-topic.ts';
import { webhook } from '../../src/sinks/webhook.ts';
import { invalidate } from '../../src/store/changes.ts';
import { historyOf } from '../../src/store/diff-stream.ts';
import { DueSet } from '../../src/store/due-set.ts';
import { DIFF_FOLLOWERS } from '../../src/store/log-merge.ts';
import { noteOutputs } from '../../src/store/outputs.ts';
import { publishPolicy } from '../../src/store/published-policy.ts';
import { State } from '../../src/store/state.ts';
import { StoredBaselines } from '../../src/store/stored-baselines.ts';
import { exportRecords } from '../../src/watcher/backups/export-state.ts';
import type { StateRecord } from '../../src/watcher/backups/format.ts';
import { importRecords } from '../../src/watcher/backups/import-state.ts';
import { Fetcher } from '../../src/watcher/fetcher.ts';
import { grantWaivers } from '../../src/watcher/grants.ts';
import { regate } from '../support/cli.ts';
import { churn, mart, raw, scratchFile, scratchFolder, without } from '../support/gate.ts';
import { base } from '../support/live-estate.ts';
import { worker } from '../support/regater.ts';
import { change, openStage, reportOf, watching } from '../support/stage.ts';

const VERSION_1 = 'test/fixtures/state-v1.jsonl';
const recordsIn = (text: string): StateRecord[] =>
  text
    .trimEnd()
    .split('\n')
    .slice(1, -1)
    .map((line) => JSON.parse(line));
const fixture = recordsIn(readFileSync(VERSION_1, 'utf8'));
const ofType = <Type extends StateRecord['type']>(type: Type) =>
  fixture.find((each) => each.type === type) as StateRecord<Type>;
const diffAt = (id: string) => ({ ...ofType('diff'), id });

const endpoint = (Image: string) =>
  record(deployment('churn'), 'mlModelDeploymentProperties', { customProperties: { Image } });
const deployed = (image: string) => [
  ...without(base(), churn),
  ...model(churn, [column(mart, 'spend')], { deployments: [deployment('churn')] }),
  endpoint(image),
];

async function emptyState() {
  const server = await startRedis();
  const redis = new Redis(server.url);
  onTestFinished(async () => {
    redis.disconnect();
    await server.stop();
  });
  const state = await State.open(redis, 'regate');
  const commit = (id?: string) => new Damage(state).appendDiff({ ...ofType('diff').diff, model: churn } as never, id);
  const deliveredTo = async (name: string) => {
    const ids: string[] = [];
    const take = async (entries: { diff: { id: string } }[]) => void ids.push(...entries.map(({ diff }) => diff.id));
    await diffFollower(state, { name, batchSize: 5000, take }, pino({ level: 'silent' })).deliver();
    return ids;
  };
  const history = async () => (await historyOf(state, churn)).map(({ diff }) => diff.id);
  return { state, redis, commit, deliveredTo, history };
}

test('an export brings a wiped watcher back to its verdict and history, and tells nobody old news', async () => {
  const stage = await watching(deployed('churn:1'), {
    config: { slack: undefined, writeBack: { mode: 'apply', incidents: false } },
  });
  const variables = { REDIS_URL: stage.redisServer.url };
  const { redis } = stage.installation;
  const retyped = (description: string) => schema(raw, [{ fieldPath: 'amount', nativeDataType: 'FLOAT', description }]);
  await change(stage, lineage(raw, [dataset('source')]));
  // Enough edits for DataHub to prune the schema of training.
  await change(stage, ...Array.from({ length: 25 }, (_, i) => retyped(`edit ${i}`)));
  await change(stage, endpoint('churn:2'), deprecated(raw), lineage(raw, []));
  const terms = { reason: 'Moves in March', by: 'privacy', expires: '2999-01-01' };
  await grantWaivers(
    { state: await State.open(redis, 'regate'), audit: auditTo({}, 'test') },
    {
      models: [churn],
      rule: 'deprecation',
      ...terms,
    },
  );
  await stage.quiet();
  const before = await reportOf(stage, churn);
  expect([...before.findings, ...before.gaps].map(({ kind, waived }) => `${kind} ${waived}`)).toEqual(
    expect.arrayContaining(['retyped false', 'changed false', 'deprecated true', 'lost-upstreams false']),
  );

  const file = join(stage.folder, 'state.jsonl');
  expect(await regate(['export', file], variables)).toMatchObject({ code: 0, stdout: '' });
  await stage.hub.indexed();
  const checked = await check({ all: true, datahub: { url: stage.hub.url }, state: file });
  expect(JSON.parse(JSON.stringify(checked.models))).toEqual([before]);

  const oldCount = stage.diffs.length;
  await redis.flushall();
  await expect.poll(() => stage.diffs.length).toBe(oldCount + 1);
  await stage.quiet();
  expect((await reportOf(stage, churn)).rules).toMatchObject({ 'deployment-drift': 'fail', deprecation: 'fail' });

  expect((await regate(['import', file], variables)).code).toBe(0);
  await stage.quiet();
  expect(await reportOf(stage, churn)).toEqual(before);
  expect(stage.diffs).toHaveLength(oldCount + 2);
  const history = await regate(['history', 'churn', '--format', 'json'], variables);
  expect(history.stdout).toBe(stage.diffs.map((diff) => `${JSON.stringify(diff)}\n`).join(''));

  const exported = recordsIn(readFileSync(file, 'utf8'));
  const state = await State.open(redis, 'regate');
  expect(exported.filter(({ type }) => type === 'audit').length).toBeGreaterThan(0);
  expect((await Readable.from(exportRecords(state)).toArray()).flat()).toEqual(expect.arrayContaining(exported));
  expect(new Set(Object.values(await importRecords(state, exported)))).toEqual(new Set([0]));
});

test('with no watcher running, both use the private Redis and stop it again; a damaged file starts nothing', async () => {
  const folder = join(scratchFolder(), 'state');
  const variables = { REGATE_STATE_DIR: folder, REGATE_REDIS_SERVER: await findRedisServer() };
  const cut = scratchFile('cut.jsonl', readFileSync(VERSION_1).subarray(0, -100));
  expect(await regate(['import', cut], variables)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('cut.jsonl:9: not a whole'),
  });
  expect(existsSync(folder)).toBe(false);

  const counts = '4 baselines, 1 waiver, 1 diff and 1 audit record.';
  expect((await regate(['import', VERSION_1], variables)).stdout).toBe(`Read ${counts}\nNew here: ${counts}\n`);
  // Reads its file as slowly as a large one, for longer than connecting waits.
  const slow = scratchFile('slow', `#!/bin/sh\nexec '${variables.REGATE_REDIS_SERVER}' "$@" --key-load-delay 500000\n`);
  chmodSync(slow, 0o755);
  const { stdout, stderr } = await regate(['export'], { ...variables, REGATE_REDIS_SERVER: slow });
  expect([recordsIn(stdout), stderr]).toEqual([fixture, `Exported ${counts}\n`]);
  expect(existsSync(join(folder, 'redis.sock'))).toBe(false);
});

test.each(['schema', 'deployment', 'had-upstreams', 'waiver'] as const)(
  'a gate that is in flight cannot commit over an imported %s',
  async (type) => {
    const { hub, installation } = await openStage([...deployed('churn:2'), deprecated(raw)], { partitions: 1 });
    const { redis } = installation;
    const state = await State.open(redis, 'regate');
    await new Damage(state).pretendCaughtUp();
    await invalidate(state, [churn]);
    const fetcher = new Fetcher(state, new Gms({ url: hub.url }));
    const baselines = new StoredBaselines(state, NO_HISTORY);
    const regater = worker({ state, fetcher, baselines, policy: await loadPolicy() });
    await publishPolicy(state, await loadPolicy());
    await regater.regate(churn);

    const imported =
      type === 'waiver'
        ? { type, waiver: { ...ofType(type).waiver, expires: '2999-01-01' } }
        : fixture.findLast((each) => each.type === type)!;
    const script = state.script.bind(state);
    state.script = async (name, input) => {
      if (name !== 'commit-verdicts') return script(name, input);
      state.script = script;
      await importRecords(state, [imported]);
      expect((await new DueSet(state, 'due').times()).get(churn)).toBeLessThanOrEqual(Date.now());
      return script(name, input);
    };
    expect(await regater.regate(churn)).toBe('changed');
  },
);

test('the settings seen first win, in whichever order exports are imported', async () => {
  const { state } = await emptyState();
  const first = ofType('deployment');
  const later = { ...first, seenAt: first.seenAt + 1, settings: { Image: 'churn:2' } };
  for (const each of [later, first, later]) await importRecords(state, [each]);
  const baselines = new StoredBaselines(state, NO_HISTORY);
  expect(await baselines.firstSettings(churn, first.deployment, { Image: 'churn:3' })).toEqual(first.settings);
});

test('imported diffs take their place by id, and no output is given one, even one that is switched on later', async () => {
  const takers = [
    diffPrinter(async () => {}),
    webhook({ url: 'http://127.0.0.1', secret: 'unused' }),
    kafkaTopic(new Kafka({ brokers: [] }), 'unused'),
  ];
  expect(takers.map(({ name }) => name)).toEqual(DIFF_FOLLOWERS);

  const { state, redis, commit, deliveredTo, history } = await emptyState();
  // A rewound Redis: it kept the odd ones, and the output had them. One more is committed during the import.
  const ids = Array.from({ length: 900 }, (_, i) => `${1000 + Math.floor(i / 12)}-${i % 12}`);
  for (const id of ids.filter((_, i) => i % 2 === 1 && i < 800)) await commit(id);
  await deliveredTo('diffs');
  const own = [await commit()];
  async function* records() {
    yield* ids.map(diffAt);
    own.push(await commit());
  }
  expect((await importRecords(state, records())).diff).toBe(500);

  expect(await history()).toEqual([...ids, ...own]);
  for (const name of DIFF_FOLLOWERS) expect(await deliveredTo(name)).toEqual(own);
  // The copies that an import works on lapse by themselves, and none may be left or have passed that on.
  expect(await redis.info('keyspace')).toContain('expires=0');
});

test('history waits for an output that owes an older diff or is in a round, and one import runs at a time', async () => {
  const { state, commit, deliveredTo, history } = await emptyState();
  await noteOutputs(state, ['webhook'], ['webhook']);
  await commit('1000-0');
  const attempt = () => importRecords(state, [diffAt('2000-0')], 0);
  await expect(attempt()).rejects.toThrow('the output webhook has yet to deliver older diffs');
  expect(await deliveredTo('webhook')).toEqual(['1000-0']);

  for (const [lease, message] of [
    ['webhook', 'the output webhook'],
    ['import', 'Another import is at work'],
  ] as const) {
    await new Damage(state).abandonLease(lease, 60_000);
    await expect(attempt()).rejects.toThrow(message);
    await new Damage(state).lapseLeases(lease);
  }
  expect(await history()).toEqual(['1000-0']);

  await attempt();
  expect([await history(), await deliveredTo('webhook')]).toEqual([['1000-0', '2000-0'], []]);
});
