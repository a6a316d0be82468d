import { readFileSync, readdirSync } from 'node:fs';
import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { SCHEMA_FILE, policyJsonSchema } from '../../dev/policy-schema.ts';
import { loadPolicy } from '../../src/config/policy/load.ts';
import { BUILT_IN_RULES } from '../../src/core/rules/built-in/index.ts';
import { kindsOf } from '../../src/core/rules/rule.ts';
import { scratchFile, scratchFolder } from '../support/gate.ts';

const read = (path: string) => readFileSync(path, 'utf8');
const shipped = JSON.parse(read(SCHEMA_FILE));
const isValid = new Ajv({ strictTypes: false }).compile(shipped);

const loads = (text: string) => {
  const folder = scratchFolder();
  scratchFile('rule.example.mjs', read('config/rule.example.mjs'), folder);
  return loadPolicy(scratchFile('policy.yaml', text, folder)).then(
    () => true,
    (error: Error) => error.message,
  );
};

test('the shipped JSON Schema is what `npm run schema` writes', () => {
  expect(shipped).toEqual(policyJsonSchema());
});

const inDocs = readdirSync('docs')
  .flatMap((page) => [...read(`docs/${page}`).matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => text!))
  .filter((text) => /^(extends|rules|customRules|models|aliases|waivers|scope):/m.test(text));

test.for([
  ...['config/policy.example.yaml', 'config/packs/default.yaml', 'config/packs/strict.yaml'].map(read),
  ...inDocs,
  'rules: { pii: off, model-card: on, ownership: false, freshness: { grace: 0, overrides: { match: a, maxAge: never } } }',
  'models: { match: a, inputs: "hive:t" }\ncustomRules: { id: a, require: { tag: x, of: model } }\nrules: { a: off }',
])('the schema and the loader both take policy %#', async (text) => {
  expect([isValid(parse(text)) || isValid.errors, await loads(text)]).toEqual([true, true]);
});

test.for([
  'failon: high',
  'failOn: severe',
  'rules: { pie: off }',
  'rules: { pii: { severity: { colum: low } } }',
  'rules: { freshness: { maxAge: 24 } }',
  'rules: { performance: { tolerance: -1 } }',
  'rules: { pii: { overrides: [{ match: { nam: a } }] } }',
  'waivers: [{ rule: pii, by: me, reason: none }]',
  'customRules: [{ id: a b, forbid: { label: x } }]',
])('the schema and the loader both refuse %s', async (text) => {
  expect([isValid(parse(text)), await loads(text)]).toEqual([false, expect.stringMatching(/policy\.yaml:1: /)]);
});

test.for(BUILT_IN_RULES)('the docs list every kind and option of $id', (rule) => {
  const [common, ...sections] = read('docs/rules.md').split(/^## (?=`)/m);
  const section = sections.find((text) => text.startsWith(`\`${rule.id}\``));
  const names = [...kindsOf(rule), ...Object.keys(rule.options)];
  expect(section).toBeDefined();
  expect(names.filter((name) => !`${common}${section}`.includes(`\`${name}\``))).toEqual([]);
});
