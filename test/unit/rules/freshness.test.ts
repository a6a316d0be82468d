import { describe, expect, test } from 'vitest';
import {
  type AspectRecord,
  assertion,
  column,
  dataset,
  lineage,
  model,
  record,
  schema,
  table,
  tagged,
  written,
} from '../../../dev/harness/estate.ts';
import {
  type Case,
  DAY,
  HOUR,
  NOW,
  churn,
  evaluate,
  gate,
  healthy,
  mart,
  raw,
  remarksOf,
  waiver,
  without,
} from '../../support/gate.ts';

const unwritten = without(without(healthy(), mart, 'operation'), raw, 'operation');
const aged = (martAge: number, rawAge = 0) => [...unwritten, written(mart, NOW - martAge), written(raw, NOW - rawAge)];
const daily = (more = {}) => ({ rules: { freshness: { maxAge: '24h', ...more } } });
const dbtMart = dataset('mart', 'dbt');
const check = 'urn:li:assertion:fresh';
const asserted = [
  ...aged(0),
  record(check, 'assertionInfo', { type: 'FRESHNESS', freshnessAssertion: { entity: raw } }),
];
const testsMart = record(check, 'assertionInfo', { type: 'FRESHNESS', freshnessAssertion: { entity: mart } });
const ran = (type: string, age: number, partition?: string) =>
  record(check, 'assertionRunEvent', {
    timestampMillis: NOW - age,
    result: { type },
    partitionSpec: partition && { type: 'PARTITION', partition },
  });
const isView = (urn: string) => record(urn, 'subTypes', { typeNames: ['View'] });
const overriding = (...overrides: object[]) => ({ rules: { freshness: { overrides } } });
const logged = dataset('training_set', 'mlflow');
const failed = ['high assertion snowflake:raw'];

const view = dataset('view');
const overView = [
  schema(view, ['spend']),
  record(view, 'subTypes', { typeNames: ['View'] }),
  lineage(view, [mart], { spend: [column(mart, 'spend')] }),
];

const readsBoth = (martAge: number) => [
  ...aged(martAge),
  ...overView,
  ...model(churn, [column(mart, 'spend'), column(view, 'spend')]),
];

