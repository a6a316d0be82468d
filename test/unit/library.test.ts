import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { PII, columnTagged } from '../../dev/harness/estate.ts';
import * as library from '../../src/index.ts';
import { regate } from '../support/cli.ts';
import { NOW, asProposals, healthy, raw, scratchFile, scratchFolder } from '../support/gate.ts';

const metadata = () =>
  scratchFile('in.json', JSON.stringify(asProposals([...healthy(), columnTagged(raw, 'amount', PII)])));

test('it exports these and no more', () => {
  expect(Object.keys(library).sort()).toEqual(['SetupError', 'check', 'declare', 'exitCodeOf', 'formatReport']);
  const exported = readFileSync('src/index.ts', 'utf8').match(/(?<=^export (type )?\{)[^}]+/gm) ?? [];
  const types = exported.flatMap((names) => names.match(/\b[A-Z]\w+/g) ?? []).filter((name) => !(name in library));
  expect(types.sort()).toEqual([
    'CheckOptions',
    'CheckReport',
    'CustomRuleContext',
    'CustomRuleFunction',
    'CustomRuleResult',
    'DeclareOptions',
    'DeclareReport',
    'Finding',
    'Gap',
    'ModelReport',
    'ReportFormat',
    'RuleStatus',
    'Severity',
    'Verdict',
  ]);
  const { exports } = JSON.parse(readFileSync('package.json', 'utf8'));
  expect(Object.keys(exports)).toEqual(['.', './policy.schema.json', './package.json']);
});

test('it gives what the command prints', async () => {
  const from = metadata();
  const report = await library.check({ all: true, from: [from], now: new Date(NOW) });
  const { stdout } = await regate(['check', '--all', '--from', from, '--now', report.checkedAt, '--format', 'json']);
  expect(library.formatReport(report, 'json')).toBe(stdout);
});

test.for<[object, RegExp]>([
  [{ model: ['churn'] }, /did you mean models/],
  [{ all: true, failOn: 'severe' }, /^Wrong failOn: expected one of low/],
  [{ all: true, now: new Date(NaN) }, /now/],
  [{ all: true, from: [] }, /^Wrong from: must not be empty/],
  [{ models: ['chrun'] }, /did you mean churn/],
])('it refuses %j', async ([options, message]) => {
  const checking = library.check({ from: [metadata()], ...options });
  await expect(checking).rejects.toThrow(library.SetupError);
  await expect(checking).rejects.toThrow(message);
});

test('another project can import it by name, with types', async () => {
  const folder = scratchFolder();
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(resolve('.'), join(folder, 'node_modules/datahub-regate'));
  scratchFile(
    'use.mts',
    `import { type CustomRuleFunction, type Verdict, check } from 'datahub-regate';
     export const rule: CustomRuleFunction = ({ model }) => ({ findings: [{ message: model.name }] });
     const report = await check({ models: ['churn'], from: [${JSON.stringify(metadata())}], now: new Date(${NOW}) });
     const verdict: Verdict = report.verdict;
     // @ts-expect-error The types are real.
     const wrong: number | undefined = report.models[0]?.findings[0]?.severity;
     console.log(verdict, wrong);`,
    folder,
  );
  const run = (command: string, ...args: string[]) => promisify(execFile)(command, args, { cwd: folder });
  await run(resolve('node_modules/.bin/tsc'), '--strict', '--skipLibCheck', '--module', 'nodenext', 'use.mts');
  expect((await run(process.execPath, 'use.mjs')).stdout).toBe('block critical\n');
});
