import { availableParallelism, cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { startKafka } from '../services/kafka.ts';
import { coldCheckRequests } from './cold-check.ts';
import { type Plan, runOnLarge, runOnUsual } from './estates.ts';
import { installActions } from './peers/actions.ts';
import { measureShapes } from './shapes.ts';
import { tagging } from './tagging.ts';
import { describeTargets, ratiosOf } from './targets.ts';

const PLANS = {
  full: {
    teams: 100,
    backlog: 500_000,
    rounds: 3,
    seconds: 20,
    jobs: 20_000,
    verdicts: 1000,
    blocked: 1000,
    unrelated: 4000,
  },
  /** Shows that every part runs. Its figures mean nothing. */
  smoke: { teams: 2, backlog: 10_000, rounds: 1, seconds: 4, jobs: 500, verdicts: 1, blocked: 20, unrelated: 100 },
} satisfies Record<string, Plan>;

try {
  const { values } = parseArgs({
    options: { smoke: { type: 'boolean' }, json: { type: 'boolean' }, rounds: { type: 'string' } },
  });
  const plan: Plan = { ...(values.smoke ? PLANS.smoke : PLANS.full) };
  plan.rounds = Number(values.rounds ?? plan.rounds);
  if (!Number.isInteger(plan.rounds) || plan.rounds < 1) throw new Error('--rounds takes a whole number, 1 or more.');
  const startedAt = Date.now();
  const say = (step: string, figures: unknown): void =>
    console.log(`${((Date.now() - startedAt) / 60_000).toFixed(1)} min  ${step}: ${JSON.stringify(figures, rounded)}`);

  await installActions();
  const shapes = await measureShapes();
  say('Shapes', shapes);
  const kafka = await startKafka();
  const tags = await tagging(kafka.brokers, plan.blocked);
  say('Tagging', tags);
  const checks = {
    alone: await coldCheckRequests(),
    smaller: await coldCheckRequests(plan.unrelated),
    larger: await coldCheckRequests(plan.unrelated * 10),
  };
  say('Requests of a check', checks);
  const usual = await runOnUsual(kafka.brokers, plan, say);
  const large = await runOnLarge(kafka.brokers, plan, say);
  await kafka.stop();

  const ratios = ratiosOf(usual, large, {
    coldCheckRequests: checks.alone,
    checkGrowth: checks.larger / checks.smaller,
    tagRequestsPerModel: tags.requestsPerModel,
  });
  const wrong = [...usual.wrongVerdicts, ...large.wrongVerdicts];
  for (const line of describeTargets(ratios)) console.log(line);
  for (const sentence of wrong.slice(0, 20)) console.log(`Wrong verdict: ${sentence}`);
  console.log(`${wrong.length} verdicts differ from a check from scratch.`);

  // npm keeps a `--json` that is not behind `--` for itself, and passes it on as this variable.
  if (values.json || process.env['npm_config_json'] === 'true') {
    const machine = { cpu: cpus()[0]?.model, cores: availableParallelism(), node: process.version };
    const figures = { usual: usual.figures, large: large.figures, tags, checks, ...shapes };
    console.log(JSON.stringify({ ...ratios, wrongVerdicts: wrong.length, plan, machine, ...figures }, rounded));
  }
  // A missed target is a figure to report. Only a wrong verdict is a failure.
  process.exitCode = wrong.length === 0 ? 0 : 1;
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  // Exiting is what ends the services that did start.
  process.exit(1);
}

function rounded(_: string, value: unknown): unknown {
  return typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(4)) : value;
}
