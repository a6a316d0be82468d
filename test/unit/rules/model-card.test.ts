import { expect, test } from 'vitest';
import { dataset, model, record } from '../../../dev/harness/estate.ts';
import { churn, gate, healthy, mart, without } from '../../support/gate.ts';

const base = healthy();
const group = 'urn:li:mlModelGroup:(urn:li:dataPlatform:mlflow,churn,PROD)';
const run = 'urn:li:dataProcessInstance:run';
const trainingMetrics = [{ name: 'auc', value: '0.9' }];
const statusOf = async (records: typeof base, settings?: unknown) =>
  (await gate(records, { rules: { 'model-card': settings } })).rules['model-card'];

test.for<[string, typeof base]>([
  ['description', model(churn, [mart], { description: 'Predicts churn.' })],
  ['description', [record(churn, 'editableMlModelProperties', { description: 'Edited.' })]],
  [
    'description',
    [...model(churn, [mart], { groups: [group] }), record(group, 'mlModelGroupProperties', { description: 'All.' })],
  ],
  ['intended-use', [record(churn, 'intendedUse', { primaryUses: ['Retention offers'] })]],
  ['training-data', model(churn, [mart])],
  ['evaluation-data', [record(churn, 'mlModelEvaluationData', { evaluationData: [{ dataset: dataset('holdout') }] })]],
  ['metrics', [record(churn, 'mlModelMetrics', { performanceMeasures: ['AUC'] })]],
  ['metrics', model(churn, [mart], { trainingMetrics })],
  [
    'metrics',
    [...model(churn, [mart], { trainingJobs: [run] }), record(run, 'mlTrainingRunProperties', { trainingMetrics })],
  ],
  ['ethical-considerations', [record(churn, 'mlModelEthicalConsiderations', { mitigations: ['Reviewed'] })]],
  ['caveats', [record(churn, 'mlModelCaveatsAndRecommendations', { caveats: { caveatDescription: 'New customers' } })]],
  ['factors', [record(churn, 'mlModelFactorPrompts', { relevantFactors: [{ groups: ['age'] }] })]],
  ['analyses', [record(churn, 'mlModelQuantitativeAnalyses', { unitaryResults: { string: 'Equal' } })]],
  ['source-code', [record(churn, 'sourceCode', { sourceCode: [{ sourceCodeUrl: 'https://example.com/churn' }] })]],
])('the part %s is missing until it is written (%#)', async ([part, records]) => {
  const bare = [...base, ...model(churn, undefined, { groups: [group], trainingJobs: [run] })];
  expect(await statusOf(bare, { parts: part })).toBe('fail');
  expect(await statusOf([...bare, ...records], { parts: part })).toBe('pass');
});

test('a part that is there but blank is missing', async () => {
  const blank = [
    ...base,
    ...model(churn, [mart], { description: ' ' }),
    record(churn, 'intendedUse', { primaryUses: [''], outOfScopeUses: [] }),
  ];
  expect((await gate(blank, { rules: { 'model-card': 'on' } })).findings).toMatchObject([
    {
      severity: 'low',
      subject: churn,
      path: [churn],
      message:
        'The model card of mlflow:churn lacks description, intended-use, evaluation-data, metrics, ethical-considerations, caveats.',
    },
  ]);
});

test.for<[unknown, string]>([
  [undefined, 'skipped'],
  [{ severity: 'high' }, 'fail'],
  [{ severity: 'high', enabled: false }, 'skipped'],
  [{ parts: [] }, 'skipped'],
  [{ overrides: { match: 'other', enabled: true } }, 'skipped'],
  [{ overrides: { match: 'churn', enabled: true } }, 'fail'],
])('with the settings %j it is %s', async ([settings, status]) => {
  expect(await statusOf(base, settings)).toBe(status);
});

test('a model with no properties lacks its parts like any other', async () => {
  const { findings } = await gate(without(base, churn, 'mlModelProperties'), {
    rules: { 'model-card': { parts: ['description', 'metrics'] } },
  });
  expect(findings).toMatchObject([{ message: expect.stringMatching(/lacks description, metrics\.$/) }]);
});
