import { describe, expect, test } from 'vitest';
import { type AspectRecord, owned, record, tagged } from '../../../dev/harness/estate.ts';
import { evaluateModel } from '../../../src/core/gate/evaluate.ts';
import { findModel, findModels } from '../../../src/core/gate/find-model.ts';
import { formatReport } from '../../../src/reports/format.ts';
import { NOW } from '../../support/gate.ts';
import { type Registry, brief, checkAll, gatingWith, groupOf, ingested, remarksIn, v } from '../../support/registry.ts';
import { shop, trainedOn } from './estate.ts';

const upTo = (count: number) => Array.from({ length: count }, (_, i) => i + 1);
const inDataHub = (count: number) => [...shop, ...upTo(count).flatMap((n) => ingested(n))];
const inMlflow = (count: number, aliases: Record<number, string[]> = {}): Registry =>
  Object.fromEntries(upTo(count).map((n) => [`churn/${n}`, { ...trainedOn('spend'), aliases: aliases[n] }]));
const without = (registry: Registry, n: number) =>
  Object.fromEntries(Object.entries(registry).filter(([key]) => key !== `churn/${n}`));
const servingTag = (n: number) => ingested(n, { customProperties: { 'regate.serving': 'true' } });
const RUN_ID = 'a'.repeat(32);
const trainedBy = (n: number, id = RUN_ID) => [
  ...ingested(n, { trainingJobs: ['urn:li:dataProcessInstance:run'] }),
  record('urn:li:dataProcessInstance:run', 'mlTrainingRunProperties', { id }),
];

async function watched(...args: Parameters<typeof checkAll>) {
  const { models } = await checkAll(...args);
  return Object.fromEntries(models.map(({ urn, serving }) => [brief(urn).replace('churn_', ''), serving]));
}

test.for<[string, AspectRecord[], Registry | undefined, object, object?]>([
  ['the champion and the newest', [], inMlflow(4, { 1: ['champion'] }), { 1: true, 4: false }],
  ['a challenger too', [], inMlflow(4, { 1: ['Prod-EU'], 2: ['challenger'] }), { 1: true, 2: false, 4: false }],
  [
    'a former champion as one that does not serve',
    [],
    inMlflow(4, { 1: ['previous_champion'], 4: ['champion'] }),
    { 1: false, 4: true },
  ],
  [
    'a version with an unclear alias as one that may',
    [],
    inMlflow(4, { 1: ['blue'], 4: ['champion'] }),
    { 1: null, 4: true },
  ],
  [
    'all, where there is only a challenger',
    [],
    inMlflow(4, { 4: ['challenger'] }),
    { 1: null, 2: null, 3: null, 4: null },
  ],
  [
    "the policy's own alias",
    [],
    inMlflow(4, { 2: ['blue'] }),
    { 2: true, 4: false },
    { rules: { performance: { productionAliases: 'blue' } } },
  ],
  ['the alias and not a stale tag', servingTag(1), inMlflow(4, { 3: ['champion'] }), { 3: true, 4: false }],
  ['the tag where there is no alias', servingTag(1), inMlflow(4), { 1: true, 4: false }],
  ['the tag where MLflow is not read', servingTag(1), undefined, { 1: true, 4: false }],
  [
    "MLflow's alias and not the one that DataHub last saw",
    [record(v(1), 'versionProperties', { aliases: [{ versionTag: 'champion' }] })],
    inMlflow(4, { 2: ['champion'] }),
    { 2: true, 4: false },
  ],
  [
    'an archived version that has the alias',
    [tagged(v(1), 'urn:li:tag:mlflow_archived')],
    inMlflow(4, { 1: ['champion'] }),
    { 1: true, 4: false },
  ],
  ['no version that MLflow has deleted', [], without(inMlflow(4), 2), { 1: null, 3: null, 4: null }],
  ['the one before a deleted newest', [], inMlflow(3, { 1: ['champion'] }), { 1: true, 3: false }],
])('the scope holds %s', async ([, more, registry, expected, policy]) => {
  expect(await watched([...inDataHub(4), ...more], registry, policy)).toEqual(expected);
});

