import { describe, expect, test } from 'vitest';
import {
  INGESTED_AT,
  TRAINED_AT,
  column,
  dataJob,
  dataset,
  feature,
  lineage,
  mlFeature,
  model,
  record,
  schema,
} from '../../../dev/harness/estate.ts';
import {
  type Case,
  DAY,
  HOUR,
  NOW,
  churn,
  gate,
  healthy,
  labelled,
  mart,
  observed,
  raw,
  remarksOf,
  waiver,
  without,
} from '../../support/gate.ts';

const LATER = TRAINED_AT + DAY;
const base = healthy();
const typed = (fieldPath: string, nativeDataType: string, kind = 'Number', more = {}) => ({
  fieldPath,
  nativeDataType,
  type: { type: { [`com.linkedin.schema.${kind}Type`]: {} } },
  ...more,
});
type Columns = Parameters<typeof schema>[1];
const becomes = (urn: string, columns: Columns, time = LATER) => observed(time, schema(urn, columns));
const amountGoes = (from: Columns[number], to: Columns[number]) => [
  ...base,
  schema(raw, [from]),
  ...becomes(raw, [to]),
];
const possible = [
  ...base,
  ...model(churn),
  record(churn, 'mlModelTrainingData', { trainingData: [{ dataset: mart }] }),
];
const dbtMart = dataset('mart', 'dbt');
const withSibling = [
  ...base,
  schema(dbtMart, [typed('spend', 'NUMBER'), 'contact']),
  record(mart, 'siblings', { siblings: [dbtMart] }),
];
const spendFeature = mlFeature('spend');
const featured = (properties = {}) => [
  ...base,
  ...feature(spendFeature, [mart], properties),
  ...model(churn, undefined, { mlFeatures: [spendFeature] }),
];
const logged = dataset('training_set', 'mlflow');
const readsLogged = [...base, lineage(logged, [mart], {}, 'COPY'), ...model(churn, [logged])];
const iso = (time: number) => new Date(time).toISOString();
const v2 = (type: string, path: string) => `[version=2.0].[type=${type}].${path}`;

const RETYPED = 'high retyped snowflake:raw#amount';
const SPEND_DROPPED = 'high dropped snowflake:mart#spend';

const stream = dataset('stream');
const twoSources = (hint: object) => [
  ...featured(),
  schema(stream, ['spend', 'x']),
  ...feature(spendFeature, [mart, stream], hint),
];

