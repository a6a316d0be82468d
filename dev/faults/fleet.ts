import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { stringify } from 'yaml';
import type { Role } from '../../workers/context.ts';
import type { Stage } from '../harness/stage.ts';
import { type LogLine, WatcherProcess } from '../harness/watcher-process.ts';
import type { HttpServer } from '../services/http-server.ts';
import { startRelay } from './relay.ts';
import type { Timeline } from './timeline.ts';
import type { Traffic } from './traffic.ts';

const RESTART_AFTER_MS = 500;
const RETRY_START_AFTER_MS = 3000;
/** These processes live too briefly to repay the optimising compiler. */
const NODE_FLAGS = ['--no-opt', '--single-threaded-gc', '--min-semi-space-size=16'];
const STEPPED_CLOCK = fileURLToPath(new URL('stepped-clock.cjs', import.meta.url));

export interface FleetOptions {
  stage: Stage;
  brokers: string[];
  mlflowUrl: string;
  traffic: Traffic;
  timeline: Timeline;
  launch: { program: string; nodeFlags: string[] };
  policyFile: string;
  writesBack: boolean;
  mostFailedStarts: number;
}

/** One process, from its start to its end. */
export interface Member {
  name: string;
  roles: readonly Role[];
  process: WatcherProcess;
  condition: 'starting' | 'up' | 'paused' | 'ended';
}

/** Watcher processes under a supervisor, which starts each again whenever it ends. */
export class Fleet {
  /** Every process so far. */
  readonly members: Member[] = [];
  /** Those that ended by themselves after they had started. */
  readonly crashed: Member[] = [];
  readonly #options: FleetOptions;
  readonly #relays: HttpServer[] = [];
  readonly #supervisors: Promise<void>[] = [];
  #isClosing = false;
  #failedStarts = 0;
  #outages = 0;
  #isHeldDown = false;

  constructor(options: FleetOptions) {
    this.#options = { ...options };
  }

  get writesBack(): boolean {
    return this.#options.writesBack;
  }

  get up(): Member[] {
    return this.members.filter(({ condition }) => condition === 'up');
  }

  get isWhole(): boolean {
    return this.up.length === this.#supervisors.length;
  }

  /** Where the role `server` answers, if it is up. */
  get serverUrl(): string | undefined {
    return this.up.find(({ roles }) => roles.includes('server'))?.process.url;
  }

  /** A diff that was printed twice is one change. */
  get verdictChanges(): number {
    const changes = this.members.flatMap(({ process }) => process.diffs);
    return new Set(
      changes.filter(({ cause }) => cause.kind !== 'first-check').map(({ model, time }) => `${model} ${time}`),
    ).size;
  }

  start(layout: readonly (readonly Role[])[]): void {
    this.#supervisors.push(...layout.map((roles, i) => this.#supervise(`${roles.join('+')}-${i + 1}`, roles)));
  }

  async kill(member: Member, signal: NodeJS.Signals = 'SIGKILL'): Promise<void> {
    member.condition = 'ended';
    await member.process.stop(signal);
  }

  async pause(member: Member, ms: number): Promise<void> {
    member.condition = 'paused';
    member.process.signal('SIGSTOP');
    await sleep(ms);
    member.process.signal('SIGCONT');
    if (member.condition === 'paused') member.condition = 'up';
  }

