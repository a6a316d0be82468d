import { describe, expect, test } from 'vitest';
import {
  PII,
  column,
  columnLineage,
  columnTagged,
  dataJob,
  dataset,
  feature,
  job,
  lineage,
  mlFeature,
  mlModel,
  model,
  record,
  schema,
  table,
  tagged,
} from '../../../dev/harness/estate.ts';
import { piiClaimOf } from '../../../src/core/facts/label-names.ts';
import { type Case, churn, gate, healthy, mart, raw, remarksOf, waiver, without } from '../../support/gate.ts';

const base = healthy();
const amountIsPii = columnTagged(raw, 'amount', PII);
const emailIsPii = columnTagged(raw, 'email', PII);
const found = ['critical column snowflake:raw#amount'];
const dbtRaw = dataset('raw', 'dbt');
const siblings = record(dbtRaw, 'siblings', { siblings: [raw], primary: true });
const term = 'urn:li:glossaryTerm:7f3a';
const amountHasTerm = record(column(raw, 'amount'), 'glossaryTerms', { terms: [{ urn: term }] });
const spendFeature = mlFeature('spend');
const other = mlFeature('lifetime_value');
const reads = (more: object) => model(churn, undefined, more);
const reference = dataset('training_set', 'mlflow');
const run = 'urn:li:dataProcessInstance:run1';
const loggedInput = [
  ...reads({ trainingJobs: [run] }),
  record(run, 'dataProcessInstanceInput', { inputs: [], inputEdges: [{ destinationUrn: reference }] }),
  lineage(reference, [mart], {}, 'COPY'),
];
const mixed = [
  amountIsPii,
  columnTagged(mart, 'spend', PII),
  lineage(mart, [raw], { spend: [column(raw, 'amount'), column(raw, 'email')], contact: [] }),
];
const copied = [...base, lineage(mart, [raw], { spend: [column(raw, 'amount')] }, 'COPY')];
const v2 = '[version=2.0].[type=struct].[type=string].amount';

