import { expect, test } from 'vitest';
import {
  column,
  dataJob,
  dataset,
  feature,
  incident,
  job,
  lineage,
  mlFeature,
  model,
  record,
  table,
} from '../../../dev/harness/estate.ts';
import { flowOf } from '../../../src/core/urn/urn.ts';
import { type Case, NOW, churn, gate, healthy, mart, observed, raw, remarksOf } from '../../support/gate.ts';

const base = healthy();
const loader = dataJob('load');
const loaded = [...base, job(loader, [], [raw])];
const spend = mlFeature('spend');
const featureTable = 'urn:li:mlFeatureTable:(urn:li:dataPlatform:feast,customers)';
const featured = [
  ...base,
  ...feature(spend, [mart]),
  record(featureTable, 'mlFeatureTableProperties', { mlFeatures: [spend] }),
  ...model(churn, undefined, { mlFeatures: [spend] }),
];
const other = dataset('other');
const dbtRaw = dataset('raw', 'dbt');

const ON_RAW = 'high high snowflake:raw';

const fires: Case[] = [
  ...['critical', 'high', 'medium', 'low'].map((name, priority): Case => [
    `its priority is ${priority}`,
    [...base, incident('a', [raw], { priority })],
    [`${name} ${name} snowflake:raw`],
  ]),
  ['its priority is beyond the scale', [...base, incident('a', [raw], { priority: 9 })], ['low low snowflake:raw']],
  ['it has no priority', [...base, incident('a', [raw], { priority: undefined })], ['high no-priority snowflake:raw']],
  ['it is on two tables in a row', [...base, incident('a', [raw, mart])], [ON_RAW]],
  [
    'a graver one is downstream',
    [...base, incident('a', [raw]), incident('b', [mart], { priority: 0 })],
    ['critical critical snowflake:mart', ON_RAW],
  ],
  [
    'it is on the dbt sibling',
    [...base, record(dbtRaw, 'siblings', { siblings: [raw] }), incident('a', [dbtRaw])],
    [ON_RAW],
  ],
  ['it is on a used column', [...base, incident('a', [column(raw, 'amount')])], [ON_RAW]],
  ['it is on a column behind a gap', [...base, lineage(mart, [raw]), incident('a', [column(raw, 'email')])], [ON_RAW]],
  ['it is on the job that writes a table', [...loaded, incident('a', [loader])], ['high high job load']],
  ["it is on that job's flow", [...loaded, incident('a', [flowOf(loader)])], ['high high dataFlow nightly']],
  ['it is on a feature', [...featured, incident('a', [spend])], ['high high feature features.spend']],
  ['it is on a feature table', [...featured, incident('a', [featureTable])], ['high high feast:customers']],
  ['its id merely looks like ours', [...base, incident('regatech', [raw])], [ON_RAW]],
];

const isQuiet: Case[] = [
  ['there is none', base, []],
  ['it is resolved', [...base, incident('a', [raw]), incident('a', [raw], { state: 'RESOLVED' })], []],
  ['it is ours', [...base, incident('regate-1a2b', [raw])], []],
  ['it is on an unused column, and on a table elsewhere', [...base, incident('a', [column(raw, 'email'), other])], []],
  [
    'its table feeds no used column',
    [
      ...base,
      ...table(other, ['x']),
      lineage(mart, [raw, other], { spend: [column(raw, 'amount')] }),
      incident('a', [other]),
    ],
    [],
  ],
  ['its job is deleted', [...loaded, record(loader, 'status', { removed: true }), incident('a', [loader])], []],
];

const cannotTell: Case[] = [['the model reaches no data', model(churn), ['gap no-data mlflow:churn']]];

test.for([...fires, ...isQuiet, ...cannotTell])('when %s', async ([, records, expected, policy]) => {
  expect(await remarksOf('incidents', records, policy)).toEqual(expected);
});

test('a finding names its incidents, and is dated by the first', async () => {
  const records = [
    ...loaded,
    incident('a', [flowOf(loader)], { title: 'Late\nload', startedAt: NOW - 5 }),
    ...observed(NOW, incident('b', [flowOf(loader)])),
  ];
  expect((await gate(records)).findings).toMatchObject([
    {
      message: 'dataFlow nightly has 2 active incidents of high priority: "Late load", "b".',
      evidenceTime: new Date(NOW - 5).toISOString(),
      path: [flowOf(loader), loader, raw, mart, churn],
    },
  ]);
});

test('an incident with no start is dated by its record, if that has a date', async () => {
  const onJob = incident('a', [loader]);
  expect((await gate([...loaded, ...observed(NOW, onJob)])).findings).toMatchObject([
    { evidenceTime: new Date(NOW).toISOString(), path: [loader, raw, mart, churn] },
  ]);
  expect((await gate([...loaded, onJob])).findings).toMatchObject([{ evidenceTime: null }]);
});

test('an incident on the model or its group counts, unless it is over, ours, or on another version', async () => {
  const group = 'urn:li:mlModelGroup:(urn:li:dataPlatform:mlflow,churn,PROD)';
  const grouped = [...healthy(), ...model(churn, [column(mart, 'spend')], { groups: [group] })];
  const pathsWith = async (...args: Parameters<typeof incident>) =>
    (await gate([...grouped, incident(...args)])).findings
      .filter(({ rule }) => rule === 'incidents')
      .map(({ path }) => path);

  expect(await pathsWith('a', [churn])).toEqual([[churn]]);
  expect(await pathsWith('a', [group])).toEqual([[group, churn]]);
  expect(await pathsWith('a', [churn], { state: 'RESOLVED' })).toEqual([]);
  expect(await pathsWith('regate-a', [churn])).toEqual([]);
  expect(await pathsWith('a', [churn.replace('churn', 'churn_2')])).toEqual([]);
});
