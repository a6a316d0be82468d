import { parseArgs } from 'node:util';
import { Stage } from '../harness/stage.ts';
import { startKafka } from '../services/kafka.ts';
import { type FlatnessRule, flatnessOf } from './flatness.ts';
import type { Memory } from './memory.ts';
import { soak } from './soak.ts';

const MIB = 1024 * 1024;
const RULES: Record<keyof Memory, FlatnessRule> = {
  rss: { quantile: 0.5, allowance: 8 * MIB },
  // A sixth of the samples follow a collection. A leak raises that floor.
  heap: { quantile: 0.1, allowance: 2 * MIB },
  redis: { quantile: 0.5, allowance: MIB / 4 },
};
const KINDS = ['rss', 'heap', 'redis'] as const;

const inMib = (bytes: number): string => `${(bytes / MIB).toFixed(1)} MiB`;

try {
  const { values } = parseArgs({ options: { minutes: { type: 'string', default: '30' }, json: { type: 'boolean' } } });
  if (!/^[1-9]\d{0,2}$/.test(values.minutes))
    throw new Error(`--minutes takes a whole number from 1 to 999, not "${values.minutes}".`);
  const minutes = Number(values.minutes);

  const kafka = await startKafka();
  const stage = await Stage.open({ brokers: kafka.brokers });
  const { samples, wrongVerdicts, errors, ...counts } = await soak(stage, minutes * 60, (second, memory) => {
    if (second % 60 === 0)
      console.log(`Minute ${second / 60}: ${KINDS.map((kind) => `${kind} ${inMib(memory[kind])}`).join(', ')}`);
  });
  await stage.close();
  await kafka.stop();

  const trends = KINDS.map((kind) => {
    const series = samples.map((memory) => memory[kind]);
    return [kind, flatnessOf(series, RULES[kind])] as const;
  });
  for (const [kind, { middle, last, isFlat }] of trends)
    console.log(
      `${kind}: ${inMib(middle)} in the middle third, ${inMib(last)} in the last: ${isFlat ? 'flat' : 'GROWING'}`,
    );
  for (const error of new Set(errors)) console.log(`The watcher logged an error: ${error}`);
  for (const sentence of wrongVerdicts) console.log(`Wrong verdict: ${sentence}`);
  // An idle watcher would be flat too.
  const hasWorked = counts.verdictChanges > 0 && counts.resyncs > 0;
  const hasPassed = hasWorked && wrongVerdicts.length === 0 && trends.every(([, { isFlat }]) => isFlat);
  console.log(
    `The soak ${hasPassed ? 'passed' : 'FAILED'}: ${counts.events} events, ${counts.verdictChanges} verdict changes, ` +
      `${counts.resyncs} resyncs, ${wrongVerdicts.length} wrong verdicts.`,
  );

  // npm keeps a `--json` that is not behind `--` for itself, and passes it on as this variable.
  if (values.json || process.env['npm_config_json'] === 'true')
    console.log(
      JSON.stringify({ minutes, ...counts, wrongVerdicts: wrongVerdicts.length, ...Object.fromEntries(trends) }),
    );
  process.exitCode = hasPassed ? 0 : 1;
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  // Exiting is what ends the services that did start.
  process.exit(1);
}