const cases: Case[] = [
  ['nothing is labelled', base, []],
  ['an unused column is labelled', [...base, emailIsPii], []],
  ['an ancestor under another name is labelled', [...base, amountIsPii], found],
  [
    'the input itself is labelled',
    [...base, columnTagged(mart, 'spend', PII)],
    ['critical column snowflake:mart#spend'],
  ],
  [
    'several hops are labelled: the furthest is the cause',
    [...base, amountIsPii, columnTagged(mart, 'spend', PII)],
    found,
  ],

  [
    'the label is in the ingested schema',
    [...base, schema(raw, [{ fieldPath: 'amount', globalTags: { tags: [{ tag: PII }] } } as never])],
    found,
  ],
  ['the label is on the schemaField entity', [...base, tagged(column(raw, 'amount'), PII)], found],
  ['an opaque term is named PII', [...base, amountHasTerm, record(term, 'glossaryTermInfo', { name: 'PII' })], found],
  [
    'a term is a kind of PII',
    [...base, amountHasTerm, record(term, 'glossaryRelatedTerms', { isRelatedTerms: ['urn:li:glossaryTerm:PII'] })],
    found,
  ],
  [
    'a term stands under a PII node',
    [
      ...base,
      amountHasTerm,
      record(term, 'glossaryTermInfo', { name: 'Email', parentNode: 'urn:li:glossaryNode:PII' }),
    ],
    found,
  ],
  ['a term has an innocent name', [...base, amountHasTerm, record(term, 'glossaryTermInfo', { name: 'Revenue' })], []],
  [
    'the label is on a business attribute',
    [
      ...base,
      record(column(raw, 'amount'), 'businessAttributes', {
        businessAttribute: { businessAttributeUrn: 'urn:li:businessAttribute:a' },
      }),
      record('urn:li:businessAttribute:a', 'businessAttributeInfo', { globalTags: { tags: [{ tag: PII }] } }),
    ],
    found,
  ],
  [
    'the label is on a logical parent',
    [
      ...base,
      record(raw, 'logicalParent', { parent: { destinationUrn: dataset('contract') } }),
      schema(dataset('contract'), ['amount']),
      columnTagged(dataset('contract'), 'amount', PII),
    ],
    found,
  ],
  [
    'only the sibling is labelled: the warehouse is the subject',
    [...base, siblings, schema(dbtRaw, ['AMOUNT']), columnTagged(dbtRaw, 'AMOUNT', PII)],
    found,
  ],
  [
    'a field inside the struct is labelled',
    [...base, schema(raw, ['amount', 'amount.payer']), columnTagged(raw, 'amount.payer', PII)],
    found,
  ],
  [
    'the policy names more labels',
    [...base, columnTagged(raw, 'amount', 'urn:li:tag:gdpr')],
    found,
    { rules: { pii: { labels: ['GDPR'] } } },
  ],
  ['the policy ignores the label', [...base, amountIsPii], [], { rules: { pii: { ignoreLabels: 'pii' } } }],
  ['our own tag holds the word', [...base, tagged(raw, 'urn:li:tag:regate:risk:pii')], []],

  [
    'lineage and schema differ in case',
    [...base, schema(raw, ['Amount']), columnTagged(raw, 'Amount', PII)],
    ['critical column snowflake:raw#Amount'],
  ],
  [
    'an exact match wins over another case',
    [...base, schema(raw, ['Amount', 'amount']), columnTagged(raw, 'Amount', PII)],
    [],
  ],
  [
    'an ambiguous name follows every match',
    [...base, schema(raw, ['Amount', 'AMOUNT']), columnTagged(raw, 'Amount', PII)],
    ['critical column snowflake:raw#Amount'],
  ],
  [
    'a table names a sibling that was never ingested',
    [...base, record(raw, 'siblings', { siblings: [dataset('gone', 'dbt')] })],
    ['gap missing-sibling snowflake:raw'],
  ],
  ['a table is its own only upstream', [...base, lineage(raw, [raw])], ['gap no-column-lineage snowflake:raw']],
  [
    "a struct's field has only the struct's lineage",
    [
      ...base,
      schema(mart, ['spend', 'spend.net', 'spend.tax']),
      schema(raw, ['amount', 'amount.net', 'amount.tax']),
      columnTagged(raw, 'amount.net', PII),
      ...model(churn, [column(mart, 'spend.net')]),
    ],
    ['critical column snowflake:raw#amount.net'],
  ],
  [
    'the labelled field is another one',
    [
      ...base,
      schema(mart, ['spend', 'spend.net', 'spend.tax']),
      schema(raw, ['amount', 'amount.net', 'amount.tax']),
      columnTagged(raw, 'amount.net', PII),
      ...model(churn, [column(mart, 'spend.tax')]),
    ],
    [],
  ],
  [
    'lineage uses v1 for a v2 path',
    [...base, schema(raw, [v2]), amountIsPii],
    ['critical column snowflake:raw#amount'],
  ],
  [
    'the lineage is stored on a job',
    [
      ...without(base, mart, 'upstreamLineage'),
      amountIsPii,
      job(dataJob('build'), [raw], [mart], {
        fineGrainedLineages: columnLineage(mart, { spend: [column(raw, 'amount')] }),
      }),
    ],
    found,
  ],
  [
    'a COPY joins columns by name',
    [...base, schema(raw, ['spend']), columnTagged(raw, 'spend', PII), lineage(mart, [raw], {}, 'COPY')],
    ['critical column snowflake:raw#spend'],
  ],
  ['lineage states that the column has no source', [...base, amountIsPii, lineage(mart, [raw], { spend: [] })], []],

  [
    'a declared dataset is all its columns',
    [...base, emailIsPii, ...model(churn, [mart])],
    ['critical column snowflake:raw#email'],
  ],
  [
    'a declared dataset leaves out the label',
    [...base, emailIsPii],
    [],
    { models: [{ match: 'churn', inputs: ['snowflake:mart'], label: 'snowflake:mart#contact' }] },
  ],
  [
    'the policy overrules the properties',
    [...base, amountIsPii],
    [],
    { models: [{ match: 'churn', inputs: ['Snowflake:MART#contact'] }] },
  ],
  [
    'a structured property overrules the custom one',
    [
      ...base,
      emailIsPii,
      record(churn, 'structuredProperties', {
        properties: [
          { propertyUrn: 'urn:li:structuredProperty:regate.inputs', values: [{ string: 'snowflake:mart#contact' }] },
        ],
      }),
    ],
    ['critical column snowflake:raw#email'],
  ],
  [
    'a feature names a clean source column',
    [...base, emailIsPii, ...reads({ mlFeatures: [other] }), ...feature(other, [mart], { source_column: 'spend' })],
    [],
  ],
  [
    'a feature names two source columns',
    [
      ...base,
      emailIsPii,
      ...reads({ mlFeatures: [other] }),
      ...feature(other, [mart], { source_column: 'spend, contact' }),
    ],
    ['critical column snowflake:raw#email'],
  ],
  [
    'a feature picks one of its sources',
    [
      ...base,
      amountIsPii,
      ...table(dataset('b'), ['spend']),
      ...reads({ mlFeatures: [other] }),
      ...feature(other, [mart, dataset('b')], { source_column: 'spend', source_dataset: 'b' }),
    ],
    [],
  ],
  [
    'a feature names no column',
    [...base, emailIsPii, ...reads({ mlFeatures: [other] }), ...feature(other, [mart])],
    ['medium possible snowflake:raw#email'],
  ],
  [
    'a possible input under strict',
    [...base, emailIsPii, ...reads({ mlFeatures: [other] }), ...feature(other, [mart])],
    ['high possible snowflake:raw#email'],
    { extends: 'strict' },
  ],
  [
    'a feature matches a column by name',
    [...base, amountIsPii, ...reads({ mlFeatures: [spendFeature] }), ...feature(spendFeature, [mart])],
    found,
  ],
  [
    'the feature itself is labelled',
    [...base, ...reads({ mlFeatures: [spendFeature] }), ...feature(spendFeature, [mart]), tagged(spendFeature, PII)],
    ['critical column feature features.spend'],
  ],
  [
    'a training job lists its input columns',
    [
      ...base,
      emailIsPii,
      ...reads({ trainingJobs: [dataJob('train')] }),
      job(dataJob('train'), [], [], { inputDatasetFields: [column(mart, 'spend')] }),
    ],
    [],
  ],
  [
    'a logged input has no schema of its own',
    [...base, emailIsPii, ...loggedInput],
    ['medium possible snowflake:raw#email'],
  ],
  [
    'a logged input has fewer columns than its table',
    [...base, emailIsPii, ...loggedInput, schema(reference, ['spend'])],
    [],
  ],
  [
    'the signature names every input',
    [
      ...base,
      emailIsPii,
      ...loggedInput,
      ...reads({ trainingJobs: [run], customProperties: { 'signature.inputs': '[{"name":"spend"}]' } }),
    ],
    [],
  ],
  [
    'the signature names an unknown column too',
    [
      ...base,
      emailIsPii,
      ...loggedInput,
      ...reads({ trainingJobs: [run], customProperties: { 'signature.inputs': '[{"name":"spend"},{"name":"x"}]' } }),
    ],
    ['medium possible snowflake:raw#email'],
  ],

  ['only the table is labelled', [...base, tagged(raw, PII), tagged(mart, PII)], ['low table snowflake:raw']],
  [
    'a waived table does not hide the next',
    [...base, tagged(raw, PII), tagged(mart, PII)],
    ['low table snowflake:mart', 'waived low table snowflake:raw'],
    { waivers: [waiver({ rule: 'pii', subject: 'snowflake:raw' })] },
  ],
  [
    'a milder table does not hide the next',
    [...base, tagged(raw, PII), tagged(mart, PII)],
    ['critical table snowflake:mart', 'low table snowflake:raw'],
    { rules: { pii: { overrides: { match: 'mart', severity: 'critical' } } } },
  ],
  [
    'a milder column does not hide the next',
    [...base, amountIsPii, columnTagged(mart, 'spend', PII)],
    ['critical column snowflake:mart#spend', 'low column snowflake:raw#amount'],
    { rules: { pii: { severity: 'low', overrides: { match: 'mart', severity: 'critical' } } } },
  ],
  [
    'a worse column that is waived adds nothing to the one above it',
    [...base, amountIsPii, columnTagged(mart, 'spend', PII)],
    ['low column snowflake:raw#amount'],
    {
      rules: { pii: { severity: 'low', overrides: { match: 'mart', severity: 'critical' } } },
      waivers: [waiver({ rule: 'pii', subject: 'snowflake:mart#spend' })],
    },
  ],
  [
    'the container is labelled',
    [...base, record(raw, 'container', { container: 'urn:li:container:crm' }), tagged('urn:li:container:crm', PII)],
    ['low table snowflake:raw'],
  ],
  ['a labelled table says which column it means', [...base, tagged(raw, PII), emailIsPii], []],

  [
    'there is table lineage only',
    [...base, amountIsPii, lineage(mart, [raw])],
    ['gap no-column-lineage snowflake:mart'],
  ],
  [
    'a view has no lineage',
    [...base, record(raw, 'subTypes', { typeNames: ['View'] })],
    ['gap no-column-lineage snowflake:raw'],
  ],
  [
    'a dbt model has no lineage',
    [...base, siblings, record(dbtRaw, 'subTypes', { typeNames: ['Model'] })],
    ['gap no-column-lineage snowflake:raw'],
  ],
  [
    'a dbt source is a clean end',
    [...base, siblings, record(dbtRaw, 'subTypes', { typeNames: ['Source'] }), lineage(dbtRaw, [raw], {}, 'COPY')],
    [],
  ],
  [
    'a second writer has no column lineage',
    [...base, ...table(dataset('b'), ['x']), job(dataJob('patch'), [dataset('b')], [mart])],
    ['gap no-column-lineage snowflake:mart'],
  ],
  [
    'a schema is missing half-way: the walk goes on',
    [...without(base, mart, 'schemaMetadata'), amountIsPii],
    [...found, 'gap no-schema snowflake:mart'],
  ],
  [
    'a column is missing from its schema',
    [...base, schema(raw, ['email'])],
    ['gap missing-column snowflake:raw#amount'],
  ],
  [
    'columns feed only each other',
    [...base, lineage(raw, [mart], { amount: [column(mart, 'spend')] })],
    ['gap no-column-lineage snowflake:mart', 'gap no-column-lineage snowflake:raw'],
  ],
  [
    'a term denies it under a PII node',
    [
      ...base,
      amountHasTerm,
      record(term, 'glossaryTermInfo', { name: 'Non-PII', parentNode: 'urn:li:glossaryNode:PII' }),
    ],
    [],
  ],
  [
    'the schemaField entity is spelled in lower case',
    [...base, schema(raw, ['AMOUNT']), tagged(column(raw, 'amount'), PII)],
    ['critical column snowflake:raw#AMOUNT'],
  ],
  [
    'the lower-case entity is another column',
    [
      ...base,
      schema(raw, ['Amount', 'amount']),
      tagged(column(raw, 'amount'), PII),
      lineage(mart, [raw], { spend: [column(raw, 'Amount')] }),
    ],
    [],
  ],
  [
    'a field of the input struct has lineage of its own',
    [
      ...base,
      emailIsPii,
      schema(mart, ['spend', 'spend.payer']),
      lineage(mart, [raw], { spend: [column(raw, 'amount')], 'spend.payer': [column(raw, 'email')] }),
    ],
    ['critical column snowflake:raw#email'],
  ],
  [
    'a signature name may also be in a table with no schema',
    [
      ...base,
      ...reads({ trainingJobs: [run], customProperties: { 'signature.inputs': '[{"name":"spend"}]' } }),
      record(run, 'dataProcessInstanceInput', { inputs: [mart, dataset('b')] }),
    ],
    ['gap no-schema snowflake:b'],
  ],
  [
    'the model was trained from one that declares its inputs',
    [
      ...base,
      amountIsPii,
      ...reads({ trainingJobs: [run] }),
      record(run, 'dataProcessInstanceInput', { inputs: [mlModel('parent')] }),
      ...model(mlModel('parent'), [column(mart, 'spend')]),
    ],
    found,
  ],
  [
    'an earlier task reads PII and hands over a table without it',
    [
      ...base,
      emailIsPii,
      ...reads({ trainingJobs: [dataJob('train')] }),
      job(dataJob('train'), [], [], { inputDatasetFields: [column(mart, 'spend')], inputDatajobs: [dataJob('etl')] }),
      job(dataJob('etl'), [], [mart], { inputDatasetFields: [column(raw, 'email')] }),
    ],
    [],
  ],
  [
    'an earlier task reads PII and hands over nothing known',
    [
      ...base,
      emailIsPii,
      ...reads({ trainingJobs: [dataJob('train')] }),
      job(dataJob('train'), [], [], { inputDatajobs: [dataJob('etl')] }),
      job(dataJob('etl'), [], [], { inputDatasetFields: [column(raw, 'email')] }),
    ],
    ['medium possible snowflake:raw#email'],
  ],
  [
    'a waived column has a labelled copy',
    [...base, amountIsPii, columnTagged(mart, 'spend', PII)],
    [`waived ${found[0]}`],
    { waivers: [waiver({ rule: 'pii', subject: 'snowflake:raw#amount' })] },
  ],
  [
    'a labelled column mixes a waived one with other data',
    [
      ...base,
      amountIsPii,
      columnTagged(mart, 'spend', PII),
      lineage(mart, [raw], { spend: [column(raw, 'amount'), column(raw, 'email')] }),
    ],
    ['critical column snowflake:mart#spend', `waived ${found[0]}`],
    { waivers: [waiver({ rule: 'pii', subject: 'snowflake:raw#amount' })] },
  ],
  ['the model reaches no data', model(churn), ['gap no-data mlflow:churn']],
  [
    'a waiver names the column on its sibling',
    [...base, amountIsPii, siblings],
    [`waived ${found[0]}`],
    { waivers: [waiver({ rule: 'pii', subject: 'dbt:raw#amount' })] },
  ],
  ['a limit cuts the walk', base, ['gap limit snowflake:mart'], { limits: { maxDepth: 1 } }],
  [
    "a table's logical parent is labelled",
    [
      ...base,
      record(raw, 'logicalParent', { parent: { destinationUrn: dataset('contract') } }),
      tagged(dataset('contract'), PII),
    ],
    ['low table snowflake:raw'],
  ],
  [
    "a labelled table's sibling says which column it means",
    [...base, tagged(raw, PII), siblings, schema(dbtRaw, ['phone']), columnTagged(dbtRaw, 'phone', PII)],
    [],
  ],
  [
    'a feature and its source are labelled',
    [
      ...base,
      amountIsPii,
      ...reads({ mlFeatures: [spendFeature] }),
      ...feature(spendFeature, [mart]),
      tagged(spendFeature, PII),
    ],
    found,
  ],
  [
    'a labelled feature is not explained by a possible input',
    [...base, emailIsPii, ...reads({ mlFeatures: [other] }), ...feature(other, [mart]), tagged(other, PII)],
    ['critical column feature features.lifetime_value', 'medium possible snowflake:raw#email'],
  ],
  [
    'a possible input mixes a waived column with other data',
    [...base, ...mixed, ...reads({ mlFeatures: [other] }), ...feature(other, [mart])],
    ['medium possible snowflake:mart#spend', 'waived medium possible snowflake:raw#amount'],
    { waivers: [waiver({ rule: 'pii', kind: 'possible', subject: 'snowflake:raw#amount' })] },
  ],
  ['a labelled column mixes an unwaived one with other data', [...base, ...mixed], found],
  [
    "a labelled table's copy says which column it means",
    [...copied, tagged(raw, PII), columnTagged(mart, 'contact', PII)],
    [],
  ],
  ["a labelled copy's original says so", [...copied, tagged(mart, PII), emailIsPii], []],
  [
    'a table that is no copy does not',
    [...base, tagged(raw, PII), columnTagged(mart, 'contact', PII)],
    ['low table snowflake:raw'],
  ],
];

