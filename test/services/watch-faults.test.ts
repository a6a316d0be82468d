import { join } from 'node:path';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { encodeChangeLog } from '../../dev/datahub/changelog/encode.ts';
import {
  INGESTED_AT,
  dataset,
  deprecated,
  mlModel,
  model,
  modelProperties,
  record,
  table,
} from '../../dev/harness/estate.ts';
import { skipWait, stateOf } from '../../dev/harness/stored.ts';
import { findRedisServer } from '../../dev/services/redis.ts';
import { failingModels } from '../../src/store/backlog.ts';
import { setAsideRecords } from '../../src/store/changes.ts';
import { readStoredStatus } from '../../src/store/status.ts';
import { regate } from '../support/cli.ts';
import { DAY, churn, healthy, mart, raw } from '../support/gate.ts';
import { amountIsClean, amountIsPii } from '../support/live-estate.ts';
import { probe, produce } from '../support/operations.ts';
import { change, expectSilence, headlines, openStage, reportOf, verdicts, watching } from '../support/stage.ts';

test('undecodable records are set aside with their offsets, their entities refetched, and the rest goes on', async () => {
  const stage = await watching(undefined, undefined, { partitions: 1 });
  const { hub, installation } = stage;
  await hub.withoutEvents(() => hub.upsertAll([deprecated(raw)]));
  const framed = (aspect: object) =>
    encodeChangeLog(
      { entityType: 'dataset', entityUrn: raw, changeType: 'UPSERT', aspectName: 'globalTags', aspect },
      'D',
    );
  const unknownId = framed({ tags: [] });
  unknownId.writeInt32BE(9999, 1);
  const values = [
    Buffer.from('{"type":"PageViewEvent"}'),
    null,
    Buffer.from([0, 0]),
    Buffer.alloc(40),
    framed({ tags: [] }).subarray(0, -9),
    unknownId,
    framed(Buffer.from('{')),
    framed({ tags: 7 }),
  ];

  const [sent] = await produce(
    hub.topics.versioned,
    values.map((value) => ({ key: raw, value })),
  );
  await stage.quiet();
  await change(stage, amountIsPii);

  const setAside = await setAsideRecords(await stateOf(installation));
  expect(setAside).toMatchObject(
    values.map((_, i) => ({
      topic: hub.topics.versioned,
      partition: 0,
      offset: `${Number(sent?.baseOffset) + i}`,
      urn: raw,
    })),
  );
  expect(setAside[0].reason).toMatch(/check that the topic/);
  expect(stage.diffs.slice(1).map(({ findings }) => findings.added[0]?.rule)).toEqual(['deprecation', 'pii']);
});

test('a registry outage is waited out, and nothing is skipped', async () => {
  const stage = await openStage([]);
  await stage.hub.withoutEvents(() => stage.hub.upsertAll(healthy(Date.now()), { at: INGESTED_AT }));
  await stage.hub.indexed();
  // The event of a write of its own would have it fetch the schema early.
  const watcher = await stage.watch({ config: { writeBack: { mode: 'off' } } });
  await stage.quiet();

  stage.hub.intercept(({ path }) => (path.includes('/schema-registry/') ? 503 : undefined));
  await stage.hub.upsertAll([amountIsPii]);
  await expect.poll(() => stage.hub.requests.filter(({ status }) => status === 503).length).toBeGreaterThan(3);
  expect(verdicts(stage)).toEqual(['pass']);
  expect(watcher.errors).toEqual([expect.stringMatching(/Cannot reach the schema registry/)]);
  await expect
    .poll(() => probe(watcher, '/readyz'))
    .toEqual({ status: 503, reasons: [expect.stringMatching(/schema registry/)] });
  expect((await probe(watcher, '/healthz')).status).toBe(200);

  stage.hub.intercept(undefined);
  await stage.quiet();
  expect(verdicts(stage)).toEqual(['pass', 'block']);
  expect((await readStoredStatus(await stateOf(stage.installation))).setAside).toBe(0);
});

