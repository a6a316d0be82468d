import { expect, test } from 'vitest';
import { type AspectRecord, PII, column, columnTagged, lineage, model, schema } from '../../../dev/harness/estate.ts';
import { inheritedLabels } from '../../../src/commands/fix/remedies.ts';
import { catalogOf, churn, gate, mart, policyFrom, raw } from '../../support/gate.ts';

const struct = ['profile', 'profile.email', 'profile.tenure'];
const copied = lineage(mart, [raw], { profile: [column(raw, 'profile')] });

test.for<[string, AspectRecord[], string[]]>([
  [
    'one of its fields is fed by PII',
    [columnTagged(raw, 'email', PII), lineage(mart, [raw], { 'profile.email': [column(raw, 'email')] })],
    ['profile.email'],
  ],
  ['it copies a struct with one labelled field', [columnTagged(raw, 'profile.email', PII), copied], []],
  ['it copies a struct that is labelled itself', [columnTagged(raw, 'profile', PII), copied], ['profile']],
])('the labels copied to a struct when %s', async ([, more, expected]) => {
  const records = [
    schema(raw, ['email', ...struct]),
    schema(mart, struct),
    ...model(churn, [column(mart, 'profile')]),
    ...more,
  ];
  const { findings } = await gate(records);
  expect(findings.map(({ rule }) => rule)).toContain('pii');
  const labels = await inheritedLabels(catalogOf(records), churn, findings, (await policyFrom()).policy);
  expect(labels.map((each) => each.column)).toEqual(expected);
});
