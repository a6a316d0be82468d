import { expect, test } from 'vitest';
import {
  column,
  columnLineage,
  dataJob,
  dataset,
  feature,
  job,
  lineage,
  mlFeature,
  mlModel,
  model,
  record,
  table,
} from '../../../dev/harness/estate.ts';
import { type Case, NOW, churn, gate, healthy, mart, raw, remarksOf, without } from '../../support/gate.ts';

const base = healthy();
const run = 'urn:li:dataProcessInstance:run1';
const spend = mlFeature('spend');
const reads = (more: object) => model(churn, undefined, more);
const declares = (text: string) => reads({ customProperties: { 'regate.inputs': text }, mlFeatures: [spend] });
const dbtRaw = dataset('raw', 'dbt');
const idleRun = record(run, 'dataProcessInstanceProperties', { name: 'r' });
const readsMart = record(churn, 'mlModelTrainingData', { trainingData: [{ dataset: mart }] });
const badDeclaration = ['gap bad-declaration mlflow:churn'];

const cases: Case[] = [
  ['all is there', base, []],
  ['the model names nothing', model(churn), ['gap no-data mlflow:churn']],
  ['the training run has no inputs', [...reads({ trainingJobs: [run] }), idleRun], ['gap no-data mlflow:churn']],
  ['an upstream was never ingested', without(base, raw), ['gap never-ingested snowflake:raw']],
  [
    'an upstream has only a status',
    [...without(base, raw), record(raw, 'status', { removed: false })],
    ['gap never-ingested snowflake:raw'],
  ],
  [
    'a table that feeds no used column was never ingested',
    [...base, lineage(mart, [raw, dataset('x')], { spend: [column(raw, 'amount')] })],
    [],
  ],
  [
    'a feature was never ingested',
    [...base, ...feature(spend, [mart]), ...reads({ mlFeatures: [spend, mlFeature('x')] })],
    ['gap never-ingested feature features.x'],
  ],
  [
    'one feature has no source',
    [
      ...base,
      ...feature(spend, [mart]),
      ...feature(mlFeature('x'), []),
      ...reads({ mlFeatures: [spend, mlFeature('x')] }),
    ],
    ['gap no-source feature features.x'],
  ],
  [
    'the declaration is a broken list',
    [...base, ...feature(spend, [mart]), ...declares('["snowflake:mart"')],
    badDeclaration,
  ],
  [
    'the declaration names no known table',
    [...base, ...feature(spend, [mart]), ...declares('["marts"]')],
    badDeclaration,
  ],
  [
    'the declaration has a mistyped environment',
    [...base, ...feature(spend, [mart]), ...declares(JSON.stringify([mart.replace('PROD', 'prd')]))],
    badDeclaration,
  ],
  [
    'the declaration is JSON-quoted twice',
    [...base, ...feature(spend, [mart]), ...declares(JSON.stringify('["snowflake:mart"]'))],
    [],
  ],
  [
    'one of two training runs has no inputs',
    [
      ...base,
      ...reads({ trainingJobs: [run, `${run}b`] }),
      record(run, 'dataProcessInstanceInput', { inputs: [mart] }),
      record(`${run}b`, 'dataProcessInstanceInput', { inputs: [] }),
    ],
    ['gap no-source run run1b'],
  ],
  [
    'a logged input is tied to no table',
    [
      ...reads({ trainingJobs: [run] }),
      record(run, 'dataProcessInstanceInput', { inputs: [dataset('frame', 'mlflow')] }),
      ...table(dataset('frame', 'mlflow'), ['x']),
    ],
    ['gap unresolved-reference mlflow:frame'],
  ],
  ['the walk is too deep', base, ['gap limit mlflow:churn'], { limits: { maxDepth: 1 } }],
  ['the walk is too wide', base, ['gap limit mlflow:churn'], { limits: { maxEntities: 1 } }],
  [
    'strict meets an unnamed source',
    base,
    ['gap unnamed-source snowflake:outcomes', 'gap unnamed-source snowflake:raw'],
    { extends: 'strict' },
  ],
  [
    'a declared input is misspelt',
    [...base, ...model(churn, [column(mart, 'spned')])],
    ['gap unknown-input snowflake:mart#spned'],
  ],
  ['its table has no schema to tell by', without(base, mart, 'schemaMetadata'), []],
  [
    'strict meets a named source',
    base,
    [],
    { extends: 'strict', rules: { lineage: { sources: ['snowflake:raw', 'outcomes'] } } },
  ],
  [
    'a source is named by its sibling',
    [...base, ...table(dbtRaw, ['amount']), record(raw, 'siblings', { siblings: [dbtRaw] })],
    [],
    { extends: 'strict', rules: { lineage: { sources: ['dbt:raw', 'outcomes'] } } },
  ],
  [
    'a job lists a column that its table lacks, which is no declaration',
    [
      ...base,
      ...reads({ trainingJobs: [dataJob('train')] }),
      job(dataJob('train'), [], [], { inputDatasetFields: [column(mart, 'gone')] }),
    ],
    [],
  ],
  [
    'the walk is cut before it reaches data',
    [...base, ...feature(spend, [mart]), ...reads({ mlFeatures: [spend] })],
    ['gap limit mlflow:churn'],
    { limits: { maxDepth: 1 } },
  ],
  [
    'declared inputs make up for a feature with no source',
    [...base, ...feature(spend, []), ...declares('["snowflake:mart"]')],
    [],
  ],
  [
    'training data makes up for a run with no inputs',
    [...base, ...reads({ trainingJobs: [run] }), idleRun, readsMart],
    [],
  ],
  [
    'a feature does too',
    [...base, ...feature(spend, [mart]), ...reads({ trainingJobs: [run], mlFeatures: [spend] }), idleRun],
    [],
  ],
  [
    'so do both',
    [...base, ...feature(spend, [mart]), ...reads({ trainingJobs: [run], mlFeatures: [spend] }), idleRun, readsMart],
    [],
  ],
  [
    'a parent model has no data',
    [
      ...base,
      ...reads({ trainingJobs: [run] }),
      record(run, 'dataProcessInstanceInput', { inputs: [mart, mlModel('parent')] }),
      ...model(mlModel('parent')),
    ],
    ['gap no-source mlflow:parent'],
  ],
  [
    'a logged input with no table has a sibling that was never ingested',
    [
      ...model(churn, [dataset('frame', 'mlflow')]),
      ...table(dataset('frame', 'mlflow'), ['x']),
      record(dataset('frame', 'mlflow'), 'siblings', { siblings: [dbtRaw] }),
    ],
    ['gap never-ingested dbt:raw', 'gap unresolved-reference mlflow:frame'],
  ],
];

