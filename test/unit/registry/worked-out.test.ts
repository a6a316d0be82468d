import { describe, expect, test } from 'vitest';
import { type AspectRecord, INGESTED_AT, column, dataset, record, schema, table } from '../../../dev/harness/estate.ts';
import { labelHintsIn } from '../../../src/core/facts/label-hints.ts';
import { namesInSource } from '../../../src/mlflow/dataset-sources.ts';
import { formatReport } from '../../../src/reports/format.ts';
import { NOW, observed } from '../../support/gate.ts';
import { type Registered, brief, checkAll, groupOf, ingested, readsOf, remarksIn } from '../../support/registry.ts';
import { COLUMNS, customers, features, loggedFeatures, shop, trainedOn } from './estate.ts';

const F = 'shop.analytics.features';
const gate = async (registered?: Registered, more: AspectRecord[] = [], policy?: object) =>
  (await checkAll([...shop, ...ingested(1), ...more], registered && { 'churn/1': registered }, policy)).models[0]!;
const tags = (customProperties: object) => ingested(1, { customProperties });
const copy = (name: string, columns = COLUMNS, platform?: string) => table(dataset(name, platform), columns, NOW);

describe('facts', () => {
  test('a logged table, a signature and a parameter give a verdict that can pass or block', async () => {
    const clean = await gate(trainedOn('spend', 'visits'));
    expect([clean.verdict, readsOf(clean)]).toEqual(['pass', [`${F}#spend signature`, `${F}#visits signature`]]);
    expect(clean).toMatchObject({ label: column(features, 'churned'), labelOrigin: 'run' });
    expect(remarksIn(await gate(trainedOn('home')))).toEqual(['pii/column shop.raw.customers#postcode']);
    expect((await gate(trainedOn('refunded'))).findings).toMatchObject([
      { rule: 'leakage', kind: 'direct', blocking: true },
    ]);
  });

  test.for<[string, object, AspectRecord[]?]>([
    ['its full name', { name: F }],
    ['its last part, in capitals', { name: 'FEATURES', columns: COLUMNS.map((name) => name.toUpperCase()) }],
    ['quotes', { name: '"ANALYTICS"."FEATURES"' }],
    ["Spark's table", { name: 'training', source: { table_name: 'analytics.features' } }],
    ['a Delta table', { name: 'dataset', source: { delta_table_name: F, delta_table_version: 3 } }],
    [
      'a query of one table',
      { name: 'q', source: { sql: "select * from analytics.features f where f.home <> 'from x'" } },
    ],
    ['a name that another table has, with other columns', { name: 'features' }, copy('shop.old.features', ['spend'])],
    ['a name that it has in DEV too', { name: F }, table(features.replace('PROD', 'DEV'), COLUMNS)],
    [
      'a name that a deleted table has too',
      { name: 'features' },
      [...copy('x.features'), record(dataset('x.features'), 'status', { removed: true })],
    ],
    ['a name that its dbt node has, before DataHub links them', { name: F }, copy(F, COLUMNS, 'dbt')],
    ['a source that settles its name', { name: 'features', source: { table_name: F } }, copy('x.features')],
  ])('the table is found by %s', async ([, logged, more]) => {
    const report = await gate({ signature: ['spend'], datasets: [{ columns: COLUMNS, ...logged }] }, more);
    expect(readsOf(report)).toEqual([`${F}#spend signature`]);
  });

  test('a file is found by its address', async () => {
    const logged = { name: 'extract', columns: ['a'], source: { uri: 's3://lake/ml/train.parquet' } };
    const report = await gate({ signature: ['a'], datasets: [logged] }, copy('lake/ml/train.parquet', ['a'], 's3'));
    expect(readsOf(report)).toEqual(['s3:lake/ml/train.parquet#a signature']);
  });

  test.for<[string, object, AspectRecord[], string]>([
    [
      'two tables fit',
      { name: 'features' },
      copy('x.features'),
      `could be any of snowflake:${F}, snowflake:x.features`,
    ],
    ['the table lacks a column', { name: F, columns: ['spend', 'other'] }, [], 'does not have all its columns'],
    ['only the end of a part is the same', { name: 'tics.features' }, [], 'names no table in the catalog'],
    ['a local file has its name', { name: 'file', source: { uri: '/tmp/features.parquet' } }, [], 'names no table'],
  ])('nothing is invented when %s, and that is one gap', async ([, logged, more, words]) => {
    const report = await gate({ signature: ['spend'], datasets: [{ columns: COLUMNS, ...logged }] }, more);
    const inTables = report.inputs.filter(({ urn }) => !urn.includes('mlflow'));
    expect([report.verdict, inTables, report.rules['pii']]).toEqual(['unknown', [], 'unknown']);
    expect(report.gaps).toMatchObject([
      {
        kind: 'unresolved-reference',
        message: expect.stringContaining(words),
        fix: expect.stringContaining('declare --all --suggest'),
      },
    ]);
  });

  test('a column that is dropped after training is drift, and does not hide its table', async () => {
    const history = [
      ...observed(INGESTED_AT, schema(features, COLUMNS)),
      ...observed(
        NOW,
        schema(
          features,
          COLUMNS.filter((name) => name !== 'spend'),
        ),
      ),
    ];
    expect(remarksIn(await gate(trainedOn('spend'), history))).toContain(`schema-drift/dropped ${F}#spend`);
  });

  test("without a signature, autolog's frame names the inputs, and its test frame does not", async () => {
    const frames = [
      { columns: ['spend'], context: 'train' },
      { name: 'X_test', columns: ['home'], context: 'eval' },
    ];
    expect(readsOf(await gate({ datasets: [loggedFeatures, ...frames] }))).toEqual([`${F}#spend training-frame`]);
  });

  test("a person's unnamed frame that holds the label is not taken for autolog's", async () => {
    const datasets = [loggedFeatures, { columns: ['spend', 'churned'], context: 'train' }];
    const report = await gate({ datasets, params: { target: 'churned' } });
    expect([report.verdict, new Set(report.inputs.map(({ origin }) => origin))]).toEqual([
      'unknown',
      new Set(['possible']),
    ]);
  });

  test('an input that was computed leaves the logged columns possible, and only those', async () => {
    const datasets = [{ name: F, columns: ['spend', 'home', 'churned'] }];
    const report = await gate({ signature: ['spend', 'area_code'], datasets, params: { target: 'churned' } });
    expect([report.verdict, readsOf(report)]).toEqual(['unknown', [`${F}#home possible`, `${F}#spend signature`]]);
  });

  test("DataHub's word that an input was for evaluation does not pass, and MLflow's own wins over it", async () => {
    const [run, logged] = ['urn:li:dataProcessInstance:fit', dataset('raw.customers', 'mlflow')];
    const byDataHub = [
      ...ingested(1, { trainingJobs: [run] }),
      record(run, 'dataProcessInstanceInput', { inputs: [features, logged] }),
      record(logged, 'datasetProperties', { customProperties: { 'mlflow.data.context': 'eval' } }),
    ];
    expect(remarksIn(await gate(undefined, byDataHub))).toContain('lineage/assumed-held-out raw.customers');
    const datasets = [{ name: 'raw.customers', columns: ['postcode'] }];
    expect((await gate({ signature: ['postcode'], datasets }, byDataHub)).verdict).toBe('block');
  });

  test('a table that was logged for evaluation is not followed', async () => {
    const datasets = [loggedFeatures, { name: 'raw.customers', columns: ['postcode'], context: 'eval' }];
    expect(
      (await gate({ signature: ['spend', 'postcode'], datasets })).findings.filter(({ blocking }) => blocking),
    ).toEqual([]);
  });

  test("DataHub's record of a logged input is placed without MLflow too", async () => {
    const [run, reference] = ['urn:li:dataProcessInstance:r', dataset('analytics.features', 'mlflow')];
    const report = await gate(undefined, [
      ...ingested(1, { trainingJobs: [run], hyperParams: [{ name: 'label_col', value: 'churned' }] }),
      record(run, 'dataProcessInstanceInput', { inputEdges: [{ destinationUrn: reference }] }),
      schema(reference, ['spend', 'churned']),
    ]);
    expect([readsOf(report), report.labelOrigin]).toEqual([[`${F}#spend possible`], 'run']);
  });

  test.for<[Record<string, string>, string | undefined]>([
    [{ label_col: 'CHURNED' }, 'CHURNED'],
    [{ 'data.target': "['churned']" }, 'churned'],
    [{ target: 'churned', labelCol: 'label' }, 'churned'],
    [{ target: 'churned', label: 'refunded' }, undefined],
    [{ target: 'production' }, undefined],
  ])('the parameters %j name the label %s', async ([params, expected]) => {
    const report = await gate({ ...trainedOn('spend'), params });
    expect(report.label).toBe(expected && column(features, expected));
  });

  test('only keys that name a label are kept', () => {
    const keys =
      'target TARGET_COLUMN labelCol y_col cfg/label_name response_column target_encoding label_smoothing api_key response'.split(
        ' ',
      );
    expect(
      labelHintsIn(keys.map((key) => ({ key, value: 'x' })))
        .map(([key]) => key)
        .sort(),
    ).toEqual(keys.slice(0, 6).sort());
  });

  test.for<[object, string[]]>([
    [
      {
        sql: 'WITH recent AS (SELECT * FROM a.b) SELECT extract(day FROM t) FROM recent r, "C"."d" JOIN `e-f.g` ON 1 -- from no',
      },
      ['"C"."d"', '`e-f.g`', 'a.b'],
    ],
    [{ uri: 'postgresql://dana:hunter2@db/shop?password=x' }, ['db/shop']],
    [{ url: 'https://store/x.csv?signature=secret' }, ['store/x.csv']],
    [{ uri: 'abfss://box@account.dfs.core.windows.net/ml/x/' }, ['account.dfs.core.windows.net/ml/x']],
    [{ tags: { 'mlflow.user': 'dana' } }, []],
  ])('the source %j names %j', ([source, names]) => {
    expect(namesInSource(JSON.stringify(source))).toEqual(names);
  });
});

