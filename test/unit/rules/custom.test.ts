import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import {
  PII,
  TEAM,
  column,
  columnTagged,
  dataset,
  feature,
  lineage,
  mlFeature,
  model,
  record,
  schema,
  tagged,
} from '../../../dev/harness/estate.ts';
import { loadPolicy } from '../../../src/config/policy/load.ts';
import {
  type Case,
  churn,
  gate,
  healthy,
  mart,
  raw,
  remarksOf,
  scratchFile,
  scratchFolder,
  waiver,
  without,
} from '../../support/gate.ts';

const base = healthy();
const SCRAPED = 'urn:li:tag:scraped';
const spend = mlFeature('spend');
const featured = [...base, ...feature(spend, [mart]), ...model(churn, undefined, { mlFeatures: [spend] })];
const own = (rule: object, more = {}) => ({ customRules: { id: 'own', ...rule }, ...more });
const logged = dataset('training_set', 'mlflow');
const readsLogged = [
  ...base,
  schema(logged, ['spend']),
  lineage(logged, [mart], {}, 'COPY'),
  ...model(churn, [logged]),
];
const lostSibling = record(mart, 'siblings', { siblings: [dataset('gone', 'dbt')] });
const term = (urn: string, name: string) =>
  record(urn, 'glossaryTerms', { terms: [{ urn: `urn:li:glossaryTerm:${name}` }] });

describe('a forbidden label', () => {
  const forbid = { forbid: { label: 'scrap*' } };
  const onAmount = [...base, columnTagged(raw, 'amount', SCRAPED)];
  test.for<Case>([
    ['on a used column', onAmount, ['high column snowflake:raw#amount']],
    ['as a term', [...base, term(column(raw, 'amount'), 'Scraped')], ['high column snowflake:raw#amount']],
    ['on a table', [...base, tagged(raw, SCRAPED)], ['high table snowflake:raw']],
    ['on a feature', [...featured, tagged(spend, SCRAPED)], ['high column feature features.spend']],
    [
      'on a possible input',
      [...onAmount, ...model(churn), record(churn, 'mlModelTrainingData', { trainingData: [{ dataset: mart }] })],
      ['high possible snowflake:raw#amount'],
    ],
    ['with a severity', onAmount, ['low column snowflake:raw#amount'], own({ ...forbid, severity: 'low' })],
    [
      'with settings like any rule',
      onAmount,
      ['waived medium column snowflake:raw#amount'],
      own(forbid, { rules: { own: { severity: 'medium' } }, waivers: waiver({ rule: 'own' }) }),
    ],
    ['on an unused column', [...base, columnTagged(raw, 'email', SCRAPED)], []],
    ['that is another', [...base, columnTagged(raw, 'amount', PII)], []],
    ['behind a gap', [...onAmount, lineage(mart, [raw])], ['gap no-column-lineage snowflake:mart']],
    ['with no data', model(churn), ['gap no-data mlflow:churn']],
  ])('%s', async ([, records, expected, policy = own(forbid)]) => {
    expect(await remarksOf('own', records, policy)).toEqual(expected);
  });

  test("gives the policy's advice, and is required under strict", async () => {
    const report = await gate(
      [...base, tagged(mart, SCRAPED), lineage(mart, [raw])],
      own({ ...forbid, fix: 'Ask legal.' }, { extends: 'strict' }),
    );
    expect([...report.findings, ...report.gaps].filter(({ rule }) => rule === 'own')).toMatchObject([
      { fix: 'Ask legal.' },
      { required: true },
    ]);
  });
});

