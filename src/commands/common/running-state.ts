import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Redis } from 'ioredis';
import { readConfiguration } from '../../config/config.ts';
import { redisSettingsOf } from '../../config/redis-settings.ts';
import { SetupError } from '../../core/support/errors.ts';
import { RedisClock } from '../../store/clock.ts';
import type { State } from '../../store/state.ts';

/** What a command needs: a Redis that is running, a state that a watcher once stored, or any, even a new one. */
type Need = 'running' | 'stored' | 'any';

/** Opens a watcher's state for a command that runs once, starting the private Redis if that meets its need. */
export async function withState<T>(
  configPath: string | undefined,
  use: (state: State) => Promise<T>,
  need: Need = 'running',
): Promise<T> {
  const configuration = await readConfiguration(configPath, process.env);
  const { connection, folder, server } = redisSettingsOf(configuration);
  const socket = join(folder, 'redis.sock');
  if (!connection && need === 'running' && !existsSync(socket))
    throw new SetupError(`No watcher is running on a private Redis in ${folder}; start one, or set REDIS_URL.`);
  if (!connection && need === 'stored' && !existsSync(folder))
    throw new SetupError(`No watcher has kept its state in ${folder}; set REDIS_URL or REGATE_STATE_DIR.`);

  // Loaded only now, so that `check` does not pay for Redis.
  const [{ connectRedis }, { State }, { startPrivateRedis }] = await Promise.all([
    import('../../store/redis.ts'),
    import('../../store/state.ts'),
    import('../../store/private-redis.ts'),
  ]);
  const privateRedis = connection || need === 'running' ? undefined : await startPrivateRedis(folder, server);
  let redis: Redis | undefined;
  let clock: RedisClock | undefined;
  try {
    redis = await connectRedis(connection ?? { url: socket }, { warn: () => {}, error: () => {} });
    clock = new RedisClock(redis);
    await clock.follow();
    const { prefix } = configuration.file;
    const state = (await State.find(redis, prefix)) ?? (need === 'any' ? await State.open(redis, prefix) : undefined);
    if (!state) throw new SetupError(`No watcher with the prefix ${prefix} has run on this Redis.`);
    return await Promise.race([use(state), lossOf(redis)]);
  } finally {
    clock?.release();
    redis?.disconnect();
    await privateRedis?.leave({ mayStop: privateRedis.isStartedHere });
  }
}

/** The connection would wait for Redis for ever, which suits only the watcher. */
function lossOf(redis: Redis): Promise<never> {
  return new Promise((_, reject) =>
    redis.once('reconnecting', () => reject(new SetupError('Lost the connection to Redis; run the command again.'))),
  );
}
