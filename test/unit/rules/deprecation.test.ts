import { expect, test } from 'vitest';
import {
  column,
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
} from '../../../dev/harness/estate.ts';
import { type Case, churn, gate, healthy, mart, raw, remarksOf, waiver, without } from '../../support/gate.ts';

const base = healthy();
const removed = (urn: string) => record(urn, 'status', { removed: true });
const side = dataset('side');
const dbtRaw = dataset('raw', 'dbt');
const withSibling = [...base, record(raw, 'siblings', { siblings: [dbtRaw] })];
const readsSibling = [
  ...withSibling,
  schema(dbtRaw, ['amount']),
  lineage(mart, [dbtRaw], { spend: [column(dbtRaw, 'amount')] }),
];
const run = 'urn:li:dataProcessInstance:run';
const wroteMart = record(run, 'dataProcessInstanceOutput', { outputs: [mart] });
const oldJob = [job(dataJob('old'), [raw], [mart]), removed(dataJob('old'))];
const spend = mlFeature('spend');

const featureTable = 'urn:li:mlFeatureTable:(urn:li:dataPlatform:feast,customers)';

const cases: Case[] = [
  ['nothing is deprecated', base, []],
  ['an upstream is deprecated', [...base, deprecated(raw)], ['high deprecated snowflake:raw']],
  ['a deprecation was lifted', [...base, deprecated(raw, false)], []],
  [
    'the older aspect says so',
    [...base, record(raw, 'datasetDeprecation', { deprecated: true })],
    ['high deprecated snowflake:raw'],
  ],
  ['an upstream is soft-deleted', [...base, removed(raw)], ['critical deleted snowflake:raw']],
  ['a whole chain is deprecated', [...base, deprecated(raw), deprecated(mart)], ['high deprecated snowflake:raw']],
  [
    'a waived upstream does not hide the next',
    [...base, deprecated(raw), deprecated(mart)],
    ['high deprecated snowflake:mart', 'waived high deprecated snowflake:raw'],
    { waivers: [waiver({ rule: 'deprecation', subject: 'snowflake:raw' })] },
  ],
  [
    'a deprecated table feeds no used column',
    [...base, deprecated(side), lineage(mart, [raw, side], { spend: [column(raw, 'amount')] })],
    [],
  ],
  [
    'a deprecated table is upstream of a gap',
    [...base, deprecated(side), lineage(mart, [raw, side])],
    ['high deprecated snowflake:side'],
  ],
  [
    'a used column is deprecated',
    [...base, deprecated(column(raw, 'amount'))],
    ['high deprecated snowflake:raw#amount'],
  ],
  ['an unused column is deprecated', [...base, deprecated(column(raw, 'email'))], []],
  ['the sibling is deprecated', [...withSibling, deprecated(dbtRaw)], ['high deprecated snowflake:raw']],
  ['a sibling that nothing reads is deleted', [...withSibling, removed(dbtRaw)], []],
  [
    'the container is deprecated',
    [...base, record(raw, 'container', { container: 'urn:li:container:old' }), deprecated('urn:li:container:old')],
    ['high deprecated container old'],
  ],
  [
    'a feature is deprecated',
    [...base, ...model(churn, undefined, { mlFeatures: [spend] }), ...feature(spend, [mart]), deprecated(spend)],
    ['high deprecated feature features.spend'],
  ],
  ['the only job that writes a table is deleted', [...base, ...oldJob], ['critical deleted job old']],
  ['another job has taken over', [...base, ...oldJob, job(dataJob('new'), [raw], [mart])], []],
  [
    'the flow of its only job is deprecated',
    [...base, job(dataJob('build'), [raw], [mart]), deprecated('urn:li:dataFlow:(airflow,nightly,prod)')],
    ['high deprecated dataFlow nightly'],
  ],
  [
    'a feature table is deprecated',
    [
      ...base,
      ...model(churn, undefined, { mlFeatures: [spend] }),
      ...feature(spend, [mart]),
      record(featureTable, 'mlFeatureTableProperties', { mlFeatures: [spend] }),
      deprecated(featureTable),
    ],
    ['high deprecated feast:customers'],
  ],
  ['the model reaches no data', model(churn), ['gap no-data mlflow:churn']],
  ['the table is deleted and its sibling is not', [...withSibling, removed(raw)], ['critical deleted snowflake:raw']],
  [
    'the table is deleted, and only its sibling is read',
    [...readsSibling, removed(raw)],
    ['critical deleted snowflake:raw'],
  ],
  ['a sibling that is read is deleted', [...readsSibling, removed(dbtRaw)], ['critical deleted snowflake:raw']],
  ['a deleted sibling is read by its own table alone', [...withSibling, lineage(raw, [dbtRaw]), removed(dbtRaw)], []],
  ['a used column is deleted', [...base, removed(column(raw, 'amount'))], ['critical deleted snowflake:raw#amount']],
  ['a deprecated column has left the schema', [...base, schema(raw, ['email']), deprecated(column(raw, 'amount'))], []],
  [
    'a column is deprecated on a deleted sibling',
    [...withSibling, schema(dbtRaw, ['amount']), deprecated(column(dbtRaw, 'amount')), removed(dbtRaw)],
    [],
  ],
  [
    'a column is deprecated in a table with no schema',
    [...without(base, raw, 'schemaMetadata'), deprecated(column(raw, 'amount'))],
    [],
  ],
  [
    "a column is deprecated in a table that has only its sibling's schema",
    [...without(withSibling, raw, 'schemaMetadata'), schema(dbtRaw, ['amount']), deprecated(column(raw, 'amount'))],
    ['high deprecated snowflake:raw#amount'],
  ],
  ['a past run that wrote a table is deleted', [...base, wroteMart, removed(run)], []],
  ['a past run is no job that has taken over', [...base, ...oldJob, wroteMart], ['critical deleted job old']],
  [
    'a job of a live flow has taken over from a deprecated flow',
    [
      ...base,
      job(dataJob('build'), [raw], [mart]),
      job(dataJob('build').replace('nightly', 'hourly'), [raw], [mart]),
      deprecated('urn:li:dataFlow:(airflow,nightly,prod)'),
    ],
    [],
  ],
];

test.for(cases)('when %s', async ([, records, expected, policy]) => {
  expect(await remarksOf('deprecation', records, policy)).toEqual(expected);
});

test("a table's path is the one that the used column takes, not a shorter one", async () => {
  const detour = [
    ...table(side, ['x']),
    lineage(side, [raw], { x: [column(raw, 'amount')] }),
    lineage(mart, [raw, side], { spend: [column(side, 'x')] }),
  ];
  expect((await gate([...base, ...detour, deprecated(raw)])).findings[0]?.path).toEqual([raw, side, mart, churn]);
});

test("a container's path runs inwards to its table", async () => {
  const [inner, middle, outer] = ['urn:li:container:inner', 'urn:li:container:middle', 'urn:li:container:outer'];
  const within = (urn: string, container: string) => record(urn, 'container', { container });
  const { findings } = await gate([
    ...base,
    within(raw, inner),
    within(inner, middle),
    within(middle, outer),
    deprecated(middle),
  ]);
  expect(findings.map(({ path }) => path)).toEqual([[middle, inner, raw, mart, churn]]);
});
