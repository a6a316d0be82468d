import { describe, expect, test } from 'vitest';
import {
  PII,
  column,
  columnTagged,
  dataJob,
  dataset,
  deprecated,
  feature,
  job,
  lineage,
  mlFeature,
  model,
  record,
  schema,
  table,
  tagged,
} from '../../dev/harness/estate.ts';
import {
  type Case,
  NOW,
  churn,
  gate,
  healthy,
  mart,
  policyFrom,
  raw,
  remarksOf,
  waiver,
  without,
} from '../support/gate.ts';

const base = healthy();
const blocked = [...base, columnTagged(raw, 'amount', PII), tagged(churn, 'urn:li:tag:sandbox')];
const pii = (...overrides: object[]) => ({ rules: { pii: { overrides } } });
const at = (severity: string) => [`${severity} column snowflake:raw#amount`];
const dbtRaw = dataset('raw', 'dbt');

describe('an override', () => {
  test.for<Case>([
    ['selects the model with match', blocked, at('low'), pii({ match: { tag: 'sandbox' }, severity: 'low' })],
    ['selects the model with model', blocked, at('low'), pii({ model: 'churn', severity: { column: 'LOW' } })],
    ["selects the subject's table", blocked, at('low'), pii({ match: 'snowflake:raw', severity: 'low' })],
    [
      'selects its sibling',
      [...blocked, record(dbtRaw, 'siblings', { siblings: [raw] })],
      at('low'),
      pii({ match: { platform: 'dbt' }, severity: 'low' }),
    ],
    ['does not select a table with model', blocked, at('critical'), pii({ model: 'raw', severity: 'low' })],
    [
      'does not select a table that is only on the path',
      blocked,
      at('critical'),
      pii({ match: 'mart', severity: 'low' }),
    ],
    [
      'needs both of its selectors to match',
      blocked,
      at('critical'),
      pii({ model: 'other', match: 'raw', severity: 'low' }),
    ],
    [
      'wins over a later one',
      blocked,
      at('low'),
      pii({ model: 'churn', severity: 'low' }, { model: 'churn', severity: 'high' }),
    ],
    [
      'leaves to a later one what it does not set',
      blocked,
      at('high'),
      pii({ model: 'churn', severity: { table: 'low' } }, { model: 'churn', severity: 'high' }),
    ],
    [
      'for the asset wins over one for the model',
      blocked,
      at('high'),
      pii({ model: 'churn', severity: 'low' }, { match: 'raw', severity: 'high' }),
    ],
    ['switches the rule off for a model', blocked, [], pii({ model: 'churn', enabled: false })],
    [
      'cannot switch it off for a table, which takes a waiver',
      blocked,
      at('critical'),
      pii({ match: 'raw', enabled: false }),
    ],
    [
      'adds to the lists of the rule',
      [...base, tagged(column(raw, 'amount'), 'urn:li:tag:a')],
      at('critical'),
      { rules: { pii: { labels: 'a', overrides: { model: 'churn', labels: 'b' } } } },
    ],
  ])('%s', async ([, records, expected, policy]) => {
    expect(await remarksOf('pii', records, policy)).toEqual(expected);
  });

  const unsure = [...base, lineage(mart, [raw])];
  const isRequired = async (policy: object) =>
    (await gate(unsure, policy)).gaps.find(({ rule }) => rule === 'pii')?.required;
  test.for<[string, object, boolean]>([
    ['for a model', pii({ model: 'churn', required: true }), true],
    ['for a table', pii({ match: 'mart', required: true }), true],
    ['for another table', pii({ match: 'raw', required: true }), false],
    ['under strict', { extends: 'strict', ...pii({ match: 'mart', required: false }) }, false],
  ])('sets required %s', async ([, policy, required]) => {
    expect(await isRequired(policy)).toBe(required);
  });

  test('keeps its place when the model is the subject', async () => {
    const overrides = [
      { model: 'churn', severity: 'critical' },
      { match: { platform: 'mlflow' }, severity: 'low' },
    ];
    expect(
      await remarksOf('ownership', without(base, churn, 'ownership'), { rules: { ownership: { overrides } } }),
    ).toEqual(['critical no-owner mlflow:churn']);
  });

  test('sets a threshold for the tables of one model', async () => {
    const old = [...without(base, mart, 'operation'), ...table(mart, ['spend'], NOW - 3 * 86_400_000)];
    const freshness = (model: string) => ({
      rules: { freshness: { maxAge: '7d', overrides: { model, maxAge: '1d' } } },
    });
    expect(await remarksOf('freshness', old, freshness('churn'))).toEqual(['high stale snowflake:mart']);
    expect(await remarksOf('freshness', old, freshness('other'))).toEqual([]);
  });
});

