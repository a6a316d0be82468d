import { describe, expect, test } from 'vitest';
import { testResult } from '../../../dev/harness/dbt.ts';
import {
  type AspectRecord,
  assertion,
  assertionRun,
  column,
  dataset,
  lineage,
  model,
  record,
  schema,
  table,
} from '../../../dev/harness/estate.ts';
import { diffReports } from '../../../src/core/gate/diff.ts';
import {
  type Case,
  DAY,
  HOUR,
  NOW,
  churn,
  gate,
  healthy,
  mart,
  raw,
  remarksOf,
  waiver,
  without,
} from '../../support/gate.ts';

const base = healthy();
const [first, second] = ['urn:li:assertion:first', 'urn:li:assertion:second'];
const failing = (target: string, urn = first, more = {}) => [
  assertion(urn, target, more),
  assertionRun(urn, target, 'FAILURE', NOW),
];
const runs = (...results: [type: string, hoursAgo: number, partition?: string][]) => [
  ...base,
  assertion(first, raw),
  ...results.map(([type, hoursAgo, partition]) => assertionRun(first, raw, type, NOW - hoursAgo * HOUR, partition)),
];
const ofKind = (key: string, details: object) => [
  ...base,
  record(first, 'assertionInfo', { type: 'X', [key]: details }),
  assertionRun(first, raw, 'FAILURE', NOW),
];
const other = dataset('other');
const dbtRaw = dataset('raw', 'dbt');
const onlyUsed = { rules: { assertions: { columns: 'used' } } };
const onEmail = { fields: [column(raw, 'email')] };

const FAILED = 'high failed snowflake:raw';
const UNANSWERED = 'gap no-assertion-result snowflake:raw';

const fires: Case[] = [
  ['the result is in lower case', runs(['SUCCESS', 2], ['failure', 1]), [FAILED]],
  ['the run is dated in seconds', [...runs(['SUCCESS', 2]), assertionRun(first, raw, 'FAILURE', NOW / 1000)], [FAILED]],
  ['the latest run failed', runs(['SUCCESS', 2], ['FAILURE', 1]), [FAILED]],
  ['an older success is backfilled', runs(['FAILURE', 1], ['SUCCESS', 2]), [FAILED]],
  ['a success ties with it', runs(['FAILURE', 1], ['SUCCESS', 1]), [FAILED]],
  ['a later run has only started', runs(['FAILURE', 2], ['INIT', 1]), [FAILED]],
  ['another partition has succeeded since', runs(['FAILURE', 2, 'monday'], ['SUCCESS', 1, 'tuesday']), [FAILED]],
  [
    'one partition failed and another errored',
    runs(['FAILURE', 2, 'monday'], ['ERROR', 1, 'tuesday']),
    [FAILED, UNANSWERED],
  ],
  ['two on one table fail', [...base, ...failing(raw), ...failing(raw, second)], [FAILED]],
  ['one fails downstream too', [...base, ...failing(raw), ...failing(mart, second)], [FAILED]],
  [
    'the one upstream is waived',
    [...base, ...failing(raw), ...failing(mart, second)],
    ['high failed snowflake:mart', `waived ${FAILED}`],
    { waivers: [waiver({ rule: 'assertions', subject: 'snowflake:raw' })] },
  ],
  [
    'the one upstream counts for less',
    [...base, ...failing(raw), ...failing(mart, second)],
    ['high failed snowflake:mart', 'low failed snowflake:raw'],
    { rules: { assertions: { overrides: { match: 'raw', severity: 'low' } } } },
  ],
  [
    'it is on the dbt sibling',
    [...base, record(dbtRaw, 'siblings', { siblings: [raw] }), ...failing(dbtRaw)],
    [FAILED],
  ],
  ...['volumeAssertion', 'sqlAssertion', 'fieldAssertion', 'schemaAssertion', 'customAssertion'].map((key): Case => [
    `it is a ${key}`,
    ofKind(key, { entity: raw }),
    [FAILED],
  ]),
  ['its target is a column', ofKind('customAssertion', { entity: column(raw, 'amount') }), [FAILED], onlyUsed],
  ['it tests an unused column', [...base, ...failing(raw, first, onEmail)], [FAILED]],
  [
    'only used columns count, and it tests one',
    [...base, ...failing(raw, first, { fields: [column(raw, 'AMOUNT'), column(raw, 'email')] })],
    [FAILED],
    onlyUsed,
  ],
  ['only used columns count, and it tests the table', [...base, ...failing(raw)], [FAILED], onlyUsed],
  [
    'only used columns count, and they are not known',
    [...base, lineage(mart, [raw]), ...failing(raw, first, onEmail)],
    [FAILED],
    onlyUsed,
  ],
  [
    'every column counts, as the policy may spell out',
    [...base, ...failing(raw, first, onEmail)],
    [FAILED],
    { rules: { assertions: { columns: 'all' } } },
  ],
  [
    'an override for tables also fits the name of the model',
    [...base, ...failing(raw, first, onEmail)],
    [FAILED],
    { rules: { assertions: { overrides: { match: '*churn*', columns: 'used' } } } },
  ],
  [
    'such an override sets a severity',
    [...base, ...failing(raw)],
    ['low failed snowflake:raw'],
    { rules: { assertions: { overrides: { match: 'churn', severity: 'low' } } } },
  ],
];

