import { describe, expect, test } from 'vitest';
import {
  PII,
  column,
  columnTagged,
  dataset,
  lineage,
  mlModel,
  record,
  schema,
  table,
  tagged,
} from '../../dev/harness/estate.ts';
import { orderDetails, showcaseFiles } from '../support/corpus.ts';
import { LATER, addProbe, aspectsIn, catalogOf, gate, later, now, probe, remarks, subjectsOf } from './golden.ts';

const urnOf = (type: string, platform: string, name: string) =>
  `urn:li:${type}:(urn:li:dataPlatform:${platform},${name},PROD)`;
const metric = (name: string, value: number) => [{ name, value: String(value) }];

interface Field {
  fieldPath: string;
  [more: string]: unknown;
}

/** A later schema, with one column changed or, given no change, dropped. */
function altered(file: string, urn: string, isMeant: RegExp, change?: Partial<Field>) {
  return later(file, urn, 'schemaMetadata', (value: { fields: Field[] }) => {
    expect(value.fields.filter(({ fieldPath }) => isMeant.test(fieldPath))).toHaveLength(1);
    value.fields = value.fields.flatMap((field) =>
      isMeant.test(field.fieldPath) ? (change ? { ...field, ...change } : []) : field,
    );
  });
}

describe('SageMaker', () => {
  const file = 'ml/sagemaker_mces_golden.json';
  const model = urnOf('mlModel', 'sagemaker', 'the-first-model');
  const endpoint = urnOf('mlModelDeployment', 'sagemaker', 'the-first-endpoint');
  const reworded = (urn: string, ...edits: [key: string, from: string, to: string][]) =>
    later(file, urn, urn === model ? 'mlModelProperties' : 'mlModelDeploymentProperties', ({ customProperties }) => {
      for (const [key, from, to] of edits) {
        expect(customProperties[key]).toContain(from);
        customProperties[key] = customProperties[key].replace(from, to);
      }
    });

  test.for([
    [endpoint, 'ProductionVariants', "'ResolvedImage': 'string'", "'ResolvedImage': 'other'"],
    [model, 'PrimaryContainer', 'the-first-model-image', 'other'],
  ] as const)('another image on %s is drift', async ([urn, ...edit]) => {
    const report = await gate(catalogOf(file, reworded(urn, edit)), model);
    expect(remarks(report, 'deployment-drift')).toEqual(['medium changed sagemaker:the-first-endpoint']);
    expect(report.findings.find(({ subject }) => subject === endpoint)?.message).toMatch(/Image is ".*other"/);
  });

  test('scaling, times and states are no drift', async () => {
    const scaled = reworded(
      endpoint,
      ['ProductionVariants', "'CurrentInstanceCount': 123", "'CurrentInstanceCount': 4"],
      ['ProductionVariants', "'DesiredInstanceCount': 123", "'DesiredInstanceCount': 5"],
      ['ProductionVariants', "'CurrentWeight': 0.1", "'CurrentWeight': 0.2"],
      ['ProductionVariants', 'datetime(2015', 'datetime(2026'],
      ['LastModifiedTime', '2015', '2026'],
      ['EndpointStatus', 'InService', 'SystemUpdating'],
      ['DataCaptureConfig', 'Started', 'Stopped'],
      ['LastDeploymentConfig', 'ALL_AT_ONCE', 'CANARY'],
    );
    expect((await gate(catalogOf(file, scaled), model)).rules['deployment-drift']).toBe('pass');
  });

  test('declared settings are compared with the text that the connector writes', async () => {
    const declaring = async (deployment: object) =>
      remarks(
        await gate(catalogOf(file), model, { models: [{ match: { urn: model }, deployment }] }),
        'deployment-drift',
      );
    expect(await declaring({ EnableCapture: true, DesiredWeight: 0.1 })).toEqual([]);
    expect(await declaring({ EnableCapture: false })).toEqual([
      'medium differs-from-declared sagemaker:the-first-endpoint',
    ]);
  });

  test("the training time is the job's, not the model's date", async () => {
    const registered = later(file, model, 'mlModelProperties', (value) => (value.date = LATER));
    const { trained } = await gate(catalogOf(file, registered), model);
    expect(trained).toEqual({ at: '2015-01-01T00:00:00.000Z', source: 'job' });
  });
});