test.for(cases)('when %s', async ([, records, expected, policy]) => {
  expect(await remarksOf('pii', records, policy)).toEqual(expected);
});

test('the path runs from the subject to the model, through the sibling that the lineage names', async () => {
  const { findings } = await gate([
    ...base,
    amountIsPii,
    siblings,
    schema(dbtRaw, ['AMOUNT']),
    lineage(mart, [dbtRaw], { spend: [column(dbtRaw, 'AMOUNT')] }),
  ]);
  expect(findings.map(({ path }) => path)).toEqual([
    [column(raw, 'amount'), column(dbtRaw, 'AMOUNT'), column(mart, 'spend'), churn],
  ]);
});

test('the fix names every input that the column flows into', async () => {
  const both = lineage(mart, [raw], { spend: [column(raw, 'amount')], contact: [column(raw, 'amount')] });
  const { findings } = await gate([...base, amountIsPii, both, ...model(churn, [mart])]);
  expect(findings.map(({ fix }) => fix)).toEqual([expect.stringMatching(/^Remove snowflake:mart#contact, spend /)]);
});

describe('label names', () => {
  test.for([
    'PII',
    'PII_Data',
    'PIIData',
    'PII1',
    'PII Free Text',
    'pii_no_masking',
    'containsPii',
    'b2fd91.PII_Data',
    'db.schema.security:pii',
    'phi',
    'pii:true',
    'dbt:sensitive',
    'sensitive:true',
    'Sensitive : yes ',
    'PII level 0',
    'Sensitive',
    'Classification.Sensitive',
    'non-sensitive pii',
  ])('%s is PII', (name) => {
    expect(piiClaimOf(name)).toBe(true);
  });
  test.for([
    'non-pii',
    'NonPII',
    'PII.NonPII',
    'pii.pii:false',
    'pii:0',
    'not-a-pii',
    'no_pii',
    'Not PII',
    'pii:false',
    'has_pii=False',
    'PII Free',
    'case-sensitive',
    'non_sensitive',
    'sensitive:false',
    'sensitive:untrue',
    'sensitive:yesterday',
    'philosophy',
    'graphic',
    'happiiness',
  ])('%s is not', (name) => {
    expect(piiClaimOf(name)).not.toBe(true);
  });
});

test.for<[string, typeof base, object]>([
  [
    'no-column-lineage',
    [lineage(mart, [raw])],
    { columns: ['spend'], message: expect.stringMatching(/lineage does not say/) },
  ],
  ['missing-column', [schema(raw, ['email'])], { columns: ['amount'] }],
  ['no-schema', [schema(raw, [])], { columns: ['amount'], message: expect.stringMatching(/has no schema/) }],
])('the gap %s names its columns', async ([kind, more, expected]) => {
  const { gaps } = await gate([...base, ...more]);
  expect(gaps.filter(({ rule }) => rule === 'pii')).toMatchObject([{ kind, ...expected }]);
});

test.for<[string, typeof base]>([
  ['is an input of the model.', [columnTagged(mart, 'spend', PII)]],
  ['flows into the input snowflake:mart#spend.', [amountIsPii]],
  [
    'flows into the input snowflake:mart#spend (matched by name).',
    [amountIsPii, ...reads({ mlFeatures: [spendFeature] }), ...feature(spendFeature, [mart])],
  ],
])('a finding says that the column %s', async ([ending, more]) => {
  const { findings } = await gate([...base, ...more]);
  expect(findings[0]?.message.split(' is labelled PII and ')[1]).toBe(ending);
});

test.for<[string, string, boolean]>([
  ['VARCHAR', 'String', false],
  ['double', 'Number', false],
  ['BOOLEAN', 'Boolean', false],
  ['STRUCT<verified BOOL>', 'Record', true],
  ['jsonb', 'String', true],
  ['null', 'Null', true],
])('whether a labelled %s column holds the one named after it with a dot', async ([nativeDataType, kind, isStruct]) => {
  const home = { fieldPath: 'home', nativeDataType, type: { type: { [`com.linkedin.schema.${kind}Type`]: {} } } };
  const records = [schema(raw, [home, 'home.verified']), columnTagged(raw, 'home', PII)];
  expect(await remarksOf('pii', [...records, ...model(churn, [column(raw, 'home.verified')])])).toEqual(
    isStruct ? ['critical column snowflake:raw#home.verified'] : [],
  );
});
