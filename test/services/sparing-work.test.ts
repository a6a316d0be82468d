import { expect, onTestFinished, test, vi } from 'vitest';
import { coldCheckRequests } from '../../dev/bench/cold-check.ts';
import { encodeChangeLog } from '../../dev/datahub/changelog/encode.ts';
import { Damage } from '../../dev/harness/damage.ts';
import {
  type AspectRecord,
  assertion,
  assertionRun,
  dataJob,
  dataset,
  deprecated,
  job,
  mlModel,
  written,
} from '../../dev/harness/estate.ts';
import { sift } from '../../src/changelog/sift.ts';
import { check } from '../../src/commands/check/check.ts';
import { loadPolicy } from '../../src/config/policy/load.ts';
import { project } from '../../src/core/facts/project.ts';
import { AspectHistory } from '../../src/datahub/gms/aspect-history.ts';
import { Gms } from '../../src/datahub/gms/client.ts';
import { BurstWait } from '../../src/sinks/burst.ts';
import { applyChanges, watchedAmong } from '../../src/store/changes.ts';
import { DueSet } from '../../src/store/due-set.ts';
import { LogPosition } from '../../src/store/log-position.ts';
import { publishPolicy } from '../../src/store/published-policy.ts';
import { State } from '../../src/store/state.ts';
import { StoredBaselines } from '../../src/store/stored-baselines.ts';
import { readVerdicts } from '../../src/store/verdicts.ts';
import { Fetcher } from '../../src/watcher/fetcher.ts';
import { HOUR, churn, healthy, mart, raw, scratchFile, without } from '../support/gate.ts';
import { worker as newWorker } from '../support/regater.ts';
import { openStage } from '../support/stage.ts';

// What is skipped, kept or put off for speed must change no answer.

async function mirror(records?: AspectRecord[]) {
  const { hub, installation } = await openStage(records, { partitions: 1 });
  const state = await State.open(installation.redis, 'regate');
  const gms = new Gms({ url: hub.url });
  const baselines = new StoredBaselines(state, new AspectHistory(gms, { cache: false }));
  const policy = await loadPolicy();
  const worker = () => newWorker({ state, fetcher: new Fetcher(state, gms), baselines, policy });
  await publishPolicy(state, policy);
  await new Damage(state).pretendCaughtUp();

  const gate = async (regater: ReturnType<typeof worker>) => {
    await regater.regate(churn);
    const { verdict, findings, gaps } = (await readVerdicts(state, [churn]))[0]!.report!;
    return [verdict, ...[...findings, ...gaps].map(({ kind }) => kind)];
  };
  const event = ({ urn, aspect, value }: AspectRecord, version: string) =>
    applyChanges(state, [
      { urn, version, time: Date.now(), updates: project(urn, aspect, value, { prefix: 'regate', now: Date.now() }) },
    ]);
  return { hub, state, redis: installation.redis, worker, gate, event };
}

test('a warm gate reads only the entity that changed, and nothing from GMS', async () => {
  const { hub, state, worker, gate, event } = await mirror();
  const regater = worker();
  for (let i = 0; i < 2; i++) expect(await gate(regater)).toEqual(['pass']);
  const requests = hub.requests.length;
  const script = vi.spyOn(state, 'script');

  await event(deprecated(raw), '1');
  expect(await gate(regater)).toEqual(['block', 'deprecated']);
  expect(script.mock.calls.filter(([name]) => name === 'read-entities').map(([, urns]) => urns)).toEqual([[raw]]);
  expect(hub.requests).toHaveLength(requests);
});

test('a kept table is known to have had upstreams, even when it is its job that loses them', async () => {
  const build = dataJob('build');
  const records = [...without(healthy(Date.now()), mart, 'upstreamLineage'), job(build, [raw], [mart])];
  const { worker, gate, event } = await mirror(records);
  await event(job(build, [raw], [mart]), '1');
  const regater = worker();
  // The table is cached as it was before any commit had seen its upstreams.
  await gate(regater);

  await event(job(build, [], [mart]), '2');
  expect(await gate(regater)).toContain('lost-upstreams');
});

test('each of two workers sees a change that the other has already gated', async () => {
  const { worker, gate, event } = await mirror();
  const [first, second] = [worker(), worker()];
  for (const regater of [first, second, first, second]) await gate(regater);
  await event(deprecated(raw), '1');
  expect([await gate(first), await gate(second)]).toEqual(Array(2).fill(['block', 'deprecated']));
  await event(deprecated(raw, false), '2');
  expect([await gate(second), await gate(first)]).toEqual([['pass'], ['pass']]);
});

