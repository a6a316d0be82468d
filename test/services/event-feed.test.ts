import { Redis } from 'ioredis';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { type DataHubOptions, startDataHub } from '../../dev/datahub/stand-in.ts';
import { damage } from '../../dev/harness/damage.ts';
import { INGESTED_AT, PII, columnTagged, dataJob, dataset, job, written } from '../../dev/harness/estate.ts';
import { Stage } from '../../dev/harness/stage.ts';
import { stateOf } from '../../dev/harness/stored.ts';
import { startRedis } from '../../dev/services/redis.ts';
import { FEED_TOPICS } from '../../src/changelog/feed/client.ts';
import { decodeCursor, distance, encodeCursor } from '../../src/changelog/feed/cursor.ts';
import { FeedSource } from '../../src/changelog/feed/source.ts';
import { CursorLost } from '../../src/changelog/source.ts';
import { DAY } from '../../src/core/support/duration.ts';
import { setAsideRecords } from '../../src/store/changes.ts';
import { invalidatedUrns } from '../../src/store/fetches.ts';
import { holderOf } from '../../src/store/lease.ts';
import { LogPosition } from '../../src/store/log-position.ts';
import { State } from '../../src/store/state.ts';
import { pointingAt } from '../../src/store/stored-entities.ts';
import { Vitals } from '../../src/util/vitals.ts';
import { churn, healthy, raw } from '../support/gate.ts';
import { change, verdicts } from '../support/stage.ts';

const [VERSIONED, TIMESERIES] = FEED_TOPICS as [string, string];
const output = dataset('größe');
const writer = (name: string) => job(dataJob(name), [], [output]);
const jobEvent = (name: string, aspect: object, time = Date.now()) => ({
  entityType: 'dataJob',
  entityUrn: dataJob(name),
  changeType: 'UPSERT' as const,
  aspectName: 'dataJobInputOutput',
  aspect,
  systemMetadata: { version: '1' },
  created: { time, actor: 'urn:li:corpuser:someone' },
});

async function hubWith(options?: DataHubOptions) {
  const hub = await startDataHub({ indexLagMs: 0, topicSuffix: '-renamed', ...options });
  onTestFinished(() => hub.stop());
  return hub;
}

/** The source alone, in this process, on a mirror whose scan is over. */
async function mirror() {
  const [hub, server] = await Promise.all([hubWith(), startRedis()]);
  const redis = new Redis(server.url);
  const state = await State.open(redis, 'regate');
  const position = new LogPosition(state);
  const source = new FeedSource({ url: hub.url });
  const scan = async () => {
    await position.beginScan(await source.open(), await source.cursorsAt(Date.now() - 600_000));
    await position.endScan();
  };
  const stops: (() => Promise<unknown>)[] = [];
  const follow = () => {
    const [stopping, vitals] = [new AbortController(), new Vitals()];
    const ended = source
      .follow({ state, vitals, log: pino({ level: 'silent' }), signal: stopping.signal })
      .catch((error: unknown) => error);
    const stop = () => (stopping.abort(), ended);
    stops.push(stop);
    return { vitals, ended, stop };
  };
  onTestFinished(async () => {
    await Promise.all(stops.map((stop) => stop()));
    redis.disconnect();
    await server.stop();
  });
  await scan();
  return {
    hub,
    redis,
    scan,
    follow,
    writers: async () => (await pointingAt(await stateOf({ redis }), 'writers', [output])).length,
    caughtUpAt: async () => (await new LogPosition(await stateOf({ redis })).read()).caughtUpAt,
  };
}

test.each([
  ['v0.14.1', /has no event feed, which needs v1\.3.*REGATE_SOURCE=kafka/],
  ['v1.2.0', /needs v1\.3 or later and the privilege GET_METADATA_CHANGE_LOG_EVENTS/],
] as const)('on %s, opening the feed says what to do', async (release, message) => {
  const hub = await hubWith({ release });
  await expect(new FeedSource({ url: hub.url }).open()).rejects.toThrow(message);
});

test('a cursor for an instant skips what is older, in a busy partition and an idle one, and nothing newer', async () => {
  const hub = await hubWith({ partitions: 1 });
  const append = (count: number, time: number, aspectName = 'dataJobInputOutput') => {
    for (let i = 0; i < count; i++)
      hub.eventLog.append({ ...jobEvent(`${i}`, {}, time), aspectName }, { appendedAt: time });
  };
  append(3000, Date.now() - 3_600_000);
  append(700, Date.now());
  append(2000, Date.now() - 30 * DAY, 'operation');

  const cursors = await new FeedSource({ url: hub.url }).cursorsAt(Date.now() - 600_000);
  const left = (topic: string) => distance(decodeCursor(cursors.get(topic)!)!, hub.eventLog.ends().get(topic)!);
  expect(left(VERSIONED)).toBeGreaterThanOrEqual(700);
  expect(left(VERSIONED)).toBeLessThanOrEqual(810);
  expect(left(TIMESERIES)).toBeLessThanOrEqual(100);
  expect(hub.requests.length).toBeLessThan(30);
});

