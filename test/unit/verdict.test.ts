import { describe, expect, test } from 'vitest';
import {
  PII,
  column,
  columnTagged,
  dataset,
  deprecated,
  lineage,
  mlModel,
  model,
  owned,
  record,
  schema,
  tagged,
  written,
} from '../../dev/harness/estate.ts';
import { CatalogReader } from '../../src/facts/catalog.ts';
import { diffReports } from '../../src/gate/diff.ts';
import { runRule } from '../../src/gate/run-rule.ts';
import { traceLineage } from '../../src/lineage/lineage.ts';
import { pii } from '../../src/rules/pii.ts';
import {
  DAY,
  NOW,
  catalogOf,
  churn,
  evaluate,
  gate,
  healthy,
  mart,
  noLabel,
  policyFrom,
  raw,
  waiver,
  without,
} from '../support/gate.ts';

const base = healthy();
const blocked = [...base, columnTagged(raw, 'amount', PII)];
const unlabelled = model(churn, undefined, noLabel);
const tableLineageOnly = lineage(mart, [raw]);

describe('the verdict', () => {
  test.for<[string, typeof base, string, object?]>([
    ['all evidence, no finding', base, 'pass'],
    ['a finding below failOn', without(base, churn, 'ownership'), 'warn'],
    ['the same at failOn', without(base, churn, 'ownership'), 'block', { failOn: 'medium' }],
    ['a gap of an optional rule', [...base, tableLineageOnly], 'warn', { rules: { leakage: { required: false } } }],
    ['a gap of a required rule', [...base, tableLineageOnly], 'unknown', { rules: { pii: { required: true } } }],
    ['a gap of leakage, with a label', [...base, tableLineageOnly], 'unknown'],
    ['a gap of leakage, with no label', [...base, ...model(churn, [mart], noLabel)], 'warn'],
    ['the same under strict', [...base, ...model(churn, [mart], noLabel)], 'unknown', { requireAllRules: true }],
    ['a finding beside a required gap', [...without(base, raw), deprecated(mart)], 'block'],
    ['a waived finding', blocked, 'pass', { waivers: [waiver({ rule: 'pii' })] }],
    ['a waiver for another model', blocked, 'block', { waivers: [waiver({ rule: 'pii', model: 'other' })] }],
    [
      'a waiver for the table, not the column',
      blocked,
      'block',
      { waivers: [waiver({ rule: 'pii', subject: 'snowflake:raw' })] },
    ],
    ['an expired waiver', blocked, 'block', { waivers: [waiver({ rule: 'pii', expires: '2027-01-14' })] }],
    ['a rule that is off', blocked, 'pass', { rules: { pii: 'off' } }],
    ['a lowered severity', blocked, 'warn', { rules: { pii: { severity: 'low' } } }],
    ['no data, with lineage off', unlabelled, 'warn', { rules: { lineage: false } }],
  ])('for %s', async ([, records, verdict, policy]) => {
    expect((await gate(records, policy)).verdict).toBe(verdict);
  });

  test('of a model with no data leaves the rules about data unknown', async () => {
    expect((await gate(model(churn))).rules).toEqual({
      lineage: 'unknown',
      pii: 'unknown',
      leakage: 'unknown',
      'schema-drift': 'unknown',
      freshness: 'unknown',
      assertions: 'unknown',
      ownership: 'pass',
      deprecation: 'unknown',
      incidents: 'unknown',
      performance: 'skipped',
      'deployment-drift': 'skipped',
      'model-card': 'skipped',
    });
  });

  test('changes when a waiver lapses, at the end of its day', async () => {
    const { changesAt } = await evaluate(blocked, { waivers: [waiver({ rule: 'pii', expires: '2027-01-15' })] });
    expect(new Date(changesAt.now).toISOString()).toBe('2027-01-16T00:00:00.000Z');
  });

  test('depends on what it read, absent entities included, and on nothing else', async () => {
    const { reads } = await evaluate([...without(base, raw), schema(dataset('unrelated'), ['x'])]);
    expect(reads).toContain(raw);
    expect(reads).not.toContain(dataset('unrelated'));
  });

  test('of a rule that throws is a gap', async () => {
    const reader = new CatalogReader(catalogOf(base));
    const { policy } = await policyFrom();
    const context = {
      catalog: reader,
      model: churn,
      lineage: await traceLineage(reader, churn, () => ({}), policy.limits),
      policy,
      clock: { now: NOW, dataAsOf: NOW },
      waivers: [],
    };
    const broken = { ...pii, evaluate: () => JSON.parse('{') };
    expect(runRule(broken, context)).toMatchObject({ status: 'unknown', gaps: [{ kind: 'rule-error' }] });
  });
});

