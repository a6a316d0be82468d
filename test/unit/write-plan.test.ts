import { describe, expect, test } from 'vitest';
import {
  PII,
  column,
  columnTagged,
  dataJob,
  deprecated,
  feature,
  incident,
  job,
  lineage,
  mlFeature,
  model,
  outcomes,
  record,
  tagged,
} from '../../dev/harness/estate.ts';
import { findBlock, withBlock, withoutBlock } from '../../src/core/support/delimited-block.ts';
import { shortName } from '../../src/core/urn/urn.ts';
import { type Case, churn, evaluate, healthy, mart, raw, waiver, without } from '../support/gate.ts';

const base = healthy();
const blocked = [...base, columnTagged(raw, 'amount', PII)];
const limits = (writeBack: object, more = {}) => ({ writeBack, ...more });
const spend = mlFeature('spend');
const byName = [...blocked, ...feature(spend, [mart]), ...model(churn, undefined, { mlFeatures: [spend] })];
const sharing = [...base, lineage(outcomes, [raw], { churned: [column(raw, 'amount')] })];
const schemaContainer = 'urn:li:container:crm';
const ALL = ['model pii', 'tag snowflake:raw', 'incident snowflake:raw'];
const KEPT_OFF_RAW = ['no assetTags snowflake:raw', 'no incidents snowflake:raw'];

test.for<Case>([
  ['a blocking finding', blocked, ALL],
  ['a finding below failOn', blocked, ['model pii'], { rules: { pii: { severity: 'medium' } } }],
  ['a waived finding', blocked, [], { waivers: waiver({ rule: 'pii' }) }],
  [
    'a job at fault',
    [...base, job(dataJob('load'), [], [raw]), deprecated(dataJob('load'))],
    ['model deprecation', 'tag job load', 'incident job load'],
  ],
  [
    'a container at fault',
    [...base, record(raw, 'container', { container: schemaContainer }), deprecated(schemaContainer)],
    ['model deprecation', 'tag container crm', 'incident snowflake:raw'],
  ],
  [
    'a feature at fault',
    [...without(byName, raw, 'editableSchemaMetadata'), tagged(spend, PII)],
    ['model pii', 'tag feature features.spend', 'no incidents feature features.spend'],
  ],
  [
    'the model at fault',
    without(base, churn, 'ownership'),
    ['model ownership', 'no incidents mlflow:churn'],
    { failOn: 'medium' },
  ],
  [
    "someone's incident",
    [...base, incident('late', [raw])],
    ['model incidents', 'tag snowflake:raw', 'no incidents snowflake:raw'],
  ],
  ['an input matched by name', byName, ['model pii', ...KEPT_OFF_RAW]],
  ['a shared ancestor', sharing, ['model leakage', ...KEPT_OFF_RAW], { failOn: 'medium' }],
  ['the same with judgement calls allowed', byName, ALL, limits({ judgementCalls: true })],
  ['a model that is not included', blocked, ['no all mlflow:churn'], limits({ include: 'other' })],
  ['a model that is included', blocked, ALL, limits({ include: { platform: 'mlflow' } })],
  [
    'only datasets allowed',
    blocked,
    ['tag snowflake:raw', 'incident snowflake:raw', 'no all mlflow:churn'],
    limits({ entityTypes: 'dataset' }),
  ],
  ['only other rules allowed', blocked, ['no tags mlflow:churn', ...KEPT_OFF_RAW], limits({ rules: 'leakage' })],
  [
    'only graver findings allowed',
    [...base, deprecated(raw)],
    ['no tags mlflow:churn', ...KEPT_OFF_RAW],
    limits({ minSeverity: 'critical' }),
  ],
])('the plan for %s', async ([, records, expected, policy]) => {
  const { rules, claims, skipped } = (await evaluate(records, policy)).plan!;
  expect([
    ...rules.map((rule) => `model ${rule}`),
    ...claims.map(({ type, asset }) => `${type} ${shortName(asset)}`),
    ...skipped.map(({ kind, target }) => `no ${kind} ${shortName(target)}`),
  ]).toEqual(expected);
});

describe('a block in a text', () => {
  const put = (text: string, label = 'one') => withBlock(text, 'regate', label, 'Body');

  test.for([
    '',
    'Notes.',
    'Notes.\n',
    ' a\r\n\r\nb ',
    'Report by regate (fake)',
    put('').replaceAll('regate', 'trial'),
  ])('leaves %j as it was', (text) => {
    expect(withoutBlock(put(put(text), 'two'), 'regate')).toBe(text);
  });

  test('keeps what people write after it, and after an opening whose closing they deleted', () => {
    expect(put(`${put('Before.')}\n\nAfter.`, 'two')).toBe(`${put('Before.', 'two')}\n\nAfter.`);
    const broken = `${put('').replace(/\*End.*/, '')}Mine.`;
    expect(withoutBlock(put(put(broken), 'two'), 'regate')).toBe(broken);
  });

  test('keeps what people add to its last line, and what stands before a copy of that line', () => {
    expect(withoutBlock(put(`${put('Before.')} Ask first.`, 'two'), 'regate')).toBe('Before.\n\n Ask first.');
    const below = `\n\nMine.\n\n${put('').split('\n').at(-1)}`;
    expect(withoutBlock(put('Before.') + below, 'regate')).toBe(`Before.${below}`);
  });

  test('is found after an editor has changed its emphasis', () => {
    expect(findBlock(put('').replaceAll('*', '_'), 'regate')?.label).toBe('one');
  });
});