  /** Sets a process's wall clock off by so much, or with 0 puts it right. */
  async setClock({ name, process }: Member, offsetMs: number): Promise<void> {
    await writeFile(this.#clockFileOf(name), `${offsetMs}`);
    process.signal('SIGUSR2');
  }

  /** Kills every process, and lets none start before `meanwhile` is over. */
  async withAllDead(meanwhile: () => Promise<void>): Promise<void> {
    this.#isHeldDown = true;
    await Promise.all(this.members.map((member) => this.kill(member)));
    await meanwhile().finally(() => (this.#isHeldDown = false));
  }

  /** Runs an outage of something that a process needs in order to start. */
  async withoutService(outage: () => Promise<void>): Promise<void> {
    while (this.#sparesStarts && this.members.some(({ condition }) => condition === 'starting')) await sleep(100);
    this.#outages++;
    await outage().finally(() => this.#outages--);
  }

  /** Restarts every process, as a change of configuration does. */
  async switchWriteBackOn(): Promise<void> {
    this.#options.writesBack = true;
    await Promise.all(this.up.map((member) => this.kill(member, 'SIGTERM')));
  }

  async close(): Promise<void> {
    this.#isClosing = true;
    await Promise.all(this.members.map((member) => this.kill(member)));
    await Promise.all(this.#supervisors);
    await Promise.all(this.#relays.map((relay) => relay.stop()));
  }

  get #sparesStarts(): boolean {
    return this.#failedStarts >= this.#options.mostFailedStarts && !this.#isClosing;
  }

  async #supervise(place: string, roles: readonly Role[]): Promise<void> {
    const { stage, brokers, traffic, timeline, launch } = this.#options;
    let name = place;
    const [datahub, slack] = await Promise.all([
      startRelay(
        stage.hub.url,
        traffic.datahubHooks(() => name),
      ),
      startRelay(
        stage.slack.apiUrl,
        traffic.slackHooks(() => name),
      ),
    ]);
    this.#relays.push(datahub, slack);
    const configFile = join(stage.folder, `${place}.yaml`);
    const args = ['--config', configFile, ...roles.flatMap((role) => ['--role', role])];
    const variables = {
      DATAHUB_GMS_URL: datahub.url,
      KAFKA_BOOTSTRAP_SERVER: brokers.join(','),
      REDIS_URL: stage.redisServer.url,
      REGATE_HTTP_PORT: '0',
    };

    for (let life = 1; ; life++) {
      await writeFile(configFile, stringify(this.#configuration(slack.url)));
      while (this.#isHeldDown || (this.#sparesStarts && this.#outages > 0)) await sleep(100);
      if (this.#isClosing) return;
      name = `${place}.${life}`;
      const onLog = ({ msg }: LogLine): void => {
        if (msg.startsWith('Starting') && member.condition === 'starting') member.condition = 'up';
        if (msg === 'Gated.') traffic.reach('gating', member.name);
      };
      const process = new WatcherProcess(
        args,
        { ...variables, CLOCK_OFFSET_FILE: this.#clockFileOf(name) },
        { program: launch.program, nodeFlags: [...launch.nodeFlags, ...NODE_FLAGS, '--require', STEPPED_CLOCK], onLog },
      );
      const member: Member = { name, roles, process, condition: 'starting' };
      this.members.push(member);
      timeline.note(`started ${name}`);

      const code = await process.exitCode;
      const { condition } = member;
      member.condition = 'ended';
      if (condition !== 'ended') timeline.note(`${name} exited with ${code}: ${process.errors.at(-1)}`);
      if (condition === 'up') this.crashed.push(member);
      if (condition === 'starting') this.#failedStarts++;
      if (this.#isClosing) return;
      await sleep(condition === 'starting' ? RETRY_START_AFTER_MS : RESTART_AFTER_MS);
    }
  }

  #clockFileOf(name: string): string {
    return join(this.#options.stage.folder, `${name}.clock`);
  }

  #configuration(slackUrl: string): object {
    const { stage, mlflowUrl, policyFile, writesBack } = this.#options;
    return {
      kafka: { topics: stage.hub.topics },
      mlflow: { url: mlflowUrl, pollEvery: '2s' },
      policy: policyFile,
      writeBack: { mode: writesBack ? 'apply' : 'off' },
      slack: { token: stage.slack.token, channel: '#ml-alerts', apiUrl: `${slackUrl}/api/` },
      waits: { worse: '300ms', better: '600ms' },
      // No resync comes unasked, since it would heal what the comparison is there to find.
      recovery: { resyncEvery: '6h', behindAfter: '15s' },
      logLevel: 'debug',
    };
  }
}
