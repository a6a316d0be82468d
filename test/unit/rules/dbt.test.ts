import { describe, expect, test } from 'vitest';
import { dbtBuild, dbtModel, dbtNode, dbtSource, dbtTest, testResult } from '../../../dev/harness/dbt.ts';
import {
  type AspectRecord,
  PII,
  column,
  dataset,
  lineage,
  model,
  record,
  schema,
  written,
} from '../../../dev/harness/estate.ts';
import { Overlay } from '../../../src/commands/impact/overlay.ts';
import { editsOfRecords } from '../../../src/commands/impact/record-edits.ts';
import { AspectLog } from '../../../src/datahub/files/metadata-files.ts';
import {
  type Case,
  DAY,
  HOUR,
  NOW,
  asProposals,
  catalogOf,
  churn,
  gate,
  healthy,
  mart,
  raw,
  remarksOf,
  without,
} from '../../support/gate.ts';

const labelled = { fieldPath: 'amount', globalTags: { tags: [{ tag: PII }] } };
const martAs = (materialization?: string) => dbtModel('mart', { spend: [raw, 'amount'] }, materialization);
/** dbt is the only connector. */
const project = [...dbtSource('raw', ['amount']), ...martAs(), ...model(churn, [column(mart, 'spend')])];

function cases(rule: string, table: Case[]) {
  test.for(table)('%s', async ([, records, expected, policy]) => {
    expect(await remarksOf(rule, records, policy)).toEqual(expected);
  });
}

describe('siblings in a file', () => {
  const siblingsOf = (urn: string, records: AspectRecord[]) => catalogOf(records).entity(urn).facts.siblings;

  test('a label on a source reaches the model, with or without the warehouse', async () => {
    for (const records of [project, healthy()]) {
      const report = await gate([...records, ...dbtSource('raw', [labelled])]);
      expect(report.findings.filter(({ rule }) => rule === 'pii')).toMatchObject([{ subject: column(raw, 'amount') }]);
    }
  });

  test('dbt alone leaves no gap in the lineage', async () => {
    expect(await remarksOf('lineage', project)).toEqual([]);
  });

  const table = dataset('eu.shop.orders', 'bigquery');
  const node = dbtNode('shop.ORDERS');
  test.for<[string, AspectRecord[], string[] | undefined]>([
    ['a table and its node, under another instance and case', [lineage(table, [node], {}, 'COPY')], [node]],
    ['the same beside lineage from the warehouse', [lineage(table, [raw, node])], [node]],
    ['a table with two upstreams in dbt', [lineage(table, [node, dbtNode('old.orders')])], undefined],
    ['a table that merely reads a node', [lineage(table, [dbtNode('shop.customers')])], undefined],
    [
      'a source in the older spelling',
      [lineage(node, [table]), record(node, 'subTypes', { typeNames: ['source'] })],
      [node],
    ],
    [
      'a model with one upstream',
      [lineage(node, [table]), record(node, 'subTypes', { typeNames: ['Model'] })],
      undefined,
    ],
  ])('%s', ([, records, expected]) => {
    expect(siblingsOf(table, records)).toEqual(expected);
  });

  async function ingest(stored: AspectRecord[], changed: readonly AspectRecord[]) {
    const projection = { prefix: 'regate', now: NOW };
    const log = new AspectLog(projection);
    for (const proposal of asProposals(stored)) log.apply(proposal);
    const records = asProposals([...changed]).map((value) => ({ value, line: () => 1 }));
    const overlay = new Overlay(log.toFacts(), NOW);
    await overlay.apply(await editsOfRecords('dbt.json', records, log, projection));
    return overlay.edited().map(({ after, slots }) => [after.urn, slots.sort()]);
  }

  test('`impact` pairs a new source, by the file or by what is stored', async () => {
    const source = dbtSource('raw', ['amount']);
    expect(await ingest(healthy(), source)).toContainEqual([raw, ['siblings']]);
    expect(await ingest([...healthy(), ...source.slice(0, 2)], source.slice(2))).toContainEqual([raw, ['siblings']]);
  });

  test('`impact` sees no change in the same project, and only a write in a new build', async () => {
    expect(await ingest(project, project)).toEqual([]);
    expect(await ingest(project, dbtBuild('mart', NOW))).toEqual([[dbtNode('mart'), ['operation']]]);
  });
});

