import { expect, test } from 'vitest';
import { createProgram } from '../../src/cli/program.ts';
import { runHere } from '../support/cli-here.ts';
import { asProposals, healthy, scratchFile } from '../support/gate.ts';

test('the commands and flags are these, since scripts depend on them', () => {
  const flags = createProgram().commands.map((command) => [
    command.name(),
    command.options
      .map((option) => option.name())
      .sort()
      .join(' '),
  ]);
  expect(Object.fromEntries(flags)).toMatchInlineSnapshot(`
    {
      "audit": "config format",
      "check": "all config confirm fail-on format from full mlflow now policy server state write-back",
      "clean": "config confirm definitions format",
      "declare": "all config confirm deployment feature file format from input label mlflow policy suggest training-run withdraw",
      "doctor": "config format mlflow test-alert test-write",
      "dossier": "config from key mlflow policy server state",
      "export": "config",
      "fix": "all config confirm format from mlflow now owner policy state subject",
      "history": "config format",
      "impact": "candidate-policy change config format from full mlflow now policy state stop-on",
      "import": "any-catalog config",
      "matrix": "config format from limit mlflow now policy state",
      "mcp": "config from mlflow policy server state",
      "override": "approve by config expires fail-on format from list mlflow policy reason revoke server state store write",
      "status": "config format",
      "verify": "key",
      "waive": "all approve by config expires format from gaps kind list mlflow policy reason revoke rule server state store subject write",
      "watch": "config role same-catalog",
    }
  `);
});

test.for<[string[], string]>([
  [['chek'], "Unknown command 'chek' (did you mean check?); see regate --help."],
  [['check', '--wrong'], "Unknown option '--wrong'; see regate check --help."],
  [['verify'], "Missing required argument 'file'; see regate verify --help."],
  [['check', '--all', '--server', 'nope'], 'Wrong server: expected an address that starts with http:// or https://.'],
  [['override', 'churn'], 'Say who answers for this, with --by; and why, with --reason.'],
])('%j exits with 2 and one line that has the next step', async ([args, message]) => {
  expect(await runHere(args)).toEqual({ code: 2, stdout: '', stderr: `regate: ${message}\n` });
});

test('check says that --confirm alone writes nothing', async () => {
  const from = scratchFile('in.json', JSON.stringify(asProposals(healthy(Date.now()))));
  expect(await runHere(['check', '--all', '--from', from, '--confirm'])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('Nothing is written'),
  });
});
