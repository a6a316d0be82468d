import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import { reasonOf } from '../../src/core/support/errors.ts';
import { countEvents } from '../harness/event-count.ts';
import { MlflowRegistry } from '../harness/mlflow-registry.ts';
import { Random } from '../harness/random.ts';
import { Stage } from '../harness/stage.ts';
import { REGATE } from '../harness/watcher-process.ts';
import { atExit } from '../services/at-exit.ts';
import { startKafka } from '../services/kafka.ts';
import { mlflowPython, startMlflow } from '../services/mlflow.ts';
import { AllClears } from './all-clears.ts';
import { dumpOf, keepEvidence } from './evidence.ts';
import { Fleet } from './fleet.ts';
import { programWithout } from './guards.ts';
import { Injector, type Scene } from './injector.ts';
import { type Comparison, Judge, type Mismatches } from './judge.ts';
import { type Plan, type Round, fullPlan, isLoss, losesState, shortPlan } from './plan.ts';
import { REDIS_SETTINGS } from './redis-faults.ts';
import { startRelay } from './relay.ts';
import { resync, skipWaitAfterRefusals, skipWaitOfIncidents, untilSettled } from './settle.ts';
import { type Outcome, describeTally, sumOf } from './tally.ts';
import { Timeline } from './timeline.ts';
import { Traffic } from './traffic.ts';
import { Workload } from './workload.ts';

export interface RunOptions {
  seed: number;
  isShort: boolean;
  disabledGuard?: string;
}

/** Every blocking finding then tags its asset. */
const POLICY = { extends: 'default', writeBack: { judgementCalls: true } };
/** How long the writes go on after the last round's faults, if too few verdicts have changed. */
const MAX_OVERTIME_MS = 90_000;
/** A difference counts only if it is still there after this long. */
const SECOND_LOOK_AFTER_MS = 5000;

export async function runSeed({ seed, isShort, disabledGuard }: RunOptions): Promise<Outcome> {
  const launch = disabledGuard === undefined ? { program: REGATE, nodeFlags: [] } : programWithout(disabledGuard);
  const random = new Random(`${seed}`);
  const plan = isShort ? shortPlan(random.fork('plan')) : fullPlan(seed, random.fork('plan'));

  const [kafka, mlflow] = await Promise.all([startKafka(), mlflowPython().then(startMlflow)]);
  const stage = await Stage.open({ brokers: kafka.brokers, redis: REDIS_SETTINGS });
  const policyFile = join(stage.folder, 'policy.yaml');
  await writeFile(policyFile, stringify(POLICY));
  const timeline = new Timeline();
  const traffic = new Traffic(stage.slack, timeline);
  const toMlflow = await startRelay(mlflow.url, traffic.mlflowHooks());
  const writesBack = plan.rounds[0]?.writesBack ?? true;
  const fleet = new Fleet({
    stage,
    brokers: kafka.brokers,
    mlflowUrl: toMlflow.url,
    traffic,
    timeline,
    launch,
    policyFile,
    writesBack,
    mostFailedStarts: plan.mostFailedStarts,
  });
  const workload = new Workload(stage.hub, new MlflowRegistry(mlflow.url), timeline);
  const variables = { DATAHUB_GMS_URL: stage.hub.url, MLFLOW_TRACKING_URI: toMlflow.url };
  const allClears = new AllClears({ program: REGATE, folder: stage.folder, variables });
  const scene = { stage, kafka, fleet, traffic, timeline, workload, allClears };

  const outcome = await new Run(seed, plan, scene, policyFile, mlflow.url).play(random);
  await fleet.close();
  await stage.close();
  await Promise.all([kafka.stop(), toMlflow.stop(), mlflow.stop()]);
  return outcome;
}

class Run {
  readonly #seed: number;
  readonly #plan: Plan;
  readonly #scene: Scene;
  readonly #injector: Injector;
  readonly #judge: Judge;
  readonly #tally = sumOf([]);
  readonly #evidence: Record<string, unknown> = {};
  #hasPassed = true;

  constructor(seed: number, plan: Plan, scene: Scene, policyFile: string, mlflowUrl: string) {
    this.#seed = seed;
    this.#plan = plan;
    this.#scene = scene;
    this.#injector = new Injector(scene);
    this.#judge = new Judge(scene, this.#injector.faults, policyFile, mlflowUrl);
  }

