import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import pLimit from 'p-limit';
import { parseJson } from '../../src/core/support/text.ts';
import { atExit } from '../services/at-exit.ts';
import { type Outcome, type Tally, describeTally, sumOf } from './tally.ts';

const MAIN = fileURLToPath(new URL('main.ts', import.meta.url));

/** Each seed is a process with services of its own, since its faults stop them. */
export async function runSeeds(seeds: readonly number[], parallel: number, flags: string[]): Promise<Outcome> {
  const outcomes = await pLimit(parallel).map(seeds, (seed) => runApart(seed, flags));
  const tally = sumOf(outcomes.map((outcome) => outcome.tally));
  const passed = outcomes.filter(({ hasPassed }) => hasPassed).length;
  console.log(`${passed} of ${seeds.length} seeds passed: ${describeTally(tally)}.`);
  return { tally, hasPassed: passed === seeds.length };
}

async function runApart(seed: number, flags: string[]): Promise<Outcome> {
  const child = spawn(process.execPath, [...process.execArgv, MAIN, '--seed', `${seed}`, '--json', ...flags], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  // SIGTERM, so that it ends its own services.
  const forget = atExit(() => child.kill('SIGTERM'));
  const [output, [code]] = await Promise.all([text(child.stdout), once(child, 'close')]);
  forget();

  const lines = output.trimEnd().split('\n');
  const tally = parseJson(lines.at(-1) ?? '') as Tally | undefined;
  for (const line of lines.filter((each) => each.startsWith('Seed '))) console.log(line);
  if (!tally) console.log(`Seed ${seed} FAILED: it ended without a result.`);
  for (const line of lines.filter((each) => /^(FAIL|NOTE) /.test(each))) console.log(`  ${line}`);
  return { tally: tally ?? sumOf([]), hasPassed: code === 0 && tally !== undefined };
}