describe('an alias', () => {
  const spend = mlFeature('spend');
  const viaFeast = (source: string) => [
    ...base,
    columnTagged(raw, 'amount', PII),
    ...feature(spend, [source]),
    ...model(churn, undefined, { mlFeatures: [spend] }),
  ];
  const aliased = (from: string, to: string) => ({ aliases: { from, to } });
  const s3 = dataset('exports/mart_csv', 's3');
  const logged = dataset('train_df', 'mlflow');

  test.for<[string, typeof base, object]>([
    ['by name', viaFeast(s3), aliased('s3:exports/mart_csv', 'snowflake:mart')],
    ['by URN', viaFeast(s3), aliased(s3, mart)],
    ['by pattern', viaFeast(s3), aliased('S3:exports/*_csv', 'snowflake:*')],
    [
      "for MLflow's logged input",
      [...viaFeast(logged), schema(logged, ['spend'])],
      aliased('mlflow:train_df', 'snowflake:mart'),
    ],
    [
      'in a declaration',
      [...viaFeast(s3), ...model(churn, ['s3:exports/mart_csv#spend'])],
      aliased('s3:exports/*_csv', 'snowflake:*'),
    ],
  ])('joins two names %s', async ([, records, policy]) => {
    expect((await gate(records)).verdict).toBe('unknown');
    expect(await gate(records, policy)).toMatchObject({
      verdict: 'block',
      findings: [{ subject: column(raw, 'amount') }],
      gaps: [],
    });
  });

  test('lets a job that writes the other name feed the table, and reports the name it points to', async () => {
    const origin = dataset('origin');
    const records = [
      ...base,
      ...table(origin, ['x'], NOW),
      deprecated(origin),
      job(dataJob('export'), [origin], [dataset('A/RAW', 's3')]),
    ];
    const report = await gate(records, aliased('s3:a/*', 'snowflake:*'));
    expect(report.findings).toMatchObject([{ subject: origin }]);
    expect(report.gaps.map(({ subject }) => subject)).toEqual([raw, raw]);
  });

  test.for<[string, string, object]>([
    ['whose target nobody has ingested', s3, aliased('s3:*', 'snowflake:*')],
    ['for another platform', s3, aliased('gcs:exports/*_csv', 'snowflake:*')],
    ['across environments', s3.replace('PROD', 'DEV'), aliased('s3:exports/*_csv', 'snowflake:*')],
  ])('makes up no table from a pattern %s', async ([, source, policy]) => {
    expect((await gate(viaFeast(source), policy)).upstreamDatasets).toEqual([source]);
  });

  test('that leads in a circle ends', async () => {
    const policy = {
      aliases: [
        { from: 'snowflake:*', to: 'snowflake:x.*' },
        { from: 'snowflake:mart', to: 'hive:mart' },
        { from: 'hive:mart', to: 'snowflake:mart' },
      ],
    };
    expect((await gate(base, policy)).upstreamDatasets).toEqual([dataset('mart', 'hive'), mart, raw]);
  });
});

test('an expired waiver is named on the finding that it no longer covers', async () => {
  const { findings } = await gate(blocked, { waivers: [waiver({ rule: 'pii', expires: '2027-01-14' })] });
  expect(findings).toMatchObject([
    { waived: false, blocking: true, expiredWaiver: { by: 'privacy', expires: '2027-01-15T00:00:00.000Z' } },
  ]);
});

describe('a waiver', () => {
  const waiving = (...all: object[]) => ({ waivers: all.map((each) => waiver({ rule: 'pii', ...each })) });

  test('holds beside an expired one, in either order', async () => {
    const [lapsed, renewed] = [{ expires: '2027-01-14' }, { expires: '2027-02-01' }];
    expect((await gate(blocked, waiving(lapsed, renewed))).verdict).toBe('pass');
    expect((await gate(blocked, waiving(renewed, lapsed))).verdict).toBe('pass');
  });

  test('has a short id of its own, which stays when others are added', async () => {
    const idsOf = async (...all: object[]) => (await policyFrom(waiving(...all))).policy.waivers.map(({ id }) => id);
    const [first, second] = await idsOf({ kind: 'table' }, { kind: 'column' });
    expect(first).toMatch(/^\w{8}$/);
    expect(first).not.toBe(second);
    expect(await idsOf({ kind: 'column' })).toEqual([second]);
  });

  test.for<[object, RegExp]>([
    [{ expires: 'soon' }, /expires.*expected a date/],
    [{ subject: 'raw' }, /subject.*expected a URN/],
    [{ kind: 'stale' }, /\.kind.*column/],
  ])('with %j is refused', async ([fields, message]) => {
    await expect(policyFrom(waiving(fields))).rejects.toThrow(message);
  });
});
