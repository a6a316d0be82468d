import { ChangeLogTopics } from '../src/changelog/kafka.ts';
import { WriterSchemas } from '../src/changelog/registry.ts';
import { Gms } from '../src/datahub/gms.ts';
import { startPrivateRedis } from '../src/mirror/private-redis.ts';
import { connectRedis } from '../src/mirror/redis.ts';
import { State, StateLost } from '../src/mirror/state.ts';
import { Wakeups } from '../src/mirror/wakeups.ts';
import { withoutCredentials } from '../src/support/errors.ts';
import { together } from '../src/support/loop.ts';
import { runConsumer } from './consumer.ts';
import type { Role, RoleContext } from './context.ts';
import { runGate } from './gate.ts';
import { runSinks } from './sinks.ts';

export interface WatcherOptions extends Omit<RoleContext, 'state' | 'wakeups'> {
  roles: readonly Role[];
}

/** Checks each connection, then runs the roles until the signal. */
export async function runWatcher(options: WatcherOptions): Promise<void> {
  const { settings, roles, log } = options;
  await new Gms(settings.gms).verify();
  const topics = new ChangeLogTopics(settings.kafka, log);
  try {
    if (roles.includes('consumer')) {
      await topics.open();
      await new WriterSchemas(settings.schemaRegistryUrl).verify(settings.kafka.topics.versioned);
    }
    if (settings.redis.url) return await runOnRedis(settings.redis.url, topics, options);

    const privateRedis = await startPrivateRedis(settings.redis.folder, settings.redis.server);
    log.info(`REDIS_URL is not set, so state is kept by a private Redis in ${settings.redis.folder}.`);
    await Promise.race([runOnRedis(privateRedis.address, topics, options), privateRedis.ended]).finally(() =>
      privateRedis.stop(),
    );
  } finally {
    options.progress.end();
    await topics.close();
  }
}

async function runOnRedis(address: string, topics: ChangeLogTopics, options: WatcherOptions): Promise<void> {
  const { settings, roles, log, signal } = options;
  const runners = {
    consumer: (context: RoleContext) => runConsumer(context, topics),
    gate: runGate,
    sinks: (context: RoleContext) => runSinks(context, topics),
  };
  const redis = await connectRedis(address, log);
  const { gms, writeBack, slack } = settings;
  log.info(
    { datahub: withoutCredentials(gms.url), roles, writeBack: writeBack.mode, slack: slack !== undefined },
    'Starting.',
  );
  try {
    while (!signal.aborted) {
      const state = await State.open(redis, settings.prefix);
      const wakeups = await Wakeups.open(state);
      try {
        await together(
          signal,
          roles.map((role) => (roleSignal) => runners[role]({ ...options, state, wakeups, signal: roleSignal })),
        );
      } catch (error) {
        if (!(error instanceof StateLost)) throw error;
        log.error('Redis was wiped. Rebuilding from DataHub; baselines are lost, and open alerts will be sent again.');
      } finally {
        wakeups.close();
      }
    }
    log.info('Stopped.');
  } finally {
    redis.disconnect();
  }
}
