import { expect, test } from 'vitest';
import {
  TRAINED_AT,
  assertion,
  assertionRun,
  column,
  deployment,
  incident,
  lineage,
  mlModel,
  model,
  outcomes,
  owned,
  record,
  schema,
  tagged,
} from '../../dev/harness/estate.ts';
import type { Stage } from '../../dev/harness/stage.ts';
import type { ModelReport } from '../../src/core/gate/report.ts';
import { regate } from '../support/cli.ts';
import { DAY, churn, mart, raw, without } from '../support/gate.ts';
import { base } from '../support/live-estate.ts';
import { change, expectSilence, headlines, openStage, reportOf, verdicts, watching } from '../support/stage.ts';

const spend = [column(mart, 'spend')];
const remarks = ({ findings, gaps }: ModelReport) => [...findings, ...gaps].map(({ rule, kind }) => `${rule} ${kind}`);
const live = async (stage: Stage, urn = churn): Promise<ModelReport> =>
  JSON.parse((await regate(['check', urn, '--format', 'json'], { DATAHUB_GMS_URL: stage.hub.url })).stdout).models[0];
const rawWith = (nativeDataType: string, description = '') =>
  schema(raw, [{ fieldPath: 'amount', nativeDataType, description }, 'email']);
const reads = (stage: Stage) =>
  stage.hub.requests.filter(({ path, write }) => !write && !path.includes('schema-registry')).length;

test('each risk comes with one event and goes with another, and a live check agrees', async () => {
  const unique = 'urn:li:assertion:unique';
  const groups = ['urn:li:mlModelGroup:(urn:li:dataPlatform:mlflow,churn,PROD)'];
  const scoring = (auc: string, time: number) => ({
    groups,
    created: { time },
    trainingMetrics: [{ name: 'auc', value: auc }],
  });
  const serving = mlModel('churn_0');
  const stage = await watching([
    ...base(),
    ...model(serving, [column(raw, 'email')], scoring('0.9', TRAINED_AT)),
    ...model(churn, spend, scoring('0.8', TRAINED_AT + 1)),
  ]);
  const label = column(outcomes, 'churned');
  const now = Date.now();

  for (const [risk, opens, closes] of [
    [
      'leakage direct',
      [lineage(mart, [outcomes], { spend: [label] })],
      [lineage(mart, [raw], { spend: [column(raw, 'amount')] })],
    ],
    ['schema-drift retyped', [rawWith('FLOAT')], [rawWith('VARCHAR')]],
    [
      'assertions failed',
      [assertionRun(unique, mart, 'FAILURE', now - 2), assertion(unique, mart)],
      [assertionRun(unique, mart, 'SUCCESS', now - 1)],
    ],
    ['incidents high', [incident('late', [mart])], [incident('late', [mart], { state: 'RESOLVED' })]],
    [
      'performance regression',
      [tagged(serving, 'urn:li:tag:mlflow_production')],
      model(churn, spend, scoring('0.9', TRAINED_AT + 1)),
    ],
  ] as const) {
    await change(stage, ...opens);
    await stage.hub.indexed();
    const report = await reportOf(stage, churn);
    expect(remarks(report)).toEqual([risk]);
    expect(report.findings[0]?.evidenceTime).toEqual(expect.any(String));
    expect(await live(stage)).toEqual(report);
    expect(await stage.tagsOf(churn)).toEqual(['regate:blocked', `regate:risk:${risk.split(' ')[0]}`]);

    await change(stage, ...closes);
    expect((await reportOf(stage, churn)).verdict).toBe('pass');
  }
  expect(headlines(stage).map((text) => text?.split(':')[0])).toEqual(
    Array.from({ length: 5 }, () => ['Blocked', 'Resolved']).flat(),
  );
  await expectSilence(stage, () => stage.hub.upsertAll([incident('regate-own', [mart])]));
});