const fires: Case[] = [
  ...[{}, { source_column: 'spend' }].map((hint): Case => [
    `one of a feature's two sources drops it (${JSON.stringify(hint)})`,
    [...twoSources(hint), ...becomes(stream, ['x'])],
    ['high dropped snowflake:stream#spend'],
  ]),
  ...[
    ['VECTOR(8)', 'VECTOR(9)'],
    ['VARCHAR', 'VARCHAR(50)'],
    ['NUMBER', 'NUMBER(38)'],
  ].map(([from, to]): Case => [
    `${from} becomes ${to}`,
    amountGoes(typed('amount', from!), typed('amount', to!)),
    [RETYPED],
  ]),
  ['the change is dated in seconds', [...base, ...becomes(mart, ['contact'], LATER / 1000)], [SPEND_DROPPED]],
  [
    'the table is read under two names',
    [
      ...base,
      ...model(churn, [column(mart, 'spend'), column(dataset('short'), 'contact')]),
      ...becomes(mart, ['spend']),
    ],
    ['high dropped snowflake:mart#contact'],
    { aliases: { from: 'snowflake:short', to: 'snowflake:mart' } },
  ],
  ['an input is dropped', [...base, ...becomes(mart, ['contact'])], [SPEND_DROPPED]],
  ['its source is dropped', [...base, ...becomes(raw, ['email'])], ['high dropped snowflake:raw#amount']],
  [
    'both are',
    [...base, ...becomes(raw, ['email']), ...becomes(mart, ['contact'])],
    ['high dropped snowflake:raw#amount'],
  ],
  [
    'both are, and the source is waived',
    [...base, ...becomes(raw, ['email']), ...becomes(mart, ['contact'])],
    [SPEND_DROPPED, 'waived high dropped snowflake:raw#amount'],
    { waivers: [waiver({ rule: 'schema-drift', subject: 'snowflake:raw#amount' })] },
  ],
  ['a source is renamed', [...base, ...becomes(raw, ['total', 'email'])], ['high renamed snowflake:raw#amount']],
  [
    'it is dropped and two like it come',
    [...base, ...becomes(raw, ['a', 'b', 'email'])],
    ['high dropped snowflake:raw#amount'],
  ],
  ['two are dropped and one like them comes', [...base, ...becomes(raw, ['a'])], ['high dropped snowflake:raw#amount']],
  [
    'it is dropped and one of another type comes',
    [...base, ...becomes(raw, [typed('a', 'INT'), 'email'])],
    ['high dropped snowflake:raw#amount'],
  ],
  [
    'it is dropped beside a column in another case',
    [...base, schema(raw, ['amount', 'Amount']), ...becomes(raw, ['Amount'])],
    ['high dropped snowflake:raw#amount'],
  ],
  ['it is retyped', amountGoes('amount', typed('amount', 'INT')), [RETYPED]],
  ['only its native type changes', amountGoes(typed('amount', 'INT'), typed('amount', 'FLOAT')), [RETYPED]],
  ['only its class of type changes', amountGoes(typed('amount', 'X'), typed('amount', 'X', 'String')), [RETYPED]],
  [
    'decimals take the place of digits',
    amountGoes(typed('amount', 'NUMBER(10,0)'), typed('amount', 'NUMBER(10,2)')),
    [RETYPED],
  ],
  ['it is narrowed', amountGoes(typed('amount', 'NUMBER(100)'), typed('amount', 'NUMBER(50)')), [RETYPED]],
  [
    'its v2 path changes with its type',
    amountGoes(typed(v2('int', 'amount'), 'int'), typed(v2('string', 'amount'), 'string', 'String')),
    [RETYPED],
  ],
  [
    'it becomes nullable',
    amountGoes('amount', { fieldPath: 'amount', nullable: true }),
    ['medium nullable snowflake:raw#amount'],
  ],
  [
    'a field of a used struct is dropped',
    [...base, schema(raw, ['amount', 'amount.net', 'amount.tax']), ...becomes(raw, ['amount', 'amount.tax'])],
    ['high dropped snowflake:raw#amount.net'],
  ],
  [
    'a column of a declared table is dropped',
    [...base, ...model(churn, [mart]), ...becomes(mart, ['contact'])],
    [SPEND_DROPPED],
  ],
  [
    'the column that a feature is named for is dropped',
    [...featured(), ...becomes(mart, ['contact'])],
    [SPEND_DROPPED],
  ],
  [
    'a column in the signature is dropped',
    [
      ...possible,
      ...model(churn, undefined, { customProperties: { 'signature.inputs': '[{"name": "spend"}]' } }),
      ...becomes(mart, ['contact']),
    ],
    [SPEND_DROPPED],
  ],
  [
    'a column of a logged input is dropped',
    [...readsLogged, schema(logged, ['spend']), ...becomes(mart, ['contact'])],
    [SPEND_DROPPED],
  ],
  ['the logged input has no schema', [...readsLogged, ...becomes(mart, ['contact'])], [SPEND_DROPPED]],
  ['the warehouse drops it and dbt still lists it', [...withSibling, ...becomes(mart, ['contact'])], [SPEND_DROPPED]],
  ['dbt drops it first', [...withSibling, ...becomes(dbtMart, ['contact'])], [SPEND_DROPPED]],
  [
    'both siblings drop it',
    [...withSibling, ...becomes(mart, ['contact']), ...becomes(dbtMart, ['contact'])],
    [SPEND_DROPPED],
  ],
  [
    'a table with only possible inputs loses a column',
    [...possible, ...becomes(mart, ['spend'])],
    ['medium table snowflake:mart'],
  ],
  [
    'the source of a possible input is retyped',
    [...possible, ...becomes(raw, [typed('amount', 'INT'), 'email'])],
    ['medium table snowflake:raw'],
  ],
  [
    'a table behind a gap loses a column',
    [...base, lineage(mart, [raw]), ...becomes(raw, ['amount'])],
    ['medium table snowflake:raw'],
  ],
  [
    'it changed after the feature was materialised, though before training',
    [...featured({ last_materialized_at: iso(INGESTED_AT) }), ...becomes(mart, ['contact'], INGESTED_AT + HOUR)],
    [SPEND_DROPPED],
  ],
  [
    'the oldest schema is from after training, and has changed since',
    [
      ...without(base, mart, 'schemaMetadata'),
      ...becomes(mart, ['spend', 'contact']),
      ...becomes(mart, ['contact'], LATER + DAY),
    ],
    [SPEND_DROPPED, 'gap no-baseline snowflake:mart'],
  ],
  [
    'it is renamed, and a column of another type comes',
    [...base, ...becomes(raw, ['total', typed('n', 'INT'), 'email'])],
    ['high renamed snowflake:raw#amount'],
  ],
  [
    'it is renamed, and a column of another type goes',
    [...base, schema(raw, ['amount', typed('n', 'INT')]), ...becomes(raw, ['total'])],
    ['high renamed snowflake:raw#amount'],
  ],
  [
    'it is renamed beside a column in another case',
    [...base, schema(raw, ['amount', 'Amount']), ...becomes(raw, ['Amount', 'total'])],
    ['high renamed snowflake:raw#amount'],
  ],
  [
    'it is retyped and spelled in another case',
    amountGoes('amount', typed('AMOUNT', 'INT')),
    ['high retyped snowflake:raw#AMOUNT'],
  ],
  [
    'what follows its size changes',
    amountGoes(typed('amount', 'INT(10)'), typed('amount', 'INT(10) UNSIGNED')),
    [RETYPED],
  ],
  [
    'what precedes its size changes',
    amountGoes(typed('amount', 'a.text(10)'), typed('amount', 'b.text(10)')),
    [RETYPED],
  ],
  [
    'one feature was materialised since, and another was not',
    [
      ...featured({ last_materialized_at: iso(LATER + HOUR) }),
      ...feature(mlFeature('contact'), [mart]),
      ...model(churn, undefined, { mlFeatures: [spendFeature, mlFeature('contact')] }),
      ...becomes(raw, [typed('amount', 'INT'), typed('email', 'INT')]),
    ],
    ['high retyped snowflake:raw#email'],
  ],
  [
    'both are dropped, and the source is waived beside a column in another case',
    [...base, schema(raw, ['amount', 'Amount']), ...becomes(raw, ['Amount']), ...becomes(mart, ['contact'])],
    [SPEND_DROPPED, 'waived high dropped snowflake:raw#amount'],
    { waivers: [waiver({ rule: 'schema-drift', subject: column(raw, 'amount') })] },
  ],
  [
    'siblings that spell it differently both drop it',
    [
      ...withSibling,
      schema(dbtMart, ['SPEND', 'contact']),
      ...becomes(mart, ['contact']),
      ...becomes(dbtMart, ['contact']),
    ],
    [SPEND_DROPPED],
  ],
  ...[column(raw, 'amount'), column(dataset('raw', 'dbt'), 'AMOUNT'), raw].map((input): Case => [
    `both siblings of a source drop it, and the model reads ${input}`,
    [
      ...base,
      ...model(churn, [input]),
      schema(dataset('raw', 'dbt'), ['AMOUNT', 'email']),
      record(raw, 'siblings', { siblings: [dataset('raw', 'dbt')] }),
      ...becomes(raw, ['email']),
      ...becomes(dataset('raw', 'dbt'), ['email']),
    ],
    ['high dropped snowflake:raw#amount'],
  ]),
  [
    'a struct becomes text',
    [...base, schema(raw, [typed('amount', 'struct<net:int>', 'Record'), 'amount.net']), ...becomes(raw, ['amount'])],
    ['high dropped snowflake:raw#amount.net', RETYPED],
  ],
  [
    'it is dropped, and never had a native type',
    [...base, schema(raw, [typed('amount', ''), 'email']), ...becomes(raw, ['email'])],
    ['high dropped snowflake:raw#amount'],
  ],
];

