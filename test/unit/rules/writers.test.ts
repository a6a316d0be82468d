import { describe, expect, test } from 'vitest';
import { dbtModel } from '../../../dev/harness/dbt.ts';
import {
  type AspectRecord,
  column,
  columnLineage,
  dataJob,
  dataset,
  job,
  lineage,
  model,
  record,
  table,
} from '../../../dev/harness/estate.ts';
import { shortName } from '../../../src/core/urn/urn.ts';
import { DAY, NOW, churn, gate, healthy, mart, observed, raw, without } from '../../support/gate.ts';

const legacy = dataset('legacy', 'postgres');
const [build, other] = [dataJob('build'), dataJob('other')];
const base = [...without(healthy(), mart, 'upstreamLineage'), ...table(legacy, ['amount'], NOW)];
const removed = (urn: string) => record(urn, 'status', { removed: true });
const runOf = (daysAgo: number) => `urn:li:dataProcessInstance:run-${daysAgo}`;

function run(daysAgo: number, inputs: string[], parentTemplate?: string) {
  return [
    record(runOf(daysAgo), 'dataProcessInstanceProperties', { created: { time: NOW - daysAgo * DAY } }),
    record(runOf(daysAgo), 'dataProcessInstanceRelationships', { parentTemplate }),
    record(runOf(daysAgo), 'dataProcessInstanceInput', { inputs }),
    record(runOf(daysAgo), 'dataProcessInstanceOutput', { outputs: [mart] }),
  ];
}

type Case = [name: string, records: AspectRecord[], tablesReached: string[]];

function cases(all: Case[]) {
  test.for(all)('%s', async ([, records, expected]) => {
    const { upstreamDatasets } = await gate([...base, ...records]);
    expect(upstreamDatasets.filter((urn) => urn === raw || urn === legacy).map(shortName)).toEqual(expected);
  });
}

const [CURRENT, OLD, BOTH] = [['snowflake:raw'], ['postgres:legacy'], ['postgres:legacy', 'snowflake:raw']];

describe('the runs that wrote a table', () => {
  const flow = 'urn:li:dataFlow:(spark,load,local)';
  cases([
    ['a later run of the task supersedes one', [...run(90, [legacy], build), ...run(1, [raw], build)], CURRENT],
    ['so does a later run of the same flow', [...run(90, [legacy], flow), ...run(1, [raw], flow)], CURRENT],
    [
      'so does newer lineage on the task',
      [...run(90, [legacy], build), ...observed(NOW, job(build, [raw], [mart]))],
      CURRENT,
    ],
    ['the last run adds to its task', [...run(0, [legacy], build), ...observed(NOW, job(build, [raw], [mart]))], BOTH],
    ["another task's run supersedes nothing", [...run(90, [legacy], other), ...run(1, [raw], build)], BOTH],
    ['nor does a run of no known task', [...run(90, [legacy]), ...run(1, [raw])], BOTH],
    ['nor does a run that names no input', [...run(90, [legacy], build), ...run(1, [], build)], OLD],
    [
      'the task now writes elsewhere',
      [...run(90, [legacy], other), job(other, [legacy], [dataset('elsewhere')]), job(build, [raw], [mart])],
      CURRENT,
    ],
    ['a deleted run gives way', [...run(2, [legacy]), removed(runOf(2)), job(build, [raw], [mart])], CURRENT],
  ]);
});

describe('a deleted task', () => {
  const fineGrainedLineages = columnLineage(mart, { spend: [column(legacy, 'amount')] });
  const deleted = [job(other, [legacy], [mart], { fineGrainedLineages }), ...run(90, [legacy], other), removed(other)];
  cases([
    ['gives way to another task, with its runs and columns', [...deleted, job(build, [raw], [mart])], CURRENT],
    ["gives way to the warehouse's lineage", [...deleted, lineage(mart, [raw])], CURRENT],
    ['gives way to dbt', [...deleted, ...dbtModel('mart', { spend: [raw, 'amount'] })], CURRENT],
    ['stays while it is the only lineage', deleted, OLD],
    ['stays beside a task that names no input', [...deleted, job(build, [], [mart])], OLD],
  ]);
});

describe('the order of tasks', () => {
  const report = dataset('report');
  const after = (inputs: string[], more = { inputDatajobs: [other] } as object) => job(build, inputs, [mart], more);
  cases([
    ['is no flow of data', [job(other, [legacy], [report]), after([raw])], CURRENT],
    [
      'nor as an edge',
      [job(other, [legacy], []), after([raw], { inputDatajobEdges: [{ destinationUrn: other }] })],
      CURRENT,
    ],
    [
      'nor for a training job',
      [
        job(other, [legacy], [report]),
        job(build, [raw], [], { inputDatajobs: [other] }),
        ...model(churn, undefined, { trainingJobs: [build] }),
      ],
      CURRENT,
    ],
    ['unless a table is handed over', [job(other, [legacy], [report]), after([raw, report])], BOTH],
    ['or the task names no table', [job(other, [legacy], []), after([])], OLD],
  ]);
});

describe("a training run's inputs", () => {
  const fit = 'urn:li:dataProcessInstance:fit';
  const logged = (name: string, original: string, context?: string) => [
    record(dataset(name, 'mlflow'), 'datasetProperties', { customProperties: { 'mlflow.data.context': context } }),
    lineage(dataset(name, 'mlflow'), [original], {}, 'COPY'),
  ];
  const trainedOn = (...names: string[]) => [
    ...model(churn, undefined, { trainingJobs: [fit] }),
    ...logged('main', raw, 'training'),
    record(fit, 'dataProcessInstanceInput', {
      inputEdges: ['main', ...names].map((name) => ({ destinationUrn: dataset(name, 'mlflow') })),
    }),
  ];
  const withContext =
    (expected: string[]) =>
    (context?: string): Case => [
      `logged as ${context}`,
      [...trainedOn('side'), ...logged('side', legacy, context)],
      expected,
    ];
  cases([
    ...[
      'eval',
      'Evaluation',
      'test',
      'testing',
      'validation',
      'val',
      'holdout',
      'held-out',
      'eval_set',
      'nontrain',
    ].map(withContext(CURRENT)),
    ...['train', 'train_test', 'features', 'latest', 'retrieval', undefined].map(withContext(BOTH)),
    ['logged twice, as a split of one table', [...trainedOn('side', 'side'), ...logged('side', legacy, 'eval')], BOTH],
    [
      'under the name that autolog gives them all',
      [...trainedOn('dataset'), ...logged('dataset', legacy, 'train')],
      CURRENT,
    ],
    ['under a name like it', [...trainedOn('dataset_v2'), ...logged('dataset_v2', legacy, 'train')], BOTH],
  ]);
});