test('it follows DataHub through an upgrade over every layout, and rereads the old records after it', async () => {
  const stage = await watching(undefined, undefined, { layout: 'A' });
  for (const [i, layout] of (['A', 'B', 'C', 'D'] as const).entries()) {
    stage.hub.setLayout(layout);
    await change(stage, deprecated(raw, i % 2 === 0));
  }
  await stage.watchers[0]?.stop();
  await stage.hub.replayLog();
  await stage.watch();
  await stage.quiet();
  expect(verdicts(stage)).toEqual(['pass', 'block', 'pass', 'block', 'pass']);
  expect((await readStoredStatus(await stateOf(stage.installation))).setAside).toBe(0);
});

test('while GMS is down, a model that needs a new table keeps its verdict', async () => {
  const next = dataset('next');
  const stage = await watching([...healthy(Date.now()), ...table(next, ['x']), deprecated(next)]);
  stage.hub.intercept(({ path }) => (path.includes('/openapi/') ? 503 : undefined));
  await stage.hub.upsertAll([modelProperties(churn, [next])]);
  await expect.poll(() => stage.watchers[0]?.errors).toEqual([expect.stringMatching(/^Cannot check a model.*503/)]);
  expect(verdicts(stage)).toEqual(['pass']);
  stage.hub.intercept(undefined);
  await stage.quiet();
  expect(verdicts(stage)).toEqual(['pass', 'block']);
  expect(await failingModels(await stateOf(stage.installation))).toEqual([]);
  await change(stage, deprecated(next, false));
  expect(verdicts(stage)).toEqual(['pass', 'block', 'pass']);
});

test('an aspect that DataHub holds in an unreadable shape is a gap', async () => {
  const stage = await watching();
  await change(stage, record(raw, 'editableSchemaMetadata', { editableSchemaFieldInfo: [{ fieldPath: 7 }] }));
  expect(stage.diffs[1]).toMatchObject({ after: 'unknown', gaps: { added: [{ kind: 'unreadable', subject: raw }] } });
});

test('records that retention took before they were read are made up for from GMS', async () => {
  const stage = await watching();
  const { admin } = stage.installation;
  await stage.watchers[0]?.stop();
  await stage.hub.upsertAll([amountIsPii]);
  const topic = stage.hub.topics.versioned;
  await admin.deleteTopicRecords({
    topic,
    partitions: (await admin.fetchTopicOffsets(topic))
      .filter(({ high }) => high !== '0')
      .map(({ partition, high }) => ({ partition, offset: high })),
  });

  const watcher = await stage.watch();
  await stage.quiet();
  expect(stage.diffs[1]).toMatchObject({ after: 'block', cause: { kind: 'resync' } });
  expect(watcher.errors).toEqual([expect.stringMatching(/^Kafka no longer holds offset/)]);
});

test('each role runs as a process of its own', async () => {
  const stage = await openStage();
  for (const role of ['consumer', 'gate', 'sinks']) await stage.watch({ args: ['--role', role] });
  await stage.quiet();
  await change(stage, amountIsPii);
  expect(stage.watchers.map(({ diffs }) => diffs.length)).toEqual([0, 0, 2]);
  expect(headlines(stage)).toHaveLength(1);
});

test('with no REDIS_URL a private Redis keeps the state across restarts, and ends with the last watcher', async () => {
  const stage = await openStage([...healthy(Date.now()), amountIsPii]);
  const folder = join(stage.folder, 'state');
  const variables = { REDIS_URL: undefined, REGATE_STATE_DIR: folder, REGATE_REDIS_SERVER: await findRedisServer() };
  stage.installation.redis.disconnect();
  const redis = (stage.installation.redis = new Redis(join(folder, 'redis.sock'), {
    retryStrategy: () => 50,
    maxRetriesPerRequest: null,
  }).on('error', () => {}));
  onTestFinished(async () => {
    await Promise.all(stage.watchers.map((watcher) => watcher.stop()));
  });

  for (let starts = 0; starts < 2; starts++) {
    const watcher = await stage.watch({ variables });
    await stage.quiet();
    expect(await watcher.stop()).toBe(0);
    await expect.poll(() => redis.status).not.toBe('ready');
  }
  expect({ diffs: stage.diffs.length, messages: headlines(stage).length }).toEqual({ diffs: 1, messages: 1 });

  const first = await stage.watch({ variables });
  await stage.quiet();
  const second = await stage.watch({ variables });
  await expect.poll(() => second.logs.some(({ msg }) => msg.startsWith('Watching'))).toBe(true);
  expect(await first.stop()).toBe(0);
  await change(stage, amountIsClean);
  expect(second.diffs.map(({ after }) => after)).toEqual(['pass']);

  // It did not start this Redis, and must still not look healthy without it.
  process.kill(Number(/process_id:(\d+)/.exec(await redis.info('server'))?.[1]), 'SIGKILL');
  expect(await second.exitCode).toBe(2);
  expect(second.logs.at(-1)?.msg).toContain('The private Redis has ended');
});

