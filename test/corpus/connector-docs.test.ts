import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import {
  PII,
  column,
  columnTagged,
  dataset,
  feature,
  mlFeature,
  record,
  schema,
  table,
} from '../../dev/harness/estate.ts';
import { churn, gate, remarksOf } from '../support/gate.ts';

const page = readFileSync(new URL('../../docs/connectors.md', import.meta.url), 'utf8');
const snippets = new Map(
  page
    .split(/^#+ /m)
    .flatMap((section) =>
      [...section.matchAll(/```yaml\n([^`]+)```/g)].map(([, text]) => [section.split('\n')[0]!, parse(text!)] as const),
    ),
);

const features = dataset('db.analytics.features');
const warehouse = [...table(features, ['tenure_days']), columnTagged(features, 'tenure_days', PII)];
const described = (urn: string, properties: object = {}) => record(urn, 'mlModelProperties', properties);
const trainedOn = (urn: string, source: string) =>
  record(urn, 'mlModelTrainingData', { trainingData: [{ dataset: source }] });
const gapsOf = async (...args: Parameters<typeof gate>) => (await gate(...args)).gaps.map(({ kind }) => kind);

const [frame, csv, countries] = [
  dataset('training_frame', 'mlflow'),
  dataset('lake/a_csv', 's3'),
  dataset('db.countries'),
];
const cases = {
  Connectors: [
    'no-data',
    [...warehouse, described(churn, { groups: ['urn:li:mlModelGroup:(urn:li:dataPlatform:mlflow,churn,PROD)'] })],
  ],
  MLflow: [
    'unresolved-reference',
    [...warehouse, schema(frame, ['tenure_days']), described(churn), trainedOn(churn, frame)],
  ],
  Feast: [
    'never-ingested',
    [
      ...warehouse,
      ...feature(mlFeature('tenure_days'), [dataset('FEATURES')]),
      described(churn, { mlFeatures: [mlFeature('tenure_days')] }),
    ],
  ],
  SageMaker: ['no-schema', [schema(dataset('lake/a.csv', 's3'), ['a']), described(churn), trainedOn(churn, csv)]],
  Snowflake: ['no-writes', [schema(countries, ['a']), described(churn), trainedOn(churn, countries)]],
} as const;

test('every policy on the page is tried', () => {
  expect([...snippets.keys()]).toEqual(Object.keys(cases));
});

test.for(Object.entries(cases))('the policy under "%s" closes its gap', async ([section, [gap, records]]) => {
  expect(await gapsOf([...records])).toContain(gap);
  expect(await gapsOf([...records], snippets.get(section))).not.toContain(gap);
});

test("Snowflake's tag is named by its value", async () => {
  const records = [
    ...table(features, ['a']),
    columnTagged(features, 'a', 'urn:li:tag:db.governance.class:confidential'),
    described(churn, { customProperties: { 'regate.inputs': JSON.stringify([column(features, 'a')]) } }),
  ];
  expect(await remarksOf('pii', records)).toEqual(['gap no-classification mlflow:churn']);
  expect(await remarksOf('pii', records, snippets.get('Snowflake'))).toEqual([
    'critical column snowflake:db.analytics.features#a',
  ]);
});

test("SageMaker's settings are declared by the end of their path", async () => {
  const urn = 'urn:li:mlModel:(urn:li:dataPlatform:sagemaker,churn-v2,PROD)';
  const endpoint = 'urn:li:mlModelDeployment:(urn:li:dataPlatform:sagemaker,churn,PROD)';
  const customProperties = { DataCaptureConfig: "{'EnableCapture': False}" };
  const records = [
    described(urn, { deployments: [endpoint] }),
    record(endpoint, 'mlModelDeploymentProperties', { customProperties }),
  ];
  const { findings } = await gate(records, snippets.get('SageMaker'), { urn });
  expect(findings.map(({ kind }) => kind)).toContain('differs-from-declared');
});
