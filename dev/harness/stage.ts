import { mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { Kafka, logLevel } from 'kafkajs';
import { stringify } from 'yaml';
import { encodeUrn } from '../../src/core/urn/urn.ts';
import type { Diff } from '../../src/store/diff-stream.ts';
import { type StandInDataHub, startDataHub } from '../datahub/stand-in.ts';
import { disposable } from '../services/at-exit.ts';
import { startRedis } from '../services/redis.ts';
import { startSlack } from '../slack/stand-in.ts';
import { damage } from './damage.ts';
import { type Installation, untilQuiet } from './quiet.ts';
import { QUICK_START, WatcherProcess } from './watcher-process.ts';

export interface StageOptions {
  /** Without any, the watcher reads DataHub's HTTP feed. */
  brokers?: string[];
  /** For the Redis server's command line. */
  redis?: string[];
  datahub?: Parameters<typeof startDataHub>[0];
  slack?: Parameters<typeof startSlack>[0];
}

export interface WatchOptions {
  /** Laid over the stage's configuration, section by section. */
  config?: Record<string, unknown>;
  policy?: object;
  args?: string[];
  nodeFlags?: string[];
  variables?: Record<string, string | undefined>;
}

type Slack = Awaited<ReturnType<typeof startSlack>>;
type RedisServer = Awaited<ReturnType<typeof startRedis>>;

/** A stand-in DataHub and Slack and a real Redis, on a real Kafka or the HTTP feed, with real watchers to run against them. */
export class Stage {
  readonly hub: StandInDataHub;
  readonly slack: Slack;
  readonly redisServer: RedisServer;
  readonly folder: string;
  readonly installation: Installation;
  readonly watchers: WatcherProcess[] = [];
  readonly #options: StageOptions;
  readonly #removeFolder: () => void;

  private constructor(
    options: StageOptions,
    hub: StandInDataHub,
    slack: Slack,
    redisServer: RedisServer,
    folder: string,
  ) {
    this.redisServer = redisServer;
    this.#options = options;
    this.hub = hub;
    this.slack = slack;
    this.folder = folder;
    const removable = disposable(folder);
    this.#removeFolder = () => removable.remove();
    this.installation = {
      redis: new Redis(redisServer.url, { maxRetriesPerRequest: null }).on('error', () => {}),
      admin: new Kafka({ brokers: options.brokers ?? [], logLevel: logLevel.NOTHING }).admin(),
      topics: Object.values(hub.topics),
      feedEnds: options.brokers ? undefined : () => hub.eventLog.ends(),
    };
  }

  static async open(options: StageOptions): Promise<Stage> {
    const [hub, slack, redisServer, folder] = await Promise.all([
      startDataHub({ brokers: options.brokers, ...options.datahub }),
      startSlack(options.slack),
      startRedis(options.redis),
      mkdtemp(join(tmpdir(), 'regate-')),
    ]);
    const stage = new Stage(options, hub, slack, redisServer, folder);
    if (options.brokers) await stage.installation.admin.connect();
    return stage;
  }

  get source(): 'kafka' | 'http' {
    return this.#options.brokers ? 'kafka' : 'http';
  }

  /** From every watcher so far. */
  get diffs(): Diff[] {
    return this.watchers.flatMap((watcher) => watcher.diffs);
  }

  /** Everything that has left the watchers: diffs, Slack posts and writes to DataHub. */
  get outputCount(): number {
    return (
      this.diffs.length +
      this.slack.attempts +
      this.slack.edits +
      this.hub.requests.filter((request) => request.write).length
    );
  }

  /** The names of an entity's tags, read over HTTP as any client would. */
  async tagsOf(urn: string): Promise<string[]> {
    const token = this.#options.datahub?.token;
    const response = await fetch(`${this.hub.url}/entitiesV2/${encodeUrn(urn)}?aspects=List(globalTags)`, {
      headers: { 'X-RestLi-Protocol-Version': '2.0.0', ...(token && { Authorization: `Bearer ${token}` }) },
    });
    const { aspects } = (await response.json()) as { aspects: { globalTags?: { value: { tags: { tag: string }[] } } } };
    return (aspects.globalTags?.value.tags ?? []).map(({ tag }) => tag.replace('urn:li:tag:', '')).sort();
  }

  async watch({
    config,
    policy,
    args = [],
    nodeFlags = QUICK_START,
    variables,
  }: WatchOptions = {}): Promise<WatcherProcess> {
    const { hub, slack } = this;
    const settings = {
      source: this.source,
      kafka: { topics: hub.topics },
      writeBack: { mode: 'apply' },
      slack: { token: slack.token, channel: '#ml-alerts', apiUrl: slack.apiUrl },
      waits: { worse: '300ms', better: '300ms' },
      policy: policy && `policy-${this.watchers.length}.yaml`,
      ...config,
    };
    const configFile = join(this.folder, `regate-${this.watchers.length}.yaml`);
    await writeFile(configFile, stringify(settings));
    if (settings.policy) await writeFile(join(this.folder, settings.policy), stringify(policy));
    // Which outputs there are is for the new watcher to say.
    const isOtherInstallation = config !== undefined && 'prefix' in config;
    if (
      this.installation.redis.status === 'ready' &&
      !isOtherInstallation &&
      (!args.includes('--role') || args.includes('sinks'))
    )
      await damage(this.installation).then(
        (state) => state.forgetOutputs(),
        () => {},
      );

    const watcher = new WatcherProcess(
      ['--config', configFile, ...args],
      {
        DATAHUB_GMS_URL: hub.url,
        DATAHUB_GMS_TOKEN: this.#options.datahub?.token,
        KAFKA_BOOTSTRAP_SERVER: this.#options.brokers?.join(','),
        REGATE_HTTP_PORT: '0',
        REDIS_URL: this.redisServer.url,
        ...variables,
      },
      { nodeFlags },
    );
    this.watchers.push(watcher);
    return watcher;
  }

  /** Waits until the latest watcher is up, and nothing is left to read, gate or deliver. */
  async quiet(timeoutMs?: number): Promise<void> {
    const watcher = this.watchers.at(-1);
    const said = (): string => watcher?.logs.map(({ msg }) => msg).join('\n') ?? '';
    const isUp = (): boolean =>
      this.watchers.some(({ isRunning, logs }) => isRunning && logs.some(({ msg }) => msg.startsWith('Watching')));
    const failure = (): string | undefined => (watcher?.isRunning ? undefined : 'The watcher has ended');
    await untilQuiet(this.installation, isUp, failure, timeoutMs).catch((error: Error) => {
      throw new Error(`${error.message}. It said:\n${said()}`);
    });
  }

  async close(): Promise<void> {
    await Promise.all(this.watchers.map((watcher) => watcher.stop('SIGKILL')));
    this.installation.redis.disconnect();
    await Promise.all([
      this.installation.admin.disconnect(),
      this.hub.stop(),
      this.slack.stop(),
      this.redisServer.stop(),
    ]);
    this.#removeFolder();
  }
}
