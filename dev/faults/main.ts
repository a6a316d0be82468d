import { parseArgs } from 'node:util';
import { runSeeds } from './many-seeds.ts';
import { runSeed } from './run.ts';

function wholeNumber(flag: string, text: string, least: number): number {
  if (!/^\d{1,9}$/.test(text) || Number(text) < least)
    throw new Error(`--${flag} takes a whole number from ${least}, not "${text}".`);
  return Number(text);
}

function seedsIn(range: string): number[] {
  const [, first, last] = /^(\d{1,4})-(\d{1,4})$/.exec(range)?.map(Number) ?? [];
  if (first === undefined || last === undefined || last < first)
    throw new Error(`--seeds takes a range such as 1-20, not "${range}".`);
  return Array.from({ length: last - first + 1 }, (_, i) => first + i);
}

try {
  const { values } = parseArgs({
    options: {
      seed: { type: 'string' },
      seeds: { type: 'string' },
      parallel: { type: 'string', default: '1' },
      short: { type: 'boolean', default: false },
      'disable-guard': { type: 'string' },
      json: { type: 'boolean' },
    },
  });
  const { seed, seeds, parallel, short: isShort, 'disable-guard': disabledGuard } = values;
  if (seed !== undefined && seeds !== undefined) throw new Error('Give --seed or --seeds, not both.');
  const flags = [...(isShort ? ['--short'] : []), ...(disabledGuard ? ['--disable-guard', disabledGuard] : [])];
  const { tally, hasPassed } = await (seeds === undefined
    ? runSeed({ seed: wholeNumber('seed', seed ?? '1', 0), isShort, disabledGuard })
    : runSeeds(seedsIn(seeds), wholeNumber('parallel', parallel, 1), flags));

  // npm keeps a `--json` that is not behind `--` for itself, and passes it on as this variable.
  if (values.json || process.env['npm_config_json'] === 'true') console.log(JSON.stringify(tally));
  // A run that broke off leaves faults waiting for their moment.
  process.stdout.write('', () => process.exit(hasPassed ? 0 : 1));
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  // Exiting is what ends the services that did start.
  process.exit(1);
}