test('one of two followers polls, sets aside what it cannot read, and the other takes over', async () => {
  const { hub, redis, follow, writers } = await mirror();
  await hub.upsertAll(Array.from({ length: 250 }, (_, i) => writer(`early_${i}`)));
  hub.eventLog.append(jobEvent('broken', Buffer.from('{"inputDatasets":')));
  const first = follow();
  await expect.poll(writers).toBe(250);
  const state = await stateOf({ redis });
  await expect.poll(() => invalidatedUrns(state)).toEqual([dataJob('broken')]);
  expect(await setAsideRecords(state)).toEqual([
    { topic: VERSIONED, urn: dataJob('broken'), reason: 'its dataJobInputOutput is not JSON' },
  ]);

  const holder = await holderOf(state, 'feed');
  const second = follow();
  await hub.upsertAll([writer('while_both_run')]);
  await expect.poll(writers).toBe(251);
  expect([await holderOf(state, 'feed'), second.vitals.problems]).toEqual([holder, []]);

  await first.stop();
  hub.eventLog.addPartition();
  await hub.upsertAll(Array.from({ length: 20 }, (_, i) => writer(`late_${i}`)));
  await expect.poll(writers).toBe(271);
});

test('an empty page, a busy feed or a refused one is not taken for having caught up', async () => {
  const { hub, follow, writers, caughtUpAt } = await mirror();
  await hub.upsertAll([writer('one'), written(output, Date.now())]);
  const reads = (path: string) => path.includes(TIMESERIES) && path.includes('offsetId');
  hub.intercept(({ path }) => {
    const offsetId = new URLSearchParams(path.split('?')[1]).get('offsetId');
    return reads(path) ? { status: 200, body: { offsetId, count: 0, events: [] } } : undefined;
  });
  const { vitals } = follow();
  const problems = () => vitals.problems.map(({ message }) => message).join();
  await expect.poll(writers).toBe(1);
  await expect.poll(problems).toMatch(/has more events in .*Timeseries/);
  hub.intercept(({ path }) => (reads(path) ? 429 : undefined));
  await expect.poll(problems).toMatch(/429/);
  hub.deny({ eventFeed: true });
  hub.intercept(undefined);
  await expect.poll(problems).toMatch(/GET_METADATA_CHANGE_LOG_EVENTS/);
  expect(await caughtUpAt()).toBe(0);

  const mended = Date.now();
  hub.deny({});
  await expect.poll(caughtUpAt).toBeGreaterThan(mended);
  await expect.poll(problems).toBe('');
});

test('a cursor that is garbled, beyond the log or past retention is lost', async () => {
  const { hub, redis, follow, scan, writers } = await mirror();
  const beyond = new Map([...hub.eventLog.ends().get(VERSIONED)!].map(([partition]) => [partition, 9]));
  for (const cursor of ['17', encodeCursor(beyond)]) {
    await (await damage({ redis })).setCursor(VERSIONED, cursor);
    expect(await follow().ended).toBeInstanceOf(CursorLost);
  }

  await scan();
  await hub.upsertAll([writer('expired')]);
  hub.eventLog.expire();
  expect(await follow().ended).toMatchObject({ message: expect.stringMatching(/no longer holds/) });

  // While it is following, GMS jumps over what has gone and answers as if nothing had.
  await scan();
  const { ended } = follow();
  await hub.upsertAll([writer('seen')]);
  await expect.poll(writers).toBe(1);
  hub.intercept(({ path }) => {
    if (!path.includes(VERSIONED) || !path.includes('offsetId')) return;
    hub.intercept(undefined);
    hub.eventLog.append(jobEvent('same_partition', writer('lost').value));
    hub.eventLog.expire();
    setTimeout(() => hub.eventLog.append(jobEvent('same_partition', writer('later').value)), 20);
  });
  expect(await ended).toMatchObject({ message: expect.stringMatching(/no longer holds/) });
});

test('an event that GMS itself cannot read asks for a scan, after which the feed goes on behind it', async () => {
  const { hub, follow, scan, writers } = await mirror();
  hub.eventLog.append(jobEvent('poison', {}), { isUnreadable: true });
  expect(await follow().ended).toBeInstanceOf(CursorLost);
  await scan();
  follow();
  await hub.upsertAll([writer('after')]);
  await expect.poll(writers).toBe(1);
});

test('a watcher with no Kafka follows a DataHub under a path prefix, and loads again when its cursor is lost', async () => {
  const stage = await Stage.open({ datahub: { basePath: '/api/gms', token: 'secret', indexLagMs: 50 } });
  onTestFinished(() => stage.close());
  await stage.hub.upsertAll(healthy(Date.now()), { at: INGESTED_AT });
  await stage.hub.indexed();
  const watcher = await stage.watch();
  await stage.quiet();
  await change(stage, columnTagged(raw, 'amount', PII));
  expect(stage.diffs.at(-1)?.cause.changes).toMatchObject([{ urn: raw, topic: VERSIONED }]);
  expect(await stage.tagsOf(churn)).toContain('regate:blocked');
  expect(watcher.errors).toEqual([]);

  const { urn, aspect, value } = columnTagged(raw, 'amount');
  await stage.hub.withoutEvents(() => stage.hub.upsert(urn, aspect, value));
  await (await damage(stage.installation)).setCursor(VERSIONED, 'garbled');
  await expect.poll(() => verdicts(stage)).toEqual(['pass', 'block', 'pass']);
  await stage.quiet();
  expect(await watcher.stop()).toBe(0);
});