describe('siblings that came late', () => {
  const seed = [
    ...without(project, dbtNode('raw')),
    schema(dbtNode('raw'), ['amount']),
    lineage(raw, [dbtNode('raw')]),
  ];
  const lost = async (records: AspectRecord[], ...marked: string[]) => {
    const extras = Object.fromEntries(marked.map((urn) => [urn, { hadUpstreams: true }]));
    const { gaps } = await gate(records, undefined, { extras });
    return gaps
      .filter(({ rule, kind }) => rule === 'lineage' && kind === 'lost-upstreams')
      .map(({ subject }) => subject);
  };

  test('cost a source or a seed no upstream', async () => {
    expect(await lost(project, dbtNode('raw'))).toEqual([]);
    expect(await lost(seed, raw)).toEqual([]);
  });

  test('hide no real loss', async () => {
    expect(await lost(project, raw, dbtNode('raw'))).toEqual([raw]);
    expect(await lost([...project, lineage(dbtNode('mart'), [])], mart, dbtNode('mart'))).toEqual([mart]);
  });
});

describe('a build as a write', () => {
  const daily = { rules: { freshness: { overrides: [{ match: { name: 'mart' }, maxAge: '1d' }] } } };
  const old = [...project, ...dbtBuild('mart', NOW - 9 * DAY)];
  const stale = ['high stale snowflake:mart'];
  const modified = record(mart, 'datasetProperties', { lastModified: { time: NOW } });
  cases('freshness', [
    ['no build', project, ['gap no-writes snowflake:mart'], daily],
    ['an old build', old, stale, daily],
    ['a recent build', [...old, ...dbtBuild('mart', NOW - HOUR)], [], daily],
    ['a result that comes before its run', [...old, ...dbtBuild('mart', NOW - HOUR).toReversed()], [], daily],
    ['a build that failed', [...old, ...dbtBuild('mart', NOW - HOUR, 'FAILURE')], stale, daily],
    ['a build that has not ended', [...old, ...dbtBuild('mart', NOW - HOUR).slice(0, 2)], stale, daily],
    ['a compilation', [...old, ...dbtBuild('mart', NOW - HOUR, 'SUCCESS', 0)], stale, daily],
    ["another node's build", [...old, ...dbtBuild('other', NOW - HOUR)], stale, daily],
    ['a later write that the warehouse saw', [...old, written(mart, NOW)], [], daily],
    ['a later change that the warehouse saw', [...old, modified], [], daily],
    [
      'a view that is rebuilt over a table that is not',
      [...project, ...martAs('view'), ...dbtBuild('mart', NOW), written(raw, NOW - 9 * DAY)],
      ['high stale snowflake:raw'],
      daily,
    ],
    [
      'a materialized view',
      [...old, ...martAs('materialized_view'), record(dbtNode('mart'), 'viewProperties', { materialized: false })],
      stale,
      daily,
    ],
    [
      'an ephemeral model, which is never built',
      [
        ...project,
        ...dbtModel('step', { amount: [raw, 'amount'] }, 'ephemeral'),
        ...dbtModel('mart', { spend: [dbtNode('step'), 'amount'] }),
        ...dbtBuild('mart', NOW),
        written(raw, NOW),
      ],
      [],
      { rules: { freshness: { maxAge: '1d' } } },
    ],
  ]);
});