const isQuiet: Case[] = [
  ['it has succeeded since', runs(['FAILURE', 2], ['SUCCESS', 1]), []],
  ['the partition has succeeded since', runs(['FAILURE', 2, 'monday'], ['SUCCESS', 1, 'monday']), []],
  ['it is deleted', [...base, ...failing(raw), record(first, 'status', { removed: true })], []],
  ['it tests freshness', ofKind('customAssertion', { entity: raw, type: 'dbt Freshness' }), []],
  [
    'its table feeds no used column',
    [
      ...base,
      ...table(other, ['x']),
      lineage(mart, [raw, other], { spend: [column(raw, 'amount')] }),
      ...failing(other),
    ],
    [],
  ],
  ['only used columns count, and it tests another', [...base, ...failing(raw, first, onEmail)], [], onlyUsed],
  [
    'the same holds for this table alone',
    [...base, ...failing(raw, first, onEmail)],
    [],
    { rules: { assertions: { overrides: { match: 'raw', columns: 'used' } } } },
  ],
  [
    'a field assertion tests another',
    ofKind('fieldAssertion', { entity: raw, fieldValuesAssertion: { field: { path: 'email' } } }),
    [],
    onlyUsed,
  ],
  [
    "the dbt sibling's tests another",
    [
      ...base,
      schema(dbtRaw, ['amount', 'email']),
      record(dbtRaw, 'siblings', { siblings: [raw] }),
      ...failing(dbtRaw, first, { fields: [column(dbtRaw, 'email')] }),
    ],
    [],
    onlyUsed,
  ],
];

const cannotTell: Case[] = [
  ['it never ran', runs(), [UNANSWERED]],
  ['its latest run errored', runs(['FAILURE', 2], ['ERROR', 1]), [UNANSWERED]],
  ['the model reaches no data', model(churn), ['gap no-data mlflow:churn']],
];

test.for([...fires, ...isQuiet, ...cannotTell])('when %s', async ([, records, expected, policy]) => {
  expect(await remarksOf('assertions', records, policy)).toEqual(expected);
});

test('with no assertions it is skipped, and with one that holds it passes', async () => {
  expect((await gate(base)).rules.assertions).toBe('skipped');
  expect((await gate(runs(['SUCCESS', 1]))).rules.assertions).toBe('pass');
});

test('a finding names the assertion and its partitions, and is dated by the last failed run', async () => {
  const records = [
    ...runs(['FAILURE', 2, 'tuesday'], ['FAILURE', 3, 'monday'], ['SUCCESS', 1, 'friday']),
    assertion(first, raw, { nativeType: 'not_null_amount' }),
  ];
  expect((await gate(records)).findings).toMatchObject([
    {
      message: 'The latest run of the assertion not_null_amount (partition monday, tuesday) on snowflake:raw failed.',
      evidenceTime: new Date(NOW - 2 * HOUR).toISOString(),
      path: [raw, mart, churn],
    },
  ]);
});