describe('required metadata', () => {
  const needs = (require: object) => own({ require });
  const LACKS = ['high missing mlflow:churn'];
  const tier = tagged(churn, 'urn:li:tag:tier-1');
  const structured = (urn: string) =>
    record(urn, 'structuredProperties', {
      properties: [{ propertyUrn: 'urn:li:structuredProperty:acme.days', values: [{ double: 30 }] }],
    });
  const dbtMart = dataset('mart', 'dbt');
  test.for<Case>([
    ['a tag that is missing', base, LACKS, needs({ tag: 'tier-*' })],
    ['one of several tags', [...base, tier], [], needs({ tag: ['gold', 'tier-*'] })],
    ['a tag and a term, of which one is there', [...base, tier], LACKS, needs({ tag: 'tier-*', term: 'Reviewed' })],
    ['a term', [...base, term(churn, 'Reviewed')], [], needs({ term: 'reviewed' })],
    [
      'a custom property',
      [...base, ...model(churn, [mart], { customProperties: { ticket: 'A-1' } })],
      [],
      needs({ property: 'ticket' }),
    ],
    [
      'a custom property that is blank',
      [...base, ...model(churn, [mart], { customProperties: { ticket: ' ' } })],
      LACKS,
      needs({ property: 'ticket' }),
    ],
    [
      'a structured property on some tables',
      [...base, structured(mart)],
      ['high missing snowflake:raw'],
      needs({ property: 'acme.days', of: 'all-tables' }),
    ],
    [
      'the same on the tables read directly',
      [...base, structured(mart)],
      [],
      needs({ property: 'acme.days', of: 'direct-tables' }),
    ],
    [
      "a custom property on a table's sibling",
      [
        ...base,
        record(dbtMart, 'siblings', { siblings: [mart] }),
        record(dbtMart, 'datasetProperties', { customProperties: { sla: 'daily' } }),
      ],
      [],
      needs({ property: 'sla', of: 'direct-tables' }),
    ],
    [
      'a tag on the model and its features',
      [...featured, tier],
      ['high missing feature features.spend'],
      needs({ tag: 'tier-*', of: ['model', 'features'] }),
    ],
    [
      'a tag on a table that was never ingested',
      without(base, mart),
      ['gap never-ingested snowflake:mart'],
      needs({ tag: 'x', of: 'direct-tables' }),
    ],
    ['a tag with a severity', base, ['low missing mlflow:churn'], own({ require: { tag: 'x' }, severity: 'low' })],
    ['a tag on a model with no data', model(churn), LACKS, needs({ tag: 'x' })],
    ['a tag on a model that has only a key', [record(churn, 'mlModelKey', {})], LACKS, needs({ tag: 'x' })],
    [
      'a tag on a table whose sibling was never ingested',
      [...base, lostSibling],
      ['high missing snowflake:mart'],
      needs({ tag: 'x', of: 'direct-tables' }),
    ],
    [
      "a tag on all tables, which MLflow's logged input is not",
      readsLogged,
      ['high missing snowflake:mart', 'high missing snowflake:raw'],
      needs({ tag: 'x', of: 'all-tables' }),
    ],
    [
      'a tag on a table whose gap is waived',
      without(base, mart),
      ['waived gap never-ingested snowflake:mart'],
      own({ require: { tag: 'x', of: 'direct-tables' } }, { waivers: waiver({ rule: 'own', kind: 'never-ingested' }) }),
    ],
    [
      'a tag on the tables read directly, with no data',
      model(churn),
      ['gap no-data mlflow:churn'],
      needs({ tag: 'x', of: 'direct-tables' }),
    ],
    [
      'a tag on tables, with no data',
      model(churn),
      ['gap no-data mlflow:churn'],
      needs({ tag: 'x', of: 'all-tables' }),
    ],
  ])('%s', async ([, records, expected, policy]) => {
    expect(await remarksOf('own', records, policy)).toEqual(expected);
  });

  test("says what is lacking, with the policy's advice, and passes once it is there", async () => {
    const policy = own({ require: { tag: ['gold', 'tier-*'] }, fix: 'Ask the office.' });
    expect((await gate(base, policy)).findings).toMatchObject([
      { message: 'mlflow:churn lacks the tag gold or tier-*.', fix: 'Ask the office.' },
    ]);
    expect((await gate([...base, tier], policy)).rules.own).toBe('pass');
  });

  test('is skipped where there is no such asset', async () => {
    expect((await gate(base, needs({ tag: 'x', of: 'features' }))).rules.own).toBe('skipped');
  });
});

