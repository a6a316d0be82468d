// What is measured on each of the two estates. Where it can, the watcher takes turns with its peers.

import { setTimeout as sleep } from 'node:timers/promises';
import { type Drain, buildBacklog, drain } from './drain.ts';
import { type HubChange, changeHub } from './hub-change.ts';
import { type Latency, type Steady, bareLatency, watcherLatency } from './latency.ts';
import { drainWithActions } from './peers/actions.ts';
import { startPeer } from './peers/start.ts';
import { Rig } from './rig.ts';
import { median, medians } from './statistics.ts';
import type { Mix } from './traffic.ts';
import { countUpstream } from './warehouse.ts';

export interface Plan {
  /** Of the usual estate. Each has 100 tables and 10 models. */
  teams: number;
  backlog: number;
  rounds: number;
  /** Of each round that is bounded by time. */
  seconds: number;
  jobs: number;
  /** At least so many in each round that measures latency. */
  verdicts: number;
  /** How many models one change blocks, and how many unrelated assertions and incidents the smaller catalog has. */
  blocked: number;
  unrelated: number;
}

type Say = (step: string, figures: unknown) => void;

interface OnEither {
  estate: { models: number; tables: number; tablesOnPaths: number; upstreamPerModel: number };
  firstLoad: { seconds: number; gmsRequests: number; peakBytes: number; redisBytes: number };
  mix: Mix;
  drain: Drain;
}

export interface Usual extends OnEither {
  idle: { cpuPercent: number; redisCpuPercent: number };
  actionsEventsPerSecond: number;
  bareEventsPerSecond: number;
  latency: Steady;
  bareLatency: Latency;
}

export interface Large extends OnEither {
  hubChange: HubChange;
  noopJobsPerSecond: number;
}

export interface Outcome<Figures> {
  figures: Figures;
  wrongVerdicts: string[];
}

export async function runOnUsual(brokers: string[], plan: Plan, say: Say): Promise<Outcome<Usual>> {
  const rig = await Rig.open(brokers, plan.teams);
  const loaded = await firstLoad(rig, say);
  const idle = await idleCpu(rig, plan.seconds);
  say('Idle', idle);

  const events = await buildBacklog(rig, plan.backlog);
  const mix = checked(rig.traffic.mix);
  const drains = await inRounds(plan, 'Backlog', say, async () => ({
    watcher: await drainAndStop(rig, events),
    bare: await startPeer<number>('count', rig, events).result,
    actions: await drainWithActions(rig, events, plan.seconds),
  }));
  const bareLatencies = await inRounds(plan, 'Steady, bare', say, () => bareLatency(rig, plan.seconds));
  const latencies = await steadyRounds(rig, plan, say);

  const figures = {
    ...loaded,
    idle,
    mix,
    drain: medians(drains.map(({ watcher }) => watcher)),
    actionsEventsPerSecond: median(drains.map(({ actions }) => actions)),
    bareEventsPerSecond: median(drains.map(({ bare }) => bare)),
    latency: medians(latencies),
    bareLatency: medians(bareLatencies),
  };
  return finish(rig, figures, 1, say);
}

export async function runOnLarge(brokers: string[], plan: Plan, say: Say): Promise<Outcome<Large>> {
  const rig = await Rig.open(brokers, plan.teams * 10, plan.teams);
  const loaded = await firstLoad(rig, say);
  const events = await buildBacklog(rig, plan.backlog);
  const mix = checked(rig.traffic.mix);
  const drains = await inRounds(plan, 'Backlog', say, () => drainAndStop(rig, events));
  await rig.start();
  await rig.quiet();
  const hubChanges = await inRounds(plan, 'Hub table', say, async () => ({
    watcher: await changeHub(rig),
    noop: await startPeer<number>('jobs', rig, plan.jobs).result,
  }));

  const figures = {
    ...loaded,
    mix,
    drain: medians(drains),
    hubChange: medians(hubChanges.map(({ watcher }) => watcher)),
    noopJobsPerSecond: median(hubChanges.map(({ noop }) => noop)),
  };
  // An odd step, since only every other team reads the hub.
  return finish(rig, figures, 9, say);
}

async function firstLoad(rig: Rig, say: Say): Promise<Pick<OnEither, 'estate' | 'firstLoad'>> {
  const { models, tables, used } = rig.warehouse;
  const estate = {
    models: models.length,
    tables: tables.length,
    tablesOnPaths: new Set(used.map(({ table }) => table)).size,
    upstreamPerModel: models.reduce((sum, model) => sum + countUpstream(model), 0) / models.length,
  };
  say('Estate', estate);
  await rig.settle();
  const startedAt = performance.now();
  await rig.start();
  const seconds = ((await rig.until(() => rig.isWatching)) - startedAt) / 1000;
  await rig.quiet();
  const { peakBytes, redisBytes } = await rig.usage();
  const figures = { seconds, gmsRequests: rig.stage.hub.requests.splice(0).length, peakBytes, redisBytes };
  say('First load', figures);
  return { estate, firstLoad: figures };
}

async function idleCpu(rig: Rig, seconds: number): Promise<Usual['idle']> {
  // A minute in the full plan.
  await sleep(seconds * 3000);
  const before = await rig.usage();
  await sleep(seconds * 1000);
  const after = await rig.usage();
  return {
    cpuPercent: (100 * (after.cpuSeconds - before.cpuSeconds)) / seconds,
    redisCpuPercent: (100 * (after.redisCpuSeconds - before.redisCpuSeconds)) / seconds,
  };
}

/** Starts the watcher and leaves it running. One round goes uncounted, since an always-on process is a warm one. */
async function steadyRounds(rig: Rig, plan: Plan, say: Say): Promise<Steady[]> {
  await rig.start();
  await rig.quiet();
  await watcherLatency(rig, plan.seconds, 0);
  return inRounds(plan, 'Steady', say, () => watcherLatency(rig, plan.seconds, plan.verdicts));
}

async function drainAndStop(rig: Rig, events: number): Promise<Drain> {
  const figures = await drain(rig, events);
  await rig.stop();
  if (figures.flips < events / 5000) throw new Error(`Only ${figures.flips} verdicts flipped.`);
  return figures;
}

/** A lighter mix would flatter every figure. */
function checked(mix: Mix): Mix {
  const { events, readByRules, schemasAndLineage, changes } = mix;
  if (readByRules < events / 3 || schemasAndLineage < events / 10 || changes < Math.floor(events / 100) - 1)
    throw new Error(`The events are lighter than promised: ${JSON.stringify(mix)}`);
  return { ...mix };
}

async function inRounds<T>({ rounds }: Plan, step: string, say: Say, round: () => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  while (results.length < rounds) {
    results.push(await round());
    say(`${step}, round ${results.length}`, results.at(-1));
  }
  return results;
}

async function finish<Figures>(rig: Rig, figures: Figures, everyNthTeam: number, say: Say): Promise<Outcome<Figures>> {
  const { checked, wrong } = await rig.wrongVerdicts(everyNthTeam);
  say('From scratch', { checked, wrong: wrong.length });
  await rig.stop();
  await rig.close();
  return { figures, wrongVerdicts: wrong };
}