test('registering a version does not drop a blocked one that may serve', async () => {
  const registry = { 'churn/1': trainedOn('home'), 'churn/2': trainedOn('spend') };
  const { verdict, models } = await checkAll(inDataHub(2), registry);
  expect(verdict).toBe('block');
  expect(models).toMatchObject([
    { group: groupOf(), serving: null, verdict: 'block' },
    { group: groupOf(), serving: null, verdict: 'pass' },
  ]);
});

describe('with more than ten versions and none that serves', () => {
  test('the ten newest are watched, and the newest says how to settle it', async () => {
    const { models, verdict } = await checkAll(inDataHub(13), inMlflow(13));
    expect(models.map(({ urn }) => urn).sort()).toEqual(
      upTo(13)
        .slice(3)
        .map((n) => v(n))
        .sort(),
    );
    expect(models.flatMap(({ urn, gaps }) => gaps.map((gap) => ({ urn, ...gap })))).toMatchObject([
      {
        urn: v(13),
        kind: 'unwatched-versions',
        subject: groupOf(),
        required: true,
        message: expect.stringContaining('3 older ones'),
        fix: expect.stringContaining('alias champion'),
      },
    ]);
    expect(verdict).toBe('unknown');
  });

  test.for<[string, number, Registry, object?]>([
    ['exactly ten', 10, inMlflow(10)],
    ['an alias', 13, inMlflow(13, { 1: ['champion'] })],
    ['every version in scope', 13, inMlflow(13), { scope: { versions: 'all' } }],
  ])('there is no gap with %s', async ([, count, registry, policy]) => {
    expect((await checkAll(inDataHub(count), registry, policy)).verdict).toBe('pass');
  });

  test('they are folded under their group', async () => {
    const report = await checkAll(
      inDataHub(10),
      Object.fromEntries(upTo(10).map((n) => [`churn/${n}`, trainedOn('home')])),
    );
    const text = formatReport(report, 'text');
    expect(text.match(/^BLOCK/gm)).toHaveLength(1);
    expect(text).toContain('The same for mlflow:churn (9 versions from churn_1 to churn_9 may be serving).');
    expect(formatReport(report, 'markdown')).toContain('**block**: `mlflow:churn` (10 versions from');
  });

  test("an old version reads neither all the others nor the group's aliases", async () => {
    const { catalog, policy } = await gatingWith(inDataHub(100), inMlflow(100, { 90: ['champion'] }));
    const { reads } = await evaluateModel(catalog, v(5), { policy, clock: { now: NOW, dataAsOf: NOW } });
    expect(reads.length).toBeLessThan(30);
    expect(reads.filter((urn) => urn.includes('mlflow-model'))).toEqual([]);
  });
});

test('a champion that DataHub does not list yet is no pass', async () => {
  const { models, verdict } = await checkAll(inDataHub(2), inMlflow(3, { 3: ['champion'] }));
  expect([verdict, models.flatMap(remarksIn)]).toEqual(['unknown', ['lineage/unlisted-version churn']]);
});

describe('what MLflow lacks', () => {
  const other = { 'other/1': {} };

  test.for<[string, Registry]>([
    ['the whole model', other],
    ['the newest version', inMlflow(1)],
  ])('%s is not taken for deleted on a server that does not have its run', async ([, registry]) => {
    const { models } = await checkAll([...inDataHub(2), ...trainedBy(2)], registry);
    expect(remarksIn(models.at(-1)!)).toContain('lineage/not-in-mlflow churn_2');
  });

  test('a model is deleted if the server still has its run', async () => {
    const records = [...shop, ...trainedBy(1), ...ingested(1, {}, 'other')];
    expect((await checkAll(records, { 'other/1': { runId: RUN_ID } })).models.map(({ urn }) => urn)).toEqual([
      v(1, 'other'),
    ]);
  });

  test("a version from another run lends DataHub's none of its inputs", async () => {
    const [model] = (
      await checkAll([...shop, ...trainedBy(1)], { 'churn/1': { ...trainedOn('spend'), runId: 'b'.repeat(32) } })
    ).models;
    expect([model!.verdict, model!.inputs, remarksIn(model!)]).toEqual([
      'unknown',
      [],
      expect.arrayContaining(['lineage/not-in-mlflow churn_1']),
    ]);
  });
});

