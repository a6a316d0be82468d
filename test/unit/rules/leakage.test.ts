import { expect, test } from 'vitest';
import {
  column,
  columnLineage,
  columnTagged,
  dataJob,
  dataset,
  feature,
  job,
  lineage,
  mlFeature,
  model,
  record,
  schema,
  table,
  tagged,
} from '../../../dev/harness/estate.ts';
import { diffReports } from '../../../src/core/gate/diff.ts';
import {
  type Case,
  NOW,
  churn,
  gate,
  labelled,
  mart,
  noLabel,
  raw,
  remarksOf,
  waiver,
  without,
} from '../../support/gate.ts';

const labels = dataset('labels');
const label = column(labels, 'churned');
const spend = column(mart, 'spend');
const amount = column(raw, 'amount');
const cancelled = column(raw, 'cancelled_at');
const tag = (name: string) => `urn:li:tag:${name}`;

const martFrom = (...sources: string[]) =>
  lineage(mart, [raw, ...(sources.some((each) => each.includes(labels)) ? [labels] : [])], {
    spend: sources,
    visits: [],
  });
const labelFrom = (...sources: string[]) => lineage(labels, [raw, mart], { churned: sources });
const reading = (inputs?: string[], more = {}) => model(churn, inputs, { ...labelled(label), ...more });

/** The input comes from `amount`, the label from `cancelled_at`. */
const base = [
  ...table(raw, ['amount', 'cancelled_at', 'customer_id', 'id', 'paid'], NOW),
  ...table(mart, ['spend', 'visits'], NOW),
  ...table(labels, ['churned', 'segment'], NOW),
  lineage(mart, [raw], { spend: [amount], visits: [] }),
  lineage(labels, [raw], { churned: [cancelled], segment: [] }),
  ...reading([spend]),
];
const sharing = (source: string) => [...base, martFrom(amount, source), labelFrom(cancelled, source)];
const trainedOn = (...tables: string[]) => [
  ...reading(),
  record(churn, 'mlModelTrainingData', { trainingData: tables.map((each) => ({ dataset: each })) }),
];
const dbtLabels = dataset('LABELS', 'dbt');
const logged = dataset('training_set', 'mlflow');
const loggedLabels = [schema(logged, ['churned', 'segment']), lineage(logged, [labels], {}, 'COPY')];
const spendFeature = mlFeature('monthly');
const v2 = (path: string) => `[version=2.0].[type=string].${path}`;

const DIRECT = 'critical direct snowflake:labels#churned';
const FORBIDDEN = 'critical forbidden snowflake:raw#amount';