const cases: Case[] = [
  [
    'an operation is an alter in lower case',
    [...aged(90 * DAY), written(mart, NOW, 'alter')],
    ['medium dormant snowflake:mart'],
  ],
  [
    'a table is read directly as well as through an exempt view',
    readsBoth(20 * DAY),
    ['high stale snowflake:mart'],
    daily({ overrides: { match: 'view', maxAge: 'never' } }),
  ],
  [
    'an exemption for tables also fits the name of the model',
    aged(20 * DAY),
    ['high stale snowflake:mart'],
    daily({ overrides: { match: '*churn*', maxAge: 'never' } }),
  ],
  ['no limit is set and the table is 36 days old', aged(36 * DAY), []],
  ['no limit is set and it is older', aged(36 * DAY + 1), ['medium dormant snowflake:mart']],
  [
    'no limit is set, and its freshness test has lately succeeded',
    [...unwritten, testsMart, ran('SUCCESS', 36 * DAY)],
    [],
  ],
  ['that was long ago', [...unwritten, testsMart, ran('SUCCESS', 36 * DAY + 1)], ['gap no-writes snowflake:mart']],
  [
    'a limit is set, which that test knows nothing of',
    [...unwritten, written(raw, NOW), testsMart, ran('SUCCESS', 0)],
    ['gap no-writes snowflake:mart'],
    daily(),
  ],
  ['no limit is set and only an indirect table is old', aged(0, 400 * DAY), []],
  ['a table is within its limit plus grace', aged(48 * HOUR), [], daily()],
  ['a table is past them', aged(48 * HOUR + 1), ['high stale snowflake:mart'], daily()],
  ['there is no grace', aged(25 * HOUR), ['high stale snowflake:mart'], daily({ grace: 0 })],
  ['a table is stale because its upstream is', aged(5 * DAY, 5 * DAY), ['high stale snowflake:raw'], daily()],
  [
    'a waived upstream does not hide a stale table',
    aged(5 * DAY, 5 * DAY),
    ['high stale snowflake:mart', 'waived high stale snowflake:raw'],
    { ...daily(), waivers: [waiver({ rule: 'freshness', subject: raw })] },
  ],
  [
    'a static table is exempt',
    [...aged(0, 400 * DAY), tagged(raw, 'urn:li:tag:static')],
    [],
    daily({ overrides: [{ match: { tag: 'static' }, maxAge: 'never' }] }),
  ],
  [
    'a stale table feeds no used column',
    [
      ...aged(0),
      written(dataset('x'), NOW - 9 * DAY),
      lineage(mart, [raw, dataset('x')], { spend: [column(raw, 'amount')] }),
    ],
    [],
    daily(),
  ],
  ['a backfill is reported after the latest write', [...aged(0), written(mart, NOW - 90 * DAY)], []],
  [
    'the latest operation is an ALTER',
    [...aged(90 * DAY), written(mart, NOW, 'ALTER')],
    ['medium dormant snowflake:mart'],
  ],
  [
    'a write is dated 2099',
    [...aged(90 * DAY), written(mart, Date.parse('2099-01-01'))],
    ['medium dormant snowflake:mart'],
  ],
  [
    'the sibling has the newer write',
    [...aged(90 * DAY), record(dbtMart, 'siblings', { siblings: [mart] }), written(dbtMart, NOW)],
    [],
  ],
  [
    'there is only lastModified',
    [...unwritten, record(mart, 'datasetProperties', { lastModified: { time: NOW } })],
    [],
  ],
  [
    'an operation overrules a newer lastModified',
    [...aged(90 * DAY), record(mart, 'datasetProperties', { lastModified: { time: NOW } })],
    ['medium dormant snowflake:mart'],
  ],
  [
    'the model reads a view: its table is judged',
    [...aged(90 * DAY, 90 * DAY), record(mart, 'subTypes', { typeNames: ['View'] })],
    ['medium dormant snowflake:raw'],
  ],
  ['a write is dated in seconds', [...unwritten, written(mart, NOW / 1000)], []],
  [
    'a view has a limit of its own',
    [...aged(0, 5 * DAY), record(mart, 'subTypes', { typeNames: ['View'] })],
    ['high stale snowflake:raw'],
    { rules: { freshness: { overrides: [{ match: 'mart', maxAge: '1h' }] } } },
  ],
  [
    'a materialised view is old',
    [
      ...aged(5 * DAY),
      record(mart, 'subTypes', { typeNames: ['View'] }),
      record(mart, 'viewProperties', { materialized: true }),
    ],
    ['high stale snowflake:mart'],
    daily(),
  ],
  [
    'an assertion last passed long ago',
    [
      ...aged(400 * DAY),
      record(check, 'assertionInfo', { type: 'FRESHNESS', freshnessAssertion: { entity: mart } }),
      ran('SUCCESS', 400 * DAY),
    ],
    ['medium dormant snowflake:mart'],
  ],
  ['nothing records a write', unwritten, ['gap no-writes snowflake:mart']],
  [
    'strict has no limit',
    aged(0),
    ['gap no-limit snowflake:mart', 'gap no-limit snowflake:raw'],
    { extends: 'strict' },
  ],

  ['an assertion never ran', asserted, ['gap no-assertion-result snowflake:raw']],
  ['an assertion errored', [...asserted, ran('ERROR', 0)], ['gap no-assertion-result snowflake:raw']],
  ['an assertion recovered', [...asserted, ran('FAILURE', DAY), ran('SUCCESS', 0)], []],
  ["yesterday's success arrives after today's failure", [...asserted, ran('FAILURE', 0), ran('SUCCESS', DAY)], failed],
  ['a success and a failure tie', [...asserted, ran('FAILURE', 0), ran('SUCCESS', 0)], failed],
  ['a run without a result follows a failure', [...asserted, ran('FAILURE', DAY), ran('INIT', 0)], failed],
  ['one partition fails', [...asserted, ran('FAILURE', DAY, 'eu'), ran('SUCCESS', 0, 'us')], failed],
  ['a failing assertion was deleted', [...asserted, ran('FAILURE', 0), record(check, 'status', { removed: true })], []],
  [
    "dbt's source freshness fails",
    [
      ...aged(0),
      record(check, 'assertionInfo', { type: 'CUSTOM', customAssertion: { type: 'dbt Freshness', entity: raw } }),
      ran('FAILURE', 0),
    ],
    failed,
  ],
  ['another kind of assertion fails', [...aged(0), assertion(check, raw), ran('FAILURE', 0)], []],

  ['tables with no limit are exempt', aged(400 * DAY), [], { rules: { freshness: { withoutLimit: 'never' } } }],
  [
    "a view's grace goes with its limit",
    [...aged(0, 5 * HOUR), isView(mart)],
    ['high stale snowflake:raw'],
    overriding({ match: 'mart', maxAge: '1h', grace: 0 }),
  ],
  [
    'of two views, the one whose limit and grace end first counts',
    [
      ...aged(0, 5 * HOUR),
      ...overView,
      ...model(churn, [column(mart, 'spend'), column(view, 'spend')]),
      isView(mart),
      lineage(view, [raw], { spend: [column(raw, 'amount')] }),
    ],
    ['high stale snowflake:raw'],
    overriding({ match: 'mart', maxAge: '1h', grace: '10h' }, { match: 'view', maxAge: '2h', grace: 0 }),
  ],
  ['a view is old and its table is not', [...aged(90 * DAY), isView(mart)], [], daily()],
  ['a view has no known table', [...aged(0, 5 * DAY), isView(raw)], ['high stale snowflake:raw'], daily()],
  [
    "a view is materialised by its sibling's account",
    [
      ...aged(5 * DAY),
      isView(mart),
      record(dbtMart, 'siblings', { siblings: [mart] }),
      record(dbtMart, 'viewProperties', { materialized: true }),
    ],
    ['high stale snowflake:mart'],
    daily(),
  ],
  [
    "a table's own limit wins over its view's",
    [...aged(0, 5 * DAY), isView(mart)],
    [],
    overriding({ match: 'mart', maxAge: '1h' }, { match: 'raw', maxAge: '7d' }),
  ],
  ["a table's limit says nothing of its upstream", aged(0, 5 * DAY), [], overriding({ match: 'mart', maxAge: '1h' })],
  [
    "MLflow's logged input has no writes of its own",
    [...aged(0), schema(logged, ['spend']), lineage(logged, [mart], {}, 'COPY'), ...model(churn, [logged])],
    [],
    daily(),
  ],
  [
    'lastModified is in 2099',
    [...unwritten, record(mart, 'datasetProperties', { lastModified: { time: Date.parse('2099-01-01') } })],
    ['gap no-writes snowflake:mart'],
  ],
  ['the model reaches no data', model(churn), ['gap no-data mlflow:churn']],
  [
    'a table is read only through an exempt view',
    [...aged(20 * DAY), ...overView, ...model(churn, [view])],
    [],
    daily({ overrides: { match: 'view', maxAge: 'never' } }),
  ],
  [
    'a table feeds another as well as an exempt view',
    [
      ...aged(0, 20 * DAY),
      ...overView,
      ...model(churn, [column(mart, 'spend'), view]),
      lineage(view, [raw], { spend: [column(raw, 'amount')] }),
    ],
    ['high stale snowflake:raw'],
    daily({ overrides: { match: 'view', maxAge: 'never' } }),
  ],
  [
    "a view's limit is stricter than the usual one",
    readsBoth(30 * HOUR),
    ['high stale snowflake:mart'],
    daily({ overrides: { match: 'view', maxAge: '1h' } }),
  ],
  [
    "a view's limit is laxer than the usual one",
    readsBoth(5 * DAY),
    ['high stale snowflake:mart'],
    daily({ overrides: { match: 'view', maxAge: '30d' } }),
  ],
  [
    "under strict, a view's limit is enough for its table",
    readsBoth(0),
    ['gap no-limit snowflake:raw'],
    { extends: 'strict', ...overriding({ match: 'view', maxAge: '1h' }) },
  ],
  [
    'under strict, a table is behind an exempt view and behind one with no limit',
    [...readsBoth(0), isView(mart), lineage(view, [raw], { spend: [column(raw, 'amount')] })],
    ['gap no-limit snowflake:raw'],
    { extends: 'strict', ...overriding({ match: 'mart', maxAge: 'never' }) },
  ],
];