describe('a name', () => {
  const registry = without(inMlflow(5, { 1: ['champion'], 3: ['challenger'], 5: ['next'] }), 2);
  const find = async (name: string, read: Registry | null = registry) => {
    const gating = await gatingWith([...inDataHub(4), tagged(v(3), 'urn:li:tag:mlflow_staging')], read ?? undefined);
    return (await findModels(gating, gating.catalog.models(), name)).versions.map(brief);
  };

  test.for<[string, string[]]>([
    ['churn', ['churn_1', 'churn_3', 'churn_4']],
    [' CHURN ', ['churn_1', 'churn_3', 'churn_4']],
    ['mlflow:churn', ['churn_1', 'churn_3', 'churn_4']],
    ['models:/churn', ['churn_1', 'churn_3', 'churn_4']],
    [groupOf(), ['churn_1', 'churn_3', 'churn_4']],
    ['churn@champion', ['churn_1']],
    ['models:/churn@challenger', ['churn_3']],
    ['models:/churn/3', ['churn_3']],
    ['models:/churn/latest', ['churn_4']],
    ['models:/churn/Staging', ['churn_3']],
    ['churn_4', ['churn_4']],
  ])('%s means %j', async ([name, expected]) => {
    expect(await find(name)).toEqual(expected);
  });

  test.for<[string, string]>([
    ['chrun', 'There is no model chrun (did you mean churn?).'],
    ['churn@champoin', 'mlflow:churn has no alias champoin in MLflow (did you mean champion?).'],
    ['churn@next', 'is version 5, which DataHub does not list'],
    ['models:/churn/2', 'no version 2 of mlflow:churn, or it is deleted'],
    ['churn_2', 'The model churn_2 is deleted.'],
    ['models:/churn/champion', 'write churn@champion'],
  ])('%s is refused with the cause', async ([name, message]) => {
    await expect(find(name)).rejects.toThrow(message);
  });

  test('an alias without MLflow says how to get it', async () => {
    await expect(find('churn@champion', null)).rejects.toThrow('set MLFLOW_TRACKING_URI or pass --mlflow');
  });

  test('where one version is wanted, a registered model is the one that serves', async () => {
    const [settled, open] = [await gatingWith(inDataHub(4), registry), await gatingWith(inDataHub(4))];
    expect(await findModel(settled, settled.catalog.models(), 'churn')).toBe(v(1));
    await expect(findModel(open, open.catalog.models(), 'churn')).rejects.toThrow('name one of churn_4, churn_3');
  });
});

test.for<[object, AspectRecord]>([
  [{ owner: 'growth' }, owned(groupOf(), 'urn:li:corpGroup:growth')],
  [{ tag: 'tier1' }, tagged(groupOf(), 'urn:li:tag:tier1')],
  [{ term: 'Regulated' }, record(groupOf(), 'glossaryTerms', { terms: [{ urn: 'urn:li:glossaryTerm:Regulated' }] })],
  [{ domain: 'retail' }, record(groupOf(), 'domains', { domains: ['urn:li:domain:retail'] })],
])("the selector %j sees a version's group", async ([selector, onGroup]) => {
  const records = [...inDataHub(1), ...ingested(1, {}, 'other'), onGroup];
  const { models } = await checkAll(records, undefined, { scope: { include: selector } });
  expect(models.map(({ urn }) => urn)).toEqual([v(1)]);
});
