import { expect, test } from 'vitest';
import { loadPolicy } from '../../src/config/policy/load.ts';
import { matchesAny } from '../../src/core/support/glob.ts';
import { DAY, scratchFile, scratchFolder } from '../support/gate.ts';

const load = (text: string | Buffer) => loadPolicy(scratchFile('policy.yaml', text));

test('a policy with only empty sections is the default pack', async () => {
  expect((await load('# nothing yet\nrules:\n')).policy).toEqual({ ...(await loadPolicy()).policy });
});

test('the example policy is valid', async () => {
  expect((await loadPolicy('config/policy.example.yaml')).policy.waivers).toHaveLength(1);
});

test('a file extends another: mappings merge, and its own list entries come first', async () => {
  const folder = scratchFolder();
  scratchFile(
    'base.yaml',
    'extends: strict\nrules: { freshness: { maxAge: 1d, overrides: [{ match: a, maxAge: 2d }] }, pii: { severity: { table: medium } } }',
    folder,
  );
  const { policy } = await loadPolicy(
    scratchFile(
      'team.yaml',
      'extends: base.yaml\nrules: { freshness: { overrides: { match: b, maxAge: never } } }',
      folder,
    ),
  );
  expect(policy.rules.freshness).toMatchObject({
    withoutLimit: 'gap',
    maxAge: DAY,
    overrides: [{ maxAge: 'never' }, { maxAge: 2 * DAY }],
  });
  expect(policy.rules.pii?.severity).toEqual({ possible: 'high', table: 'medium' });
});

test('encoding and letter case in values change nothing', async () => {
  const clean = await load('extends: strict\nfailOn: medium\nrules:\n  freshness: { maxAge: 24h }\n');
  const odd = await load(
    Buffer.from('\ufeffextends: Strict\r\nfailOn: MEDIUM\r\nrules:\r\n  freshness: { maxAge: 24H }\r\n', 'utf16le'),
  );
  expect(odd.policy).toEqual(clean.policy);
});

test.for<[string, RegExp]>([
  ['failOn: high\nfailon: low', /policy\.yaml:2: failon: unknown key \(did you mean failOn\?\)/],
  ['rules:\n  pii: {}\n  freshnes: {}', /:3: rules\.freshnes: unknown key \(did you mean freshness\?\)/],
  ['rules:\n  fairness: {}', /:2: rules\.fairness: unknown key \(known: lineage, pii/],
  ['failOn: hgih', /:1: failOn: expected one of low, medium, high, critical \(did you mean high\?\)/],
  ['rules:\n  freshness:\n    maxAge: 24', /:3: rules\.freshness\.maxAge: expected a duration such as/],
  ['waivers:\n  - { rule: pii, by: me, expires: 2027-01-01 }', /:2: waivers\.0\.reason: missing/],
  ['waivers:\n  - { rule: pii, by: me, reason: x, expires: 01/02/2027 }', /:2: waivers\.0\.expires: expected a date/],
  ['waivers:\n  - { rule: pii, by: me, reason: x, expires: 2027-02-30 }', /expires: expected a date/],
  ['models:\n  - match: {}', /:2: models\.0\.match: a selector needs a field/],
  ['models:\n  - { match: a, inputs: ["orders:"] }', /:2: models\.0\.inputs\.0: expected a column or table/],
  [
    'waivers:\n  - { rule: pii, kind: colum, by: me, reason: x, expires: 2027-01-01 }',
    /:2: waivers\.0\.kind: .*did you mean column/,
  ],
  [
    'waivers:\n  - { rule: leakge, by: me, reason: x, expires: 2027-01-01 }',
    /:2: waivers\.0\.rule: .*did you mean leakage/,
  ],
  [
    'rules:\n  pii:\n    overrides: [{ severity: low }]',
    /:3: rules\.pii\.overrides\.0: an override needs match or model/,
  ],
  ['rules:\n  freshness:\n    overrides: [{ match: a, maxage: 1d }]', /:3: .*did you mean maxAge/],
  ['rules:\n  performance:\n    metrics: { auc: { better: up } }', /:3: .*auc\.better: expected one of higher, lower/],
  ['rules:\n  performance: { tolerance: a bit }', /:2: .*or a percentage/],
  ['aliases:\n  - { from: "hive:*", to: "s3:a" }', /:2: aliases\.0: a \* must stand in both/],
  ['aliases:\n  - { from: "hive:a#b", to: "s3:a" }', /:2: aliases\.0\.from: an alias names a table/],
  ['customRules:\n  - { id: pii, forbid: { label: x } }', /:2: customRules\.0\.id: a built-in rule has this id/],
  ['customRules:\n  - { id: a }', /:2: .*exactly one of forbid, require and module/],
  ['customRules:\n  - { id: a, require: { of: model } }', /:2: .*expected tag, term or property/],
  [
    'customRules:\n  - { id: a, forbid: { label: x } }\n  - { id: A, forbid: { label: y } }',
    /:3: .*another custom rule has this id/,
  ],
  ['', /policy\.yaml is empty/],
  ['extends:\rfailOn: low', /:1: extends: has no value/],
  ['failOn:\u00a0high\nextends: default', /:1: not valid YAML: the line has a non-breaking space/],
  ['rules:\n  freshness:\n    maxAge:\u00a06h', /rules\.freshness: .*non-breaking space after a colon/],
  ['failOn: [high', /:1: not valid YAML/],
  ['failOn: high\nfailOn: low', /:2: not valid YAML: Map keys must be unique/],
  ['extends: policy.yaml', /extends itself/],
  ['extends: strcit', /no policy pack or file named strcit \(did you mean strict\?\)/],
])('%j is refused', async ([text, message]) => {
  await expect(load(text)).rejects.toThrow(message);
});

test.for<[string, string, boolean]>([
  ['scratch_*', 'Scratch_1', true],
  ['*_v*_x', 'a_v2_x', true],
  ['a*a', 'a', false],
  ['a.b', 'aXb', false],
  ['*', '', true],
  ['churn', 'churn_2', false],
])('the glob %s against %j', ([glob, value, matches]) => {
  expect(matchesAny([glob], value)).toBe(matches);
});