test('of tables that no model reads, only what is mirrored everywhere is decoded', async () => {
  const { state, worker, gate } = await mirror();
  await gate(worker());
  const message = (entityUrn: string, aspectName: string, changeType = 'UPSERT', aspect = {}) => ({
    value: encodeChangeLog({ entityType: 'dataset', entityUrn, aspectName, changeType, aspect } as never, 'D'),
  });
  const other = dataset('other');
  const wanted = [
    message(raw, 'ownership'),
    message(`urn:li:schemaField:(${raw},email)`, 'globalTags'),
    message(other, 'siblings'),
    message(other, 'globalTags', 'UPSERT', { tags: [{ tag: 'urn:li:tag:regate:risk:pii' }] }),
    message(other, 'operation'),
    message(other, 'datasetKey', 'DELETE'),
    message(mlModel('new'), 'status'),
    { value: Buffer.from('not Avro') },
  ];
  const unwanted = [
    message(raw, 'datasetProfile'),
    message(other, 'globalTags', 'UPSERT', { tags: [{ tag: 'urn:li:tag:gold' }] }),
    ...Array.from({ length: 30 }, (_, i) => message(dataset(`other_${i}`), 'schemaMetadata')),
  ];
  const kept = await sift([...unwanted, ...wanted], (urns) => watchedAmong(state, urns));
  expect(kept.map(({ message }) => message)).toEqual(wanted);
});

test('while the log is far ahead only models that have waited are taken, unless nobody reads it any more', async () => {
  const { state } = await mirror([]);
  const [position, due] = [new LogPosition(state), new DueSet(state, 'due')];
  await position.noteUnread(10_001);
  expect((await position.read()).isFarBehind).toBe(true);
  await due.mark(['recent'], Date.now());
  await due.mark(['old'], Date.now() - 2 * HOUR);
  expect((await due.claim(10, HOUR, { waitedMs: HOUR })).members).toEqual(['old']);
  await position.noteUnread(10_001, Date.now() - HOUR);
  expect((await position.read()).isFarBehind).toBe(false);
});

test('an output waits while a hundred models are due, for a minute at most, and has a turn between two bursts', async () => {
  const { state } = await mirror([]);
  const burst = new BurstWait(state);
  const due = new DueSet(state, 'due');
  const models = Array.from({ length: 100 }, (_, i) => mlModel(`${i}`));
  await due.mark(models.slice(1), 1);
  expect(await burst.shouldWait()).toBe(false);
  await due.mark(models, 1);
  expect(await burst.shouldWait()).toBe(true);

  const start = Date.now();
  const clock = vi.spyOn(Date, 'now');
  onTestFinished(() => clock.mockRestore());
  const waitsAt = (seconds: number) => (clock.mockReturnValue(start + seconds * 1000), burst.shouldWait());
  expect([await waitsAt(50), await waitsAt(61), await waitsAt(62)]).toEqual([true, false, false]);
  await new Damage(state).forgetDue();
  await waitsAt(63);
  await due.mark(models, 1);
  expect([await waitsAt(64), await waitsAt(66)]).toEqual([false, true]);
});

test('a cold check of 20 features over five tables makes 28 requests at most', async () => {
  expect(await coldCheckRequests()).toBeLessThanOrEqual(28);
});

test.for([
  ['the default limit', '{}', 0],
  ['a short limit', '{ maxAge: 1h, grace: 0s }', 2],
  ['a short limit in an override', '{ overrides: [{ match: { name: mart }, maxAge: 1h, grace: 0s }] }', 1],
] as const)('a check and a gate find a write behind a backfill under %s', async ([, freshness, searches]) => {
  const now = Date.now();
  const { hub, state, worker, gate } = await mirror([
    ...healthy(now),
    written(mart, now - 5 * HOUR),
    written(raw, now - 5 * HOUR),
  ]);
  const searched = () =>
    hub.requests.splice(0).filter(({ path, body }) => path.includes('Timeseries') && !body.includes('outcomes')).length;
  const policy = scratchFile('policy.yaml', `rules: { freshness: ${freshness} }`);
  const { verdict } = await check({ models: [churn], datahub: { url: hub.url }, policy });
  expect([verdict, searched()]).toEqual(['pass', searches]);

  // The mirror is loaded under one policy, and must serve another.
  const regater = worker();
  expect([await gate(regater), searched()]).toEqual([['pass'], 0]);
  await publishPolicy(state, await loadPolicy(policy));
  expect([await gate(regater), searched()]).toEqual([['pass'], searches]);
  expect([await gate(regater), searched()]).toEqual([['pass'], 0]);
});

test("an assertion's older results are read once its newest is no longer a pass", async () => {
  const [rows, now] = ['urn:li:assertion:rows', Date.now()];
  const { hub, worker, gate, event } = await mirror([
    ...healthy(now),
    assertion(rows, mart),
    assertionRun(rows, mart, 'FAILURE', now - 2 * HOUR, 'monday'),
    assertionRun(rows, mart, 'SUCCESS', now - HOUR),
  ]);
  const searched = () =>
    hub.requests.filter(({ path, body }) => path.includes('Timeseries') && body.includes(rows)).length;
  await event(assertion(rows, mart), '1');
  const regater = worker();
  expect([await gate(regater), searched()]).toEqual([['pass'], 0]);

  const erred = assertionRun(rows, mart, 'ERROR', now);
  await hub.upsertAll([erred]);
  await hub.indexed();
  await event(erred, '1');
  const { verdict, findings, gaps } = (await check({ models: [churn], datahub: { url: hub.url } })).models[0]!;
  expect(await gate(regater)).toEqual([verdict, ...[...findings, ...gaps].map(({ kind }) => kind)]);
  expect(searched()).toBe(2);
});