describe('MLflow', () => {
  const file = 'ml/mlflow_mcps_golden.json';
  const [first, second] = [mlModel('test-model_1'), mlModel('test-model_2')];
  const run = aspectsIn(file).find(({ aspect }) => aspect === 'mlTrainingRunProperties')!.urn;

  test("the training time is the run's start, not the registration", async () => {
    const registered = later(file, first, 'mlModelProperties', (value) => (value.created.time = LATER));
    const { trained } = await gate(catalogOf(file, registered), first);
    expect(trained).toEqual({ at: '2021-03-11T06:16:28.097Z', source: 'run' });
  });

  test.for([
    ['mlflow_production', 0.7, ['high regression mlflow:test-model_2']],
    ['mlflow_production', 0.9, []],
    ['mlflow_archived', 0.7, []],
  ] as const)('after a version tagged %s, one that scores %d', async ([stage, score, wanted]) => {
    const next = [
      later(file, first, 'mlModelProperties', (value) =>
        Object.assign(value, { trainingJobs: [], trainingMetrics: metric('m', score) }),
      ),
      later(file, first, 'versionProperties', (value) =>
        Object.assign(value, { version: { versionTag: '2' }, sortId: '0000000002' }),
      ),
    ].map((each) => ({ ...each, urn: second }));
    const store = catalogOf(file, tagged(first, `urn:li:tag:${stage}`), ...next);
    const policy = { rules: { performance: { metrics: { m: { better: 'higher' } } } } };
    expect(remarks(await gate(store, second, policy), 'performance')).toEqual(wanted);
  });

  test('a logged input leads through its reference to the table', async () => {
    const [reference, real] = [dataset('crm.users', 'mlflow'), dataset('crm.users')];
    const store = catalogOf(
      file,
      record(run, 'dataProcessInstanceInput', { inputs: [], inputEdges: [{ destinationUrn: reference }] }),
      schema(reference, ['email']),
      lineage(reference, [real], {}, 'COPY'),
      ...table(real, ['email'], now),
      columnTagged(real, 'email', PII),
    );
    const report = await gate(store, first);
    expect(remarks(report, 'lineage')).toEqual([]);
    expect(remarks(report, 'pii')).toEqual(['medium possible snowflake:crm.users#email']);
  });
});

describe('Vertex AI', () => {
  const file = 'ml/vertexai_mcps_golden.json';
  const model = urnOf('mlModel', 'vertexai', 'test-project-id.model.mock_prediction_model_1_1');
  const run = 'urn:li:dataProcessInstance:test-project-id.job.mock_auto_automl_tabular_job';
  const policy = { rules: { performance: { metrics: { auc: { min: 0.8 } } } } };

  test.for([
    [[], 'unknown'],
    [metric('auc', 0.7), 'fail'],
    [metric('auc', 0.9), 'pass'],
  ] as const)('with %j on the run alone, a bound gives %s', async ([metrics, status]) => {
    const scored = later(file, run, 'mlTrainingRunProperties', (value) => (value.trainingMetrics = metrics));
    expect((await gate(catalogOf(file, scored), model, policy)).rules['performance']).toBe(status);
  });

  test('a run that started at 0 gives no training time', async () => {
    const undated = later(file, run, 'dataProcessInstanceProperties', (value) => (value.created.time = 0));
    expect((await gate(catalogOf(file, undated), model)).trained?.source).toBe('created');
  });
});

