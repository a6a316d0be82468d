import { expect, test } from 'vitest';
import {
  PII,
  column,
  columnTagged,
  deployment,
  deprecated,
  lineage,
  model,
  owned,
  record,
  schema,
  tagged,
} from '../../../dev/harness/estate.ts';
import { kindsOf } from '../../../src/core/rules/rule.ts';
import { DAY, NOW, churn, gate, healthy, mart, observed, policyFrom, raw } from '../../support/gate.ts';

const OF_A_COLUMN_WALK = 'no-column-lineage no-schema missing-column missing-sibling limit';

test('a waiver can name the documented kinds of each rule, and no others', async () => {
  const documented = {
    lineage:
      'no-data no-source never-ingested unresolved-reference lost-upstreams bad-declaration unknown-input unreadable forbidden limit unnamed-source guessed-inputs assumed-held-out mlflow-unavailable not-in-mlflow unreadable-signature unlisted-version unwatched-versions',
    pii: `column possible suspected table no-classification ${OF_A_COLUMN_WALK} no-data`,
    leakage: `direct forbidden label-source shared-ancestor label-join no-label possible-inputs lost-upstreams ${OF_A_COLUMN_WALK} no-data`,
    'schema-drift':
      'dropped renamed retyped nullable table no-training-time no-baseline no-type partial-schema no-schema no-data',
    freshness:
      'stale dormant assertion minor-assertion outdated-assertion no-writes no-assertion-result no-limit no-data',
    assertions: 'failed minor outdated no-assertion-result no-data',
    ownership: 'no-owner',
    deprecation: 'deprecated deleted no-data',
    incidents: 'critical high medium low no-priority no-data',
    performance: 'regression bound missing-metric unknown-serving-version unparsable-metric unknown-direction',
    'deployment-drift': 'differs-from-declared changed unresolved-deployment bad-declaration',
    'model-card': 'missing',
  };
  const { ruleSet } = (await policyFrom()).policy;
  expect(ruleSet.map((rule) => [rule.id, kindsOf(rule).sort()])).toEqual(
    Object.entries(documented).map(([id, kinds]) => [id, `${kinds} rule-error`.split(' ').sort()]),
  );
});

const THEN = NOW - DAY;
const amount = column(raw, 'amount');
const endpoint = deployment('live');
const leaver = 'urn:li:corpuser:leaver';
const attribute = 'urn:li:businessAttribute:a';
const settings = (size: string) => record(endpoint, 'mlModelDeploymentProperties', { customProperties: { size } });
const atThen = (...records: ReturnType<typeof record>[]) => observed(THEN, ...records);

test.for<[rule: string, aspect: string, ReturnType<typeof record>[], object?]>([
  ['pii', 'a tag on a schemaField entity', atThen(tagged(amount, PII))],
  ['pii', 'a term', atThen(record(amount, 'glossaryTerms', { terms: [{ urn: 'urn:li:glossaryTerm:PII' }] }))],
  ['pii', 'an edit', atThen(columnTagged(raw, 'amount', PII))],
  ['pii', 'the schema', atThen(schema(raw, [{ fieldPath: 'amount', globalTags: { tags: [{ tag: PII }] } }]))],
  [
    'pii',
    'a business attribute',
    [
      ...atThen(record(amount, 'businessAttributes', { businessAttribute: { businessAttributeUrn: attribute } })),
      record(attribute, 'businessAttributeInfo', { globalTags: { tags: [{ tag: PII }] } }),
    ],
  ],
  ['leakage', 'a label', atThen(columnTagged(raw, 'amount', 'urn:li:tag:is_target'))],
  ['leakage', 'lineage', [...atThen(lineage(raw, [], { amount: [] })), tagged(amount, 'urn:li:tag:is_target')]],
  [
    'ownership',
    'the list of owners',
    [...atThen(owned(mart, leaver)), record(leaver, 'corpUserInfo', { active: false })],
  ],
  ['deprecation', 'the deprecation', atThen(deprecated(raw))],
  ['deprecation', 'the older aspect', atThen(record(raw, 'datasetDeprecation', { deprecated: true }))],
  ['deprecation', 'the status', atThen(record(raw, 'status', { removed: true }))],
  [
    'performance',
    "the model's properties",
    atThen(...model(churn, [mart], { trainingMetrics: [{ name: 'auc', value: '0.1' }] })),
    { rules: { performance: { metrics: { auc: { min: 0.5 } } } } },
  ],
  [
    'deployment-drift',
    'the settings',
    [settings('s'), ...model(churn, [mart], { deployments: [endpoint] }), ...atThen(settings('m'))],
  ],
])('a finding of %s is dated by %s, and not by a later aspect', async ([rule, , records, policy]) => {
  const later = observed(
    NOW,
    record(raw, 'datasetProperties', {}),
    record(mart, 'datasetProperties', {}),
    record(churn, 'intendedUse', { primaryUses: ['Offers'] }),
    owned(endpoint, leaver),
  );
  const { findings } = await gate([...healthy(), ...records, ...later], policy);
  expect(findings.filter((each) => each.rule === rule)).toMatchObject([{ evidenceTime: new Date(THEN).toISOString() }]);
});
