import { expect, test } from 'vitest';
import { run } from '../../dev/services/processes.ts';
import { parsePythonLiteral } from '../../src/core/support/python-literal.ts';
import { TIMEOUT, runs } from '../support/properties/runs.ts';

test(
  'no input makes a parser hang, swell or throw what its caller does not expect',
  { timeout: 4 * TIMEOUT.timeout },
  async () => {
    const { seed, numRuns } = runs(200);
    const args = ['--max-old-space-size=256', '--import', 'tsx', 'test/support/fuzz/main.ts', `${seed}`, `${numRuns}`];
    const outcomes = (await run(process.execPath, args, { env: { PATH: process.env['PATH'] } }))
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(outcomes.filter(({ failure, cases }) => failure || cases < numRuns)).toEqual([]);
    expect(outcomes).toHaveLength(10);
  },
);

test("Python's escapes and keys are read as Python reads them", () => {
  expect(parsePythonLiteral(String.raw`{(1, 'a'): '\x41\u00e9\U000e0001\\U'}`)).toEqual({ '1,a': 'Aé\u{e0001}\\U' });
});
