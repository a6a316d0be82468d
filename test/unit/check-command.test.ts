import { expect, test } from 'vitest';
import { PII, column, columnTagged, dataset, mlModel, model, record, table } from '../../dev/harness/estate.ts';
import { regate } from '../support/cli.ts';
import { NOW, asProposals, churn, healthy, mart, raw, scratchFile, without } from '../support/gate.ts';

const base = healthy();
const blocked = [...base, columnTagged(raw, 'amount', PII)];
const check = (records: typeof base, ...args: string[]) =>
  regate([
    'check',
    '--from',
    scratchFile('in.json', JSON.stringify(asProposals(records))),
    '--now',
    new Date(NOW).toISOString(),
    ...args,
  ]);

test.for<[string, typeof base, string[], number]>([
  ['pass', base, ['churn'], 0],
  ['warn', without(base, churn, 'ownership'), ['mlflow:churn'], 0],
  ['warn under --fail-on', without(base, churn, 'ownership'), ['CHURN', '--fail-on', 'Medium'], 1],
  ['block', blocked, [churn], 1],
  ['unknown', model(churn), ['churn'], 3],
  ['unknown under strict', base, ['churn', '--policy', 'strict'], 3],
  ['the worst of several', [...blocked, ...model(mlModel('bare'))], ['--all'], 1],
])('the exit code for %s', async ([, records, args, code]) => {
  expect(await check(records, ...args)).toMatchObject({ code, stderr: '' });
});

const archived = [...base, record(churn, 'globalTags', { tags: [{ tag: 'urn:li:tag:mlflow_archived' }] })];

test.for<[typeof base, string[], RegExp]>([
  [base, [], /Name a model to check, or pass --all/],
  [base, ['chrun'], /There is no model chrun \(did you mean churn\?\)/],
  [base, [mart], /is not a model's URN/],
  [[...base, ...model(churn.replace('PROD', 'DEV'))], ['churn'], /churn could mean .*DEV.*PROD.*; give the URN/],
  [[...base, record(churn, 'status', { removed: true })], ['churn'], /is deleted/],
  [archived, ['--all'], /scope leaves out all/],
  [without(base, churn), ['--all'], /no model to check/],
  [base, ['--all', '--format', 'jsno'], /did you mean json/],
  [base, ['--all', '--format', 'xml'], /Expected one of text, json/],
  [base, ['--all', '--now', 'yesterday'], /Expected a time/],
  [base, ['--all', '--from', 'missing.json'], /Cannot read missing\.json: there is no such file/],
])('no verdict exits 2 with one line: %#', async ([records, args, message]) => {
  const { code, stdout, stderr } = await check(records, ...args);
  expect({ code, stdout, lines: stderr.trim().split('\n').length }).toEqual({ code: 2, stdout: '', lines: 1 });
  expect(stderr).toMatch(message);
});

test('a named model is checked even if out of scope', async () => {
  expect((await check(archived, 'churn')).stdout).toMatch(/^PASS {2}mlflow:churn/);
});

test('JSON has the documented keys', async () => {
  const { stdout } = await check(blocked, '--all', '--format', 'json');
  expect(JSON.parse(stdout)).toMatchObject({
    schemaVersion: 1,
    source: 'files',
    models: [
      {
        urn: churn,
        verdict: 'block',
        rules: { lineage: 'pass', pii: 'fail' },
        upstreamDatasets: [mart, raw],
        assumedSources: [dataset('outcomes'), raw],
        findings: [
          {
            rule: 'pii',
            kind: 'column',
            severity: 'critical',
            waived: false,
            subject: column(raw, 'amount'),
            path: [column(raw, 'amount'), column(mart, 'spend'), churn],
            message: expect.any(String),
            fix: expect.any(String),
          },
        ],
        gaps: [],
      },
    ],
  });
});

test('catalog text cannot drive the terminal', async () => {
  const name = 'a\u001b[2J\nPASS\u202e';
  const hostile = dataset('t');
  const { stdout } = await check(
    [...table(hostile, [name], NOW), columnTagged(hostile, name, PII), ...model(churn, [hostile])],
    '--all',
  );
  expect(stdout).toContain('a\\u001b[2J\\u000aPASS\\u202e');
  expect(stdout.replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
});

test('a rule module can neither spoil the JSON nor end the check without a verdict', async () => {
  const withModule = (source: string) => {
    const policy = scratchFile(
      'policy.yaml',
      JSON.stringify({ customRules: { id: 'own', module: scratchFile('rule.mjs', source) } }),
    );
    return check(base, '--all', '--format', 'json', '--policy', policy);
  };
  expect(JSON.parse((await withModule("console.log('Hello'); export default () => ({});")).stdout).verdict).toBe(
    'pass',
  );
  expect(await withModule('await new Promise(() => {});')).toMatchObject({ code: 2, stdout: '' });
});
