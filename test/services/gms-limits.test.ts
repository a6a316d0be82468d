import { expect, onTestFinished, test } from 'vitest';
import {
  INGESTED_AT,
  assertion,
  column,
  dataJob,
  dataset,
  incident,
  job,
  mlModel,
  model,
  record,
  table,
} from '../../dev/harness/estate.ts';
import { check } from '../../src/commands/check/check.ts';
import { Gms } from '../../src/datahub/gms/client.ts';
import { GmsHttp } from '../../src/datahub/gms/http.ts';
import { proposalBody } from '../../src/datahub/gms/proposals.ts';
import { churn, healthy, mart, raw } from '../support/gate.ts';
import { hubWith } from '../support/hub.ts';
import { resynced } from '../support/operations.ts';
import { openStage, reportOf } from '../support/stage.ts';

function untilTestEnds() {
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  return stop.signal;
}

async function checkAll(url: string) {
  const warnings: string[] = [];
  const { models } = await check({ datahub: { url }, all: true, onWarning: (message) => warnings.push(message) });
  const forbidden = models.flatMap(({ gaps }) => gaps.filter(({ kind }) => kind === 'forbidden'));
  return {
    verdicts: Object.fromEntries(models.map(({ urn, verdict }) => [urn, verdict])),
    forbidden: forbidden.map(({ subject }) => subject),
    warnings,
  };
}

const ask = (gms: Gms) => gms.pointingAt(raw, ['Produces']);

test('all clients of one server share one rate, after a burst', async () => {
  // The rate stays with the address, and a later test may be given the same port.
  const hub = await hubWith([], { basePath: '/slow' });
  const clients = [1, 2].map(() => new Gms({ url: hub.url, requestsPerSecond: 5 }, untilTestEnds()));
  const start = performance.now();
  for (const gms of clients) for (let i = 0; i < 50; i++) ask(gms).catch(() => {});

  await expect.poll(() => hub.requests.length).toBeGreaterThan(55);
  expect(hub.requests.length).toBeLessThanOrEqual(51 + (5 * (performance.now() - start)) / 1000);
});

test('writes that hang hold up no read, and no more than eight are under way', async () => {
  const hub = await hubWith();
  let hanging = 0;
  hub.intercept(({ path }) => (path.includes('ingestProposal') ? new Promise(() => hanging++) : undefined));
  const gms = new Gms({ url: hub.url }, untilTestEnds());
  const aspect = proposalBody({ removed: false }, 'application/json');
  const write = { entityType: 'dataset', entityUrn: raw, changeType: 'UPSERT', aspectName: 'status', aspect } as const;
  for (let i = 0; i < 30; i++) gms.propose([write]).catch(() => {});

  await expect.poll(() => hanging).toBe(8);
  expect(await gms.get('dataset', [raw], ['ownership'])).toHaveLength(1);
  expect(hanging).toBe(8);
});

test('a 429 with Retry-After holds back other requests of other clients, and changes no verdict', async () => {
  const hub = await hubWith();
  const arrivals: number[] = [];
  const tooMany = { status: 429, headers: { 'retry-after': '1' }, body: { error: 'Rate limit exceeded' } };
  hub.intercept(() => (arrivals.push(performance.now()) === 1 ? tooMany : undefined));
  await expect(new GmsHttp({ url: hub.url }).send('/config')).rejects.toThrow(/429/);
  await ask(new Gms({ url: `${hub.url}/` }));
  expect(arrivals[1]! - arrivals[0]!).toBeGreaterThanOrEqual(1000);

  let refusals = 2;
  hub.intercept(({ body }) => (body.includes(raw) && refusals-- > 0 ? tooMany : undefined));
  expect(await checkAll(hub.url)).toEqual({ verdicts: { [churn]: 'pass' }, forbidden: [], warnings: [] });
  expect(refusals).toBeLessThan(0);
});

test('a 429 to a write holds back writes, and no read', async () => {
  const hub = await hubWith();
  const gms = new Gms({ url: hub.url }, untilTestEnds());
  hub.intercept(({ path }) =>
    path.startsWith('/entities') ? { status: 429, headers: { 'retry-after': '90' }, body: {} } : undefined,
  );
  await expect(gms.erase(dataset('other'))).rejects.toThrow(/429/);
  void gms.erase(dataset('other')).catch(() => {});
  await ask(gms);
  expect(hub.requests.map(({ status }) => status)).toEqual([429, 200]);
});

