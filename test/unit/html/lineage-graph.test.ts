import { expect, test } from 'vitest';
import {
  type AspectRecord,
  PII,
  TEAM,
  column,
  columnTagged,
  dataJob,
  dataset,
  deployment,
  feature,
  job,
  lineage,
  mlFeature,
  model,
  outcomes,
  record,
  table,
} from '../../../dev/harness/estate.ts';
import { lineageGraphOf } from '../../../src/core/gate/lineage-graph.ts';
import { shortName } from '../../../src/core/urn/urn.ts';
import { fold } from '../../../src/web/report/graph/fold.ts';
import { labelOf, shorten } from '../../../src/web/report/graph/labels.ts';
import { layOut } from '../../../src/web/report/graph/layout.ts';
import { type Port, pictureOf } from '../../../src/web/report/graph/picture.ts';
import { sceneOf } from '../../../src/web/report/graph/scene.ts';
import { NOW, catalogOf, churn, gate, healthy, mart, noLabel, policyFrom, raw } from '../../support/gate.ts';

async function graphOf(records: AspectRecord[], written?: object) {
  const report = await gate(records, written);
  const graph = await lineageGraphOf(
    { catalog: catalogOf(records), policy: (await policyFrom(written)).policy },
    report,
  );
  const edges = graph.edges.map((ends) => ends.map((end) => shortName(graph.nodes[end]!.urn)).join(' → ')).sort();
  return { report, graph, edges };
}

async function drawn(records: AspectRecord[], { rule = '', hasGraph = true } = {}) {
  const { report, graph } = await graphOf(records);
  const scene = sceneOf(report, hasGraph ? graph : undefined);
  const chosen = scene.trails.find(({ remark }) => remark.rule === rule);
  const drawing = layOut(pictureOf(scene, fold(scene, chosen), chosen));
  const name = ({ box, row }: Port) => {
    if (box.kind !== 'node') return box.kind === 'gap' ? `(${box.kinds.join()})` : `(${box.group.members.length})`;
    return labelOf(box.node.urn).title + (row === undefined ? '' : `#${box.rows[row]?.name}`);
  };
  const lines = drawing.lines.map(
    ({ from, to, style, isLit }) => `${name(from)} → ${name(to)} ${isLit ? 'lit' : style}`,
  );
  return { drawing, lines: lines.sort() };
}

const amountIsPii = columnTagged(raw, 'amount', PII);

test('the graph has tables, jobs, features and runs, siblings as one, and of the label only what it comes from', async () => {
  const [twin, events, unrelated] = [dataset('mart', 'dbt'), dataset('events'), dataset('unrelated')];
  const run = 'urn:li:dataProcessInstance:r1';
  const { graph, edges } = await graphOf([
    ...[raw, mart, twin, events, unrelated].flatMap((urn) => table(urn, ['spend'], NOW)),
    record(twin, 'siblings', { siblings: [mart], primary: true }),
    job(dataJob('load'), [raw], [twin]),
    ...feature(mlFeature('spend'), [mart]),
    record(run, 'dataProcessInstanceInput', { inputs: [raw] }),
    ...model(churn, undefined, { mlFeatures: [mlFeature('spend')], trainingJobs: [run] }),
    lineage(outcomes, [events, unrelated], { churned: [column(events, 'spend')] }),
  ]);
  expect(edges).toEqual([
    'feature features.spend → mlflow:churn',
    'job load → snowflake:mart',
    'run r1 → mlflow:churn',
    'snowflake:events → snowflake:outcomes',
    'snowflake:mart → feature features.spend',
    'snowflake:raw → job load',
    'snowflake:raw → run r1',
  ]);
  expect(graph.nodes[0]).toEqual({ urn: churn });
  expect(graph.nodes).toContainEqual({ urn: mart, siblings: [twin] });
  expect(graph.owners[churn]?.urns).toEqual([TEAM]);
});

test("the graph ends where the policy's limits end the gate's walk, and names the owners at a gap", async () => {
  const { edges, graph } = await graphOf(healthy(), { limits: { maxDepth: 1 } });
  expect(edges).toEqual(['snowflake:mart → mlflow:churn']);
  expect(graph.owners[mart]?.names).toEqual(['data-platform']);
});

test('a finding is drawn from column to column, with or without the graph, and choosing it moves nothing', async () => {
  const records = [...healthy(), amountIsPii];
  const [plain, lit] = [await drawn(records), await drawn(records, { rule: 'pii' })];
  expect(lit.lines).toEqual([
    'mart#spend → churn lit',
    'outcomes#churned → churn label',
    'raw#amount → mart#spend lit',
  ]);
  expect((await drawn(records, { rule: 'pii', hasGraph: false })).lines).toEqual(lit.lines);
  expect(lit.drawing.boxes.map(({ at }) => at)).toEqual(plain.drawing.boxes.map(({ at }) => at));
  expect(lit.drawing.lines.some(({ isBackward }) => isBackward)).toBe(false);
});

test('a gap in lineage is a broken edge, also for a model with no lineage at all', async () => {
  expect((await drawn([...healthy(), lineage(mart, [raw])])).lines).toContain('(no-column-lineage) → mart broken');
  expect((await drawn(model(churn, undefined, noLabel))).lines).toEqual(['(no-data) → churn broken']);
});

test('a deployment comes after the model, even when its gap is chosen', async () => {
  const records = [...healthy(), ...model(churn, [column(mart, 'spend')], { deployments: [deployment('live')] })];
  expect((await drawn(records, { rule: 'deployment-drift' })).lines.filter((line) => line.includes('live'))).toEqual([
    'churn → live lit',
  ]);
});

test('a cycle has one edge that runs backwards', async () => {
  const { drawing } = await drawn([...healthy(), lineage(raw, [mart])]);
  expect(drawing.lines.filter(({ isBackward }) => isBackward)).toHaveLength(1);
});

test('in a large lineage, a job between two drawn tables is folded into their edge', async () => {
  const others = Array.from({ length: 30 }, (_, i) => dataset(`other_${i}`));
  const { lines } = await drawn([
    ...healthy(),
    amountIsPii,
    job(dataJob('load'), [raw], [mart]),
    lineage(mart, [raw, ...others], { spend: [column(raw, 'amount')] }),
  ]);
  expect(lines.filter((line) => /raw|load|\(/.test(line))).toEqual([
    '(25) → mart plain',
    'raw#amount → mart#spend path',
  ]);
});

test.for([
  [dataset('db.sales.orders'), 'orders', 'snowflake · sales'],
  [dataset('bucket/day/part.csv', 's3'), 'part.csv', 's3'],
  [dataset('orders').replace('PROD', 'DEV'), 'orders', 'snowflake · DEV'],
  [dataJob('load'), 'load', 'job · nightly'],
  [churn.replace('churn', 'churn_1.2'), 'churn_1.2', 'model · mlflow'],
])('%s is labelled %s', ([urn, title, context]) => {
  expect(labelOf(urn!)).toEqual({ title, context });
});

test.for([
  ['orders', 'orders'],
  ['customer_orders_v12', 'custo…_v12'],
  ['顧客顧客顧客テーブル', '顧客…ブル'],
  ['a\u202eb', 'a\\u202eb'],
  ['👩‍👩‍👧'.repeat(6), '👩‍👩‍👧👩‍👩‍👧…👩‍👩‍👧👩‍👩‍👧'],
])('%j is shortened to %j', ([name, short]) => {
  expect(shorten(name!, 10)).toBe(short);
});