test.for(cases)('when %s', async ([, records, expected, policy]) => {
  expect(await remarksOf('lineage', records, policy)).toEqual(expected);
});

test('a table that had upstreams is a gap while it has none', async () => {
  const extras = { [mart]: { hadUpstreams: true }, [raw]: { hadUpstreams: true } };
  expect((await gate(base, undefined, { extras })).gaps).toMatchObject([
    { rule: 'lineage', kind: 'lost-upstreams', subject: raw },
  ]);
});

const train = dataJob('train');
const trainedBy = (urn: string) => reads({ trainingJobs: [urn] });
const edgeTo = (urn: string) => [{ destinationUrn: urn }];

test.for<[string, ReturnType<typeof record>[], string[]]>([
  ['training data', [readsMart], [mart]],
  ['a feature', [...reads({ mlFeatures: [spend] }), ...feature(spend, [mart])], [mart]],
  [
    "a run's inputs",
    [...trainedBy(run), record(run, 'dataProcessInstanceInput', { inputs: [mart], inputEdges: edgeTo(raw) })],
    [mart, raw],
  ],
  [
    'a run that output the model',
    [
      record(run, 'dataProcessInstanceOutput', { outputEdges: edgeTo(churn) }),
      record(run, 'dataProcessInstanceInput', { inputs: [mart] }),
    ],
    [mart],
  ],
  [
    'a run that output a table',
    [
      readsMart,
      record(run, 'dataProcessInstanceOutput', { outputs: [mart] }),
      record(run, 'dataProcessInstanceInput', { inputs: [raw] }),
    ],
    [mart, raw],
  ],
  [
    'a model that a run read',
    [
      ...trainedBy(run),
      record(run, 'dataProcessInstanceInput', { inputs: [mlModel('base')] }),
      { ...readsMart, urn: mlModel('base') },
    ],
    [mart],
  ],
  [
    "a job's input edges and fields",
    [
      ...trainedBy(train),
      job(train, [], [], { inputDatasetEdges: edgeTo(mart), inputDatasetFields: [column(raw, 'a')] }),
    ],
    [mart, raw],
  ],
  [
    'an earlier job',
    [
      ...trainedBy(train),
      job(train, [], [], { inputDatajobEdges: edgeTo(dataJob('prep')) }),
      job(dataJob('prep'), [raw], [mart]),
    ],
    [raw],
  ],
  [
    "a job's output fields",
    [readsMart, job(train, [raw], [], { outputDatasetFields: [column(mart, 'a')] })],
    [mart, raw],
  ],
  [
    "a job's column lineage alone",
    [
      readsMart,
      job(train, [dataset('x')], [], { fineGrainedLineages: columnLineage(mart, { a: [column(raw, 'a')] }) }),
    ],
    [mart, raw],
  ],
  ["a table's column lineage alone", [readsMart, lineage(mart, [], { a: [column(raw, 'a')] })], [mart, raw]],
  ['a sibling link held by the other side', [readsMart, record(raw, 'siblings', { siblings: [mart] })], [mart, raw]],
  ['a cycle', [readsMart, lineage(mart, [raw]), lineage(raw, [mart])], [mart, raw]],
  [
    'nothing for evaluation data or downstream jobs',
    [
      ...reads({ downstreamJobs: [train] }),
      job(train, [raw], []),
      record(churn, 'mlModelEvaluationData', { evaluationData: [{ dataset: mart }] }),
    ],
    [],
  ],
])('the walk follows %s', async ([, records, datasets]) => {
  expect((await gate([...model(churn), ...records])).upstreamDatasets).toEqual(datasets);
});