test('a listing steps over forbidden entities on any page, and says how many', async () => {
  const urns = Array.from({ length: 620 }, (_, i) => dataJob(`job_${1000 + i}`));
  const hub = await hubWith(urns.map((urn) => job(urn, [], [])));
  const warnings: string[] = [];
  const gms = new Gms({ url: hub.url }, undefined, (message) => warnings.push(message));
  const listed = async () => {
    const found = new Set<string>();
    for await (const { entities } of gms.list('dataJob', 'dataJobInputOutput'))
      for (const { urn } of entities) found.add(urn);
    return [...found].sort();
  };

  for (const hidden of [[urns[0]!, urns[470]!], [urns[619]!]]) {
    hub.deny({ urns: hidden });
    expect(await listed()).toEqual(urns.filter((urn) => !hidden.includes(urn)));
  }
  hub.deny({ types: ['dataJob'] });
  expect(await listed()).toEqual([]);
  expect(warnings.map((message) => /list (.*?)\. .*VIEW_ENTITY_PAGE/.exec(message)?.[1])).toEqual([
    '2 of the 620 entities of the type dataJob',
    '1 of the 620 entities of the type dataJob',
    'the entities of the type dataJob',
  ]);
});

const [aaa, apart, elsewhere] = [mlModel('aaa'), mlModel('apart'), dataset('elsewhere')];
const [loader, unique, outage] = [
  dataJob('loader'),
  'urn:li:assertion:unique',
  incident('outage', [raw], { state: 'RESOLVED' }),
];
const estate = () => [
  ...healthy(Date.now()),
  job(loader, [], [raw]),
  record(loader, 'dataJobInfo', { name: 'loader', type: { string: 'COMMAND' } }),
  assertion(unique, mart),
  outage,
  ...table(elsewhere, ['x']),
  ...model(aaa, [column(elsewhere, 'x')]),
  ...model(apart, [column(elsewhere, 'x')]),
];

test('in a check, whatever is forbidden upstream is a gap of the models it concerns, and of no other', async () => {
  const hub = await hubWith(estate());
  expect((await checkAll(hub.url)).forbidden).toEqual([]);
  for (const urn of [raw, loader, unique, outage.urn]) {
    hub.deny({ urns: [urn] });
    expect(await checkAll(hub.url)).toMatchObject({
      verdicts: { [churn]: 'unknown', [aaa]: 'pass', [apart]: 'pass' },
      forbidden: [urn],
    });
  }

  hub.deny({ urns: [aaa] });
  const { verdicts, warnings } = await checkAll(hub.url);
  expect(Object.keys(verdicts)).toEqual([apart, churn]);
  expect(warnings).toEqual([expect.stringContaining('1 of the 3 models')]);
  expect((await check({ datahub: { url: hub.url }, models: [aaa] })).verdict).toBe('unknown');

  hub.deny({ types: ['mlModel'] });
  await expect(check({ datahub: { url: hub.url }, all: true })).rejects.toThrow(/lacks a privilege/);
});

test("a check reads none of dbt's runs, so one that is forbidden is no gap", async () => {
  const [node, build] = [dataset('mart', 'dbt'), 'urn:li:dataProcessInstance:build'];
  const hub = await hubWith([
    ...healthy(Date.now()),
    ...table(node, ['x'], Date.now()),
    record(mart, 'siblings', { siblings: [node], primary: false }),
    record(build, 'dataProcessInstanceOutput', { outputs: [node] }),
  ]);
  hub.deny({ urns: [build] });
  const { models } = await check({ datahub: { url: hub.url }, all: true });
  expect(models[0]?.upstreamDatasets).toContain(node);
  expect(models[0]?.gaps.filter(({ kind }) => kind === 'forbidden')).toEqual([]);
});

test('under a path prefix, the first scan gets past what is forbidden, and says so', async () => {
  const stage = await openStage([], { basePath: '/api/gms' });
  // Or the log would show the links that GMS withholds.
  await stage.hub.withoutEvents(() => stage.hub.upsertAll(estate(), { at: INGESTED_AT }));
  await stage.hub.indexed();
  stage.hub.deny({ urns: [aaa, loader, unique, outage.urn] });
  const watcher = await stage.watch({ config: { writeBack: { mode: 'off' }, slack: undefined } });
  await stage.quiet();

  expect(await reportOf(stage, apart)).toMatchObject({ verdict: 'pass' });
  const forbidden = async () =>
    (await reportOf(stage, churn)).gaps
      .filter(({ kind }) => kind === 'forbidden')
      .map(({ subject }) => subject)
      .sort();
  expect(await forbidden()).toEqual([loader, unique, outage.urn].sort());
  expect(watcher.logs.filter(({ level }) => level >= 40).map(({ msg }) => msg)).toContainEqual(
    expect.stringContaining('1 of the 3 models'),
  );

  await stage.hub.withoutEvents(() =>
    stage.hub.upsertAll([job(loader, [], []), incident('outage', [raw], { priority: 0 })]),
  );
  await stage.hub.indexed();
  await resynced(stage);
  expect(await forbidden()).toEqual([unique, outage.urn].sort());

  stage.hub.deny({});
  await resynced(stage);
  expect([await forbidden(), (await reportOf(stage, aaa)).verdict]).toEqual([[], 'pass']);
  expect((await reportOf(stage, churn)).rules).toMatchObject({ incidents: 'fail' });
});