const isQuiet: Case[] = [
  ...[
    ['VARCHAR(length=50)', 'VARCHAR(length=100)'],
    ['NUMERIC(precision=10, scale=2)', 'NUMERIC(precision=12, scale=2)'],
    ['VARCHAR(50) COLLATE x', 'VARCHAR(100) COLLATE x'],
    ['VARCHAR(50)', 'VARCHAR'],
  ].map(([from, to]): Case => [`${from} becomes ${to}`, amountGoes(typed('amount', from!), typed('amount', to!)), []]),
  [
    'an array of structs gains a field',
    [
      ...base,
      schema(raw, [typed('amount', 'array<struct<a:int>>', 'Array'), 'amount.a']),
      ...becomes(raw, [typed('amount', 'array<struct<a:int,b:int>>', 'Array'), 'amount.a', 'amount.b']),
    ],
    [],
  ],
  ['one of two sources drops another column', [...twoSources({}), ...becomes(stream, ['spend'])], []],
  ['nothing changes', [...base, ...becomes(raw, ['email', 'amount'])], []],
  ['a column is added', [...possible, ...becomes(mart, ['spend', 'contact', 'more'])], []],
  ['an unused column is dropped', [...base, ...becomes(raw, ['amount']), ...becomes(mart, ['spend'])], []],
  [
    'a column that feeds no possible input is dropped',
    [...possible, schema(raw, ['amount', 'email', 'x']), ...becomes(raw, ['amount', 'email'])],
    [],
  ],
  [
    'a column that was not logged is dropped',
    [...readsLogged, schema(logged, ['spend']), ...becomes(mart, ['spend'])],
    [],
  ],
  [
    "a logged input's own schema is overwritten",
    [...readsLogged, schema(logged, ['spend']), ...becomes(logged, [typed('spend', 'long')])],
    [],
  ],
  [
    'the label of a declared table is dropped',
    [...base, ...model(churn, [mart], labelled(column(mart, 'contact'))), ...becomes(mart, ['spend'])],
    [],
  ],
  ['the change came before training', [...base, ...becomes(raw, [typed('amount', 'INT')], TRAINED_AT - 1)], []],
  ['it came at the very moment', [...base, ...becomes(raw, [typed('amount', 'INT')], TRAINED_AT)], []],
  ['the change is undated', [...base, schema(raw, [typed('amount', 'INT')])], []],
  [
    'the change is undone',
    [...base, ...becomes(raw, ['email']), ...becomes(raw, ['amount', 'email'], LATER + DAY)],
    [],
  ],
  ['only the case of its name changes', amountGoes('amount', 'AMOUNT'), []],
  ['its path is written as v2', amountGoes('amount', v2('string', 'amount')), []],
  ['its type is spelled otherwise', amountGoes(typed('amount', 'NUMBER(10, 2)'), typed('amount', 'number(10,2)')), []],
  ['it is widened', amountGoes(typed('amount', 'VARCHAR(50)'), typed('amount', 'VARCHAR(100)')), []],
  ['it stops being nullable', amountGoes({ fieldPath: 'amount', nullable: true }, 'amount'), []],
  [
    'it was nullable all along',
    amountGoes({ fieldPath: 'amount', nullable: true }, { fieldPath: 'amount', nullable: true }),
    [],
  ],
  [
    'a possible input becomes nullable',
    [...possible, ...becomes(mart, ['spend', { fieldPath: 'contact', nullable: true }])],
    [],
  ],
  ['siblings name one type differently', withSibling, []],
  [
    'only a sibling was ingested after training',
    [...without(withSibling, dbtMart), ...becomes(dbtMart, ['spend'])],
    [],
  ],
  ...[iso(LATER + HOUR), `${LATER + HOUR}`, `${(LATER + HOUR) / 1000}`].map((time): Case => [
    `the feature was materialised since, at ${time}`,
    [...featured({ last_recomputed_at: time }), ...becomes(raw, [typed('amount', 'INT')])],
    [],
  ]),
  [
    'its feature table was materialised since',
    [
      ...featured(),
      record('urn:li:mlFeatureTable:(urn:li:dataPlatform:feast,t)', 'mlFeatureTableProperties', {
        mlFeatures: [spendFeature],
        customProperties: { last_materialised_at: iso(LATER + HOUR) },
      }),
      ...becomes(raw, [typed('amount', 'INT')]),
    ],
    [],
  ],
  [
    'it is widened at the same scale',
    amountGoes(typed('amount', 'NUMBER(20,10)'), typed('amount', 'NUMBER(30,10)')),
    [],
  ],
  [
    'only its class of type is no longer recorded',
    amountGoes(typed('amount', 'INT'), typed('amount', 'INT', 'Null')),
    [],
  ],
  ['only its native type is no longer recorded', amountGoes(typed('amount', 'INT'), typed('amount', '')), []],
  ['a possible input loses its type', [...possible, ...becomes(mart, ['spend', typed('contact', '', 'Null')])], []],
];

