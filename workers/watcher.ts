import { FeedSource } from '../src/changelog/feed/source.ts';
import { KafkaSource } from '../src/changelog/kafka/source.ts';
import { withoutCredentials } from '../src/core/support/errors.ts';
import { ProcessMetrics } from '../src/server/metrics.ts';
import { RedisClock } from '../src/store/clock.ts';
import { startPrivateRedis } from '../src/store/private-redis.ts';
import { type RedisConnection, connectRedis } from '../src/store/redis.ts';
import { State, StateLost } from '../src/store/state.ts';
import { Wakeups } from '../src/store/wakeups.ts';
import { FailureLog, pause, repeat, together } from '../src/util/loop.ts';
import { acceptCatalog, keepToCatalog, verifyConnections } from './connections.ts';
import { runConsumer } from './consumer.ts';
import type { Role, RoleContext } from './context.ts';
import { Monitor } from './monitor.ts';
import { startServer } from './server.ts';

interface WatcherOptions extends Pick<RoleContext, 'settings' | 'log' | 'progress' | 'print' | 'signal'> {
  roles: readonly Role[];
  sameCatalog?: string;
}

/** What a Redis answers while it is full, loading, or in the middle of a failover. */
const REDIS_IS_BUSY = /\b(OOM|READONLY|BUSY|LOADING|MASTERDOWN|NOREPLICAS|MISCONF)\b/;

/** Smaller differences are usual, and too small to matter to a rule. */
const NOTABLE_SKEW_MS = 60_000;

type Tasks = (state: State, wakeups: Wakeups) => ((signal: AbortSignal) => Promise<void>)[];

/** Checks each connection, then runs the roles until the signal. */
export async function runWatcher(options: WatcherOptions): Promise<void> {
  const { settings, roles, log } = options;
  const [monitor, metrics] = [new Monitor(options), new ProcessMetrics()];
  const source = settings.source === 'http' ? new FeedSource(settings.gms) : new KafkaSource(settings.kafka, log);
  const server = await startServer({ ...options, monitor, metrics });
  try {
    const isConsumer = roles.includes('consumer');
    const identity = await verifyConnections(settings, isConsumer ? source : undefined, log);
    const binding = { settings, identity, isConsumer, sameCatalog: options.sameCatalog };
    const runners = {
      consumer: (context: RoleContext) => runConsumer(context, source),
      // Loaded only where they run, with BullMQ and Slack's client.
      gate: async (context: RoleContext) => (await import('./gate.ts')).runGate(context),
      sinks: async (context: RoleContext) => (await import('./sinks.ts')).runSinks(context),
      server: () => Promise.resolve(),
    };
    const tasks: Tasks = (state, wakeups) => {
      const context = {
        ...options,
        state,
        wakeups,
        metrics,
        vitals: monitor.vitals,
        heartbeat: () => monitor.beat(state),
      };
      return [
        (signal) => keepToCatalog(state, binding, signal),
        (signal) => monitor.run(state, signal),
        ...roles.map((role) => (signal: AbortSignal) => runners[role]({ ...context, signal })),
      ];
    };
    const bind = (state: State): Promise<void> => acceptCatalog(state, binding);
    await withRedis(options, (connection) =>
      runOnRedis(connection, monitor, tasks, { ...options, bind, url: server?.url }),
    );
  } finally {
    options.progress.end();
    server?.close();
    await source.close();
  }
}

async function withRedis(
  { settings, log }: WatcherOptions,
  run: (connection: RedisConnection) => Promise<void>,
): Promise<void> {
  const { connection, folder, server } = settings.redis;
  if (connection) return run(connection);
  const privateRedis = await startPrivateRedis(folder, server);
  log.info(`REDIS_URL is not set, so state is kept by a private Redis in ${folder}.`);
  await Promise.race([run({ url: privateRedis.address }), privateRedis.ended]).finally(() =>
    privateRedis.leave({ mayStop: true }),
  );
}

/** Whenever Redis has lost the state, all starts again on what is there now. */
async function runOnRedis(
  connection: RedisConnection,
  monitor: Monitor,
  tasks: Tasks,
  options: WatcherOptions & { url?: string; bind: (state: State) => Promise<void> },
): Promise<void> {
  const { settings, roles, url, log, signal } = options;
  const redis = await connectRedis(connection, log);
  const { gms, source, writeBack, slack } = settings;
  log.info(
    {
      datahub: withoutCredentials(gms.url),
      mlflow: settings.mlflow?.url,
      source,
      roles,
      writeBack: writeBack.mode,
      slack: slack !== undefined,
      url,
    },
    url
      ? `Starting, with ${roles.includes('server') ? 'the page, the API, ' : ''}/healthz, /readyz and /metrics at ${url}.`
      : 'Starting.',
  );
  const failures = new FailureLog(log);
  const clock = new RedisClock(redis);
  const keepTime = (stop: AbortSignal): Promise<void> =>
    repeat({ failure: "Cannot read Redis's clock", log, signal: stop }, () => clock.adjust().then(() => Infinity));
  try {
    while (!signal.aborted) {
      try {
        await clock.follow();
        const skew = Math.abs(clock.skewMs);
        if (skew > NOTABLE_SKEW_MS)
          log.warn(
            `This machine's clock and Redis's differ by ${Math.round(skew / 1000)} s. The watcher goes by Redis's.`,
          );
        const state = await State.open(redis, settings.prefix);
        await options.bind(state);
        await runOnState(state, monitor, (...given) => [keepTime, ...tasks(...given)], signal);
      } catch (error) {
        if (error instanceof StateLost) continue;
        if (!(error instanceof Error && REDIS_IS_BUSY.test(error.message))) throw error;
        failures.report('Redis refuses writes, and will be asked again', error);
        await pause(1000, signal);
      }
    }
    log.info('Stopped.');
  } finally {
    redis.disconnect();
  }
}

async function runOnState(state: State, monitor: Monitor, tasks: Tasks, signal: AbortSignal): Promise<void> {
  const wakeups = await Wakeups.open(state);
  try {
    await monitor.enter(state);
    await together(signal, tasks(state, wakeups));
    await monitor.leave(state);
  } finally {
    wakeups.close();
  }
}