describe('Unity Catalog', () => {
  const file = 'ml/unity_catalog_ml_model_mces_golden.json';
  const model = urnOf('mlModel', 'databricks', 'quickstart_catalog.quickstart_schema.test_model_1');
  const features = dataset('main.features', 'databricks');
  const tables = [
    ...table(features, ['feature1', 'feature2', 'feature3', 'email'], now),
    columnTagged(features, 'email', PII),
  ];

  test('the signature narrows a training table to its columns', async () => {
    // The file writes the model twice, and only the first record has the signature.
    const signed = later(file, model, 'mlModelProperties');
    const trainedOn = record(model, 'mlModelTrainingData', { trainingData: [{ dataset: features }] });
    const report = await gate(catalogOf(file, ...tables, trainedOn, signed), model);
    expect(report.inputs).toEqual([1, 2, 3].map((i) => ({ urn: column(features, `feature${i}`), origin: 'name' })));
    expect(remarks(report, 'pii')).toEqual([]);
    expect(remarks(await gate(catalogOf(file, ...tables, trainedOn), model), 'pii')).toEqual([
      'medium possible databricks:main.features#email',
    ]);
  });

  test('declarations are read from run tags, which the connector quotes', async () => {
    const declared = later(file, model, 'mlModelProperties', ({ customProperties }) => {
      customProperties['regate.inputs'] = JSON.stringify('["databricks:main.features#email"]');
      customProperties['regate.label'] = JSON.stringify('databricks:main.features#feature3');
    });
    const report = await gate(catalogOf(file, ...tables, declared), model);
    expect(report.label).toBe(column(features, 'feature3'));
    expect(remarks(report, 'pii')).toEqual(['critical column databricks:main.features#email']);
  });
});

test("Feast: an alias ties a feature's source to the table that holds its column", async () => {
  const [source, real] = ['file:data.driver_stats_with_string.parquet', dataset('fleet.driver_stats')];
  const store = catalogOf(
    'ml/feast_repository_mces_golden.json',
    ...table(real, ['conv_rate', 'acc_rate'], now),
    columnTagged(real, 'conv_rate', PII),
  );
  const on = (name: string) =>
    addProbe(store, undefined, undefined, {
      mlFeatures: [`urn:li:mlFeature:(feature_store.driver_hourly_stats,${name})`],
    });
  expect(remarks(await gate(store, on('conv_rate')), 'lineage')).toEqual([`gap never-ingested ${source}`]);

  const policy = { aliases: [{ from: 'file:data.*_with_string.parquet', to: 'snowflake:fleet.*' }] };
  const report = await gate(store, on('conv_rate'), policy);
  expect(remarks(report, 'lineage')).toEqual([]);
  expect(remarks(report, 'pii')).toEqual(['critical column snowflake:fleet.driver_stats#conv_rate']);
  expect(remarks(await gate(store, on('acc_rate'), policy), 'pii')).toEqual([]);
});

describe('dbt', () => {
  const withTests = 'dbt/dbt_test_test_model_performance_golden.json';
  const billing = 'pagila.public.an-aliased-view-for-monthly-billing';

  test('a test that fails on the dbt model blocks a model on its table, until it passes', async () => {
    const { urn } = aspectsIn(withTests).find(({ value }) =>
      value.datasetAssertion?.nativeType?.startsWith('is_email'),
    )!;
    const ran = (timestampMillis: number, type: string) =>
      later(withTests, urn, 'assertionRunEvent', (value) =>
        Object.assign(value, { timestampMillis, result: { type } }),
      );
    const after = async (...runs: ReturnType<typeof ran>[]) =>
      probe(catalogOf(withTests, ...runs), [dataset(billing, 'postgres')]);

    expect((await after()).rules['assertions']).toBe('pass');
    const failed = await after(ran(LATER, 'FAILURE'));
    expect(remarks(failed, 'assertions')).toEqual([`high failed postgres:${billing}`]);
    expect(failed.findings[0]?.message).toContain('is_email_monthly_billing_with_cust_email');
    expect((await after(ran(LATER + 1, 'SUCCESS'), ran(LATER, 'FAILURE'))).rules['assertions']).toBe('pass');
  });

  test('source freshness, a CUSTOM assertion on the table, belongs to freshness', async () => {
    const store = catalogOf('dbt/dbt_test_target_platform_primary_siblings_golden.json');
    const report = await probe(store, [dataset('pagila.public.category', 'dbt')]);
    expect(remarks(report, 'freshness')).toContain('high assertion postgres:pagila.public.category');
    expect(report.rules['assertions']).toBe('skipped');
  });

  test('a column that meta mapping labels is PII on the table too', async () => {
    const name = 'pagila.public.payments_by_customer_by_month';
    const store = catalogOf('dbt/dbt_test_column_meta_mapping_golden.json');
    const on = async (each: string) =>
      subjectsOf((await probe(store, [`postgres:${name}#${each}`])).findings, 'column');
    expect(await on('customer_id')).toEqual([column(dataset(name, 'postgres'), 'customer_id')]);
    expect(await on('amount')).toEqual([]);
  });
});

