import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { encodeChangeLog } from '../../dev/datahub/changelog/encode.ts';
import { INGESTED_AT, dataset, written } from '../../dev/harness/estate.ts';
import type { Stage } from '../../dev/harness/stage.ts';
import { skipWait, stateOf, storedDiffs } from '../../dev/harness/stored.ts';
import { setAsideRecords } from '../../src/store/changes.ts';
import { readStoredStatus } from '../../src/store/status.ts';
import { gateTimesOf } from '../../src/store/verdicts.ts';
import { regate } from '../support/cli.ts';
import { HOUR, churn, mart, raw, without } from '../support/gate.ts';
import { amountIsClean, amountIsPii, base } from '../support/live-estate.ts';
import { probe, produce, resynced, scrape } from '../support/operations.ts';
import { change, expectSilence, headlines, openStage, verdicts, watching } from '../support/stage.ts';

const OK = { status: 200, reasons: [] };
const noWrites = { writeBack: { mode: 'off' } };
const reads = ({ hub }: Stage) => hub.requests.filter(({ path }) => !path.includes('schema-registry')).length;

async function groupOf({ installation: { redis, admin } }: Stage) {
  const epoch = (await stateOf({ redis })).epoch.slice(0, 8);
  return (await admin.listGroups()).groups.find(({ groupId }) => groupId.endsWith(epoch))!.groupId;
}

