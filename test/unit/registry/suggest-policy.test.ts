import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { type AspectRecord, dataset, feature, mlFeature, record, table } from '../../../dev/harness/estate.ts';
import type { OpenCatalog } from '../../../src/commands/common/open-catalog.ts';
import { suggestedPolicyText } from '../../../src/commands/declare/policy-text.ts';
import { suggestPolicy } from '../../../src/commands/declare/suggest-policy.ts';
import { draftAllWaivers } from '../../../src/commands/exceptions/waive.ts';
import { NOW, without } from '../../support/gate.ts';
import { type Registered, type Registry, checkAll, gatingWith, groupOf, ingested, v } from '../../support/registry.ts';
import { features, shop, trainedOn } from './estate.ts';

const F = 'snowflake:shop.analytics.features';
const copy = (name: string, columns: string[]) => table(dataset(name), columns, NOW);

async function suggest(registry: Registry, more: AspectRecord[] = []) {
  const versions = Object.keys(registry).flatMap((key) => ingested(Number(key.split('/')[1]), {}, key.split('/')[0]));
  const records = [...shop, ...versions, ...more];
  const gating = await gatingWith(records, registry);
  const text = suggestedPolicyText(await suggestPolicy(gating, gating.catalog.models(), gating.schemas), 'default');
  const policy = parse(text);
  return { text, entries: policy.models ?? [], check: () => checkAll(records, registry, policy) };
}

const file = (...columns: string[]) => [{ name: 'extract', columns, source: { uri: 'extract.parquet' } }];

test.for<[string, Registered, AspectRecord[], object, string]>([
  [
    'what the run names',
    trainedOn('spend'),
    [],
    { inputs: [`${F}#spend`], label: `${F}#churned` },
    'Known: in the signature',
  ],
  [
    'the one table with all the inputs',
    { signature: ['spend', 'visits'] },
    copy('x', ['spend']),
    { inputs: [`${F}#spend`, `${F}#visits`] },
    `A guess: only ${F} has all the inputs`,
  ],
  [
    'the column that is left over',
    { signature: ['spend'], datasets: file('customer_id', 'spend', 'churned') },
    [],
    { inputs: [`${F}#spend`], label: `${F}#churned` },
    'neither an input nor a key',
  ],
  [
    'the table that has the label too',
    { signature: ['spend'], datasets: file('spend', 'churned') },
    copy('x', ['spend']),
    { inputs: [`${F}#spend`], label: `${F}#churned` },
    'and has every logged column',
  ],
  [
    'a label in a table of its own',
    { signature: ['spend'], params: { target: 'lapsed' } },
    copy('labels', ['lapsed']),
    { inputs: [`${F}#spend`], label: 'snowflake:labels#lapsed' },
    'only this table has such a column',
  ],
  [
    'the logged columns, with no signature',
    { datasets: file('customer_id', 'spend', 'churned'), params: { target: 'churned' } },
    [],
    { inputs: [`${F}#spend`], label: `${F}#churned` },
    'it has no signature',
  ],
])('the entry has %s, and why', async ([, registered, more, expected, reason]) => {
  const { text, entries } = await suggest({ 'churn/1': registered }, more);
  expect(entries).toEqual([{ match: { group: 'churn' }, ...expected }]);
  expect(text).toContain(reason);
});

test.for<[string, Registered, AspectRecord[], string[]]>([
  [
    'several tables fit',
    { signature: ['spend'] },
    copy('x', ['spend']),
    ['2 tables have all the inputs', `#   - "${F}#spend"`, '#   - "snowflake:x#spend"'],
  ],
  [
    'no table has them all',
    { signature: ['spend', 'spend_log'] },
    [],
    ['the nearest lacks spend_log', `#   - "${F}#spend"`],
  ],
  ['no table has any', { signature: ['x0'] }, [], ['no table has x0']],
  ['the label is among the columns', { datasets: file('spend', 'churned') }, [], ['take the label out']],
  ['nothing is logged', {}, [], ['nothing names the columns']],
])('the entry is commented out where %s', async ([, registered, more, words]) => {
  const { text, entries } = await suggest({ 'churn/1': registered }, more);
  expect(entries).toEqual([]);
  for (const each of ['# - match: { group: "churn" }', ...words]) expect(text).toContain(each);
});

test('using it confirms the guesses, and each version is still judged by its own signature', async () => {
  const { entries, check } = await suggest({
    'churn/1': { signature: ['spend'], aliases: ['champion'] },
    'churn/2': { signature: ['spend', 'home'] },
    'value/1': { signature: ['visits', 'home'] },
  });
  expect(entries.map(({ match }: { match: object }) => match)).toEqual([{ group: 'churn' }, { group: 'value' }]);
  expect((await check()).models.map(({ verdict }) => verdict)).toEqual(['warn', 'block', 'block']);
});

