import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { access, constants } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import type { Redis } from 'ioredis';
import type { RedisSettings } from '../../config/redis-settings.ts';
import { reasonOf, withoutCredentials } from '../../core/support/errors.ts';
import { MIGRATIONS, formatAfter } from '../../store/format.ts';
import { connectRedis } from '../../store/redis.ts';
import { State } from '../../store/state.ts';
import { type Checklist, type Outcome, failure, warning } from './checklist.ts';

const SILENT = { warn: (): void => {}, error: (): void => {} };

/** Takes a member out of a set that never exists: a write to the ACL, and nothing to the data. */
const HARMLESS_WRITE = "return redis.call('SREM', KEYS[1], cjson.encode({}))";

type Info = (field: string) => string | undefined;

export async function checkRedis(list: Checklist, settings: RedisSettings, prefix: string): Promise<void> {
  const connection = settings.connection ?? { url: join(settings.folder, 'redis.sock') };
  const opened: Redis[] = [];
  let info: Info = () => undefined;
  let isIdle = false;
  try {
    await list.run('server', async () => {
      // Connecting also refuses an old release, a replica, a cluster, and one that evicts.
      const redis = await connectRedis(connection, SILENT).catch((error: unknown) => {
        if (settings.connection) throw error;
      });
      if (!redis) {
        isIdle = true;
        return checkPrivateRedis(settings);
      }
      opened.push(redis);
      const text = await redis.info();
      info = (field) => new RegExp(`^${field}:(.*?)\\r?$`, 'm').exec(text)?.[1];
      const name = info('valkey_version') ? `Valkey ${info('valkey_version')}` : `Redis ${info('redis_version')}`;
      return `${name} answers at ${withoutCredentials(connection.url)}, and is a primary.`;
    });
    const [redis] = opened;
    if (!redis)
      return list.skip(['persistence', 'memory', 'scripts', 'state'], isIdle ? 'a running watcher' : 'redis.server');
    await list.run('persistence', () => checkPersistence(info));
    await list.run('memory', () => checkMemory(info));
    await list.run('scripts', () => {
      const subscriber = redis.duplicate().on('error', () => {});
      opened.push(subscriber);
      return checkPermissions(redis, subscriber, prefix);
    });
    await list.run('state', () => describeState(redis, prefix));
  } finally {
    for (const redis of opened) redis.disconnect();
  }
}

async function checkPrivateRedis({ folder, server }: RedisSettings): Promise<string | Outcome> {
  let existing = folder;
  while (!existsSync(existing)) existing = dirname(existing);
  const refusal = await access(existing, constants.W_OK).then(() => undefined, reasonOf);
  if (refusal) return failure(`Cannot keep state in ${folder} (${refusal}); set REDIS_URL or REGATE_STATE_DIR.`);

  const programs = server ? [server] : ['redis-server', 'valkey-server'];
  for (const program of programs) {
    const said = await promisify(execFile)(program, ['--version'], { timeout: 10_000 }).catch(() => undefined);
    const version = /v=(\S+)/.exec(said?.stdout ?? '')?.[1];
    if (version) return `REDIS_URL is not set, so the watcher will start ${program} ${version} in ${folder}.`;
  }
  return failure(`REDIS_URL is not set and ${programs.join(' or ')} cannot be started; set it, or install Redis.`);
}

function checkPersistence(info: Info): string | Outcome {
  if (info('aof_last_write_status') === 'err')
    return failure('Redis cannot write its append-only file, and refuses changes; see to its disk.');
  return info('aof_enabled') === '1'
    ? 'The append-only file is on.'
    : warning(
        'The append-only file is off, so a restart of Redis can lose baselines and waivers; set appendonly to yes.',
      );
}

function checkMemory(info: Info): string | Outcome {
  const [used, limit] = [Number(info('used_memory')), Number(info('maxmemory'))];
  const size = (bytes: number): string => `${Math.ceil(bytes / 2 ** 20)} MiB`;
  const uses = `Redis uses ${size(used)}${limit > 0 ? ` of its ${size(limit)}` : ', with no limit set'}`;
  if (limit > 0 && used >= 0.95 * limit)
    return failure(`${uses}, and refuses changes when it is full; raise maxmemory.`);
  if (limit > 0 && used >= 0.75 * limit) return warning(`${uses}, which leaves little room; raise maxmemory.`);
  const eviction = info('maxmemory_policy') ?? 'noeviction';
  return eviction === 'noeviction'
    ? `${uses}, and evicts nothing.`
    : warning(`${uses}, but would evict keys (${eviction}) if it had one; set maxmemory-policy to noeviction.`);
}

async function checkPermissions(redis: Redis, subscriber: Redis, prefix: string): Promise<string | Outcome> {
  try {
    await redis.eval(HARMLESS_WRITE, 1, `{${prefix}}:doctor`);
    await subscriber.subscribe(`{${prefix}}:wake`);
    return 'This user may run scripts that write, and may subscribe.';
  } catch (error) {
    return failure(
      `Redis refuses what the watcher needs (${reasonOf(error)}); allow its user scripts, and the keys and channels {${prefix}}:*.`,
    );
  }
}

async function describeState(redis: Redis, prefix: string): Promise<string | Outcome> {
  try {
    const state = await State.find(redis, prefix);
    if (!state) return `No watcher with the prefix ${prefix} has run here yet.`;
    return `The state of ${prefix} is in format ${formatAfter(MIGRATIONS)}, which this release reads.`;
  } catch (error) {
    if (reasonOf(error).includes('from an older release')) return warning(reasonOf(error));
    throw error;
  }
}