const trainedAt = (time: number) => [...base, ...model(churn, [mart], { created: { time } })];

const cannotTell: Case[] = [
  [
    'the connector stops recording its type',
    amountGoes('amount', typed('amount', '', 'Null')),
    ['gap no-type snowflake:raw#amount'],
  ],
  ['the training time is 0', trainedAt(0), ['gap no-training-time mlflow:churn']],
  ['the training time is years ahead', trainedAt(NOW + 999 * DAY), ['gap no-training-time mlflow:churn']],
  [
    'a table was first ingested after training',
    [...without(base, raw, 'schemaMetadata'), ...becomes(raw, ['amount'])],
    ['gap no-baseline snowflake:raw'],
  ],
  ['a table has no schema', without(base, raw, 'schemaMetadata'), ['gap no-schema snowflake:raw']],
  ['its schema is emptied', [...base, ...becomes(raw, [])], ['gap no-schema snowflake:raw']],
  ['the model reaches no data', model(churn), ['gap no-data mlflow:churn']],
  [
    'a logged input is tied to no table, and its schema is overwritten',
    [...base, ...model(churn, [logged]), schema(logged, ['spend']), ...becomes(logged, ['other'])],
    ['gap unresolved-reference mlflow:training_set'],
  ],
];

test.for([...fires, ...isQuiet, ...cannotTell])('when %s', async ([, records, expected, policy]) => {
  expect(await remarksOf('schema-drift', records, policy)).toEqual(expected);
});