test('what is declared for a whole group hides nothing that a later version says it reads', async () => {
  const spend = `${F}#spend`;
  const byPolicy = { models: [{ match: { group: 'churn' }, inputs: [spend], label: `${F}#churned` }] };
  const onGroup = record(groupOf(), 'mlModelGroupProperties', {
    customProperties: { 'regate.inputs': spend, 'regate.label': `${F}#churned` },
  });
  const pii = async (properties: object, more: AspectRecord[], policy?: object) => {
    const [report] = (await checkAll([...shop, ...ingested(1, properties), ...more], { 'churn/1': {} }, policy)).models;
    return report!.findings.filter(({ rule }) => rule === 'pii').map(({ blocking }) => (blocking ? 'blocks' : 'warns'));
  };
  const withFeature = (name: string, properties: object = {}) =>
    [{ mlFeatures: [mlFeature(name)] }, feature(mlFeature(name), [features], properties)] as const;

  expect(await pii({}, [], byPolicy)).toEqual([]);
  expect(await pii({ customProperties: { 'regate.inputs': `${F}#home` } }, [], byPolicy)).toEqual(['blocks']);
  for (const [listing, records] of [withFeature('home'), withFeature('area', { source_column: 'home' })]) {
    expect(await pii(listing, records, byPolicy)).toEqual(['warns']);
    expect(await pii(listing, [...records, onGroup])).toEqual(['warns']);
  }
  const [listing, records] = withFeature('HOME');
  for (const inputs of [[F], [`${F}#home`]]) {
    const policy = { models: [{ match: { group: 'churn' }, inputs }] };
    const { models } = await checkAll([...shop, ...ingested(1, listing), ...records], { 'churn/1': {} }, policy);
    expect(models[0]!.inputs.map(({ origin }) => origin)).toEqual(['policy']);
  }
});

test('no entry contradicts what the versions declare or record', async () => {
  const own = (n: number, name: string) => ingested(n, { customProperties: { 'regate.inputs': `${F}#${name}` } });
  const registry = { 'churn/1': { params: { target: 'churned' } }, 'churn/2': { params: { target: 'refunded' } } };
  const { entries, text } = await suggest(registry, [...own(1, 'spend'), ...own(2, 'visits')]);
  expect([entries, text.match(/its versions differ/g)?.length]).toEqual([[], 2]);
});

test('names from the catalog stay text', async () => {
  const odd = 'a: "b"\nfailOn: low';
  const { text, entries } = await suggest(
    { 'churn/1': { signature: [odd] }, 'x*\ny/1': { signature: [`${odd}!`] } },
    copy('odd', [odd]),
  );
  expect([Object.keys(parse(text)), entries.length]).toEqual([['extends', 'models'], 1]);
});

test('adopting regate on many models takes one waiver for each cause, and a retrain needs none', async () => {
  const names = Array.from({ length: 30 }, (_, i) => `m${i}x`);
  const estate = (count: number) => {
    const versions = names.flatMap((name) => Array.from({ length: count }, (_, i) => [name, i + 1] as const));
    const records = versions.flatMap(([name, n]) => without(ingested(n, {}, name), groupOf(name), 'ownership'));
    const registered = { ...trainedOn('home'), params: {} };
    return [
      [...shop, ...records],
      Object.fromEntries(versions.map(([name, n]) => [`${name}/${n}`, registered])),
    ] as const;
  };
  const opened = { ...(await gatingWith(...estate(3))), source: 'files', now: NOW } as OpenCatalog;
  const terms = { by: 'dana', reason: 'Adoption', expires: '30d', gaps: true };
  const { waivers } = await draftAllWaivers(opened, 'all', terms);
  expect(waivers.map(({ kind, subject }) => [kind, subject])).toEqual([
    ['no-label', 'model'],
    ['no-owner', 'model'],
    ['column', expect.stringContaining('postcode')],
  ]);
  expect(waivers[0]!.model.urn).toEqual(names.map(groupOf).sort());
  expect((await checkAll(...estate(4), { waivers })).verdict).toBe('pass');

  const pinned = await draftAllWaivers(opened, ['m0x_3'], { ...terms, rule: 'ownership' });
  expect(pinned.waivers).toMatchObject([{ subject: v(3, 'm0x'), model: { urn: [v(3, 'm0x')] } }]);
});

test("a group's waiver does not accept the regression of a later version", async () => {
  const scored = (n: number, auc: number) => ingested(n, { trainingMetrics: [{ name: 'auc', value: `${auc}` }] });
  const registry = { 'churn/1': { ...trainedOn('spend'), aliases: ['champion'] }, 'churn/2': trainedOn('spend') };
  const records = [...shop, ...scored(1, 0.9), ...scored(2, 0.8)];
  const opened = { ...(await gatingWith(records, registry)), source: 'files', now: NOW } as OpenCatalog;
  const { waivers } = await draftAllWaivers(opened, ['churn'], { by: 'dana', reason: 'Smaller', expires: '30d' });
  expect((await checkAll(records, registry, { waivers })).verdict).toBe('pass');
  expect(
    (await checkAll([...records, ...scored(3, 0.5)], { ...registry, 'churn/3': trainedOn('spend') }, { waivers }))
      .verdict,
  ).toBe('block');
});