test('a failure that turns into an error is not fixed, though another assertion was unanswered all along', async () => {
  const before = [...runs(['FAILURE', 2]), assertion(second, raw)];
  const after = [...before, assertionRun(first, raw, 'ERROR', NOW)];
  expect(diffReports(churn, await gate(before), await gate(after))?.findings.gone).toMatchObject([
    { outcome: 'no-longer-checkable' },
  ]);
});

test('an assertion with no title and no partition goes by its id', async () => {
  const { findings } = await gate(ofKind('volumeAssertion', { entity: raw }));
  expect(findings[0]?.message).toMatch(/ the assertion first on snowflake:raw /);
});

test.for<[string, typeof base, typeof base, string]>([
  [
    'it succeeds, and another is new and has not run',
    runs(['FAILURE', 2]),
    [...runs(['SUCCESS', 1]), assertion(second, raw)],
    'fixed',
  ],
  ['its table is erased', runs(['FAILURE', 2]), without(base, raw), 'no-longer-checkable'],
  [
    'one of two ends in an error, as the other had before',
    [...runs(['FAILURE', 2, 'monday'], ['ERROR', 2, 'tuesday']), ...failing(raw, second)],
    [...runs(['SUCCESS', 1]), assertion(second, raw), assertionRun(second, raw, 'ERROR', NOW)],
    'no-longer-checkable',
  ],
])('what became of a failure when %s', async ([, before, after, outcome]) => {
  expect(diffReports(churn, await gate(before), await gate(after))?.findings.gone).toMatchObject([{ outcome }]);
});

test('a gap says which assertion never ran and which ended in an error', async () => {
  const { gaps } = await gate([...runs(['ERROR', 1]), assertion(second, raw)]);
  expect(gaps[0]?.message).toMatch(/first ended in an error, second never ran/);
});

describe('batches and severities', () => {
  const failed = ['high failed snowflake:mart'];
  const query = (partition: string) => ({ type: 'QUERY', partition });
  const day = (partition: string) => ({ type: 'PARTITION', partition });
  const [fail, pass] = ['FAILURE', 'SUCCESS'].map(
    (type) => (age: number, batch?: object) => testResult('gx', NOW - age, type, batch),
  ) as [Run, Run];
  type Run = (age: number, batch?: object) => AspectRecord;
  const withSeverity = (severity: string) => testResult('gx', NOW, { type: 'FAILURE', severity });

  test.for<[string, AspectRecord[], string[]]>([
    ['a query that a later one supersedes', [fail(2 * DAY, query('a')), pass(0, query('b'))], []],
    ['a query that ended in an error', [testResult('gx', NOW - DAY, 'ERROR', query('a')), pass(0, query('b'))], []],
    ['two queries of one run', [fail(60_000, query('a')), pass(0, query('b'))], failed],
    ['the latest query', [pass(2 * DAY, query('a')), fail(0, query('b'))], failed],
    ['a partition, and then the whole table', [fail(DAY, day('mon')), pass(0)], []],
    ['the whole table, and then a partition', [fail(90 * DAY), pass(0, day('mon'))], failed],
    ["yesterday's partition", [fail(DAY, day('mon')), pass(0, day('tue'))], failed],
    ['a partition of long ago', [fail(90 * DAY, day('may')), pass(0, day('aug'))], ['medium outdated snowflake:mart']],
    ['low severity', [withSeverity('low')], ['medium minor snowflake:mart']],
    ['medium severity', [withSeverity('MEDIUM')], failed],
    ['two severities at one instant', [withSeverity('HIGH'), withSeverity('LOW')], failed],
  ])('%s', async ([, results, expected]) => {
    expect(await remarksOf('assertions', [...healthy(), assertion('urn:li:assertion:gx', mart), ...results])).toEqual(
      expected,
    );
  });
});