describe('a module', () => {
  const running = (code: string, more = {}) =>
    own({ module: scratchFile('rule.mjs', `export default ${code};`), ...more });

  test('sees the model, its tables and columns, and its options', async () => {
    const records = [
      ...featured,
      columnTagged(raw, 'amount', SCRAPED),
      tagged(mart, 'urn:li:tag:1'),
      term(mart, 'Gold'),
      record('urn:li:tag:1', 'tagProperties', { name: 'One' }),
      record(mart, 'domains', { domains: ['urn:li:domain:sales'] }),
      record(mart, 'datasetProperties', { customProperties: { rows: '5' } }),
    ];
    const { findings } = await gate(
      records,
      running('(context) => ({ findings: [{ message: JSON.stringify(context) }] })', { options: { n: 1 } }),
    );
    expect(JSON.parse(findings[0]!.message)).toMatchObject({
      model: { urn: churn, name: 'churn', platform: 'mlflow', properties: { 'regate.label': expect.any(String) } },
      features: [{ urn: spend }],
      directTables: [
        {
          urn: mart,
          isIngested: true,
          tags: ['One'],
          terms: ['Gold'],
          domains: ['sales'],
          owners: [TEAM],
          properties: { rows: null },
        },
      ],
      tables: [{ urn: mart }, { urn: raw }],
      columns: [
        { name: 'spend', isInput: true, labels: [] },
        { urn: column(raw, 'amount'), isInput: false, nativeType: 'VARCHAR', labels: ['scraped'], table: { urn: raw } },
      ],
      options: { n: 1 },
    });
  });

  test('that reads tables is unknown for a model with none, and keeps each remark on a subject', async () => {
    const code =
      "({ tables }) => ({ findings: ['One.', 'Two.'].slice(tables.length).map((message) => ({ message })) })";
    const { findings, gaps } = await gate(model(churn), running(code));
    expect([...findings, ...gaps]).toMatchObject([
      { rule: 'own', message: 'One. Two.' },
      { rule: 'lineage', kind: 'no-data' },
    ]);
  });

  test('sees what is known of a patchy catalog, and no logged input among its tables', async () => {
    const records = [
      ...without(readsLogged, raw),
      lostSibling,
      schema(mart, [
        { fieldPath: 'contact', nativeDataType: 'TEXT' },
        { fieldPath: 'spend', nativeDataType: 'INT' },
      ]),
      lineage(mart, [raw], { spend: [column(raw, 'amount'), column(mart, 'unlisted')] }),
    ];
    const { findings } = await gate(
      records,
      running('(context) => ({ findings: [{ message: JSON.stringify(context) }] })'),
    );
    const { tables, columns } = JSON.parse(findings.find(({ rule }) => rule === 'own')!.message);
    expect(tables).toMatchObject([
      { urn: mart, isIngested: true },
      { urn: raw, isIngested: false, owners: [] },
    ]);
    expect(columns).toContainEqual(expect.objectContaining({ urn: column(mart, 'spend'), nativeType: 'INT' }));
  });

  test('has its own severity, advice and waivers, and needs no data', async () => {
    const code = "() => ({ findings: [{ message: 'No.' }], gaps: [{ message: 'Cannot tell.', fix: 'Ask.' }] })";
    const policy = { ...running(code, { severity: 'low' }), waivers: waiver({ rule: 'own', kind: 'unchecked' }) };
    const { findings, gaps } = await gate(model(churn), policy);
    expect([...findings, ...gaps].filter(({ rule }) => rule === 'own')).toMatchObject([
      { severity: 'low', waived: false },
      { kind: 'unchecked', waived: true, fix: 'Ask.' },
    ]);
  });

  test.for<[string, string[]]>([
    ['({ tables }) => ({ findings: tables })', ['waived gap no-data mlflow:churn']],
    ['() => []', ['gap rule-error mlflow:churn']],
  ])('%s, for a model with no data, gives %j', async ([code, expected]) => {
    const policy = { ...running(code), waivers: waiver({ rule: 'own', kind: 'no-data' }) };
    expect(await remarksOf('own', model(churn), policy)).toEqual(expected);
  });

  test('names subjects, and is given their paths and owners', async () => {
    const code =
      "({ columns }) => ({ findings: [columns[1], columns[1].table].map(({ urn }) => ({ subject: urn, message: 'No.' })) })";
    expect((await gate(base, running(code, { fix: 'Stop.' }))).findings).toMatchObject([
      { rule: 'own', kind: 'finding', path: [raw, mart, churn], fix: 'Stop.', owners: { urns: [TEAM] } },
      { path: [column(raw, 'amount'), column(mart, 'spend'), churn] },
    ]);
  });

  test.for([
    ['() => ({})', 'pass'],
    ['() => ({ skipped: true })', 'skipped'],
    ["() => ({ gaps: [{ message: 'Cannot tell.' }] })", 'unknown'],
    ['({ columns }) => ({ findings: columns.filter(() => false) })', 'unknown'],
  ])('%s, beside a gap in column lineage, is %s', async ([code, status]) => {
    expect((await gate([...base, lineage(mart, [raw])], running(code!))).rules.own).toBe(status);
  });

  test.for<[string, RegExp]>([
    ["() => { throw new Error('boom') }", /failed: boom/],
    ['() => { throw Object.create(null) }', /failed: /],
    ['() => {}', /must return \{ findings, gaps \}/],
    ['() => []', /must return/],
    ['() => ({ finding: [] })', /did you mean findings/],
    ['() => ({ findings: [{}] })', /findings\.0\.message/],
    ["async () => { throw new Error('late') }", /must be synchronous/],
    ["() => ({ findings: [{ subject: 'elsewhere', message: 'No.' }] })", /elsewhere is neither the model nor upstream/],
  ])('%s is a gap, and the other rules go on', async ([code, message]) => {
    const report = await gate([...base, columnTagged(raw, 'amount', PII)], running(code));
    expect(report).toMatchObject({
      rules: { pii: 'fail', own: 'unknown' },
      gaps: [{ kind: 'rule-error', message: expect.stringMatching(message), fix: 'Correct the custom rule.' }],
    });
  });

  test.for<[string | undefined, RegExp]>([
    [undefined, /Cannot read .*rule\.mjs: there is no such file/],
    ['export default (', /Cannot load the rule .*rule\.mjs/],
    ['export const rule = () => ({});', /must have a function as its default export/],
  ])('with the source %j is refused', async ([source, message]) => {
    const folder = scratchFolder();
    if (source) scratchFile('rule.mjs', source, folder);
    await expect(
      loadPolicy(scratchFile('policy.yaml', stringify(own({ module: 'rule.mjs' })), folder)),
    ).rejects.toThrow(message);
  });

  test("is part of the policy's hash by its source, and not by its place", async () => {
    const hashOf = async (code: string) =>
      (await loadPolicy(scratchFile('policy.yaml', stringify(running(code))))).hash;
    expect(await hashOf('() => ({})')).toBe(await hashOf('() => ({})'));
    expect(await hashOf('() => ({})')).not.toBe(await hashOf('() => ({ skipped: true })'));
  });
});

test('a policy can configure and replace the custom rules of the one that it extends', async () => {
  const parent = scratchFile(
    'base.yaml',
    stringify({ customRules: ['a', 'b'].map((id) => ({ id, require: { tag: 'x' } })) }),
  );
  const { rules } = await gate(base, {
    extends: parent,
    rules: { a: 'off' },
    customRules: { id: 'b', forbid: { label: 'x' } },
  });
  expect(rules).toMatchObject({ a: 'skipped', b: 'pass' });
});