const fires: Case[] = [
  ['the label is an input', [...base, ...reading([label])], [DIRECT]],
  ['an input descends from the label', [...base, martFrom(label)], [DIRECT]],
  [
    'two inputs do',
    [...base, lineage(mart, [labels], { spend: [label], visits: [label] }), ...reading([mart])],
    [DIRECT],
  ],
  [
    'it does so through a job',
    [
      ...without(base, mart, 'upstreamLineage'),
      job(dataJob('j'), [labels], [mart], { fineGrainedLineages: columnLineage(mart, { spend: [label] }) }),
    ],
    [DIRECT],
  ],
  [
    "it does so from the label's namesake on a sibling",
    [
      ...base,
      schema(dbtLabels, ['CHURNED']),
      record(dbtLabels, 'siblings', { siblings: [labels] }),
      lineage(mart, [dbtLabels], { spend: [column(dbtLabels, 'CHURNED')] }),
    ],
    [DIRECT],
  ],
  ['lineage spells the label in another case', [...base, martFrom(column(labels, 'CHURNED'))], [DIRECT]],
  ['the schema spells the label as a v2 path', [...base, schema(labels, [v2('churned')]), martFrom(label)], [DIRECT]],
  [
    'the input is the struct that holds the label',
    [
      ...base,
      schema(raw, ['event', 'event.churned']),
      ...model(churn, [column(raw, 'event')], labelled(column(raw, 'event.churned'))),
    ],
    ['critical direct snowflake:raw#event'],
  ],
  [
    'the input is a field of the label',
    [
      ...base,
      schema(raw, ['event', 'event.kind']),
      ...model(churn, [column(raw, 'event.kind')], labelled(column(raw, 'event'))),
    ],
    ['critical direct snowflake:raw#event.kind'],
  ],
  [
    "the label is declared on MLflow's logged input",
    [...base, ...loggedLabels, martFrom(label), ...model(churn, [spend], labelled(column(logged, 'churned')))],
    [DIRECT],
  ],
  [
    'no schema settles how the label is spelled',
    [...without(base, labels, 'schemaMetadata', 'upstreamLineage'), martFrom(column(labels, 'Churned'))],
    ['critical direct snowflake:labels#Churned', 'gap no-schema snowflake:labels'],
  ],
  [
    'the label is marked is_target too',
    [...base, martFrom(label), columnTagged(labels, 'churned', tag('is_target'))],
    [DIRECT],
  ],
  [
    'the input is a key',
    [...base, schema(mart, [{ fieldPath: 'spend', isPartOfKey: true }]), martFrom(label)],
    [DIRECT],
  ],
  ...['is_target', 'post_outcome', 'post_prediction', 'ml:PostOutcome', 'isTarget:true'].map((name): Case => [
    `a source is labelled ${name}`,
    [...base, columnTagged(raw, 'amount', tag(name))],
    [FORBIDDEN],
  ]),
  [
    'the policy names another such label',
    [...base, columnTagged(raw, 'amount', tag('late'))],
    [FORBIDDEN],
    { rules: { leakage: { labels: 'late' } } },
  ],
  [
    'the source and its copy are labelled',
    [...base, tagged(amount, tag('post_outcome')), tagged(spend, tag('post_outcome'))],
    [FORBIDDEN],
  ],
  [
    'no label is known',
    [...base, tagged(amount, tag('is_target')), ...model(churn, [spend], noLabel)],
    [FORBIDDEN, 'gap no-label mlflow:churn'],
  ],
  [
    'a table on the path is labelled',
    [...base, tagged(raw, tag('post_outcome'))],
    ['critical forbidden snowflake:raw'],
  ],
  [
    'a feature is labelled',
    [
      ...base,
      ...feature(spendFeature, [mart], { source_column: 'spend' }),
      tagged(spendFeature, tag('post_outcome')),
      ...reading(undefined, { mlFeatures: [spendFeature] }),
    ],
    ['critical forbidden feature features.monthly'],
  ],
  [
    'a feature and its source are labelled',
    [
      ...base,
      ...feature(spendFeature, [mart], { source_column: 'spend' }),
      tagged(spendFeature, tag('post_outcome')),
      tagged(amount, tag('post_outcome')),
      ...reading(undefined, { mlFeatures: [spendFeature] }),
    ],
    [FORBIDDEN],
  ],
  [
    'a feature is some column of a labelled table',
    [
      ...base,
      ...feature(spendFeature, [mart]),
      tagged(mart, tag('post_outcome')),
      ...reading(undefined, { mlFeatures: [spendFeature] }),
    ],
    ['critical forbidden snowflake:mart', 'gap possible-inputs mlflow:churn'],
  ],
  ['the label is computed from an input', [...base, labelFrom(spend)], ['high label-source snowflake:mart#spend']],
  ['both descend from one column', sharing(column(raw, 'paid')), ['medium shared-ancestor snowflake:raw#paid']],
  [
    'both descend from a chain of columns',
    [
      ...base,
      lineage(mart, [raw], { spend: [column(mart, 'visits')], visits: [amount] }),
      labelFrom(column(mart, 'visits')),
    ],
    ['medium shared-ancestor snowflake:raw#amount'],
  ],
  ['the shared column is forbidden', [...sharing(amount), tagged(amount, tag('is_target'))], [FORBIDDEN]],
  [
    'the shared column is in a forbidden table',
    [...sharing(amount), tagged(raw, tag('is_target'))],
    ['critical forbidden snowflake:raw'],
  ],
  [
    'a waiver of a forbidden column leaves what else is wrong',
    [...base, labelFrom(spend), tagged(amount, tag('post_outcome'))],
    [`waived ${FORBIDDEN}`, 'high label-source snowflake:mart#spend'],
    { waivers: [waiver({ rule: 'leakage', kind: 'forbidden' })] },
  ],
  [
    'a waiver of a forbidden table does too',
    [...base, labelFrom(spend), tagged(raw, tag('post_outcome'))],
    ['waived critical forbidden snowflake:raw', 'high label-source snowflake:mart#spend'],
    { waivers: [waiver({ rule: 'leakage', kind: 'forbidden' })] },
  ],
  [
    'a forbidden column mixes a waived one with other data',
    [
      ...base,
      martFrom(amount, column(raw, 'paid')),
      tagged(amount, tag('post_outcome')),
      tagged(spend, tag('post_outcome')),
    ],
    ['critical forbidden snowflake:mart#spend', `waived ${FORBIDDEN}`],
    { waivers: [waiver({ rule: 'leakage', kind: 'forbidden', subject: amount })] },
  ],
  [
    'one input leaks, and the label is computed from another',
    [...base, labelFrom(column(mart, 'visits')), tagged(amount, tag('post_outcome')), ...reading([mart])],
    [FORBIDDEN, 'high label-source snowflake:mart#visits'],
  ],
  [
    'no schema settles how a shared column is spelled',
    [...without(base, raw, 'schemaMetadata'), martFrom(amount, column(raw, 'AMOUNT')), labelFrom(amount)],
    ['medium shared-ancestor snowflake:raw#AMOUNT', 'gap no-schema snowflake:raw'],
  ],
];