  async play(random: Random): Promise<Outcome> {
    const { stage, fleet, workload } = this.#scene;
    const forget = atExit(() =>
      console.error(`Seed ${this.#seed} was interrupted. See ${keepEvidence(this.#seed, this.#scene, this.#evidence)}`),
    );
    try {
      await workload.ingest();
      fleet.start(this.#plan.layout);
      await untilSettled(this.#scene);
      await this.#judge.learnLastingRisks();
      for (const [i, round] of this.#plan.rounds.entries()) {
        await this.#playRound(round, i + 1, random.fork(`round ${i}`));
        await this.#checkpoint(round, i + 1);
      }
      this.#checkCoverage();
    } catch (error) {
      this.#fail(`the run broke off: ${reasonOf(error)}`);
      if (stage.installation.redis.status === 'ready') this.#evidence['redis'] = await dumpOf(stage.installation.redis);
    }
    forget();
    return this.#conclude();
  }

  async #playRound(round: Round, number: number, random: Random): Promise<void> {
    const { fleet, workload } = this.#scene;
    const { rounds, leastVerdictChanges } = this.#plan;
    if (round.writesBack && !fleet.writesBack) {
      await fleet.switchWriteBackOn();
      await untilSettled(this.#scene);
    }

    let isOver = false;
    const write = async (steps: Random): Promise<void> => {
      const [duplicateAt, flipAt] = [steps.between(5, 25), steps.between(1, 25)];
      for (let step = 1; !isOver || step <= Math.max(duplicateAt, flipAt); step++) {
        if (step === flipAt && round.flipsTheLake) await workload.flipTheLake();
        if (step === duplicateAt) await workload.duplicate();
        await workload.step(steps, round.dropsEvents);
        await sleep(steps.chance(40) ? 0 : steps.between(50, 1000));
      }
    };
    const harm = async (): Promise<void> => {
      let startsAfterMs = 0;
      await Promise.all(
        round.faults.map(async (kind, i) => {
          await sleep((startsAfterMs += random.between(100, this.#plan.longestGapMs)));
          await this.#injector.inject(kind, random.fork(`fault ${i}`));
        }),
      );
      const deadline = Date.now() + (number === rounds.length ? MAX_OVERTIME_MS : 0);
      while (fleet.verdictChanges < leastVerdictChanges && Date.now() < deadline) await sleep(250);
      if (round.finale) await this.#injector.inject(round.finale, random.fork('finale'));
    };
    await Promise.all([write(random.fork('writes')), harm().finally(() => (isOver = true))]);
  }

  async #checkpoint(round: Round, number: number): Promise<void> {
    const { stage, fleet, workload, timeline } = this.#scene;
    timeline.note('the writes have stopped');
    await skipWaitAfterRefusals(this.#scene);
    await untilSettled(this.#scene);
    const healers = [...round.faults.filter(isLoss), ...(workload.needsResync ? ['resync'] : [])];
    if (workload.needsResync) {
      timeline.note('asked for a resync');
      await resync(this.#scene);
      workload.needsResync = false;
    }

    const look = async (): Promise<Comparison> => {
      await untilSettled(this.#scene);
      return this.#judge.compare(losesState(round));
    };
    const differs = ({ mismatches }: Comparison): boolean => Object.values(mismatches).flat().length > 0;
    let comparison = await look();
    if (differs(comparison)) {
      timeline.note(`at first look: ${JSON.stringify(comparison.mismatches)}`);
      await skipWaitAfterRefusals(this.#scene);
      await skipWaitOfIncidents(this.#scene);
      await sleep(SECOND_LOOK_AFTER_MS);
      comparison = await look();
    }
    this.#judge.settle(comparison);

    this.#say(
      `Checkpoint ${number} at ${Math.round(process.uptime())} s, after ${healers.join(' and ') || 'no wipe, rewind or resync'}, write-back ` +
        `${fleet.writesBack ? 'on' : 'off'}: ${this.#injector.faults.length} faults and ${fleet.verdictChanges} verdict changes so far.`,
    );
    for (const [figure, sentences] of Object.entries(comparison.mismatches) as [keyof Mismatches, string[]][]) {
      this.#tally[figure] += sentences.length;
      for (const sentence of sentences) this.#fail(`${figure}: ${sentence}`);
    }
    if (differs(comparison))
      this.#evidence[`checkpoint-${number}`] = { ...comparison, redis: await dumpOf(stage.installation.redis) };
    this.#tally.events = await countEvents(stage.installation);
  }

  #checkCoverage(): void {
    const { rounds, leastFaults, leastVerdictChanges } = this.#plan;
    const { faults } = this.#injector;
    const { verdictChanges } = this.#scene.fleet;
    for (const kind of new Set(rounds.flatMap((round) => [...round.faults, ...(round.finale ? [round.finale] : [])])))
      if (!faults.some((fault) => fault.kind === kind)) this.#fail(`the run never had the fault "${kind}"`);
    if (faults.length < leastFaults) this.#fail(`the run had ${faults.length} faults, and needs ${leastFaults}`);
    if (verdictChanges < leastVerdictChanges)
      this.#fail(`the run had ${verdictChanges} verdict changes, and needs ${leastVerdictChanges}`);
  }

  #conclude(): Outcome {
    const { stage, fleet, traffic, allClears } = this.#scene;
    const { duplicates, digestsCutShort } = this.#judge;
    allClears.inDiffs(fleet.members.flatMap(({ process }) => process.diffs));
    allClears.inWrites(stage.hub.requests);
    for (const sentence of allClears.found) this.#fail(`a false all-clear: ${sentence}`);
    for (const { what, excuse } of duplicates) {
      if (excuse) this.#say(`Duplicate, after "${excuse.kind}" of ${excuse.victim}: ${what}`);
      else this.#fail(`a duplicate that no fault explains: ${what}`);
    }
    for (const { name, process } of fleet.crashed) this.#say(`NOTE ${name} ended by itself: ${process.errors.at(-1)}`);
    if (digestsCutShort > 0) this.#say(`NOTE ${digestsCutShort} digests were cut short, which weakens the comparison.`);

    const tally = {
      ...this.#tally,
      faults: this.#injector.faults.length,
      falseAllClears: allClears.found.length,
      duplicateAlerts: duplicates.length,
    };
    const evidence = this.#hasPassed ? '' : ` See ${keepEvidence(this.#seed, this.#scene, this.#evidence)}`;
    console.log(
      `Seed ${this.#seed} ${this.#hasPassed ? 'passed' : 'FAILED'}: ${fleet.verdictChanges} verdict changes, ` +
        `${traffic.posts.length} Slack messages, ${describeTally(tally)}.${evidence}`,
    );
    return { tally, hasPassed: this.#hasPassed };
  }

  #fail(sentence: string): void {
    this.#hasPassed = false;
    this.#say(`FAIL ${sentence}`);
  }

  #say(line: string): void {
    this.#scene.timeline.note(line);
    console.log(line);
  }
}