test('Snowflake: a tag whose value is pii counts', async () => {
  const input = 'snowflake:test_db.test_schema.view_1#col_1';
  const report = await probe(catalogOf('warehouse/snowflake_golden.json'), [input]);
  expect(remarks(report, 'pii')).toContain(`critical column ${input}`);
});

test('Airflow: columns are followed through the task, and its operation dates the write', async () => {
  const [costs, processed] = ['costs', 'processed_costs'].map((name) =>
    dataset(`datahub_test_database.datahub_test_schema.${name}`),
  ) as [string, string];
  const columns = ['id', 'month', 'total_cost'];
  const file = 'jobs/v2_snowflake_operator.json';
  const store = catalogOf(file, schema(costs, columns), schema(processed, columns), columnTagged(costs, 'id', PII));
  const { findings, gaps } = await probe(store, [column(processed, 'id')]);
  expect(subjectsOf(findings, 'column')).toEqual([column(costs, 'id')]);
  expect(subjectsOf(gaps, 'no-writes', 'no-column-lineage')).toEqual([]);
  expect(subjectsOf((await probe(store, [column(processed, 'month')])).findings, 'column')).toEqual([]);
});

test.for(['service', 'service.provider'])("Hive: PII in a struct's field reaches %s of a view", async (input) => {
  // The connector writes lineage for the struct as a whole, and none for its fields.
  const labelled = columnTagged(dataset('db1.array_struct_test', 'hive'), 'service.provider', PII);
  const store = catalogOf('v2-paths/hive_mces_golden.json', labelled);
  const { findings } = await probe(store, [`hive:db1.array_struct_test_view#${input}`]);
  expect(subjectsOf(findings, 'column')).toEqual([expect.stringContaining('db1.array_struct_test,')]);
});

test('an incident blocks until it is resolved, and an assertion that never ran is a gap', async () => {
  const [file, topic] = ['governance/incidents_data.json', 'kafka:incidents-sample-dataset'];
  const report = await probe(catalogOf(file), [topic]);
  expect(remarks(report, 'incidents')).toEqual([`high no-priority ${topic}`]);
  expect(remarks(report, 'assertions')).toEqual([`gap no-assertion-result ${topic}`]);
  const resolved = later(file, 'urn:li:incident:test', 'incidentInfo', ({ status }) => (status.state = 'RESOLVED'));
  expect((await probe(catalogOf(file, resolved), [topic])).rules['incidents']).toBe('pass');
});

test("the sample model's card is read from a snapshot", async () => {
  const [store, model] = [catalogOf('ml/bootstrap_mce.json'), urnOf('mlModel', 'science', 'scienceModel')];
  const card = (options: object) => gate(store, model, { rules: { 'model-card': { enabled: true, ...options } } });
  expect((await card({})).rules['model-card']).toBe('pass');
  const { findings } = await card({ parts: ['caveats', 'factors', 'source-code'] });
  expect(findings.map(({ message }) => message)).toEqual([
    'The model card of science:scienceModel lacks factors, source-code.',
  ]);
});