const isQuiet: Case[] = [
  ['input and label only share a table', base, []],
  [
    'a column that is no input descends from the label',
    [...base, lineage(mart, [raw, labels], { spend: [amount], visits: [label] })],
    [],
  ],
  ["the label's table is declared whole", [...base, ...reading([labels])], []],
  ['its logged copy is declared whole', [...base, ...loggedLabels, ...reading([logged])], []],
  [
    'the declared table has the label in a struct',
    [
      ...base,
      schema(raw, ['event', 'event.churned', 'event.kind']),
      ...model(churn, [raw], labelled(column(raw, 'event.churned'))),
    ],
    [],
  ],
  [
    'the label alone is marked is_target',
    [...base, columnTagged(labels, 'churned', tag('is_target')), ...reading([labels])],
    [],
  ],
  ['they share a column named *_id', sharing(column(raw, 'customer_id')), []],
  ['they share a column named id', sharing(column(raw, 'id')), []],
  [
    'they share a part of the key',
    [
      ...sharing(column(raw, 'paid')),
      schema(raw, ['amount', 'cancelled_at', { fieldPath: 'paid', isPartOfKey: true }]),
    ],
    [],
  ],
  [
    'they share a primary key',
    [
      ...sharing(column(raw, 'paid')),
      record(raw, 'schemaMetadata', {
        ...schema(raw, ['amount', 'cancelled_at', 'paid']).value,
        primaryKeys: ['PAID'],
      }),
    ],
    [],
  ],
  [
    'the label is computed from an input that is a key',
    [...base, labelFrom(column(raw, 'customer_id')), ...reading([column(raw, 'customer_id')])],
    [],
  ],
  ...['target', 'not_post_outcome', 'is_target:false', 'this_target', 'post_outcomes'].map((name): Case => [
    `a source is labelled ${name}`,
    [...base, columnTagged(raw, 'amount', tag(name))],
    [],
  ]),
  [
    'a forbidden label is ignored',
    [...base, tagged(amount, tag('is_target'))],
    [],
    { rules: { leakage: { ignoreLabels: 'is_target' } } },
  ],
  [
    'a labelled table feeds no used column',
    [...base, lineage(mart, [raw, labels], { spend: [amount], visits: [label] }), tagged(labels, tag('post_outcome'))],
    [],
  ],
];

const cannotTell: Case[] = [
  ['no label is declared', [...base, ...model(churn, [spend], noLabel)], ['gap no-label mlflow:churn']],
  ['the model reaches no data', model(churn, undefined, noLabel), ['gap no-data mlflow:churn']],
  [
    'the inputs are only possible',
    [...base, martFrom(label), ...trainedOn(mart)],
    ['gap possible-inputs mlflow:churn'],
  ],
  [
    'a run may read a forbidden table for its label alone',
    [...base, tagged(labels, tag('is_target')), ...trainedOn(labels)],
    ['gap possible-inputs mlflow:churn'],
  ],
  ["an input's lineage is missing", [...base, lineage(mart, [raw])], ['gap no-column-lineage snowflake:mart']],
  ["the label's lineage is missing", [...base, lineage(labels, [raw])], ['gap no-column-lineage snowflake:labels']],
  ["the label's table was never ingested", without(base, labels), ['gap no-schema snowflake:labels']],
  [
    'the label is not in its table',
    [...base, schema(labels, ['segment'])],
    ['gap missing-column snowflake:labels#churned'],
  ],
  [
    'no label is declared, and the inputs are only possible',
    [...base, ...trainedOn(mart), ...model(churn, undefined, noLabel)],
    ['gap no-label mlflow:churn', 'gap possible-inputs mlflow:churn'],
  ],
];

