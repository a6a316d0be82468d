import { changeSourceOf } from '../src/changelog/open-source.ts';
import type { ChangeSource } from '../src/changelog/source.ts';
import type { RedisConnection } from '../src/config/redis-settings.ts';
import { Gms } from '../src/datahub/gms.ts';
import { startPrivateRedis } from '../src/mirror/private-redis.ts';
import { connectRedis } from '../src/mirror/redis.ts';
import { State, StateLost } from '../src/mirror/state.ts';
import { Wakeups } from '../src/mirror/wakeups.ts';
import { withoutCredentials } from '../src/support/errors.ts';
import { together } from '../src/support/loop.ts';
import { Vitals } from '../src/support/vitals.ts';
import { runConsumer } from './consumer.ts';
import type { Role, RoleContext } from './context.ts';
import { runGate } from './gate.ts';
import { runSinks } from './sinks.ts';

export interface WatcherOptions extends Omit<RoleContext, 'state' | 'wakeups' | 'vitals'> {
  roles: readonly Role[];
}

/** Checks each connection, then runs the roles until the signal. */
export async function runWatcher(options: WatcherOptions): Promise<void> {
  const { settings, roles, log } = options;
  await new Gms(settings.gms).verify();
  const source = changeSourceOf(settings, log);
  try {
    if (roles.includes('consumer')) await source.open();
    if (settings.redis.connection) return await runOnRedis(settings.redis.connection, source, options);

    const privateRedis = await startPrivateRedis(settings.redis.folder, settings.redis.server);
    log.info(`REDIS_URL is not set, so state is kept by a private Redis in ${settings.redis.folder}.`);
    await Promise.race([runOnRedis({ url: privateRedis.address }, source, options), privateRedis.ended]).finally(() =>
      privateRedis.stop(),
    );
  } finally {
    options.progress.end();
    await source.close();
  }
}

async function runOnRedis(connection: RedisConnection, source: ChangeSource, options: WatcherOptions): Promise<void> {
  const { settings, roles, log, signal } = options;
  const runners = {
    consumer: (context: RoleContext) => runConsumer(context, source),
    gate: runGate,
    sinks: runSinks,
  };
  const vitals = new Vitals();
  const redis = await connectRedis(connection, log);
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
          roles.map(
            (role) => (roleSignal) => runners[role]({ ...options, state, wakeups, vitals, signal: roleSignal }),
          ),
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