test('metrics follow the fleet, outputs and set-aside records, and the example rules name only those that exist', async () => {
  const retention = { history: '1s', setAside: '1s' };
  const stage = await watching(undefined, { config: { ...noWrites, retention } });
  const watcher = stage.watchers[0]!;
  const { redis } = stage.installation;
  await expect.poll(() => probe(watcher, '/readyz')).toEqual(OK);
  stage.slack.failWith({ status: 500 });
  await stage.hub.upsertAll([amountIsPii]);
  await produce(stage.hub.topics.versioned, [{ key: 'junk', value: Buffer.from('{}') }]);
  await expect.poll(async () => (await scrape(watcher))['regate_sink_failures_total{sink="slack"}']).toBeGreaterThan(0);
  await expect
    .poll(() => scrape(watcher))
    .toMatchObject({
      regate_redis_up: 1,
      regate_lag_records: 0,
      regate_set_aside_total: 1,
      regate_change_to_verdict_seconds_count: 1,
      regate_last_resync_timestamp_seconds: expect.any(Number),
      'regate_gated_total{outcome="changed"}': 2,
      'regate_verdicts{verdict="block"}': 1,
      'regate_verdicts{verdict="pass"}': 0,
      'regate_queue_depth{queue="gate"}': 0,
      'regate_sink_undelivered{sink="slack"}': 1,
      'regate_processes{role="gate"}': 1,
    });
  expect(await probe(watcher, '/readyz')).toEqual(OK);

  await expect
    .poll(() =>
      Promise.all([storedDiffs({ redis }), stateOf({ redis }).then(setAsideRecords)]).then((all) =>
        all.map(({ length }) => length),
      ),
    )
    .toEqual([1, 0]);
  stage.slack.failWith(undefined);
  await change(stage, amountIsClean);
  expect(watcher.errors).toEqual([expect.stringMatching(/^Cannot alert/)]);

  await stage.redisServer.restart(async () => {
    await expect.poll(() => probe(watcher, '/readyz')).toEqual({ status: 503, reasons: ['Redis does not answer'] });
    expect([await probe(watcher, '/healthz'), (await scrape(watcher))['regate_redis_up']]).toEqual([OK, 0]);
  });
  await stage.quiet();
  await resynced(stage);
  const served = Object.keys(await scrape(watcher)).map((name) => name.replace(/\{.*/, ''));
  for (const file of ['config/prometheus-rules.yaml', 'docs/running.md'])
    for (const [name] of readFileSync(file, 'utf8').matchAll(/regate_\w+/g))
      expect(
        served.some((each) => each === name || each === `${name}_count`),
        `${name} in ${file}`,
      ).toBe(true);

  expect(await watcher.stop()).toBe(0);
  const { stdout } = await regate(['status', '--format', 'json'], { REDIS_URL: stage.redisServer.url });
  expect(JSON.parse(stdout)).toMatchObject({ processes: [], rebuilt: { because: 'wiped' } });
});

test('an idle consumer stays healthy; one that fetches nothing while records arrive is unhealthy, and is rebuilt', async () => {
  const freezer = fileURLToPath(new URL('../support/freeze-fetches.cjs', import.meta.url));
  const config = { ...noWrites, recovery: { stalledAfter: '4s' } };
  const stage = await watching(undefined, { config, variables: { NODE_OPTIONS: `--require "${freezer}"` } });
  const watcher = stage.watchers[0]!;
  const seenAt = async () => (await readStoredStatus(await stateOf(stage.installation))).processes[0]!.seenAt;
  const idleFrom = await seenAt();
  await expect.poll(seenAt).toBeGreaterThan(idleFrom + 6000);
  expect([await probe(watcher, '/healthz'), watcher.errors]).toEqual([OK, []]);

  watcher.signal('SIGUSR2');
  await expect.poll(() => watcher.errors).toEqual(['Frozen.']);
  await stage.hub.upsertAll([amountIsPii]);
  await expect
    .poll(() => probe(watcher, '/healthz'))
    .toEqual({ status: 503, reasons: [expect.stringMatching(/^change log: records of .* have waited/)] });
  await stage.quiet();
  expect(verdicts(stage)).toEqual(['pass', 'block']);
  await expect.poll(() => probe(watcher, '/healthz')).toEqual(OK);
});

test('a watcher that is behind says so once, calls no table stale, and starts again during an outage of GMS', async () => {
  const policy = { rules: { freshness: { grace: 0, overrides: [{ match: 'mart', maxAge: '1h' }] } } };
  const config = { ...noWrites, recovery: { behindAfter: '6s' } };
  const stage = await openStage(without(base(), mart, 'operation'));
  const consumer = () => stage.watch({ config, policy, args: ['--role', 'consumer'] });
  const first = await consumer();
  const rest = await stage.watch({ config, policy, args: ['--role', 'gate', '--role', 'sinks'] });
  await stage.quiet();
  const staleAt = Date.now() + 10_000;
  await stage.hub.upsertAll([written(mart, staleAt - HOUR)]);
  await expect.poll(() => verdicts(stage)).toEqual(['warn', 'pass']);
  await first.stop();
  await stage.hub.upsertAll([written(mart, Date.now())]);

  await expect.poll(() => headlines(stage)).toEqual(['regate is behind']);
  expect(stage.slack.posts[0]?.text).toContain('no process runs the role consumer');
  const gatedAt = async () => (await gateTimesOf(await stateOf(stage.installation), [churn]))[0]!.gatedAt;
  await expect.poll(gatedAt).toBeGreaterThan(staleAt);

  stage.hub.intercept(() => 503);
  const second = await consumer();
  await expect.poll(() => second.errors[0]).toMatch(/503.*starts and waits/);
  await expect.poll(() => probe(second, '/readyz')).toMatchObject({ status: 503 });
  stage.hub.intercept(undefined);
  await expect.poll(() => headlines(stage)).toEqual(['regate is behind', 'regate has caught up']);
  await stage.quiet();
  expect(stage.slack.posts[1]?.threadTs).toBe(stage.slack.posts[0]?.ts);
  expect(verdicts(stage)).toEqual(['warn', 'pass']);
  expect(rest.errors).toEqual([expect.stringMatching(/^The watcher is behind/)]);
});

test('ten thousand events that no rule reads are committed with no GMS read, and a group rewound to 0 sends nothing', async () => {
  const stage = await watching([...base(), amountIsPii], { config: noWrites }, { partitions: 1 });
  const { admin } = stage.installation;
  const topic = stage.hub.topics.versioned;
  const [before, groupId] = [reads(stage), await groupOf(stage)];
  const users = Array.from({ length: 10_000 }, (_, i) => `urn:li:corpuser:u${i}`);
  const eventOf = (entityUrn: string) =>
    encodeChangeLog(
      { entityType: 'corpuser', entityUrn, changeType: 'UPSERT', aspectName: 'corpUserInfo', aspect: { active: true } },
      'D',
    );
  await produce(
    topic,
    users.map((key) => ({ key, value: eventOf(key) })),
  );
  const committed = async () => (await admin.fetchOffsets({ groupId, topics: [topic] }))[0]?.partitions[0]?.offset;
  await expect.poll(committed).toBe((await admin.fetchTopicOffsets(topic))[0]?.high);
  expect(reads(stage)).toBe(before);

  await stage.watchers[0]?.stop();
  await admin.setOffsets({ groupId, topic, partitions: [{ partition: 0, offset: '0' }] });
  await expectSilence(stage, () => stage.watch({ config: noWrites }));
  await change(stage, amountIsClean);
  expect([verdicts(stage), stage.watchers[1]?.errors]).toEqual([['block', 'pass'], []]);
});

test(
  'a hundred thousand RESTATE records around one real change, while search is empty, are one alert in a small heap',
  { timeout: 300_000 },
  async () => {
    const stage = await openStage([], { indexLagMs: HOUR });
    const { hub, installation } = stage;
    for (const each of base()) await hub.upsertAll([each], each.aspect === 'operation' ? {} : { at: INGESTED_AT });
    await stage.watch({ config: noWrites, nodeFlags: ['--max-old-space-size=160'] });
    await stage.quiet();
    const stored = hub.aspect(raw, 'schemaMetadata') as object;
    const restated = (i: number) => {
      const entityUrn = i % 100 === 0 ? raw : dataset(`t${i}`);
      const event = {
        entityType: 'dataset',
        entityUrn,
        changeType: 'RESTATE',
        aspectName: 'schemaMetadata',
        aspect: stored,
        systemMetadata: { version: '1' },
      } as const;
      return { key: entityUrn, value: encodeChangeLog(event, 'D') };
    };
    const flood = (from: number) =>
      produce(
        hub.topics.versioned,
        Array.from({ length: 50_000 }, (_, i) => restated(from + i)),
      );
    const [before, keys] = [reads(stage), await installation.redis.dbsize()];
    await flood(0);
    await hub.upsertAll([amountIsPii]);
    await flood(50_000);
    await expect.poll(() => headlines(stage), { timeout: 200_000 }).toHaveLength(1);
    await stage.quiet();
    expect(reads(stage) - before).toBeLessThan(10);
    expect((await installation.redis.dbsize()) - keys).toBeLessThan(50);
    await resynced(stage);
    expect([verdicts(stage), headlines(stage).length, stage.watchers[0]?.errors]).toEqual([['pass', 'block'], 1, []]);
  },
);

test('an entity that GMS keeps failing is said to hold the watcher back, and a full Redis is waited out at a start', async () => {
  const config = { ...noWrites, recovery: { behindAfter: '5s' } };
  const stage = await openStage([...base(), amountIsPii]);
  const { redis } = stage.installation;
  await redis.config('SET', 'maxmemory', '1');
  const watcher = await stage.watch({ config });
  await expect.poll(() => watcher.errors).toEqual([expect.stringMatching(/^Redis refuses writes.*OOM/)]);
  await redis.config('SET', 'maxmemory', '0');
  await stage.quiet();

  stage.hub.intercept(({ body }) => (body.includes(raw) ? 500 : undefined));
  await stage.hub.deleteAspect(raw, 'editableSchemaMetadata');
  await expect.poll(() => stage.slack.posts.at(-1)?.text).toMatch(/^regate is behind.*fails to serve snowflake:raw/);
  stage.hub.intercept(undefined);
  await skipWait({ redis }, 'refetch:later');
  await expect
    .poll(() => headlines(stage).slice(2).sort())
    .toEqual([expect.stringMatching(/^Resolved/), 'regate has caught up']);
});
