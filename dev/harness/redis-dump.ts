import { isUtf8 } from 'node:buffer';
import type { Redis } from 'ioredis';

/** By key, the command that writes it again and its arguments. Unlike DUMP's bytes, people and any Redis can read it. */
export type RedisDump = Record<string, [command: string, ...args: string[]][]>;

/** Starts a value that is no text, which then has one character for each byte. */
const BYTES = 'bytes:';

/** Without the keys that lapse, and without BullMQ's. */
export async function dumpRedis(redis: Redis): Promise<RedisDump> {
  const dump: RedisDump = {};
  for (const key of (await redis.keys('*')).sort()) {
    if (!key.includes('}:queue:') && (await redis.pttl(key)) === -1) dump[key] = await commandsFor(redis, key);
  }
  return dump;
}

export async function restoreRedis(redis: Redis, dump: RedisDump): Promise<void> {
  for (const [key, commands] of Object.entries(dump))
    for (const [command, ...args] of commands)
      await redis.call(
        command,
        key,
        ...args.map((arg) => (arg.startsWith(BYTES) ? Buffer.from(arg.slice(BYTES.length), 'latin1') : arg)),
      );
}

async function commandsFor(redis: Redis, key: string): Promise<RedisDump[string]> {
  const type = await redis.type(key);
  switch (type) {
    case 'string':
      return [['SET', (await redis.get(key)) ?? '']];
    case 'hash':
      return Object.entries(await redis.hgetallBuffer(key)).map(([field, value]) => [
        'HSET',
        field,
        isUtf8(value) ? value.toString() : BYTES + value.toString('latin1'),
      ]);
    case 'set':
      return [['SADD', ...(await redis.smembers(key)).sort()]];
    case 'list':
      return [['RPUSH', ...(await redis.lrange(key, 0, -1))]];
    case 'zset': {
      const members = await redis.zrangebyscore(key, '-inf', '+inf');
      return Promise.all(members.map(async (member) => ['ZADD', (await redis.zscore(key, member)) ?? '', member]));
    }
    case 'stream':
      return (await redis.xrange(key, '-', '+')).map(([id, fields]) => ['XADD', id, ...fields]);
    default:
      throw new Error(`Cannot dump ${key}, which is a ${type}`);
  }
}
