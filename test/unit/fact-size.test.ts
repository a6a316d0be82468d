import { expect, test } from 'vitest';
import {
  type AspectRecord,
  PII,
  assertion,
  column,
  columnTagged,
  dataJob,
  dataset,
  incident,
  job,
  mlFeature,
  model,
  record,
  schema,
  table,
} from '../../dev/harness/estate.ts';
import { project } from '../../src/core/facts/project.ts';
import { NOW, churn, gate, mart, raw } from '../support/gate.ts';

const names = Array.from({ length: 2000 }, (_, i) => `c${i}`);
const columnsOf = (urn: string) => names.map((name) => column(urn, name));
const tablesLike = (stem: string) => names.map((name) => dataset(`${stem}_${name}`));
const oneOfEach = (stem: string) => tablesLike(stem).map((urn) => column(urn, 'x'));
const entry = (upstreams: string[], downstreams: string[]) => ({
  fineGrainedLineages: [
    { upstreamType: 'FIELD_SET', upstreams, downstreamType: 'FIELD_SET', downstreams, transformOperation: 'COPY' },
  ],
});
const [loader, run] = [dataJob('loader'), 'urn:li:dataProcessInstance:run'];
const wideJob = job(loader, [raw], [mart], entry(columnsOf(raw), columnsOf(mart)));

test.for<[string, AspectRecord]>([
  ['columns by columns on a job', wideJob],
  ['tables by tables on a job', job(loader, [], [], entry(oneOfEach('a'), oneOfEach('b')))],
  [
    'whole tables into columns',
    record(mart, 'upstreamLineage', { upstreams: [], ...entry(tablesLike('a'), columnsOf(mart)) }),
  ],
  [
    'one long name from many',
    record(mart, 'upstreamLineage', { upstreams: [], ...entry(columnsOf(raw), [column(mart, 'x'.repeat(5000))]) }),
  ],
  [
    "a job's columns",
    job(loader, [], [], { inputDatasetFields: columnsOf(raw), outputDatasetFields: columnsOf(mart) }),
  ],
  ['a schema', schema(raw, names)],
  ["a run's outputs", record(run, 'dataProcessInstanceOutput', { outputs: tablesLike('a'), outputEdges: [] })],
  ['an assertion', assertion('urn:li:assertion:a', raw, { fields: columnsOf(raw) })],
  ['an incident', incident('outage', columnsOf(raw))],
  [
    'a feature table',
    record('urn:li:mlFeatureTable:(urn:li:dataPlatform:feast,f)', 'mlFeatureTableProperties', {
      mlFeatures: names.map(mlFeature),
      description: 'Features',
    }),
  ],
])('the fact of %s is no larger than its aspect', ([, { urn, aspect, value }]) => {
  const facts = project(urn, aspect, value, { prefix: 'regate', now: NOW }).map(({ fact }) => fact);
  expect(JSON.stringify(facts).length).toBeLessThanOrEqual(JSON.stringify(value).length);
});

test('a label still flows through an entry of 2,000 by 2,000 columns', async () => {
  const { findings } = await gate([
    ...table(raw, names, NOW),
    ...table(mart, names, NOW),
    wideJob,
    columnTagged(raw, 'c1999', PII),
    ...model(churn, [column(mart, 'c7')]),
  ]);
  expect(findings).toMatchObject([{ rule: 'pii', subject: column(raw, 'c1999') }]);
});