describe('the scope', () => {
  const group = 'urn:li:mlModelGroup:(urn:li:dataPlatform:mlflow,churn,PROD)';
  const version = (n: number, more = {}) => model(mlModel(`churn_${n}`), [mart], { groups: [group], ...more });
  const versions = [...version(2), ...version(9), ...version(10)];

  test.for<[string, typeof base, number[], object?]>([
    ['only the newest of a group', [], [10]],
    ['the newest by sortId', [record(mlModel('churn_2'), 'versionProperties', { sortId: '0000000099' })], [2]],
    [
      'a version with an alias',
      [record(mlModel('churn_2'), 'versionProperties', { aliases: [{ versionTag: 'champion' }] })],
      [2, 10],
    ],
    ['a version in production', [tagged(mlModel('churn_2'), 'urn:li:tag:mlflow_production')], [2, 10]],
    ['a deployed version', version(9, { deployments: ['urn:li:mlModelDeployment:x'] }), [9, 10]],
    ['the next one when the newest is archived', [tagged(mlModel('churn_10'), 'urn:li:tag:mlflow_archived')], [9]],
    ['the next one when the newest is deleted', [record(mlModel('churn_10'), 'status', { removed: true })], [9]],
    ['all versions on request', [], [2, 9, 10], { scope: { versions: 'all' } }],
    [
      'none that is excluded',
      [],
      [2, 9],
      { scope: { versions: 'all', exclude: [{ platform: 'mlflow', name: 'churn_1*' }] } },
    ],
    [
      'only what is included',
      [owned(mlModel('churn_9'), 'urn:li:corpuser:risk')],
      [9],
      { scope: { versions: 'all', include: { owner: 'risk' } } },
    ],
  ])('holds %s', async ([, more, expected, policy]) => {
    const reports = await Promise.all(
      [2, 9, 10].map((n) => gate([...base, ...versions, ...more], policy, { urn: mlModel(`churn_${n}`) })),
    );
    expect([2, 9, 10].filter((_, i) => reports[i])).toEqual(expected);
  });
});

describe('a diff', () => {
  const diff = async (before: typeof base, after: typeof base, policy?: object) =>
    diffReports(churn, await gate(before), await gate(after, policy));

  test('is absent when only a time in a message moved', async () => {
    const old = (days: number) => [...without(base, mart, 'operation'), written(mart, NOW - days * DAY)];
    expect((await gate(old(90))).findings).toHaveLength(1);
    expect(await diff(old(90), old(80))).toBeUndefined();
  });

  test('shows a second cause under an equal status', async () => {
    expect(await diff(blocked, [...blocked, deprecated(raw)])).toMatchObject({
      before: 'block',
      after: 'block',
      findings: { added: [{ rule: 'deprecation' }], gone: [] },
    });
  });

  const readsBoth = [...blocked, ...model(churn, [mart]), lineage(mart, [raw], { spend: [column(raw, 'amount')] })];
  const labelInSchema = [
    ...base,
    schema(raw, [{ fieldPath: 'amount', globalTags: { tags: [{ tag: PII }] } } as never]),
  ];
  const martIsPii = [...base, columnTagged(mart, 'spend', PII)];

  test.for<[string, typeof base, typeof base, string, object?]>([
    ['the label is removed', blocked, base, 'fixed'],
    ['the model stops reading the column', blocked, [...blocked, ...model(churn, [column(mart, 'contact')])], 'fixed'],
    ['the label is removed beside an old gap', readsBoth, without(readsBoth, raw, 'editableSchemaMetadata'), 'fixed'],
    ['the column lineage goes', blocked, [...blocked, tableLineageOnly], 'no-longer-checkable'],
    ['an old gap widens over its path', readsBoth, [...readsBoth, tableLineageOnly], 'no-longer-checkable'],
    [
      'the schema that held the label goes',
      labelInSchema,
      without(labelInSchema, raw, 'schemaMetadata'),
      'no-longer-checkable',
    ],
    ['the model loses its inputs', blocked, [...blocked, ...model(churn)], 'no-longer-checkable'],
    ['a deprecated table is erased', [...base, deprecated(raw)], without(base, raw), 'no-longer-checkable'],
    ['a cause further upstream appears', martIsPii, [...martIsPii, columnTagged(raw, 'amount', PII)], 'superseded'],
    ['it is waived', blocked, blocked, 'changed', { waivers: [waiver({ rule: 'pii' })] }],
    ['the rule is switched off', blocked, blocked, 'not-applicable', { rules: { pii: 'off' } }],
    ['the model is deleted', blocked, [...blocked, record(churn, 'status', { removed: true })], 'out-of-scope'],
  ])('says what became of a finding when %s', async ([, before, after, outcome, policy]) => {
    expect((await diff(before, after, policy))?.findings.gone.map((finding) => finding.outcome)).toEqual([outcome]);
  });
});