describe('a guess', () => {
  const leftOver = (...signature: string[]) => ({
    signature,
    datasets: [{ name: F, columns: ['customer_id', ...signature, 'churned'] }],
  });

  test('at the label says why, and does not pass', async () => {
    const report = await gate(leftOver('spend'));
    expect(report).toMatchObject({ verdict: 'warn', label: column(features, 'churned'), labelOrigin: 'guess' });
    expect(report.gaps).toMatchObject([
      { required: false, message: expect.stringContaining('This is a guess: it is the one logged column') },
    ]);
  });

  test.for([undefined, { failOn: 'low' }])('warns of a leak and never blocks, under %j', async (policy) => {
    const report = await gate(leftOver('refunded'), [], policy);
    expect(report.verdict).toBe('warn');
    expect(report.findings).toMatchObject([
      {
        rule: 'leakage',
        guess: true,
        blocking: false,
        severity: 'medium',
        message: expect.stringMatching(/^If the guess/),
      },
    ]);
  });

  test('is not made between two columns', async () => {
    expect(
      (await gate({ signature: ['spend'], datasets: [{ name: F, columns: ['spend', 'visits', 'churned'] }] })).label,
    ).toBeUndefined();
  });

  test('does not soften what facts show', async () => {
    expect((await gate(leftOver('home'))).verdict).toBe('block');
  });

  test('follows a query over a join', async () => {
    const source = {
      uri: 'select spend, postcode, churned from analytics.features join raw.customers using (customer_id)',
    };
    const report = await gate({
      signature: ['spend', 'postcode'],
      datasets: [{ name: 'q', columns: ['spend', 'postcode', 'churned'], source }],
    });
    expect([report.verdict, readsOf(report)]).toEqual([
      'warn',
      [`${F}#spend guess`, 'shop.raw.customers#postcode guess'],
    ]);
    expect(remarksIn(report)).toEqual(['pii/column shop.raw.customers#postcode', 'lineage/guessed-inputs churn_1']);
  });

  test('takes what an earlier version declared, and is unknown under the strict pack', async () => {
    const records = [...shop, ...tags({ 'regate.inputs': `${F}#spend`, 'regate.label': 'churned' }), ...ingested(2)];
    const [, second] = (await checkAll(records)).models;
    expect([second!.verdict, readsOf(second!), second!.labelOrigin]).toEqual(['warn', [`${F}#spend guess`], 'guess']);
    expect(second!.gaps).toMatchObject([
      { message: expect.stringContaining('the earlier version mlflow:churn_1 declares it') },
    ]);
    expect((await checkAll(records, undefined, { requireAllRules: true })).models[1]!.verdict).toBe('unknown');
  });
});

