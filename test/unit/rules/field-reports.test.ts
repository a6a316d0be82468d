// Situations from the issue trackers of DataHub, dbt and MLflow.
import { describe, expect, test } from 'vitest';
import { dbtBuild, dbtModel, dbtNode, dbtSource, dbtTest, testResult } from '../../../dev/harness/dbt.ts';
import {
  type AspectRecord,
  PII,
  column,
  columnLineage,
  columnTagged,
  dataJob,
  dataset,
  deprecated,
  job,
  model,
  record,
  schema,
  table,
  written,
} from '../../../dev/harness/estate.ts';
import { DAY, NOW, churn, gate, mart, raw, remarksOf } from '../../support/gate.ts';

describe("a loader's one job for a whole database", () => {
  const [orders, staff, copyOfStaff] = [dataset('orders', 'postgres'), dataset('staff', 'postgres'), dataset('staff')];
  const own = columnLineage(raw, { amount: [column(orders, 'amount')] });
  const others = columnLineage(copyOfStaff, { pay: [column(staff, 'pay')] });
  const loaded = (fineGrainedLineages: object[], extra: string) => [
    ...table(orders, ['amount'], NOW),
    ...table(staff, ['pay'], NOW),
    ...table(raw, ['amount', extra], NOW),
    job(dataJob('sync'), [orders, staff], [raw, copyOfStaff], { fineGrainedLineages }),
    deprecated(staff),
    ...model(churn, [raw]),
  ];
  const gap = ['gap no-column-lineage snowflake:raw'];

  test('does not make a table depend on the sources of the others', async () => {
    expect(await remarksOf('deprecation', loaded([...own, ...others], 'note'))).toEqual([]);
  });

  test('does if it joins tables, or has no column lineage for this one', async () => {
    const joined = columnLineage(copyOfStaff, { pay: [column(staff, 'pay'), column(orders, 'amount')] });
    for (const lineages of [[...own, ...joined], others])
      expect(await remarksOf('deprecation', loaded(lineages, 'note'))).toEqual(['high deprecated postgres:staff']);
  });

  test('leaves a gap where a cap cut its column lineage short', async () => {
    expect(await remarksOf('pii', loaded(others, 'note'))).toEqual(gap);
  });

  test.for<[string, string[]]>([
    ['_FIVETRAN_SYNCED', []],
    ['_airbyte_extracted_at', []],
    ['_sdc_batched_at', []],
    ['_airbyte_data', gap],
    ['data', gap],
  ])('adds the column %s', async ([name, expected]) => {
    expect(await remarksOf('pii', loaded(own, name))).toEqual(expected);
  });
});

test('each run of a mapped task counts', async () => {
  const sources = ['eu', 'us'].map((region) => dataset(region));
  const runs = sources.flatMap((source, i) => {
    const run = `urn:li:dataProcessInstance:${i}`;
    return [
      record(run, 'dataProcessInstanceProperties', { created: { time: NOW - i * 60_000 } }),
      record(run, 'dataProcessInstanceRelationships', { parentTemplate: dataJob('load') }),
      record(run, 'dataProcessInstanceInput', { inputs: [source] }),
      record(run, 'dataProcessInstanceOutput', { outputs: [mart] }),
    ];
  });
  expect((await gate([...runs, ...model(churn, [mart])])).upstreamDatasets).toEqual([sources[0], mart, sources[1]]);
});

const project = [
  ...dbtSource('raw', ['amount']),
  ...dbtModel('mart', { spend: [raw, 'amount'] }),
  ...model(churn, [column(mart, 'spend')]),
];

describe("a wrong pair from GMS's hook", () => {
  const report = [
    ...dbtModel('report', { spend: [mart, 'spend'] }),
    columnTagged(dbtNode('report'), 'spend', PII),
    dbtTest('t', 'report'),
    testResult('t', NOW, 'FAILURE'),
  ];
  const failing = async (records: AspectRecord[]) =>
    Object.entries((await gate(records)).rules).flatMap(([rule, status]) => (status === 'fail' ? rule : []));
  const paired = record(mart, 'siblings', { siblings: [dbtNode('mart'), dbtNode('report')] });

  test('does not make a downstream model a part of the table', async () => {
    expect(await failing([...project, ...report, paired])).toEqual(await failing(project));
  });

  test('is not assumed of a node that has no other table', async () => {
    const nodeOnly = report.filter(({ urn }) => urn !== dataset('report'));
    expect(await failing([...project, ...nodeOnly, paired])).toContain('assertions');
  });
});

describe("dbt's statuses, as its connector passes them on", () => {
  const after = (nativeResults: object, severity?: string) => [
    ...project,
    dbtTest('t', 'mart'),
    testResult('t', NOW - DAY, 'SUCCESS'),
    testResult('t', NOW, { type: 'FAILURE', severity, nativeResults }),
  ];

  test.for<[string, AspectRecord[], string[]]>([
    ['no-op', after({ message: 'NO-OP' }, 'HIGH'), []],
    ['reused', after({ message: 'Reused: no new changes' }, 'HIGH'), []],
    ['success, which older releases took for a failure', after({ message: '' }), []],
    [
      'warn, before there were severities',
      after({ message: 'Got 3 results, configured to warn if != 0', failures: '3' }),
      ['medium minor snowflake:mart'],
    ],
    [
      'fail, before there were severities',
      after({ message: 'Got 1 result, configured to fail if != 0', failures: '1' }),
      ['high failed snowflake:mart'],
    ],
  ])('%s', async ([, records, expected]) => expect(await remarksOf('assertions', records)).toEqual(expected));

  test('a source that is past `warn_after` only warns', async () => {
    const check = record('urn:li:assertion:f', 'assertionInfo', {
      type: 'CUSTOM',
      customProperties: { dbt_unique_id: 'source.shop.app.raw' },
      customAssertion: { type: 'dbt Freshness', entity: raw },
    });
    const records = [...project, written(mart, NOW), check, testResult('f', NOW, { type: 'FAILURE', severity: 'LOW' })];
    expect(await remarksOf('freshness', records)).toEqual(['medium minor-assertion snowflake:raw']);
  });
});

test('a dynamic table is not stale because dbt has left its definition alone', async () => {
  const records = [...project, ...dbtModel('mart', { spend: [raw, 'amount'] }, 'dynamic_table')];
  expect(await remarksOf('freshness', [...records, ...dbtBuild('mart', NOW - 90 * DAY)])).toEqual([
    'gap no-writes snowflake:mart',
  ]);
});

test('a semantic view is judged by the tables under it', async () => {
  const records = [
    ...project,
    ...dbtModel('mart', { spend: [raw, 'amount'] }, 'semantic_view'),
    schema(mart, ['spend']),
  ];
  expect(await remarksOf('freshness', [...records, ...dbtBuild('mart', NOW), written(raw, NOW - 90 * DAY)])).toEqual([
    'medium dormant snowflake:raw',
  ]);
});