test('the schema of training is found among the versions, and outlasts them', async () => {
  const stage = await openStage();
  await stage.hub.upsertAll([rawWith('INT')], { at: TRAINED_AT - 1000 });
  await stage.hub.upsertAll([rawWith('INT', 'edited'), rawWith('FLOAT')], { at: TRAINED_AT + DAY });
  const first = await stage.watch();
  await stage.quiet();
  const drift = {
    message: expect.stringContaining('from INT to FLOAT'),
    evidenceTime: new Date(TRAINED_AT + DAY).toISOString(),
  };
  expect(stage.diffs[0]?.findings.added).toMatchObject([drift]);
  expect((await live(stage)).findings).toMatchObject([drift]);

  await expectSilence(stage, () =>
    stage.hub.upsertAll(Array.from({ length: 25 }, (_, i) => rawWith('FLOAT', `edit ${i}`))),
  );
  expect(remarks(await live(stage))).toEqual(['schema-drift no-baseline']);

  await first.stop();
  await stage.watch({ config: { writeBack: { mode: 'off' } } });
  await stage.quiet();
  const readsBefore = reads(stage);
  await change(stage, owned(churn));
  expect(remarks(await reportOf(stage, churn))).toEqual(['schema-drift retyped', 'ownership no-owner']);
  expect(reads(stage)).toBe(readsBefore);

  // Another model of that time shares the baseline, and one trained since has its own.
  const [twin, retrained] = [mlModel('twin'), mlModel('retrained')];
  await change(
    stage,
    ...model(twin, spend, { created: { time: TRAINED_AT + 1 } }),
    ...model(retrained, spend, { created: { time: Date.now() } }),
  );
  expect([remarks(await reportOf(stage, twin)), remarks(await reportOf(stage, retrained))]).toEqual([
    ['schema-drift retyped'],
    [],
  ]);
});

test('a failed read of old versions gives no verdict and no baseline', async () => {
  const stage = await openStage();
  await stage.hub.upsertAll([rawWith('FLOAT')]);
  stage.hub.intercept(({ body }) => (body.includes('If-Version-Match') ? 500 : undefined));
  const watcher = await stage.watch();
  await expect.poll(() => watcher.errors).toEqual([expect.stringMatching(/^Cannot check a model/)]);
  expect(stage.diffs).toEqual([]);

  stage.hub.intercept(undefined);
  await stage.quiet();
  expect(verdicts(stage)).toEqual(['block']);
});

test("a deployment is held to the settings first seen with each version, across SageMaker's ARN link", async () => {
  const arn = 'arn:aws:sagemaker:eu-west-1:1:endpoint/churn';
  const endpoint = (image: string, count = 1, status = 'IN_SERVICE') =>
    record(deployment('Churn'), 'mlModelDeploymentProperties', {
      status,
      customProperties: {
        EndpointArn: arn,
        ProductionVariants: `[{'VariantName': 'all', 'Image': '${image}', 'CurrentInstanceCount': ${count}}]`,
      },
    });
  const served = (urn: string) => model(urn, spend, { deployments: [deployment(arn)] });
  const stage = await watching([...without(base(), churn), ...served(churn)]);
  expect(remarks(await reportOf(stage, churn))).toEqual(['deployment-drift unresolved-deployment']);

  await change(stage, endpoint('none', 0, 'CREATING'));
  await change(stage, endpoint('churn:1'));
  await expectSilence(stage, () => stage.hub.upsertAll([endpoint('churn:1', 8)]));
  await change(stage, endpoint('churn:2'));
  await change(stage, ...served(mlModel('next')));
  expect(verdicts(stage)).toEqual(['warn', 'pass', 'warn', 'pass']);
  expect(remarks(await reportOf(stage, churn))).toEqual(['deployment-drift changed']);

  await stage.hub.indexed();
  expect((await live(stage)).rules['deployment-drift']).toBe('fail');
});

test('a freshness test that succeeds again closes the gap that its old result left', async () => {
  const fresh = 'urn:li:assertion:fresh';
  const stage = await watching([
    ...without(base(), mart, 'operation'),
    record(fresh, 'assertionInfo', { type: 'CUSTOM', customAssertion: { type: 'dbt Freshness', entity: mart } }),
    assertionRun(fresh, mart, 'SUCCESS', Date.now() - 90 * DAY),
  ]);
  await change(stage, assertionRun(fresh, mart, 'SUCCESS', Date.now()));
  expect(verdicts(stage)).toEqual(['warn', 'pass']);
});

test('a partition that failed long ago is found behind a thousand later runs', async () => {
  const unique = 'urn:li:assertion:unique';
  const start = Date.now() - DAY;
  const later = Array.from({ length: 1100 }, (_, i) => assertionRun(unique, mart, 'SUCCESS', start + 1 + i, 'today'));
  const stage = await openStage([
    ...base(),
    assertion(unique, mart),
    assertionRun(unique, mart, 'FAILURE', start, 'monday'),
    ...later,
  ]);
  expect(remarks(await live(stage))).toEqual(['assertions failed']);
});