test.for([...fires, ...isQuiet, ...cannotTell])('when %s', async ([, records, expected, policy]) => {
  expect(await remarksOf('leakage', records, policy)).toEqual(expected);
});

const ofLeakage = <T extends { rule: string }>(all: T[]) => all.filter(({ rule }) => rule === 'leakage');

test('a finding has the path to the model, the path to the label, and says what to remove', async () => {
  const [direct] = (await gate([...base, martFrom(label)])).findings;
  expect(direct).toMatchObject({
    path: [label, spend, churn],
    message: 'The label snowflake:labels#churned flows into the input snowflake:mart#spend.',
    fix: expect.stringMatching(/Otherwise remove snowflake:mart#spend /),
  });
  const [shared] = (await gate(sharing(amount))).findings;
  expect(shared).toMatchObject({
    path: [amount, spend, churn],
    labelPath: [amount, label],
    message:
      'The label snowflake:labels#churned and the input snowflake:mart#spend both descend from snowflake:raw#amount.',
  });
  const [source] = (await gate([...base, labelFrom(spend)])).findings;
  expect(source).toMatchObject({ path: [spend, churn], labelPath: [spend, label] });
});

test.for<[string, typeof base, string]>([
  ['none', [], ''],
  [
    'a column that descends from the label',
    [martFrom(label)],
    ' snowflake:mart#spend would leak the outcome if it did read it.',
  ],
  [
    'a column from a forbidden one',
    [tagged(amount, tag('post_outcome'))],
    ' snowflake:mart#spend would leak the outcome if it did read it.',
  ],
  [
    'the columns of a forbidden table',
    [tagged(mart, tag('post_outcome'))],
    ' snowflake:mart#spend, visits would leak the outcome if it did read them.',
  ],
])('possible inputs name as suspects: %s', async ([, more, warning]) => {
  const [gap] = ofLeakage((await gate([...base, ...more, ...trainedOn(mart, labels)])).gaps);
  expect(gap?.message).toBe(
    `Nothing says which columns of snowflake:labels; snowflake:mart the model reads.${warning}`,
  );
});

test("the label's table is not among the model's upstream datasets", async () => {
  expect(await gate(base)).toMatchObject({ verdict: 'pass', label, upstreamDatasets: [mart, raw] });
});

test("a finding that goes with the label's lineage is not fixed", async () => {
  const change = diffReports(
    churn,
    await gate(sharing(amount)),
    await gate([...sharing(amount), lineage(labels, [raw])]),
  );
  expect(ofLeakage(change!.findings.gone)).toMatchObject([{ outcome: 'no-longer-checkable' }]);
});

test('it is required for a model with a label, and for no other', async () => {
  const unsure = [...base, lineage(mart, [raw])];
  expect((await gate(unsure)).verdict).toBe('unknown');
  expect((await gate([...unsure, ...model(churn, [spend], noLabel)])).verdict).toBe('warn');
});

test("the label's table has lost its upstreams", async () => {
  const { gaps } = await gate([...base, lineage(labels, [])], undefined, {
    extras: { [labels]: { hadUpstreams: true } },
  });
  expect(gaps).toMatchObject([{ rule: 'leakage', kind: 'lost-upstreams', subject: labels }]);
});

test('a shared ancestor does not name the inputs that have a finding of their own', async () => {
  const both = lineage(mart, [raw], { spend: [amount], visits: [amount] });
  const { findings } = await gate([...base, both, labelFrom(spend), ...reading([mart])]);
  expect(findings).toMatchObject([
    { kind: 'label-source', subject: spend },
    { kind: 'shared-ancestor', message: expect.stringContaining('the input snowflake:mart#visits both') },
  ]);
});