test('a finding says what changed, when, and which training time was used', async () => {
  expect((await gate(amountGoes('amount', typed('amount', 'INT')))).findings).toMatchObject([
    {
      path: [column(raw, 'amount'), column(mart, 'spend'), churn],
      evidenceTime: iso(LATER),
      message:
        'snowflake:raw#amount changed type from VARCHAR to INT after the model was registered (2025-06-02 00:00 UTC), and the model depends on it.',
    },
  ]);
  expect((await gate([...withSibling, ...becomes(mart, ['contact'])])).findings[0]?.path).toEqual([
    column(mart, 'spend'),
    churn,
  ]);
  expect((await gate([...featured(), ...becomes(mart, ['contact'])])).findings[0]?.path).toEqual([
    column(mart, 'spend'),
    spendFeature,
    churn,
  ]);
});

test('the path of a dropped column leads through the logged input that was read', async () => {
  expect((await gate([...readsLogged, ...becomes(mart, ['contact'])])).findings[0]?.path).toEqual([
    column(mart, 'spend'),
    column(logged, 'spend'),
    churn,
  ]);
});

test('where the native type says nothing, a finding names the classes of type', async () => {
  const { findings } = await gate(amountGoes(typed('amount', 'X'), typed('amount', 'X', 'String')));
  expect(findings[0]?.message).toContain('changed type from number to string');
});

test('a finding about a table names the columns, and is dated by the new schema', async () => {
  const records = [...possible, ...becomes(mart, ['spend']), ...observed(NOW, record(mart, 'datasetProperties', {}))];
  expect((await gate(records)).findings).toMatchObject([
    { message: expect.stringContaining('contact was dropped'), evidenceTime: iso(LATER) },
  ]);
});

test('a missing baseline says since when changes can be seen', async () => {
  const late = [
    ...without(without(withSibling, dbtMart), mart, 'schemaMetadata'),
    ...becomes(mart, ['spend'], LATER + DAY),
    ...becomes(dbtMart, ['spend']),
  ];
  expect((await gate(late)).gaps).toMatchObject([
    { kind: 'no-baseline', message: expect.stringContaining('since 2025-06-03') },
  ]);
});