describe('a test', () => {
  const failed = ['high failed snowflake:mart'];
  const failure = (nativeResults: object, severity = 'HIGH') => ({ type: 'FAILURE', severity, nativeResults });
  const rows = failure({ message: 'Got 4 results, configured to fail if != 0', failures: '4' });
  const after = (first: string | object, then: object) => [
    ...project,
    dbtTest('t', 'mart'),
    testResult('t', NOW - DAY, first),
    testResult('t', NOW, then),
  ];
  const relationship = (on: string, node: string, to: string, child: string) => [
    ...project,
    dbtTest('t', on, { node, nativeParameters: { to, field: 'id', model: `{{ get_where_subquery(${child}) }}` } }),
    testResult('t', NOW, rows),
  ];
  const named = (id: string) => [...project, dbtTest(id, 'mart'), testResult(id, NOW, rows)];
  const failedAt = (time: number, on = 'mart') => [...project, dbtTest('t', on), testResult('t', time, rows)];
  const otherTest = [dbtTest('u', 'mart'), testResult('u', NOW, 'SUCCESS')];

  cases('assertions', [
    ['that was skipped after a pass', after('SUCCESS', failure({ message: '' })), []],
    ['that was skipped in so many words', after('SUCCESS', failure({ message: 'SKIPPED' })), []],
    ['that was skipped after a failure', after(rows, failure({ message: '' })), failed],
    ['that found rows and gave no message', after('SUCCESS', failure({ message: '', failures: '2' })), failed],
    ['that failed with no details', after('SUCCESS', failure({})), failed],
    [
      'that could not run',
      after('SUCCESS', failure({ message: 'Database Error in test t\n  timeout' })),
      ['gap no-assertion-result snowflake:mart'],
    ],
    ['that only warns', after('SUCCESS', { ...rows, severity: 'LOW' }), ['medium minor snowflake:mart']],

    ['of a relationship, on the parent', relationship('mart', 'model.shop.mart', "ref('mart')", "ref('kids')"), []],
    [
      'of a relationship, on a versioned parent in another package',
      relationship('mart', 'model.core.mart.v2', 'ref("core", "mart", v=2)', "ref('kids')"),
      [],
    ],
    [
      'of a relationship, on a source whose child has its name',
      relationship('raw', 'source.shop.app.raw', "source('app', 'raw')", "ref('raw')"),
      [],
    ],
    ['of a relationship, on the child', relationship('mart', 'model.shop.mart', "ref('top')", "ref('mart')"), failed],
    [
      'of a relationship, on a child with the name of its source',
      relationship('mart', 'model.shop.mart', "source('app', 'mart')", "ref('mart')"),
      failed,
    ],
    ['of a relationship to itself', relationship('mart', 'model.shop.mart', "ref('mart')", "ref('mart')"), failed],
    ['of a relationship by name alone, on the parent', named('relationships_kids_mart_id__id__ref_mart_'), []],
    ['of a relationship by name alone, on the child', named('relationships_mart_top_id__id__ref_top_'), failed],
    ['of a relationship by name alone, to a longer name', named('relationships_mart_x__id__ref_top_mart_'), failed],

    [
      'that stateful ingestion deleted',
      [...failedAt(NOW), record('urn:li:assertion:t', 'status', { removed: true })],
      [],
    ],
    ['that failed long ago, when dbt last ran', failedAt(NOW - 90 * DAY), failed],
    ['that runs weekly', [...failedAt(NOW - 8 * DAY), ...otherTest], failed],
    [
      'that other tests have left behind',
      [...failedAt(NOW - 20 * DAY), ...otherTest],
      ['medium outdated snowflake:mart'],
    ],
    [
      'of a source that builds have left behind',
      [...failedAt(NOW - 20 * DAY, 'raw'), ...dbtBuild('mart', NOW)],
      ['medium outdated snowflake:raw'],
    ],
  ]);

  test('has a fix that names stateful ingestion once later runs have left it out', async () => {
    const fixOf = async (time: number) =>
      (await gate([...failedAt(time), ...otherTest])).findings.find(({ rule }) => rule === 'assertions')?.fix;
    expect(await fixOf(NOW - 1000)).toBe('Repair the data or correct the assertion, then run it again.');
    expect(await fixOf(NOW - 2 * HOUR)).toContain('stateful_ingestion');
  });
});

describe("a snapshot's own columns", () => {
  const reading = (name: string, materialization: string) => [
    ...project,
    ...martAs(materialization),
    schema(dbtNode('mart'), ['spend', name]),
    ...model(churn, [column(mart, name)]),
  ];
  const gapsOf = async (name: string, materialization = 'snapshot') =>
    (await remarksOf('pii', reading(name, materialization))).filter((each) => each.includes('no-column-lineage'));

  test.for(['dbt_valid_from', 'DBT_VALID_TO', 'dbt_scd_id', 'dbt_updated_at', 'dbt_is_deleted'])(
    '%s needs no lineage',
    async (name) => expect(await gapsOf(name)).toEqual([]),
  );

  test('other columns do, and so do those names on a model', async () => {
    expect(await gapsOf('dbt_owner')).toHaveLength(1);
    expect(await gapsOf('dbt_valid_from', 'table')).toHaveLength(1);
  });
});
