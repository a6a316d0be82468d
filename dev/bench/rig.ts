import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate as yieldToTimers, setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import { type Diff, lastDiffId } from '../../src/store/diff-stream.ts';
import { readOutstanding } from '../../src/store/outstanding.ts';
import { type Producer, startProducer } from '../datahub/changelog/producer.ts';
import { INGESTED_AT } from '../harness/estate.ts';
import { checkFromScratch, storedVerdicts, wrongVerdicts } from '../harness/from-scratch.ts';
import { untilQuiet } from '../harness/quiet.ts';
import { Random } from '../harness/random.ts';
import { Stage } from '../harness/stage.ts';
import { stateOf, storedDiffs } from '../harness/stored.ts';
import type { WatcherProcess } from '../harness/watcher-process.ts';
import { firstIngestion } from './aspects.ts';
import { Traffic } from './traffic.ts';
import { type Warehouse, buildWarehouse } from './warehouse.ts';

const PARTITIONS = 3;
const MAX_WAIT_MS = 1_800_000;
const PROBE = new URL('usage-probe.mjs', import.meta.url).href;
/** For the check from scratch alone. The watcher keeps the default limit. */
const UNLIMITED = { requestsPerSecond: 100_000 };

export interface Usage {
  /** Of the watcher and of Redis, since each started. */
  cpuSeconds: number;
  redisCpuSeconds: number;
  peakBytes: number;
  redisBytes: number;
}

/** One estate in a stand-in DataHub, with its topics, its Redis and the real watcher. */
export class Rig {
  readonly brokers: string[];
  readonly stage: Stage;
  readonly warehouse: Warehouse;
  readonly traffic: Traffic;
  readonly producer: Producer;
  #watcher?: WatcherProcess;

  private constructor(
    brokers: string[],
    stage: Stage,
    warehouse: Warehouse,
    producer: Producer,
    changingTeams: number,
  ) {
    this.brokers = brokers;
    this.stage = stage;
    this.warehouse = warehouse;
    this.producer = producer;
    this.traffic = new Traffic(stage.hub, warehouse, new Random('traffic'), changingTeams);
  }

  /** Facts change only in the first `changingTeams`, so that as many verdicts flip in an estate of any size. */
  static async open(brokers: string[], teams: number, changingTeams = teams): Promise<Rig> {
    const datahub = { topicSuffix: `_${randomUUID()}`, partitions: PARTITIONS, indexLagMs: 0 };
    const stage = await Stage.open({ brokers, datahub });
    const { hub } = stage;
    const warehouse = buildWarehouse(teams, new Random('warehouse'));
    await hub.withoutEvents(async () => {
      for (const records of firstIngestion(warehouse)) {
        await hub.upsertAll(records, { at: INGESTED_AT });
        await yieldToTimers();
      }
      await hub.indexed();
    });
    await writeFile(join(stage.folder, 'regate.yaml'), stringify({ datahub: UNLIMITED }));
    return new Rig(brokers, stage, warehouse, await startProducer(brokers, hub.topics, PARTITIONS), changingTeams);
  }

  /** One process with all roles, Slack, and the default write-back. A group of its own lets it start from a saved state. */
  async start(): Promise<void> {
    const config = {
      kafka: { topics: this.stage.hub.topics, groupId: randomUUID() },
      writeBack: {},
      // Good news waits a minute by default, which would only lengthen the pauses between rounds.
      waits: { better: '1s' },
    };
    this.#watcher = await this.stage.watch({ config, nodeFlags: ['--import', PROBE] });
  }

  async stop(): Promise<void> {
    const watcher = this.#running();
    await watcher.stop();
    // Not fatal: the stand-ins share this process, and time out while it collects a heap of gigabytes.
    for (const error of new Set(watcher.errors)) console.log(`The watcher logged an error: ${error}`);
    watcher.diffs.length = 0;
  }

  /** Has this process finish its own work, which would otherwise take a core from whatever is measured next. */
  async settle(): Promise<void> {
    await this.stage.hub.indexed();
    this.stage.hub.requests.length = 0;
    globalThis.gc?.();
    await sleep(1000);
  }

  /** Every model has a verdict. */
  get isWatching(): boolean {
    return this.#running().logs.some(({ msg }) => msg.startsWith('Watching'));
  }

  /** Until the outputs are done too. */
  quiet(): Promise<void> {
    const watcher = this.#running();
    return untilQuiet(
      this.stage.installation,
      () => this.isWatching,
      () => (watcher.isRunning ? undefined : `The watcher has ended: ${watcher.errors.join(' ')}`),
      MAX_WAIT_MS,
    );
  }

  /** Returns when the condition first held, on the clock of `performance.now`. */
  async until(condition: () => boolean | Promise<boolean>): Promise<number> {
    const watcher = this.#running();
    for (const deadline = Date.now() + MAX_WAIT_MS; !(await condition()); await sleep(20)) {
      if (!watcher.isRunning) throw new Error(`The watcher has ended: ${watcher.errors.join(' ')}`);
      if (Date.now() > deadline) throw new Error('The watcher is still busy after half an hour.');
    }
    return performance.now();
  }

  /** No entity is in doubt, and no model is due or being gated. Outputs may still be at work. */
  async areVerdictsCurrent(): Promise<boolean> {
    const { refetches, models } = await readOutstanding(await stateOf(this.stage.installation), Date.now() + 60_000);
    return refetches + models === 0;
  }

  async usage(): Promise<Usage> {
    const watcher = this.#running();
    const said = watcher.logs.length;
    const answer = (): unknown => watcher.logs.slice(said).find(({ usage }) => usage)?.['usage'];
    watcher.signal('SIGUSR2');
    const info = await this.stage.installation.redis.info();
    await this.until(() => answer() !== undefined);
    const figure = (name: string): number => Number(new RegExp(`^${name}:(.*)`, 'm').exec(info)?.[1]);
    return {
      ...(answer() as Pick<Usage, 'cpuSeconds' | 'peakBytes'>),
      redisCpuSeconds: figure('used_cpu_user') + figure('used_cpu_sys'),
      redisBytes: figure('used_memory'),
    };
  }

  /** Gives a function that reads the diffs committed from now on, each with its time by Redis's clock. */
  async noteDiffs(): Promise<() => Promise<{ committedAt: number; diff: Diff }[]>> {
    const { installation } = this.stage;
    const last = await lastDiffId(await stateOf(installation));
    return async () =>
      (await storedDiffs(installation, last)).map((diff) => ({ committedAt: Number.parseInt(diff.id), diff }));
  }

  /** Against a check from scratch, for the models of every nth team. */
  async wrongVerdicts(every: number): Promise<{ checked: number; wrong: string[] }> {
    await this.quiet();
    const models = this.warehouse.models.filter(({ team }) => team % every === 0).map(({ urn }) => urn);
    const checked = await checkFromScratch(this.stage, 'default', every === 1 ? ['--all'] : models);
    if (checked.length !== models.length)
      throw new Error(`The check found ${checked.length} of ${models.length} models.`);
    return { checked: checked.length, wrong: wrongVerdicts(await storedVerdicts(this.stage, models), checked) };
  }

  async close(): Promise<void> {
    await this.producer.stop();
    await this.stage.installation.admin.deleteTopics({ topics: Object.values(this.stage.hub.topics) });
    await this.stage.close();
  }

  #running(): WatcherProcess {
    if (!this.#watcher) throw new Error('No watcher has been started.');
    return this.#watcher;
  }
}

export function cpuBetween(before: Usage, after: Usage): number {
  return after.cpuSeconds - before.cpuSeconds + after.redisCpuSeconds - before.redisCpuSeconds;
}