describe('a declaration', () => {
  const both = [`${F}#spend property`, `${F}#visits property`];

  test.for([
    `snowflake:${F}#spend, snowflake:${F}#visits`,
    `${column(features, 'spend')},${column(features, 'visits')}`,
    JSON.stringify([`${F}#spend`, 'features#visits']),
    JSON.stringify(JSON.stringify([`${F}#spend`, `${F}#visits`])),
    `['${F}#spend', '${F}#visits']`,
    `('${F}#spend', '${F}#visits')`,
    `[${F}#spend, ${F}#visits]`,
    ` ${F}#spend;\r\n analytics.features#visits,\n`,
    `“${F}#spend”, “${F}#visits”`,
    'features#spend, visits',
    'features.spend, features.visits',
  ])('reads %j', async (written) => {
    const report = await gate(undefined, tags({ 'regate.inputs': written, 'regate.label': 'churned' }));
    expect([report.verdict, readsOf(report), report.label]).toEqual(['pass', both, column(features, 'churned')]);
  });

  test('may be one table, or bare columns of the table that the run logged', async () => {
    expect(readsOf(await gate(undefined, tags({ 'regate.inputs': 'analytics.features' })))).toEqual([`${F} property`]);
    const written = "Index(['spend', 'visits'], dtype='object')";
    expect(readsOf(await gate({ datasets: [loggedFeatures] }, tags({ 'regate.inputs': written })))).toEqual(both);
  });

  test.for<[object, string]>([
    [{ 'regate.inputs': 'features#spend' }, `features could be snowflake:${F} or snowflake:x.features`],
    [{ 'regate.inputs': 'spend' }, 'spend is no table, and no column of a table that the model is known to read'],
    [{ 'regate.inputs': `${F}#spend, raw.customers#amount`, 'regate.label': 'customer_id' }, 'customer_id could be in'],
    [{ 'regate.inputs': '["a", ' }, 'regate.inputs is neither a name nor a list of names'],
    [{ 'regate.inputs': `${F}#spend`, 'regate.label': 'churned, home' }, 'regate.label names several columns'],
  ])('%j is a gap that names the cause', async ([properties, words]) => {
    const { gaps, verdict } = await gate(undefined, [...tags(properties), ...copy('x.features')]);
    expect([verdict, gaps.find(({ kind }) => kind === 'bad-declaration')?.message]).toEqual([
      'unknown',
      expect.stringContaining(words),
    ]);
  });

  test('on a version wins over its signature', async () => {
    expect(readsOf(await gate(trainedOn('home'), tags({ 'regate.inputs': `${F}#spend` })))).toEqual([
      `${F}#spend property`,
    ]);
  });

  describe.for<[string, (inputs: string[]) => [AspectRecord[], object?]]>([
    [
      'the registered model',
      (inputs) => [
        [
          record(groupOf(), 'mlModelGroupProperties', {
            customProperties: { 'regate.inputs': inputs.join(), 'regate.label': 'churned' },
          }),
        ],
      ],
    ],
    [
      'a policy entry for the group',
      (inputs) => [[], { models: { match: { group: 'churn' }, inputs, label: 'churned' } }],
    ],
  ])('on %s', ([, declaring]) => {
    test('holds for a version that says nothing', async () => {
      expect((await gate({}, ...declaring([`${F}#home`]))).verdict).toBe('block');
    });

    test('does not hide a column that a retrain adds', async () => {
      expect((await gate({ signature: ['spend', 'home'] }, ...declaring([`${F}#spend`]))).verdict).toBe('block');
    });

    test('only warns of a column that a retrain has dropped', async () => {
      const report = await gate({ signature: ['spend'] }, ...declaring([`${F}#spend`, `${F}#home`]));
      expect([report.verdict, report.findings]).toMatchObject([
        'warn',
        [{ subject: column(customers, 'postcode'), guess: true }],
      ]);
      expect((await gate({ signature: ['spend'] }, ...declaring([`${F}#spend`, `${F}#visits`]))).verdict).toBe('pass');
    });

    test('keeps a column that a computed input may come from', async () => {
      expect(
        (await gate({ signature: ['spend', 'area_code'] }, ...declaring([`${F}#spend`, `${F}#home`]))).verdict,
      ).toBe('block');
    });
  });
});

test.for<[Registered | undefined, string]>([
  [undefined, 'Set MLFLOW_TRACKING_URI'],
  [
    { signature: ['spend'], datasets: [{ columns: ['spend'], context: 'train' }] },
    'Run regate declare --all --suggest',
  ],
  [{}, 'regate declare churn --input TABLE'],
])('a run that names no table, as %j, is one line with a step that its owner can take', async ([registered, step]) => {
  const report = await checkAll([...shop, ...ingested(1)], registered && { 'churn/1': registered });
  const text = formatReport(report, 'text', { full: true });
  expect([text.match(/not checked/g), report.models[0]!.gaps.map(({ subject }) => brief(subject))]).toEqual([
    ['not checked'],
    ['churn_1'],
  ]);
  expect(text).toContain(step);
});
