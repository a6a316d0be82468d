import { expect, test } from 'vitest';
import { dbtBuild, dbtModel, dbtNode, dbtSource, dbtTest, testResult } from '../../dev/harness/dbt.ts';
import { assertion, assertionRun, column, dataJob, dataset, model, record, written } from '../../dev/harness/estate.ts';
import { checkFromScratch, storedVerdicts, wrongVerdicts } from '../../dev/harness/from-scratch.ts';
import type { Stage } from '../../dev/harness/stage.ts';
import { mirroredEntity, stateOf } from '../../dev/harness/stored.ts';
import { lookupUrn } from '../../src/core/facts/lookups.ts';
import { GmsCatalog } from '../../src/datahub/gms/catalog.ts';
import { Gms } from '../../src/datahub/gms/client.ts';
import { unknownAmong } from '../../src/store/resyncs.ts';
import { DAY, HOUR, churn, healthy, mart, raw } from '../support/gate.ts';
import { change, openStage, reportOf, watching } from '../support/stage.ts';

const project = [
  ...dbtSource('raw', ['amount']),
  ...dbtModel('mart', { spend: [raw, 'amount'] }),
  ...model(churn, [column(mart, 'spend')]),
];

async function remarks(stage: Stage, rule: string) {
  const { findings, gaps } = await reportOf(stage, churn);
  return [...findings, ...gaps].filter((each) => each.rule === rule).map(({ kind }) => kind);
}

async function expectAgreement(stage: Stage) {
  await stage.hub.indexed();
  expect(wrongVerdicts(await storedVerdicts(stage, [churn]), await checkFromScratch(stage))).toEqual([]);
}

async function entityFromGms({ hub }: Stage, urn: string) {
  const catalog = await GmsCatalog.open(new Gms({ url: hub.url }), { prefix: 'regate', now: Date.now() });
  const before = hub.requests.length;
  let [entity] = await catalog.load([urn]);
  if (entity!.facts.partialPoints) [entity] = await catalog.load([lookupUrn('points', urn)]);
  return { entity: entity!, requests: hub.requests.length - before };
}

test('a build is a write, whichever of its aspects comes first, and leaves no fact of its own', async () => {
  const now = Date.now();
  const stage = await watching([...project, ...dbtBuild('mart', now - 90 * DAY)]);
  expect(await remarks(stage, 'freshness')).toEqual(['dormant']);

  await change(stage, ...dbtBuild('mart', now - 2 * HOUR, 'FAILURE'));
  expect(await remarks(stage, 'freshness')).toEqual(['dormant']);
  await expectAgreement(stage);

  const [properties, output, result] = dbtBuild('mart', now - 60 * DAY);
  await change(stage, properties, output);
  await change(stage, result);
  const dormant = (await reportOf(stage, churn)).findings.find(({ kind }) => kind === 'dormant');
  expect(dormant?.evidenceTime).toBe(new Date(now - 60 * DAY).toISOString());

  for (const part of dbtBuild('mart', now - HOUR).toReversed()) await change(stage, part);
  expect(await remarks(stage, 'freshness')).toEqual([]);
  await expectAgreement(stage);
  expect(await unknownAmong(await stateOf(stage.installation), [output.urn])).toEqual([output.urn]);
});

test('more builds than the graph can list cost a few requests, and failures do not hide the last success', async () => {
  const now = Date.now();
  const stage = await openStage(project, { brokers: undefined });
  const hourly = (count: number, from: number, type?: string) =>
    Array.from({ length: count }, (_, i) => dbtBuild('mart', now - (from + i) * HOUR, type)).flat();
  await stage.hub.withoutEvents(() => stage.hub.upsertAll([...hourly(30, 0, 'FAILURE'), ...hourly(10_100, 30)]));
  await stage.hub.indexed();

  const { entity, requests } = await entityFromGms(stage, dbtNode('mart'));
  expect(entity.facts.operation).toBe(now - 30 * HOUR);
  expect(requests).toBeLessThan(25);
});

test("of a task's many runs, the latest are read", async () => {
  const stage = await openStage(healthy(Date.now()), { brokers: undefined });
  const runs = Array.from({ length: 700 }, (_, i) => `urn:li:dataProcessInstance:run-${i}`);
  const records = runs.flatMap((run, i) => [
    record(run, 'dataProcessInstanceProperties', {
      name: run,
      created: { time: 1e12 + i, actor: 'urn:li:corpuser:a' },
    }),
    record(run, 'dataProcessInstanceRelationships', { parentTemplate: dataJob('load'), upstreamInstances: [] }),
    record(run, 'dataProcessInstanceOutput', { outputs: [mart] }),
  ]);
  await stage.hub.upsertAll(records);
  await stage.hub.indexed();
  expect((await entityFromGms(stage, mart)).entity.incoming.writers).toEqual(runs.slice(-100).sort());
});

test('upkeep that is reported again at each ingestion does not hide the last write', async () => {
  const now = Date.now();
  const vacuum = { lastUpdatedTimestamp: now - DAY, operationType: 'CUSTOM', customOperationType: 'VACUUM END' };
  const reports = Array.from({ length: 150 }, (_, i) =>
    record(raw, 'operation', { ...vacuum, timestampMillis: now - i - 1 }),
  );
  const stage = await openStage([written(raw, now - 9 * DAY), ...reports], { brokers: undefined });
  expect((await entityFromGms(stage, raw)).entity.facts.operation).toBe(now - 9 * DAY);
});

test('siblings that arrive late are no lost upstreams', async () => {
  const fromNode = dbtModel('mart', { spend: [dbtNode('raw'), 'amount'] });
  const stage = await watching([...project, ...fromNode], {}, { siblingHook: false });
  expect((await mirroredEntity(stage.installation, dbtNode('raw')))?.hadUpstreams).toBe(true);
  await change(stage, record(raw, 'siblings', { siblings: [dbtNode('raw')], primary: false }));
  expect(await remarks(stage, 'lineage')).toEqual([]);
});

test('a failed test stops blocking as later runs leave it behind, and goes when it is deleted', async () => {
  const now = Date.now();
  const results = [testResult('gone', now - 30 * DAY, 'FAILURE'), testResult('kept', now - 30 * DAY, 'SUCCESS')];
  const stage = await watching([...project, dbtTest('gone', 'mart'), dbtTest('kept', 'mart'), ...results]);
  expect(await remarks(stage, 'assertions')).toEqual(['failed']);
  await change(stage, testResult('kept', now, 'SUCCESS'));
  expect(await remarks(stage, 'assertions')).toEqual(['outdated']);
  await expectAgreement(stage);
  await change(stage, record('urn:li:assertion:gone', 'status', { removed: true }));
  expect(await remarks(stage, 'assertions')).toEqual([]);
});

test('what comes later under another letter case reaches the model', async () => {
  const stage = await watching();
  const check = 'urn:li:assertion:check';
  await change(stage, assertion(check, dataset('Mart')), assertionRun(check, dataset('Mart'), 'FAILURE', Date.now()));
  await change(
    stage,
    record(dataset('RAW'), 'deprecation', { deprecated: true, note: '', actor: 'urn:li:corpuser:a' }),
  );
  expect((await reportOf(stage, churn)).rules).toMatchObject({ assertions: 'fail', deprecation: 'fail' });
  await expectAgreement(stage);

  await stage.hub.hardDelete(dataset('RAW'));
  await stage.quiet();
  expect(await remarks(stage, 'deprecation')).toEqual([]);
  await expectAgreement(stage);
});
