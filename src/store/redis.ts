import { isIP } from 'node:net';
import type { ConnectionOptions, SecureContext } from 'node:tls';
import { Redis, type RedisOptions } from 'ioredis';
import { SetupError, reasonOf } from '../core/support/errors.ts';
import { type TlsSettings, secureContexts } from '../util/tls.ts';
import { redisAddress, redisFailure, sentinelFailure } from './redis-failure.ts';

/** How to reach a Redis. `url` may also be the path of a socket. */
export interface RedisConnection {
  url: string;
  /** These win over the ones in `url`. */
  username?: string;
  password?: string;
  /** For `rediss://`. */
  tls?: TlsSettings;
  /** With these, the host in `url` is the name under which they know the primary. Addresses are `host:port`. */
  sentinel?: { addresses: string[]; username?: string; password?: string };
}

type Options = Omit<RedisOptions, 'replyMapping'>;
type Log = Record<'warn' | 'error', (message: string) => void>;

/** `ZADD LT` and `HRANDFIELD` need it. */
const OLDEST_VERSION = [6, 2] as const;
/** How long an answer may take before its connection is replaced. BullMQ blocks on a read for up to 10 s. */
const MAX_SILENCE_MS = 15_000;
const PING_EVERY_MS = 5000;
const SENTINEL_TIMEOUT_MS = 3000;
const FIRST_ANSWER_MS = 10_000;

/** Fails at once, with the cause, if the first attempt does. Once connected, it reconnects for ever and commands wait. */
export async function connectRedis(connection: RedisConnection, log: Log): Promise<Redis> {
  const shown = redisAddress(connection);
  let hasConnected = false;
  let failure: unknown;
  const retry = (attempt: number): number | null => (hasConnected ? Math.min(attempt * 200, 2000) : null);
  const options = optionsOf(connection);
  const redis = new Redis({
    ...options,
    lazyConnect: true,
    maxRetriesPerRequest: null,
    retryStrategy: retry,
    sentinelRetryStrategy: retry,
    socketTimeout: MAX_SILENCE_MS,
    maxLoadingRetryTime: 500,
    // A primary that was demoted keeps its clients, while its name moves on. The command itself fails, since
    // ioredis would send it again outside its transaction.
    reconnectOnError: ({ message }) => /\bREADONLY You can't write/.test(message),
  });
  pingWhileIdle(redis);
  redis.on('error', (error) => {
    if (hasConnected && failure === undefined) log.error(`Lost Redis at ${shown} (${reasonOf(error)}); reconnecting.`);
    failure ??= error;
  });

  const giveUp = setTimeout(
    () => {
      failure ??= new Error('it does not answer like Redis');
      redis.disconnect();
    },
    FIRST_ANSWER_MS + SENTINEL_TIMEOUT_MS * (connection.sentinel?.addresses.length ?? 0),
  );
  // One that is reading a large file says so each time that ioredis asks whether it is ready.
  const noteLoading = (answer: Buffer | string): unknown =>
    !hasConnected && answer.includes('loading:1') && giveUp.refresh();
  redis.once('connect', () => redis.stream.on('data', noteLoading));
  try {
    await redis.connect();
    checkServer(await redis.info(), shown, log);
    // ioredis only reports a database that cannot be selected, and goes on in database 0.
    if (failure) throw failure;
  } catch (error) {
    redis.disconnect();
    if (error instanceof SetupError) throw error;
    const reason = reasonOf(failure ?? error);
    throw reason.startsWith('All sentinels')
      ? sentinelFailure(connection, await askSentinels(options))
      : redisFailure(connection, reason);
  } finally {
    clearTimeout(giveUp);
  }
  hasConnected = true;
  return redis.on('ready', () => (failure = undefined));
}

/** A subscriber asks nothing, so it would never miss an answer. Duplicates, which BullMQ makes too, do the same. */
function pingWhileIdle(redis: Redis): void {
  let pings: NodeJS.Timeout | undefined;
  const ping = (): void => {
    if (redis.status === 'ready' && redis.commandQueue.length === 0) redis.ping().catch(() => {});
  };
  redis.on('ready', () => (pings ??= setInterval(ping, PING_EVERY_MS).unref()));
  redis.on('end', () => {
    clearInterval(pings);
    pings = undefined;
  });

  const duplicate = redis.duplicate.bind(redis);
  redis.duplicate = (override) => {
    const copy = duplicate(override);
    pingWhileIdle(copy as Redis);
    return copy;
  };
}