describe('the training time', () => {
  const [run, rerun, trainer] = [
    'urn:li:dataProcessInstance:run',
    'urn:li:dataProcessInstance:rerun',
    dataJob('train'),
  ];
  const started = (urn: string, day: number) =>
    record(urn, 'dataProcessInstanceProperties', { name: 'run', created: { time: day * DAY } });
  const ofJob = record(trainer, 'dataJobInfo', {
    customProperties: { TrainingStartTime: '1970-01-04 01:00:00+01:00' },
  });
  const timed = (more: object) =>
    model(churn, [mart], { trainingJobs: [run, trainer], created: { time: 5 * DAY }, date: 6 * DAY, ...more });

  test.for<[string, typeof base, string, number]>([
    ["the run's start", [...timed({}), started(run, 1), ofJob], 'run', 1],
    [
      'the start of the last run to output the model',
      [
        ...timed({}),
        started(run, 1),
        started(rerun, 2),
        record(rerun, 'dataProcessInstanceOutput', { outputs: [churn] }),
      ],
      'run',
      2,
    ],
    ["the job's start, if the run's is 0", [...timed({}), started(run, 0), ofJob], 'job', 3],
    [
      'its creation, if the run is deleted',
      [...timed({}), started(run, 1), record(run, 'status', { removed: true })],
      'created',
      5,
    ],
    ['its date, last of all', timed({ created: { time: 0 } }), 'date', 6],
  ])('is %s', async ([, records, source, day]) => {
    expect((await gate([...base, ...records])).trained).toEqual({ source, at: iso(day * DAY) });
  });
});

const driftOf = (records: typeof base) => remarksOf('schema-drift', records);
const retyping = (from: string, to: string) => driftOf(amountGoes(typed('amount', from), typed('amount', to)));

describe('a wider type, or another name for one', () => {
  test.for([
    ['int', 'bigint'],
    ['SMALLINT', 'INTEGER()'],
    ['int4', 'int8'],
    ['Int8', 'Int32'],
    ['UInt32', 'Int64'],
    ['Nullable(Int32)', 'Nullable(Int64)'],
    ['int(11) unsigned', 'bigint(20) unsigned'],
    ['int', 'long'],
    ['INT64', 'NUMERIC'],
    ['int', 'decimal(12,2)'],
    ['int', 'double'],
    ['float', 'double'],
    ['REAL', 'DOUBLE_PRECISION(precision=53)'],
    ['NUMBER(10,0)', 'NUMBER(12,2)'],
    ['NUMERIC', 'BIGNUMERIC'],
    ['numeric(10,2)', 'numeric'],
    ['CHAR(2)', 'VARCHAR(10)'],
    ['character varying(256)', 'text'],
    ['TEXT', 'VARCHAR'],
    ['nvarchar(50)', 'nvarchar(max)'],
    ["VARCHAR(10) COLLATE 'en-ci'", 'VARCHAR(12)'],
    ['String', 'LowCardinality(String)'],
    ['array<int>', 'array<bigint>'],
    ["ENUM('a','b')", "ENUM('a','b','c')"],
    ['timestamp(3)', 'timestamp(6)'],
    ['timestamp without time zone', 'TIMESTAMP'],
    ['SET()', "SET('a','b')"],
    ['BOOL', 'BOOLEAN'],
  ])('%s to %s is no drift', async ([from, to]) => {
    expect(await retyping(from!, to!)).toEqual([]);
  });

  test.for([
    ['bigint', 'int'],
    ['int8', 'int4'],
    ['Int32', 'Int8'],
    ['int', 'int unsigned'],
    ['UInt64', 'Int64'],
    ['bigint', 'double'],
    ['bigint', 'decimal(10,0)'],
    ['double', 'float'],
    ['double', 'bigint'],
    ['decimal(12,4)', 'decimal(12,2)'],
    ['NUMBER(10,2)', 'NUMBER'],
    ['int', 'string'],
    ['text', 'char'],
    ['array<bigint>', 'array<int>'],
    ["ENUM('a','b')", "ENUM('a','c')"],
    ['timestamp(6)', 'timestamp(0)'],
    ['TIMESTAMP_NTZ', 'TIMESTAMP_TZ'],
    ['timestamp', 'date'],
  ])('%s to %s is drift', async ([from, to]) => {
    expect(await retyping(from!, to!)).toEqual([RETYPED]);
  });

  test('the type in a v2 path may widen with it', async () => {
    const [from, to] = [typed(v2('int', 'amount'), 'int'), typed(v2('long', 'amount'), 'bigint')];
    expect(await driftOf(amountGoes(from, to))).toEqual([]);
  });
});