describe('schema drift', () => {
  const asText = { type: { type: { 'com.linkedin.schema.StringType': {} } }, nativeDataType: 'TEXT' };
  const items = dataset('b2fd91.order_entry_db.order_entry.order_items', 'postgres');
  const quantity = 'postgres:b2fd91.order_entry_db.order_entry.order_items#quantity';
  const data = showcaseFiles[1]!;

  test.for<[string, RegExp, Partial<Field> | undefined, string[]]>([
    ['dropped', /^quantity$/, undefined, [`high dropped ${quantity}`]],
    ['renamed', /^quantity$/, { fieldPath: 'qty' }, [`high renamed ${quantity}`]],
    ['retyped', /^quantity$/, asText, [`high retyped ${quantity}`]],
    ['unused and dropped', /^unit_price$/, undefined, []],
  ])('on the showcase, a source column is %s', async ([, name, change, wanted]) => {
    const store = catalogOf(showcaseFiles, altered(data, items, name, change));
    expect(remarks(await probe(store, [column(orderDetails, 'quantity')]), 'schema-drift')).toEqual(wanted);
  });

  test('a model that was trained after the change has no drift', async () => {
    const store = catalogOf(showcaseFiles, altered(data, items, /^quantity$/, asText));
    const retrained = addProbe(store, [column(orderDetails, 'quantity')], undefined, { created: { time: LATER + 1 } });
    expect((await gate(store, retrained)).rules['schema-drift']).toBe('pass');
  });

  const retyped = '[version=2.0].[type=NumericData].[type=string].count';

  test.for([
    ['service', [`high dropped hive:db1.array_struct_test#service.provider`]],
    ['service.provider', [`high dropped hive:db1.array_struct_test#service.provider`]],
    ['property_id', []],
  ] as const)('Hive drops a nested field two views above a model that reads %s', async ([input, wanted]) => {
    const file = 'v2-paths/hive_mces_golden.json';
    const store = catalogOf(file, altered(file, dataset('db1.array_struct_test', 'hive'), /\.provider$/));
    const report = await probe(store, [`hive:db1.array_struct_test_view_multiline#${input}`]);
    expect(remarks(report, 'schema-drift')).toEqual(wanted);
  });

  test.for<[string, Partial<Field>, string[]]>([
    ['field', { ...asText, fieldPath: retyped }, [`high retyped kafka:numeric_topic#count`]],
    ['record name', { fieldPath: '[version=2.0].[type=Numbers].[type=long].count' }, []],
  ])("Kafka's v2 path changes with the type of its %s", async ([, change, wanted]) => {
    const file = 'v2-paths/kafka_mces_golden.json';
    const store = catalogOf(file, altered(file, dataset('numeric_topic', 'kafka'), /\.count$/, change));
    expect(remarks(await probe(store, ['kafka:numeric_topic#count']), 'schema-drift')).toEqual(wanted);
  });
});

describe('leakage on the showcase', () => {
  const store = catalogOf(showcaseFiles);
  const source = (name: string) => `postgres:b2fd91.order_entry_db.order_entry.${name}`;
  const details = (name: string) => `snowflake:b2fd91.order_entry_db.analytics.order_details#${name}`;
  const inDbt = (name: string) => `dbt:b2fd91.ORDER_ENTRY_DB.analytics.order_details#${name}`;
  const average = 'tableau:b2fd91.c067553a-127e-a871-14a0-5f32cb032c78#AVERAGE_ORDER_VALUE';
  const [total, quantity] = [source('orders#order_total'), source('order_items#quantity')];

  test.for([
    ['through two Spark jobs, under another name', average, total, [`critical direct ${total}`]],
    [
      'the label is the input on its sibling',
      details('quantity'),
      inDbt('quantity'),
      [`critical direct ${details('quantity')}`],
    ],
    ['the label is computed from the input', quantity, details('line_total'), [`high label-source ${quantity}`]],
    ['both come from one column', details('quantity'), details('line_total'), [`medium shared-ancestor ${quantity}`]],
    ['sharing a table is none', details('quantity'), details('order_status'), []],
  ] as const)('%s', async ([, input, label, wanted]) => {
    expect(remarks(await probe(store, [input], label), 'leakage')).toEqual(wanted);
  });
});
