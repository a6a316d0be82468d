import { describe, expect, test } from 'vitest';
import {
  PII,
  column,
  columnTagged,
  dataset,
  deprecated,
  feature,
  incident,
  lineage,
  mlFeature,
  mlModel,
  model,
  outcomes,
  owned,
  record,
  schema,
  table,
  tagged,
  written,
} from '../../dev/harness/estate.ts';
import { CatalogReader } from '../../src/core/facts/catalog.ts';
import { diffReports } from '../../src/core/gate/diff.ts';
import { worstVerdict } from '../../src/core/gate/report.ts';
import { runRule } from '../../src/core/gate/run-rule.ts';
import { traceLineage } from '../../src/core/lineage/lineage.ts';
import { pii } from '../../src/core/rules/built-in/pii.ts';
import {
  DAY,
  NOW,
  catalogOf,
  churn,
  evaluate,
  gate,
  healthy,
  labelled,
  mart,
  noLabel,
  observed,
  policyFrom,
  raw,
  waiver,
  without,
} from '../support/gate.ts';

const base = healthy();
const blocked = [...base, columnTagged(raw, 'amount', PII)];
const unlabelled = model(churn, undefined, noLabel);
const iso = (time: number) => new Date(time).toISOString();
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
    ['a waiver for another rule', blocked, 'block', { waivers: [waiver({ rule: 'leakage' })] }],
    ['a waiver that expires this instant', blocked, 'block', { waivers: [waiver({ rule: 'pii', expires: iso(NOW) })] }],
    [
      'a waiver that names the model by URN',
      without(base, churn, 'ownership'),
      'pass',
      { waivers: [waiver({ rule: 'ownership', subject: churn })] },
    ],
    [
      'a waiver that names another by URN',
      without(base, churn, 'ownership'),
      'warn',
      { waivers: [waiver({ rule: 'ownership', subject: mlModel('other') })] },
    ],
    [
      'inputs that the policy declares for another model',
      blocked,
      'block',
      { models: { match: 'other', inputs: 'snowflake:mart#contact' } },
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

  test('changes when the first of its waivers lapses', async () => {
    const waivers = [waiver({ rule: 'pii' }), waiver({ rule: 'deprecation', expires: iso(NOW + 1) })];
    expect((await evaluate([...blocked, deprecated(raw)], { waivers })).changesAt.now).toBe(NOW + 1);
  });

  test('does not change with time while nothing is waived', async () => {
    expect((await evaluate(blocked)).changesAt.now).toBe(Infinity);
  });

  test('is absent for a model out of scope, which waits for nothing but a change to itself', async () => {
    expect(await evaluate(base, { scope: { exclude: 'churn' } })).toEqual({
      reads: [churn],
      awaitsWrites: [],
      newlyWithUpstreams: [],
      changesAt: { now: Infinity, dataAsOf: Infinity },
    });
  });

  test.for([
    ['forbidden', { facts: { forbidden: true } }],
    ['unreadable', { unreadable: ['globalTags'] }],
  ] as const)('is unknown when an entity is %s, even with lineage off', async ([kind, extra]) => {
    for (const enabled of [true, false]) {
      const report = await gate(base, { rules: { lineage: { enabled } } }, { extras: { [raw]: extra } });
      expect(report.verdict).toBe('unknown');
      expect(report.gaps).toContainEqual(expect.objectContaining({ rule: 'lineage', kind, subject: raw }));
    }
  });

  test('of several models is the worst, and of none is not a pass', async () => {
    const [pass, warn, unknown, block] = await Promise.all([
      gate(base),
      gate(without(base, churn, 'ownership')),
      gate(model(churn)),
      gate(blocked),
    ]);
    const sets = [[pass], [pass, warn], [warn, unknown, pass], [unknown, block], []];
    expect(sets.map((set) => worstVerdict(set))).toEqual(['pass', 'warn', 'unknown', 'block', 'unknown']);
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

describe('a report', () => {
  test('lists the gravest finding first, whatever its rule', async () => {
    const { findings } = await gate([...without(base, churn, 'ownership'), tagged(raw, PII), deprecated(raw)]);
    expect(findings.map(({ severity }) => severity)).toEqual(['high', 'medium', 'low']);
  });

  test("lists a rule's gaps by kind", async () => {
    const { gaps } = await gate([
      ...without(base, raw),
      ...model(churn, [column(mart, 'spend'), column(mart, 'typo')]),
    ]);
    expect(gaps.filter(({ rule }) => rule === 'lineage').map(({ kind }) => kind)).toEqual([
      'never-ingested',
      'unknown-input',
    ]);
  });

  test('lists the inputs, as columns or whole tables', async () => {
    expect((await gate([...base, ...model(churn, [column(mart, 'spend'), raw])])).inputs).toEqual([
      { urn: column(mart, 'spend'), origin: 'property' },
      { urn: raw, origin: 'property' },
    ]);
  });

  test('says that a finding is not waived, and that nothing dates it', async () => {
    expect((await gate(blocked)).findings).toMatchObject([{ waived: false, evidenceTime: null }]);
  });

  test("does not date a finding by regate's own tags on the model", async () => {
    const records = [
      ...without(base, churn, 'ownership'),
      ...observed(NOW, tagged(churn, 'urn:li:tag:regate:blocked')),
    ];
    expect((await gate(records)).findings).toMatchObject([{ subject: churn, evidenceTime: null }]);
  });

  test("dates a finding with no evidence of its own by its subject's metadata, but not by tags or writes", async () => {
    const { findings } = await gate([
      ...without(base, mart, 'ownership', 'operation'),
      ...observed(NOW - DAY, record(mart, 'datasetProperties', {})),
      ...observed(NOW, tagged(mart, 'urn:li:tag:gold', 'urn:li:tag:regate:risk:ownership'), written(mart, NOW)),
    ]);
    expect(findings).toMatchObject([{ rule: 'ownership', evidenceTime: iso(NOW - DAY) }]);
  });
});

test('the tables with upstreams are handed over to be remembered, once', async () => {
  const labelFromRaw = [...base, lineage(outcomes, [raw], { churned: [column(raw, 'email')] })];
  expect((await evaluate(labelFromRaw)).newlyWithUpstreams).toEqual([mart, outcomes]);
  const extras = { [mart]: { hadUpstreams: true } };
  expect((await evaluate(labelFromRaw, undefined, { extras })).newlyWithUpstreams).toEqual([outcomes]);
});

describe('the scope', () => {
  const group = 'urn:li:mlModelGroup:(urn:li:dataPlatform:mlflow,churn,PROD)';
  const version = (n: number, more = {}) => model(mlModel(`churn_${n}`), [mart], { groups: [group], ...more });
  const versions = [...version(2), ...version(9), ...version(10)];

  test.for<[string, typeof base, number[], object?]>([
    ['every version while any may serve', [], [2, 9, 10]],
    [
      'the newest by sortId',
      [
        record(mlModel('churn_2'), 'versionProperties', { sortId: '0000000099' }),
        ...version(9, { customProperties: { 'regate.serving': 'true' } }),
      ],
      [2, 9],
    ],
    [
      'a version with an alias',
      [record(mlModel('churn_2'), 'versionProperties', { aliases: [{ versionTag: 'champion' }] })],
      [2, 10],
    ],
    ['a version in production', [tagged(mlModel('churn_2'), 'urn:li:tag:mlflow_production')], [2, 10]],
    ['a deployed version', version(9, { deployments: ['urn:li:mlModelDeployment:x'] }), [9, 10]],
    ['none that is archived', [tagged(mlModel('churn_10'), 'urn:li:tag:mlflow_archived')], [2, 9]],
    ['none that is deleted', [record(mlModel('churn_10'), 'status', { removed: true })], [2, 9]],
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

  test('of a first verdict adds all that it has', async () => {
    expect(diffReports(churn, undefined, await gate(blocked))).toMatchObject({
      before: null,
      after: 'block',
      findings: { added: [{ rule: 'pii' }], gone: [] },
    });
  });

  test('shows a new status with the same findings', async () => {
    const unowned = without(base, churn, 'ownership');
    expect(await diff(unowned, unowned, { failOn: 'medium' })).toMatchObject({ before: 'warn', after: 'block' });
  });

  test('shows one gap in place of another', async () => {
    expect(
      (await diff(without(base, mart, 'operation'), [...base, ...model(churn, [mart], noLabel)]))?.gaps,
    ).toMatchObject({
      added: [{ kind: 'no-label' }],
      gone: [{ kind: 'no-writes' }],
    });
  });

  const onlySpend = lineage(mart, [raw], { spend: [column(raw, 'amount')] });
  const readsBoth = [...blocked, ...model(churn, [mart]), onlySpend];
  const labelInSchema = [
    ...base,
    schema(raw, [{ fieldPath: 'amount', globalTags: { tags: [{ tag: PII }] } } as never]),
  ];
  const side = dataset('side');
  const bothInputs = [...base, ...table(side, ['x'], NOW), ...model(churn, [mart])];
  const [spend, contact] = [mlFeature('spend'), mlFeature('contact')];
  const featured = [
    ...base,
    ...feature(spend, [mart]),
    ...feature(contact, [mart]),
    ...model(churn, undefined, { mlFeatures: [spend, contact] }),
  ];
  const martIsPii = [...base, columnTagged(mart, 'spend', PII)];
  const predictsContact = [
    ...base,
    ...model(churn, [column(mart, 'spend'), column(raw, 'email')], labelled(column(mart, 'contact'))),
  ];

  test.for<[string, typeof base, typeof base, string, object?]>([
    ['the label is removed', blocked, base, 'fixed'],
    ['the model stops reading the column', blocked, [...blocked, ...model(churn, [column(mart, 'contact')])], 'fixed'],
    ['the label is removed beside an old gap', readsBoth, without(readsBoth, raw, 'editableSchemaMetadata'), 'fixed'],
    [
      'the label is removed behind an old gap',
      without(blocked, mart, 'schemaMetadata'),
      without(base, mart, 'schemaMetadata'),
      'fixed',
    ],
    [
      'another rule still has one on its subject',
      [...base, deprecated(raw), incident('a', [raw])],
      [...base, incident('a', [raw])],
      'fixed',
    ],
    ['a gap of another rule opens on its path', blocked, without(base, mart, 'operation'), 'fixed'],
    ['a gap opens off its path', blocked, without(base, outcomes), 'fixed'],
    ['a gap opens off the way from a deprecated table', [...base, deprecated(raw)], without(base, outcomes), 'fixed'],
    ['a gap opens on another column', [...blocked, ...model(churn, [mart])], [...bothInputs, onlySpend], 'fixed'],
    [
      'a deprecated feature is erased',
      [...featured, deprecated(spend)],
      without(featured, spend),
      'no-longer-checkable',
    ],
    [
      'an old gap widens over the way from a deprecated table',
      [...bothInputs, onlySpend, deprecated(raw)],
      [...bothInputs, lineage(mart, [side]), deprecated(raw)],
      'no-longer-checkable',
    ],
    ['its severity is lowered', blocked, blocked, 'changed', { rules: { pii: { severity: 'high' } } }],
    ['the column lineage goes', blocked, [...blocked, tableLineageOnly], 'no-longer-checkable'],
    ['an old gap widens over its path', readsBoth, [...readsBoth, tableLineageOnly], 'no-longer-checkable'],
    [
      'the schema that held the label goes',
      labelInSchema,
      without(labelInSchema, raw, 'schemaMetadata'),
      'no-longer-checkable',
    ],
    [
      "an input's old gap widens over the label in the same table",
      [...predictsContact, lineage(mart, [raw], { contact: [column(raw, 'email')] })],
      [...predictsContact, tableLineageOnly],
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