test.for(['null', 'NullType()', 'UNKNOWN', 'USER-DEFINED', ' '])(
  'the type "%s" is one that is not known',
  async (name) => {
    const [unknown, known] = [typed('amount', name, 'Null'), typed('amount', 'VECTOR(16)', 'Array')];
    expect(await driftOf(amountGoes(unknown, known))).toEqual([]);
    expect(await driftOf(amountGoes(known, unknown))).toEqual(['gap no-type snowflake:raw#amount']);
  },
);

describe("dbt's schema of a table", () => {
  const node = (customProperties: object) => record(dbtMart, 'datasetProperties', { customProperties });
  const [fromManifest, fromCatalog] = [
    node({ node_type: 'model' }),
    node({ node_type: 'model', catalog_type: 'BASE TABLE' }),
  ];
  const losesSpend = [...withSibling, ...becomes(dbtMart, ['contact'])];

  test.for<Case>([
    ['the manifest lists fewer columns', [...losesSpend, fromManifest], []],
    ['a source lists fewer columns', [...losesSpend, record(dbtMart, 'subTypes', { typeNames: ['Source'] })], []],
    [
      'the manifest has a type that someone wrote',
      [...withSibling, ...becomes(dbtMart, [typed('spend', 'int')]), fromManifest],
      [],
    ],
    ["the catalog gives the warehouse's type", [...withSibling, ...becomes(dbtMart, ['spend']), fromCatalog], []],
    ["the catalog loses a column before the warehouse's next ingestion", [...losesSpend, fromCatalog], [SPEND_DROPPED]],
    [
      'the warehouse loses the column too',
      [...losesSpend, fromManifest, ...becomes(mart, ['contact'])],
      [SPEND_DROPPED],
    ],
    [
      'the manifest is all there is',
      [...without(losesSpend, mart, 'schemaMetadata'), fromManifest],
      ['gap partial-schema snowflake:mart#spend'],
    ],
  ])('when %s', async ([, records, expected]) => {
    expect(await driftOf(records)).toEqual(expected);
  });
});

describe('a sampled schema', () => {
  const optional = typed('spend', 'integer', 'Number', { nullable: true });
  const always = typed('spend', 'integer');
  test.for<[string, string, Columns[number], Columns, boolean, string?]>([
    ['loses an optional field', 'mongodb', optional, [], false, 'gap partial-schema'],
    ['loses an attribute', 'dynamodb', optional, [], false, 'gap partial-schema'],
    ['is cut to its most frequent fields', 'aerospike', always, [], true, 'gap partial-schema'],
    ['meets a second type', 'mongodb', always, [typed('spend', 'mixed', 'Union')], false, 'gap partial-schema'],
    ['meets a document without the field', 'mongodb', always, [optional], false],
    ['loses a field that every document had', 'mongodb', always, [], false, 'high dropped'],
    ['has only another type', 'mongodb', always, ['spend'], true, 'high retyped'],
    ['is no sample after all', 'postgres', optional, [], false, 'high dropped'],
  ])('that %s (%s)', async ([, platform, before, after, isCut, expected]) => {
    const store = dataset('events', platform);
    const records = [
      ...model(churn, [column(store, 'spend')]),
      record(store, 'datasetProperties', { customProperties: isCut ? { 'schema.downsampled': 'True' } : {} }),
      schema(store, ['_id', before]),
      ...becomes(store, ['_id', ...after]),
    ];
    expect(await driftOf(records)).toEqual(expected ? [`${expected} ${platform}:events#spend`] : []);
  });
});

test('a plain column does not use the columns whose names start with its own', async () => {
  const amount = typed('amount', 'NUMBER');
  expect(await driftOf([...base, schema(raw, [amount, 'amount.note']), ...becomes(raw, [amount])])).toEqual([]);
});

test("Spark's placeholder for the columns of a Delta table is no schema", async () => {
  const placeholder = typed('[version=2.0].[type=struct].[type=array].[type=string].col', 'array<string>', 'Array');
  expect(await driftOf(amountGoes('amount', placeholder))).toEqual(['gap no-schema snowflake:raw']);
  expect(await driftOf(amountGoes('amount', 'col'))).toEqual(['high renamed snowflake:raw#amount']);
});