test.for(cases)('when %s', async ([, records, expected, policy]) => {
  expect(await remarksOf('freshness', records, policy)).toEqual(expected);
});

test('a fresh table gives the instant at which it will be stale, and a stale one asks to be woken by a write', async () => {
  expect(await evaluate(aged(HOUR), daily())).toMatchObject({
    changesAt: { dataAsOf: NOW + 47 * HOUR + 1 },
    awaitsWrites: [],
  });
  expect(await evaluate(aged(5 * DAY), daily())).toMatchObject({ awaitsWrites: [mart] });
});

test('while the watcher lags, tables do not age', async () => {
  const { report } = await evaluate(aged(49 * HOUR), daily(), { dataAsOf: NOW - 2 * HOUR });
  expect(report?.rules.freshness).toBe('pass');
});

test('with no limit it is skipped, unless there is an assertion to judge', async () => {
  const statusOf = async (records: typeof asserted) =>
    (await gate(records, daily({ maxAge: 'never' }))).rules.freshness;
  expect(await statusOf(aged(0))).toBe('skipped');
  expect(await statusOf([...asserted, ran('SUCCESS', 0)])).toBe('pass');
});

describe('what counts as a write', () => {
  const policy = { rules: { freshness: { overrides: [{ match: { name: 'mart' }, maxAge: '6h' }] } } };
  const old = (urn: string) => [...table(urn, ['spend'], NOW - 90 * DAY), ...model(churn, [column(urn, 'spend')])];
  const isStale = async (records: AspectRecord[]) => (await remarksOf('freshness', records, policy)).length > 0;
  const statement = (customOperationType: string, operationType = 'CUSTOM') => [
    ...old(mart),
    record(mart, 'operation', { lastUpdatedTimestamp: NOW, operationType, customOperationType }),
  ];

  test.for([
    'VACUUM START',
    'VACUUM END',
    'optimize',
    'SET TBLPROPERTIES',
    'UNSET TBLPROPERTIES',
    'ADD COLUMNS',
    'CHANGE COLUMN',
    'UPGRADE PROTOCOL',
    'COMPUTE STATS',
    'ALTER_TABLE_MODIFY_COLUMN',
    'RECLUSTER',
    'expire_snapshots',
  ])('%s does not', async (name) => expect(await isStale(statement(name))).toBe(true));

  test.for([
    'WRITE',
    'STREAMING UPDATE',
    'CREATE OR REPLACE TABLE AS SELECT',
    'RESTORE',
    'TRUNCATE_TABLE',
    'SELECT',
    'ALTER_TABLE_SWAP',
    'ADD PARTITION',
    'SETTLEMENT_LOAD',
  ])('%s does', async (name) => expect(await isStale(statement(name))).toBe(false));

  const over = (platform: string, store: string, more: (urn: string) => AspectRecord[] = () => [], type = 'COPY') => {
    const [urn, files] = [dataset('mart', platform), dataset('lake/orders', store)];
    return [...old(urn), ...table(files, ['spend'], NOW), lineage(urn, [files], {}, type), ...more(urn)];
  };
  const ofType = (name: string) => (urn: string) => [record(urn, 'subTypes', { typeNames: [name] })];
  const external = (urn: string) => [
    record(urn, 'datasetProperties', { customProperties: { table_type: 'EXTERNAL' } }),
  ];

  test.for<[string, AspectRecord[], boolean]>([
    ["Glue's table over S3", over('glue', 's3'), false],
    ["Hive's over HDFS", over('hive', 'hdfs'), false],
    ["BigQuery's external table", over('bigquery', 'gcs', ofType('External Table')), false],
    ["Databricks' external table", over('databricks', 'abs', external), false],
    ['a table that was loaded from files', over('snowflake', 's3', ofType('Table')), true],
    ['a table that is computed from files', over('hive', 's3', external, 'TRANSFORMED'), true],
    ['a copy of another table', over('glue', 'postgres'), true],
  ])('a write to what is under %s', async ([, records, expected]) => expect(await isStale(records)).toBe(expected));

  test('the message gives the limit in force', async () => {
    const messageUnder = async (freshness: object) =>
      (await gate(old(mart), { rules: { freshness } })).findings[0]?.message;
    expect(await messageUnder({ maxAge: '6h' })).toMatch(/its limit is 30h \(6h plus 1d of grace\)\.$/);
    expect(await messageUnder({ maxAge: '6h', grace: 0 })).toMatch(/its limit is 6h\.$/);
  });
});