test('a table that the token may not read is a gap, and holds up nothing else', async () => {
  const [secret, open, other] = [dataset('secret'), dataset('open'), mlModel('other')];
  const stage = await watching([...healthy(Date.now()), amountIsPii, ...table(secret, ['x']), ...table(open, ['x'])]);
  const lastVerdicts = () => Object.fromEntries(stage.diffs.map(({ model: urn, after }) => [urn, after]));
  stage.hub.intercept(({ body }) => (body.includes(secret) ? 403 : undefined));
  await change(stage, ...model(other, [secret, open]));
  expect(stage.diffs.at(-1)?.gaps.added).toContainEqual(
    expect.objectContaining({ kind: 'forbidden', subject: secret }),
  );

  await Promise.all([
    stage.hub.deleteAspect(secret, 'ownership'),
    stage.hub.deleteAspect(raw, 'editableSchemaMetadata'),
  ]);
  await stage.quiet();
  expect(lastVerdicts()).toEqual({ [churn]: 'pass', [other]: 'unknown' });

  stage.hub.intercept(undefined);
  await skipWait(stage.installation, 'refetch:later');
  await expect.poll(lastVerdicts).toEqual({ [churn]: 'pass', [other]: 'warn' });
});

test('an assertion that was erased and made again while the watcher was away loses its old results', async () => {
  const urn = 'urn:li:assertion:fresh';
  const defined = record(urn, 'assertionInfo', { type: 'FRESHNESS', freshnessAssertion: { entity: raw } });
  const ran = (type: string, partition: string) =>
    record(urn, 'assertionRunEvent', {
      timestampMillis: Date.now(),
      runId: partition,
      asserteeUrn: raw,
      assertionUrn: urn,
      status: 'COMPLETE',
      result: { type },
      partitionSpec: { type: 'PARTITION', partition },
    });
  const stage = await watching([...healthy(Date.now()), defined, ran('FAILURE', 'eu')]);

  await stage.watchers[0]?.stop();
  // Erasing its table takes the assertion's edge out of the graph, and a check must find it all the same.
  await stage.hub.hardDelete(raw);
  await stage.hub.indexed();
  await stage.hub.upsertAll(table(raw, ['amount', 'email']), { at: INGESTED_AT });
  await stage.hub.indexed();
  expect((await regate(['check', 'churn'], { DATAHUB_GMS_URL: stage.hub.url })).stdout).toContain(
    'freshness/assertion',
  );

  await stage.hub.hardDelete(urn);
  await stage.hub.indexed();
  await stage.hub.upsertAll([defined, ran('SUCCESS', 'us')]);
  await stage.hub.indexed();
  await stage.watch();
  await stage.quiet();
  expect([verdicts(stage)[0], verdicts(stage).at(-1)]).toEqual(['block', 'pass']);
  await expectSilence(stage, () => stage.hub.replayLog());
});

test("a table that is erased and made again gets its successor's last write, though the index still serves the old one", async () => {
  const stage = await watching(undefined, { config: { writeBack: { mode: 'off' } } }, { indexLagMs: 3000 });
  await stage.hub.hardDelete(mart);
  await stage.hub.upsertAll(healthy(Date.now() - 50 * DAY).filter(({ urn }) => urn === mart));
  await stage.hub.indexed();
  await expect.poll(async () => (await reportOf(stage, churn)).rules['freshness']).toBe('fail');
});

test('when Redis drops its connections and forgets its scripts, the watcher carries on', async () => {
  const stage = await watching();
  const { redis } = stage.installation;
  await redis
    .multi()
    .script('FLUSH')
    .call('CLIENT', 'KILL', 'TYPE', 'normal')
    .call('CLIENT', 'KILL', 'TYPE', 'pubsub')
    .exec();
  await change(stage, amountIsPii);
  expect({ verdicts: verdicts(stage), messages: headlines(stage).length }).toEqual({
    verdicts: ['pass', 'block'],
    messages: 1,
  });
});
