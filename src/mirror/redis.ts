import { Redis } from 'ioredis';
import type { RedisConnection } from '../config/redis-settings.ts';
import { SetupError, reasonOf, withoutCredentials } from '../support/errors.ts';

type Log = Record<'warn' | 'error', (message: string) => void>;

/** `ZADD LT` and `HRANDFIELD` need it. */
const OLDEST_VERSION = [6, 2] as const;

/** Fails at once, with the cause, if the first attempt does. Once connected, it reconnects for ever and commands wait. */
export async function connectRedis({ url: address }: RedisConnection, log: Log): Promise<Redis> {
  const shown = withoutCredentials(address);
  let hasConnected = false;
  let failure: unknown;
  const redis = new Redis(address, {
    lazyConnect: true,
    maxRetriesPerRequest: null,
    retryStrategy: (attempt) => (hasConnected ? Math.min(attempt * 200, 2000) : null),
  });
  redis.on('error', (error) => {
    if (hasConnected && failure === undefined) log.error(`Lost Redis at ${shown} (${reasonOf(error)}); reconnecting.`);
    failure ??= error;
  });
  redis.on('ready', () => (failure = undefined));

  const giveUp = setTimeout(() => {
    failure ??= new Error('it does not answer like Redis');
    redis.disconnect();
  }, 10_000);
  try {
    await redis.connect();
    checkServer(await redis.info(), shown, log);
  } catch (error) {
    redis.disconnect();
    if (error instanceof SetupError) throw error;
    const reason = reasonOf(failure ?? error);
    const isPassword = /NOAUTH|WRONGPASS/.test(reason);
    throw new SetupError(
      isPassword
        ? `Redis at ${shown} needs another user or password; check REDIS_URL.`
        : `Cannot reach Redis at ${shown} (${reason.replace(/\.$/, '')}); check REDIS_URL.`,
    );
  } finally {
    clearTimeout(giveUp);
  }
  hasConnected = true;
  return redis;
}

function checkServer(info: string, shown: string, log: Log): void {
  const field = (name: string): string | undefined => new RegExp(`^${name}:(.*?)\\r?$`, 'm').exec(info)?.[1];
  const [major = Infinity, minor = 0] = field('redis_version')?.split('.').map(Number) ?? [];
  if (major < OLDEST_VERSION[0] || (major === OLDEST_VERSION[0] && minor < OLDEST_VERSION[1])) {
    throw new SetupError(
      `Redis at ${shown} is version ${major}.${minor}; regate needs ${OLDEST_VERSION.join('.')} or later.`,
    );
  }
  const eviction = field('maxmemory_policy') ?? 'noeviction';
  if (eviction !== 'noeviction' && field('maxmemory') !== '0') {
    throw new SetupError(
      `Redis at ${shown} evicts keys (${eviction}), which would lose facts unnoticed; set maxmemory-policy to noeviction.`,
    );
  }
  if (field('aof_enabled') === '0')
    log.warn(`Redis at ${shown} has appendonly off; a restart of it can repeat alerts.`);
}