test("the upstreams that dbt's past runs name are not today's", async () => {
  const [node, labels] = [dataset('mart', 'dbt'), dataset('labels')];
  const build = (id: number, ...inputs: string[]) => [
    record(`urn:li:dataProcessInstance:build${id}`, 'dataProcessInstanceInput', { inputs }),
    record(`urn:li:dataProcessInstance:build${id}`, 'dataProcessInstanceOutput', { outputs: [node] }),
  ];
  const today = [
    ...[raw, node, mart, labels].flatMap((urn) => table(urn, ['x'], NOW)),
    lineage(node, [raw], { x: [column(raw, 'x')] }),
    lineage(mart, [node], {}, 'COPY'),
    ...model(churn, [column(mart, 'x')]),
  ];
  const builds = [build(0, raw, labels), ...Array.from({ length: 20 }, (_, day) => build(day + 1, raw))].flat();
  expect(await gate([...today, ...builds], { limits: { maxEntities: 10 } })).toMatchObject({
    verdict: 'pass',
    upstreamDatasets: [node, mart, raw],
  });
});

test("a source that Feast's connector could not name is not said to need ingesting", async () => {
  const { gaps } = await gate([
    ...model(churn, undefined, { mlFeatures: [spend] }),
    ...feature(spend, [dataset('unknown', 'unknown')]),
  ]);
  expect(gaps.find(({ kind }) => kind === 'never-ingested')).toMatchObject({
    message: expect.stringContaining('could not tell which table'),
    fix: expect.stringMatching(/^To name the table, declare/),
  });
});

test('a chain of 900 tables is walked to its end', async () => {
  const chain = Array.from({ length: 900 }, (_, i) => dataset(`t${i}`));
  const report = await gate([
    ...chain.flatMap((urn) => table(urn, ['x'])),
    ...chain.slice(1).map((from, i) => lineage(chain[i]!, [from], { x: [column(from, 'x')] })),
    ...model(churn, [chain[0]!]),
  ]);
  expect(report.assumedSources).toEqual([dataset('outcomes'), dataset('t899')]);
});
