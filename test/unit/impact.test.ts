import { execFile } from 'node:child_process';
import { readFileSync, readdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { startDataHub } from '../../dev/datahub/stand-in.ts';
import {
  type AspectRecord,
  INGESTED_AT,
  PII,
  TEAM,
  TRAINED_AT,
  assertion,
  assertionRun,
  column,
  columnTagged,
  dataJob,
  dataset,
  deprecated,
  feature,
  incident,
  job,
  lineage,
  mlFeature,
  mlModel,
  model,
  modelProperties,
  outcomes,
  owned,
  record,
  schema,
  table,
  written,
} from '../../dev/harness/estate.ts';
import { QUICK_START, REGATE } from '../../dev/harness/watcher-process.ts';
import { check } from '../../src/commands/check/check.ts';
import { assessImpact } from '../../src/commands/impact/assess.ts';
import { type ImpactOptions, impact } from '../../src/commands/impact/impact.ts';
import type { Operation } from '../../src/commands/impact/operation.ts';
import { type ImpactReport, isIncomplete } from '../../src/commands/impact/report.ts';
import { RISK_FACTORS } from '../../src/commands/impact/risk.ts';
import { formatImpact } from '../../src/commands/impact/text.ts';
import { shortName } from '../../src/core/urn/urn.ts';
import { regate } from '../support/cli.ts';
import {
  DAY,
  HOUR,
  NOW,
  asProposals,
  catalogOf,
  churn,
  healthy,
  mart,
  observed,
  policyFrom,
  raw,
  scratchFile,
  waiver,
  without,
} from '../support/gate.ts';

const base = healthy();
const metadata = (records: AspectRecord[], ...more: object[]) =>
  scratchFile('metadata.json', JSON.stringify([...asProposals(records), ...more], null, 1));
const policyFile = (policy: object) => scratchFile('policy.yaml', stringify(policy));
const assess = (records: AspectRecord[], change: ImpactOptions['change'], more: ImpactOptions = {}) =>
  impact({ from: [metadata(records)], change, now: new Date(NOW), ...more });

const drop = (from: string, name: string): Operation => ({ op: 'drop-column', dataset: from, column: name });
const retype = (name: string, to: string): Operation => ({ op: 'retype-column', dataset: raw, column: name, to });
const label = (name: string | undefined, tag = 'PII'): Operation => ({
  op: 'add-label',
  dataset: raw,
  column: name,
  label: tag,
});

/** The decision, each verdict's move with its new findings, and the evidence that was not read. */
const outcomeOf = ({ decision, models, evidence }: ImpactReport) => [
  decision,
  ...models.flatMap(({ before, after, onceApplied, findings }) => [
    `${before} to ${after}${onceApplied ? ` (later ${onceApplied})` : ''}`,
    ...findings.added.map(
      ({ rule, kind, subject }) => `${rule}/${kind} ${shortName(subject).replace('snowflake:', '')}`,
    ),
  ]),
  ...evidence.filter(isIncomplete).map(({ status, about }) => `${status} ${about}`),
];

const untrained = [...base, modelProperties(churn, [column(mart, 'spend')], { created: undefined })];
const undeclared = [
  ...base,
  modelProperties(churn),
  record(churn, 'mlModelTrainingData', { trainingData: [{ dataset: mart }] }),
];
const unmapped = [...base, lineage(mart, [raw])];
const dbtRaw = dataset('raw', 'dbt');
const withSibling = [...base, schema(dbtRaw, ['amount', 'email']), record(dbtRaw, 'siblings', { siblings: [raw] })];
const nested = [
  ...base,
  schema(raw, ['[version=2.0].[type=struct].paid', '[version=2.0].[type=struct].paid.[type=int].amount', 'email']),
  lineage(mart, [raw], { spend: [column(raw, 'paid.amount')] }),
];

test.for<[string, AspectRecord[], Operation[], string[]]>([
  ['an unused column is dropped', base, [drop(raw, 'email')], ['proceed']],
  [
    'a used column is dropped, by its short name',
    base,
    [{ op: 'drop-column', dataset: 'Snowflake:RAW#Amount' } as Operation],
    ['stop', 'pass to block', 'schema-drift/dropped raw#amount'],
  ],
  [
    'it is renamed',
    base,
    [{ op: 'rename-column', dataset: raw, column: 'amount', to: 'total' }],
    ['stop', 'pass to block', 'schema-drift/renamed raw#amount'],
  ],
  [
    'it is renamed and renamed back',
    base,
    [
      { op: 'rename-column', dataset: raw, column: 'amount', to: 'total' },
      { op: 'rename-column', dataset: raw, column: 'total', to: 'amount' },
    ],
    ['proceed'],
  ],
  ['it is retyped', base, [retype('amount', 'INT')], ['stop', 'pass to block', 'schema-drift/retyped raw#amount']],
  [
    'it is widened',
    [...base, schema(raw, [{ fieldPath: 'amount', nativeDataType: 'VARCHAR(5)' }])],
    [retype('amount', 'varchar(50)')],
    ['proceed'],
  ],
  [
    'its type was never recorded',
    [...base, schema(raw, [{ fieldPath: 'amount', nativeDataType: '' }])],
    [retype('amount', 'TEXT')],
    ['review', 'missing schema'],
  ],
  [
    'its struct is dropped',
    nested,
    [drop(raw, 'paid')],
    ['stop', 'pass to block', 'schema-drift/dropped raw#paid.amount'],
  ],
  [
    'it is renamed inside its struct',
    nested,
    [{ op: 'rename-column', dataset: raw, column: 'paid.amount', to: 'total' }],
    ['stop', 'pass to block', 'schema-drift/renamed raw#paid.amount'],
  ],
  [
    'its table is dropped under the name of its dbt node',
    withSibling,
    [{ op: 'drop-table', dataset: dbtRaw }],
    ['stop', 'pass to block', 'deprecation/deleted raw'],
  ],
  [
    'its table is deprecated',
    base,
    [{ op: 'deprecate-table', dataset: raw }],
    ['stop', 'pass to block', 'deprecation/deprecated raw'],
  ],
  ['it is labelled PII', base, [label('amount')], ['stop', 'pass to block', 'pii/column raw#amount']],
  ['an unused column is', base, [label('email')], ['proceed']],
  ['the whole table is', base, [label(undefined)], ['review', 'pass to warn', 'pii/table raw']],
  [
    'the label is a term that nothing defines',
    base,
    [label('amount', 'urn:li:glossaryTerm:b2fd')],
    ['review', 'missing label'],
  ],
  ['the label column is dropped', base, [drop(outcomes, 'churned')], ['review', 'pass to unknown']],
  [
    'the drift is undone',
    [...base, ...observed(NOW - DAY, schema(raw, [{ fieldPath: 'amount', nativeDataType: 'TEXT(3)' }]))],
    [retype('amount', 'VARCHAR')],
    ['proceed', 'block to pass'],
  ],
  [
    'no training time is known',
    untrained,
    [drop(raw, 'amount')],
    ['stop', 'warn to block (later unknown)', 'schema-drift/dropped raw#amount'],
  ],
  ['none is known, and the column is unused', untrained, [drop(raw, 'email')], ['proceed']],
  [
    'every schema is newer than training',
    observed(TRAINED_AT + DAY, ...base),
    [drop(raw, 'amount')],
    ['stop', 'warn to block', 'schema-drift/dropped raw#amount'],
  ],
  [
    'the column is newer than training',
    [...base, schema(raw, ['email']), ...observed(NOW - DAY, schema(raw, ['email', 'amount']))],
    [retype('amount', 'INT')],
    ['stop', 'pass to block (later pass)', 'schema-drift/retyped raw#amount'],
  ],
  [
    'the table has no schema',
    without(base, raw, 'schemaMetadata'),
    [drop(raw, 'amount')],
    [
      'stop',
      'unknown to block (later unknown)',
      'schema-drift/dropped raw#amount',
      'missing schema',
      'missing lineage',
    ],
  ],
  [
    'the table was never ingested',
    without(base, raw),
    [drop(raw, 'email')],
    ['review', 'missing asset', 'missing schema', 'missing lineage'],
  ],
  [
    'there is no column lineage',
    unmapped,
    [drop(raw, 'email')],
    ['review', 'unknown to unknown', 'schema-drift/table raw', 'missing lineage', 'missing lineage'],
  ],
  [
    'a column that is only a possible input is marked as an outcome',
    undeclared,
    [label('amount', 'post_outcome')],
    ['review', 'missing lineage'],
  ],
  ['it gets a label that means nothing to the rules', undeclared, [label('amount', 'gold')], ['proceed']],
  [
    'an accent is typed apart from its letter',
    [...base, schema(raw, ['amount', 'pr\u00e9nom'])],
    [drop(raw, 'pre\u0301nom')],
    ['proceed'],
  ],
  [
    'the column is newer than training, and has become nullable upstream',
    [
      ...base,
      schema(mart, ['contact']),
      ...observed(NOW - DAY, schema(mart, ['spend', 'contact'])),
      schema(raw, [{ fieldPath: 'amount', nullable: false }]),
      ...observed(NOW - HOUR, schema(raw, [{ fieldPath: 'amount', nullable: true }])),
    ],
    [{ op: 'retype-column', dataset: mart, column: 'spend', to: 'INT' }],
    ['stop', 'warn to block (later warn)', 'schema-drift/retyped mart#spend'],
  ],
  ...[feature(mlFeature('vague'), []), []].map((vague): [string, AspectRecord[], Operation[], string[]] => [
    `the model also has a feature ${vague.length > 0 ? 'of unknown source' : 'that was never ingested'}`,
    [
      ...base,
      ...vague,
      ...feature(mlFeature('spend'), [mart]),
      ...model(churn, undefined, { mlFeatures: [mlFeature('spend'), mlFeature('vague')] }),
    ],
    [drop(raw, 'email')],
    ['review', 'missing lineage'],
  ]),
  ['there is no model', without(base, churn), [drop(raw, 'email')], ['review', 'missing models']],
])('when %s', async ([, records, change, expected]) => {
  expect(outcomeOf(await assess(records, change))).toEqual(expected);
});

test.for<[string, object, string[]]>([
  [
    'a waiver covers the finding',
    { waivers: [waiver({ rule: 'pii', subject: 'snowflake:raw#amount' })] },
    ['proceed', 'pass to pass', 'pii/column raw#amount'],
  ],
  [
    'the finding is below failOn',
    { rules: { pii: { severity: 'medium' } } },
    ['review', 'pass to warn', 'pii/column raw#amount'],
  ],
  ['a limit hides the table from the model', { limits: { maxDepth: 1 } }, ['review', 'cut-short lineage']],
])('when %s', async ([, policy, expected]) => {
  const outcome = outcomeOf(await assess(base, [label('amount')], { policy: policyFile(policy) }));
  expect([...new Set(outcome)]).toEqual(expected);
});

test('a column that is dropped from a dbt node is dropped from its table', async () => {
  const found = await assess(withSibling, [drop(dbtRaw, 'amount')]);
  expect(found.change.assets.map(({ urn }) => urn)).toEqual([dbtRaw, raw]);
  expect(outcomeOf(found)).toEqual(['stop', 'pass to block', 'schema-drift/dropped raw#amount']);
});

test('a waived gap is still missing evidence', async () => {
  const waivers = ['pii', 'leakage'].map((rule) => waiver({ rule, subject: 'snowflake:mart' }));
  const policy = policyFile({ waivers });
  expect((await check({ from: [metadata(unmapped)], all: true, policy, now: new Date(NOW) })).models[0]?.verdict).toBe(
    'pass',
  );
  expect(outcomeOf(await assess(unmapped, [label('amount', 'post_outcome')], { policy }))).toEqual([
    'review',
    'missing lineage',
  ]);
});

test("a watcher's export adds its waivers", async () => {
  const state = 'test/fixtures/state-v1.jsonl';
  const report = await assess(base, [{ op: 'deprecate-table', dataset: raw }], { state });
  expect(report).toMatchObject({
    decision: 'proceed',
    baselinesConsulted: true,
    models: [{ findings: { added: [{ waived: true }] } }],
  });
});

describe('a metadata file', () => {
  const patch = (entityUrn: string, aspectName: string, ...json: object[]) => ({
    entityUrn,
    changeType: 'PATCH',
    aspectName,
    aspect: { json },
  });
  const leaky = [...base, columnTagged(raw, 'amount', PII)];
  const test1 = 'urn:li:assertion:not_null';
  const tested = [...base, assertion(test1, raw), assertionRun(test1, raw, 'SUCCESS', NOW - HOUR)];

  test.for<[string, AspectRecord[], object[], string[]]>([
    ['that says the same again', base, asProposals([...base, written(raw, NOW + 1)]), ['proceed']],
    [
      'with a column less, undated',
      base,
      asProposals([schema(raw, ['email'])]),
      ['stop', 'pass to block', 'schema-drift/dropped raw#amount'],
    ],
    [
      'that patches in column lineage from PII',
      [...base, columnTagged(raw, 'email', PII)],
      [
        patch(mart, 'upstreamLineage', {
          op: 'add',
          path: `/fineGrainedLineages/NONE/${column(mart, 'spend')}/NONE/${column(raw, 'email')}`,
          value: {},
        }),
      ],
      ['stop', 'pass to block', 'pii/column raw#email'],
    ],
    [
      'that patches a tag away',
      leaky,
      [
        patch(raw, 'editableSchemaMetadata', {
          op: 'remove',
          path: `/editableSchemaFieldInfo/amount/globalTags/tags/${PII}`,
        }),
      ],
      ['proceed', 'block to pass'],
    ],
    [
      'that wipes the lineage to a finding',
      leaky,
      asProposals([lineage(mart, [])]),
      ['review', 'block to pass', 'missing lineage'],
    ],
    [
      'that adds an upstream behind a gap in column lineage',
      [...unmapped, ...table(dataset('extra'), ['x'], NOW)],
      asProposals([lineage(mart, [raw, dataset('extra')])]),
      ['review', 'missing lineage'],
    ],
    [
      'that gives a job another input behind such a gap',
      [
        ...without(base, mart, 'upstreamLineage'),
        job(dataJob('load'), [raw], [mart]),
        ...table(dataset('extra'), ['x'], NOW),
      ],
      asProposals([job(dataJob('load'), [raw, dataset('extra')], [mart])]),
      ['review', 'missing lineage'],
    ],
    ['that closes such a gap', unmapped, asProposals(base), ['proceed', 'unknown to pass']],
    [
      'in which dbt retypes a column that is newer than training',
      [
        ...withSibling,
        schema(raw, ['email']),
        schema(dbtRaw, ['email']),
        ...observed(NOW - DAY, schema(raw, ['email', 'amount']), schema(dbtRaw, ['email', 'AMOUNT'])),
      ],
      asProposals([schema(dbtRaw, ['email', { fieldPath: 'AMOUNT', nativeDataType: 'INT' }])]),
      ['stop', 'pass to block (later pass)', 'schema-drift/retyped raw#amount'],
    ],
    ['that erases a table', base, [{ entityUrn: raw, changeType: 'DELETE' }], ['review', 'pass to unknown']],
    [
      'with a new incident',
      base,
      asProposals([incident('outage', [raw])]),
      ['stop', 'pass to block', 'incidents/high raw'],
    ],
    [
      'with a failed test',
      tested,
      asProposals([assertionRun(test1, raw, 'FAILURE', NOW - HOUR)]),
      ['stop', 'pass to block', 'assertions/failed raw'],
    ],
    ['with an older failed test', tested, asProposals([assertionRun(test1, raw, 'FAILURE', NOW - DAY)]), ['proceed']],
    [
      'with a new model',
      [...base, columnTagged(raw, 'email', PII)],
      asProposals(model(mlModel('new'), [column(raw, 'email')])),
      ['stop', 'null to block', 'pii/column raw#email'],
    ],
    [
      'that may create only what is not there',
      base,
      asProposals([deprecated(raw)]).map((each) => ({ ...each, changeType: 'CREATE_ENTITY' })),
      ['proceed'],
    ],
  ])('%s', async ([, records, proposals, expected]) => {
    expect(outcomeOf(await assess(records, metadata([], ...proposals)))).toEqual(expected);
  });

  test("dbt's runs are not among the changes, and a run that writes a table is", async () => {
    const run = (id: string, output: string) => [
      record(`urn:li:dataProcessInstance:${id}`, 'dataProcessInstanceInput', { inputs: [raw] }),
      record(`urn:li:dataProcessInstance:${id}`, 'dataProcessInstanceOutput', { outputs: [output] }),
    ];
    const { change } = await assess(base, metadata([...run('build', dbtRaw), ...run('load', mart)]));
    expect(change).toMatchObject({ assets: [{ urn: 'urn:li:dataProcessInstance:load' }] });
  });
});

test.for<[string, AspectRecord[], object, string[]]>([
  ['flips nothing', base, { failOn: 'low' }, ['proceed']],
  [
    'makes a finding block',
    without(base, churn, 'ownership'),
    { failOn: 'medium' },
    ['stop', 'warn to block', 'ownership/no-owner mlflow:churn'],
  ],
  [
    'makes a finding block a model that is blocked already',
    [...without(base, churn, 'ownership'), deprecated(raw)],
    { failOn: 'medium' },
    ['stop', 'block to block', 'ownership/no-owner mlflow:churn'],
  ],
  ['makes a gap required', untrained, { rules: { 'schema-drift': { required: true } } }, ['review', 'warn to unknown']],
  [
    'makes a finding milder',
    [...base, deprecated(raw)],
    { rules: { deprecation: { severity: 'low' } } },
    ['proceed', 'block to warn', 'deprecation/deprecated raw'],
  ],
])('a candidate policy that %s', async ([, records, policy, expected]) => {
  expect(outcomeOf(await assess(records, undefined, { candidatePolicy: policyFile(policy) }))).toEqual(expected);
});

test.for<[string, RegExp]>([
  [
    '- { op: drop-colum, dataset: snowflake:raw, column: amount }',
    /:1: 0.op: expected one of .*did you mean drop-column\?/,
  ],
  [
    '- op: drop-column\n  dataset: snowflake:raw\n  colum: amount',
    /:3: 0.colum: unknown key \(did you mean column\?\)/,
  ],
  ['- { op: drop-column, dataset: snowflake:raw }', /drop-column needs column/],
  ['{ op: drop-table, dataset: "snowflake:raw#email" }', /drop-table takes no column/],
  ['{ op: drop-table, dataset: raw }', /expected a dataset or schemaField URN, platform:name/],
  ['{ op: add-label, dataset: snowflake:raw, label: "urn:li:domain:x" }', /expected a tag's name/],
  [
    '{ op: drop-column, dataset: snowflake:raw, column: amuont }',
    /snowflake:raw has no column amuont \(did you mean amount\?\)/,
  ],
  ['{ op: drop-column, dataset: snowflake:raw, column: postcode }', /has no column postcode \(it has amount, email\)/],
  [
    `{ op: drop-table, dataset: "${dataset('marts')}" }`,
    /There is no dataset .*marts.* \(did you mean snowflake:mart\?\)/,
  ],
  ['{ op: rename-column, dataset: snowflake:raw, column: amount, to: email }', /already has a column email/],
  ['[\n{"op": "drop-table",\n"dataset": "snowflake:raw"', /:3: not valid YAML/],
  ['[]', /there is no change in the list/],
  ['# nothing yet', /is empty/],
  ['failOn: low', /a policy goes with --candidate-policy/],
  [`[\n{"entityUrn": "${raw}", "aspectName": "status", "aspect": {"json": {"removed": 1}}}]`, /:2: status.removed/],
  [`[\n{"entityUrn": "${raw}",\n"aspectName"`, /:3: not valid JSON: it ends as if it were cut short/],
])('it refuses %s', async ([text, message]) => {
  await expect(assess(base, scratchFile('change.yaml', text))).rejects.toMatchObject({
    name: 'SetupError',
    message: expect.stringMatching(message),
  });
});

const [report, dbtReport, exported, retired] = [
  dataset('report'),
  dataset('report', 'dbt'),
  dataset('export', 's3'),
  dataset('retired'),
];
const [chart, board, overview] = [
  'urn:li:chart:(looker,1)',
  'urn:li:dashboard:(looker,2)',
  'urn:li:dashboard:(looker,3)',
];
const ANALYSTS = 'urn:li:corpGroup:analysts';
const stamp = { time: 0, actor: 'urn:li:corpuser:author' };
const shown = (title: string) => ({ title, description: '', lastModified: { created: stamp, lastModified: stamp } });
const query = (id: string, source: string, on: string) => [
  record(`urn:li:query:${id}`, 'queryProperties', {
    name: id,
    source,
    statement: { value: 'select 1', language: 'SQL' },
    created: stamp,
    lastModified: stamp,
  }),
  record(`urn:li:query:${id}`, 'querySubjects', { subjects: [{ entity: on }] }),
];
const consumers = [
  lineage(dbtReport, [mart], { address: [column(mart, 'contact')], total: [column(mart, 'spend')] }),
  ...table(report, ['address', 'total'], NOW),
  record(report, 'siblings', { siblings: [dbtReport], primary: false }),
  job(dataJob('export'), [report], [exported]),
  lineage(retired, [raw]),
  record(retired, 'status', { removed: true }),
  record(chart, 'chartInfo', { ...shown('Spend \u001b[2J @everyone'), inputs: [{ string: report }] }),
  record(board, 'dashboardInfo', { ...shown('Sales'), charts: [chart] }),
  record(overview, 'dashboardInfo', { ...shown('Overview'), dashboards: [{ destinationUrn: board }] }),
  owned(board, ANALYSTS),
  ...query('top customers', 'MANUAL', mart),
  ...query('seen in a log', 'SYSTEM', mart),
  ...query('elsewhere', 'MANUAL', outcomes),
];
const radius = {
  datasets: [
    { urn: mart, via: raw, columns: ['contact'], owners: [TEAM] },
    { urn: report, via: mart, siblings: [dbtReport], columns: ['address'] },
    { urn: exported, via: dataJob('export'), owners: [] },
  ],
  jobs: [{ urn: dataJob('export'), via: report }],
  charts: [{ urn: chart, via: report }],
  dashboards: [
    { urn: board, name: 'Sales', via: chart, owners: [ANALYSTS] },
    { urn: overview, via: board },
  ],
  queries: [{ name: 'top customers', via: mart }],
  owners: [{ urn: TEAM, assets: [raw, mart, report] }, { urn: ANALYSTS, assets: [board] }, { urn: stamp.actor }],
};

test('the blast radius, and the risk that it adds up to', async () => {
  const found = await assess([...base, ...consumers], [drop(raw, 'email')]);
  expect(found).toMatchObject({ decision: 'proceed', blastRadius: radius, risk: { score: 13 } });
  expect(found.risk.factors.map(({ factor, points }) => `${points} ${factor}`)).toEqual([
    '5 broken-assets',
    '3 datasets',
    '1 jobs',
    '3 charts-and-dashboards',
    '1 queries',
  ]);
  expect(formatImpact(found, 'text')).toContain('Charts (1): Spend \\u001b[2J @everyone');
  expect(formatImpact(found, 'markdown')).toContain('**Charts (1)**: `Spend \\u001b[2J @everyone`');

  const limited = await assess([...base, ...consumers], [drop(raw, 'email')], {
    policy: policyFile({ limits: { maxDepth: 3 } }),
  });
  expect(outcomeOf(limited)).toEqual(['review', 'cut-short downstream']);
});

test('a chart is found in a snapshot, and a dashboard in a patch', async () => {
  const aspects = [{ 'com.linkedin.pegasus2avro.chart.ChartInfo': { title: 'Spend', inputs: [{ string: mart }] } }];
  const json = [{ op: 'add', path: `/chartEdges/${chart}`, value: { destinationUrn: chart } }];
  const from = metadata(
    base,
    { proposedSnapshot: { 'com.linkedin.pegasus2avro.metadata.snapshot.ChartSnapshot': { urn: chart, aspects } } },
    { entityUrn: board, changeType: 'PATCH', aspectName: 'dashboardInfo', aspect: { value: JSON.stringify(json) } },
  );
  const { blastRadius } = await assess([], [drop(raw, 'email')], { from: [from] });
  expect(blastRadius).toMatchObject({ charts: [{ name: 'Spend' }], dashboards: [{ urn: board }] });
});

test('the docs give the weights of the risk score', () => {
  const page = readFileSync('docs/formats.md', 'utf8').replace(/ +/g, ' ');
  for (const [factor, { each, most }] of Object.entries(RISK_FACTORS))
    expect(page).toContain(`| \`${factor}\` | ${each} | ${most} |`);
  expect(Object.values(RISK_FACTORS).reduce((sum, { most }) => sum + most, 0)).toBe(100);
});

test('given the readers of an asset, it gates no other model; with nobody to ask what is downstream, it does not proceed', async () => {
  const other = mlModel('other');
  const store = catalogOf([...base, ...model(other, [column(raw, 'email')])]);
  const asked = new Set<string>();
  const load = (urns: readonly string[]) => store.load(urns.filter((urn) => asked.add(urn)));
  const { policy, hash: policyHash } = await policyFrom();
  const found = await assessImpact({
    change: { kind: 'operations', operations: [drop(mart, 'contact')] },
    catalog: { load, baselines: store.baselines },
    models: store.models(),
    modelsReading: async (urns) => (urns.includes(mart) ? [churn] : []),
    source: 'watcher',
    policy,
    policyHash,
    now: NOW,
  });
  expect(outcomeOf(found)).toEqual(['review', 'missing downstream']);
  expect([asked.has(churn), asked.has(other)]).toEqual([true, false]);
});

test('the names of the datasets are gathered once, however many operations need them', async () => {
  const inDev = dataset('scratch').replace('PROD', 'DEV');
  const catalog = catalogOf([...base, schema(inDev, ['a', 'b', 'c'])]);
  const { policy, hash: policyHash } = await policyFrom();
  let asked = 0;
  await assessImpact({
    change: { kind: 'operations', operations: ['a', 'b'].map((name) => drop('snowflake:scratch', name)) },
    catalog,
    models: catalog.models(),
    datasets: async () => (asked++, [inDev]),
    source: 'files',
    policy,
    policyHash,
    now: NOW,
  });
  expect(asked).toBe(1);
});

describe('the command', () => {
  const args = () => ['impact', '--from', metadata(base), '--now', new Date(NOW).toISOString()];
  const changeFile = (...change: Operation[]) => scratchFile('change.json', JSON.stringify(change));

  test('exits with 1 for stop, gives the path, and leaves no file behind', async () => {
    const change = changeFile(drop(raw, 'amount'));
    const { code, stdout, stderr } = await regate([...args(), '--change', change, '--format', 'json'], {
      HOME: dirname(change),
      XDG_STATE_HOME: dirname(change),
    });
    const path = [column(raw, 'amount'), column(mart, 'spend'), churn];
    expect({ code, stderr }).toEqual({ code: 1, stderr: '' });
    expect(JSON.parse(stdout)).toMatchObject({
      schemaVersion: 1,
      decision: 'stop',
      models: [{ urn: churn, before: 'pass', after: 'block', findings: { added: [{ rule: 'schema-drift', path }] } }],
      advice: { rollback: [expect.stringContaining('snowflake:raw#amount')] },
    });
    expect(readdirSync(dirname(change))).toEqual(['change.json']);
  });

  test('exits with 0 for proceed, on a change from a pipe', async () => {
    const command = [process.execPath, ...QUICK_START, REGATE, ...args(), '--change', '/dev/stdin'];
    const env = { PATH: process.env.PATH, CHANGE: stringify([drop(raw, 'email')]) };
    const stdout = await new Promise((resolve, reject) =>
      execFile('sh', ['-c', 'echo "$CHANGE" | "$@"', 'sh', ...command], { env }, (error, text) =>
        error ? reject(error) : resolve(text),
      ),
    );
    expect(stdout).toMatch(/^PROCEED .*\n {2}drop-column snowflake:raw#email\n\nNo verdict would change/);
  });

  test('exits with 3 for review', async () => {
    const { code, stdout } = await regate([...args(), '--candidate-policy', 'strict', '--format', 'markdown']);
    expect(code).toBe(3);
    expect(stdout).toMatch(/regate impact: review.*\*\*pass → unknown\*\*: `mlflow:churn`.*advice, not facts/s);
  });

  test('exits with 2 and one sentence for what it cannot assess', async () => {
    const stderr = 'regate: snowflake:raw has no column emial (did you mean email?).\n';
    expect(await regate([...args(), '--change', changeFile(drop(raw, 'emial'))])).toEqual({
      code: 2,
      stdout: '',
      stderr,
    });
    await expect(assess(base, undefined)).rejects.toThrow(/Give either a change/);
    await expect(assess(base, [drop(raw, 'email')], { candidatePolicy: 'strict' })).rejects.toThrow(
      /Give either a change/,
    );
  });
});

test('against a server it only reads, says what it could not, and is borne out', async () => {
  const hub = await startDataHub({ indexLagMs: 0 });
  onTestFinished(() => hub.stop());
  const estate = [
    ...healthy(Date.now()),
    ...consumers.filter(({ aspect }) => aspect !== 'operation'),
    columnTagged(raw, 'email', PII),
  ];
  await hub.upsertAll(estate, { at: INGESTED_AT });
  await hub.indexed();
  const datahub = { url: hub.url };
  const harmless = () => impact({ datahub, change: [drop('snowflake:raw', 'email')] });
  expect(await harmless()).toMatchObject({ decision: 'proceed', source: 'live', blastRadius: radius });

  const json = [
    { op: 'add', path: `/fineGrainedLineages/NONE/${column(mart, 'spend')}/NONE/${column(raw, 'email')}`, value: {} },
  ];
  const change = metadata([schema(raw, ['email'])], {
    entityUrn: mart,
    changeType: 'PATCH',
    aspectName: 'upstreamLineage',
    aspect: { json },
  });
  const predicted = await impact({ datahub, change });
  expect(outcomeOf(predicted)).toEqual([
    'stop',
    'pass to block',
    'pii/column raw#email',
    'schema-drift/dropped raw#amount',
  ]);
  expect(
    hub.requests.filter(
      ({ method, path }) => method !== 'GET' && !/batchGet|action=(search|listUrns|getTimeseries)/.test(path),
    ),
  ).toEqual([]);

  hub.deny({ types: ['query'] });
  expect(outcomeOf(await harmless())).toEqual(['review', 'failed queries']);
  hub.deny({ urns: [chart] });
  expect(new Set(outcomeOf(await harmless()))).toEqual(new Set(['review', 'failed downstream']));
  hub.deny({ urns: [churn] });
  expect(outcomeOf(await harmless())).toEqual(['review', 'failed models']);
  hub.deny({ urns: [raw] });
  expect(outcomeOf(await harmless())).toEqual(expect.arrayContaining(['review', 'failed asset']));
  hub.deny({});

  await hub.upsertAll([
    schema(raw, ['email']),
    lineage(mart, [raw], { spend: [column(raw, 'amount'), column(raw, 'email')], contact: [column(raw, 'email')] }),
  ]);
  const [actual] = (await check({ datahub, all: true })).models;
  const brief = (findings: { kind: string; path: string[] }[]) => findings.map(({ kind, path }) => ({ kind, path }));
  expect(brief(actual!.findings)).toEqual(brief(predicted.models[0]!.findings.added));
});

describe('--stop-on', () => {
  const sources = { spend: [column(raw, 'amount')], contact: [column(raw, 'email')] };
  const joinsLabel = () => metadata([lineage(mart, [raw, outcomes], sources)]);

  test("the documented CI step fails on a new medium leak, and passes another rule's", async () => {
    const step = /run: regate (impact --change dbt\.json .*) > impact\.md/.exec(
      readFileSync('docs/guide.md', 'utf8'),
    )![1]!;
    const run = (change: string) =>
      regate([
        ...step.split(' ').map((word) => (word === 'dbt.json' ? change : word)),
        '--from',
        metadata(base),
        '--now',
        new Date(NOW).toISOString(),
      ]);
    expect(await run(joinsLabel())).toMatchObject({ code: 1, stdout: expect.stringContaining('label-join') });
    expect(await run(metadata([owned(mart)]))).toMatchObject({ code: 3 });
  });

  test('without it, such a leak is for review', async () => {
    expect((await assess(base, joinsLabel())).decision).toBe('review');
  });

  test('refuses a rule that does not exist', async () => {
    await expect(assess(base, joinsLabel(), { stopOn: ['leakge'] })).rejects.toThrow(/did you mean leakage/);
  });
});