function optionsOf(connection: RedisConnection): Options {
  const { url, username, password, sentinel } = connection;
  // ioredis lets a URL win over options, so it is asked only to read this one.
  const { options } = new Redis(url, { lazyConnect: true });
  const host = options.host ?? '';
  const tls = /^rediss:/i.test(url) ? tlsOptions(connection, sentinel || isIP(host) ? undefined : host) : undefined;
  return {
    ...options,
    tls,
    username: username ?? options.username,
    password: password ?? options.password,
    ...(sentinel && {
      name: host,
      sentinels: sentinel.addresses
        .map((address) => address.split(':'))
        .map(([name, port]) => ({ host: name, port: Number(port) })),
      sentinelUsername: sentinel.username,
      sentinelPassword: sentinel.password,
      sentinelTLS: tls,
      enableTLSForSentinelMode: tls !== undefined,
      connectTimeout: SENTINEL_TIMEOUT_MS,
      sentinelCommandTimeout: SENTINEL_TIMEOUT_MS,
      // Leaves the old primary when the sentinels do, and not only once it has been told.
      failoverDetector: true,
    }),
  };
}

function tlsOptions({ tls = {} }: RedisConnection, servername?: string): ConnectionOptions {
  const current = secureContexts(tls);
  return {
    servername,
    // ioredis copies these options for each connection.
    get secureContext(): SecureContext {
      return current();
    },
  };
}

/** Why each sentinel is of no use, or nothing for one that answers. ioredis says little more than that all failed. */
function askSentinels(options: Options): Promise<(string | undefined)[]> {
  const { sentinels = [], sentinelUsername: username, sentinelPassword: password, sentinelTLS: tls } = options;
  const once = { retryStrategy: null, connectTimeout: SENTINEL_TIMEOUT_MS, socketTimeout: SENTINEL_TIMEOUT_MS };
  return Promise.all(
    sentinels.map(async ({ host, port }) => {
      let failure: unknown;
      const sentinel = new Redis({ host, port, username, password, tls, ...once, enableReadyCheck: false });
      sentinel.on('error', (error) => (failure ??= error));
      return sentinel
        .ping()
        .then(
          () => undefined,
          (error: unknown) => reasonOf(failure ?? error),
        )
        .finally(() => sentinel.disconnect());
    }),
  );
}

function checkServer(info: string, shown: string, log: Log): void {
  const field = (name: string): string | undefined => new RegExp(`^${name}:(.*?)\\r?$`, 'm').exec(info)?.[1];
  const [major = Infinity, minor = 0] = field('redis_version')?.split('.').map(Number) ?? [];
  if (major < OLDEST_VERSION[0] || (major === OLDEST_VERSION[0] && minor < OLDEST_VERSION[1])) {
    throw new SetupError(
      `Redis at ${shown} is version ${major}.${minor}; regate needs ${OLDEST_VERSION.join('.')} or later.`,
    );
  }
  const unfit = {
    'runs in cluster mode, which regate does not support; use one primary, with Sentinel if it should fail over':
      field('cluster_enabled') === '1',
    'is a sentinel; put its address in REDIS_SENTINELS, and the name of the primary in REDIS_URL':
      field('sentinel_masters') !== undefined,
    'is a replica; set REDIS_URL to the primary': field('role') === 'slave',
  };
  for (const [problem, applies] of Object.entries(unfit))
    if (applies) throw new SetupError(`Redis at ${shown} ${problem}.`);
  const eviction = field('maxmemory_policy') ?? 'noeviction';
  if (eviction !== 'noeviction' && field('maxmemory') !== '0') {
    throw new SetupError(
      `Redis at ${shown} evicts keys (${eviction}), which would lose facts unnoticed; set maxmemory-policy to noeviction.`,
    );
  }
  if (field('aof_enabled') === '0')
    log.warn(`Redis at ${shown} has appendonly off; a restart of it can repeat alerts.`);
}
