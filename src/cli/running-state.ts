import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readConfiguration } from '../config/config.ts';
import { redisSettingsOf } from '../config/redis-settings.ts';
import type { State } from '../mirror/state.ts';
import { SetupError } from '../support/errors.ts';

/** Opens a watcher's state for a command that only looks at it. */
export async function withState<T>(configPath: string | undefined, look: (state: State) => Promise<T>): Promise<T> {
  const configuration = await readConfiguration(configPath, process.env);
  const { connection, folder } = redisSettingsOf(configuration);
  const socket = join(folder, 'redis.sock');
  if (!connection && !existsSync(socket))
    throw new SetupError(`No watcher is running on a private Redis in ${folder}; start one, or set REDIS_URL.`);

  // Loaded only now, so that `check` does not pay for Redis.
  const [{ connectRedis }, { State }] = await Promise.all([import('../mirror/redis.ts'), import('../mirror/state.ts')]);
  const redis = await connectRedis(connection ?? { url: socket }, { warn: () => {}, error: () => {} });
  try {
    const { prefix } = configuration.file;
    const state = await State.find(redis, prefix);
    if (!state) throw new SetupError(`No watcher with the prefix ${prefix} has run on this Redis.`);
    return await look(state);
  } finally {
    redis.disconnect();
  }
}
