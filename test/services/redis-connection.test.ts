import { setTimeout as sleep } from 'node:timers/promises';
import { Queue, Worker } from 'bullmq';
import { Redis } from 'ioredis';
import { afterAll, beforeAll, inject, test } from 'vitest';
import { freePorts } from '../../dev/services/processes.ts';
import { startRedis, startSentinel, tlsPort } from '../../dev/services/redis.ts';
import { redisSection, redisSettingsOf } from '../../src/config/redis-settings.ts';
import { connectRedis } from '../../src/store/redis.ts';
import { tcpProxy } from '../support/tcp-proxy.ts';

const { certificates } = inject('kafkaSecurity');
const { ca, client } = certificates;
const password = 'p@ss/word#100%';
const [securePort = 0, mutualPort = 0, sentinelPort = 0, closedPort = 0, busPort = 0] = await freePorts(5);
const secure = `rediss://127.0.0.1:${securePort}`;
const mutual = `rediss://127.0.0.1:${mutualPort}`;

const cleanups: (() => unknown)[] = [];
afterAll(async () => {
  for (const cleanup of cleanups.reverse()) await cleanup();
});

async function server(...settings: string[]) {
  const { url, ...rest } = await startRedis(settings);
  cleanups.push(() => rest.stop());
  return url;
}

async function connect(section: object, variables = {}, errors: string[] = []) {
  const file = { prefix: 'regate', redis: redisSection.parse(section) };
  const { connection } = redisSettingsOf({ file, folder: '.', variables });
  const redis = await connectRedis(connection!, { warn() {}, error: (line) => errors.push(line) });
  cleanups.push(() => redis.disconnect());
  return redis;
}

let guarded: string;
let open: string;
beforeAll(async () => {
  const user = ['--user', 'watcher', 'on', '>watcher-password', '~*', '&*', '+@all'];
  guarded = await server('--requirepass', password, ...user, ...tlsPort(securePort, certificates));
  open = await server(...tlsPort(mutualPort, certificates, { wantsCertificate: true }));
  const sentinel = await startSentinel([
    `port ${sentinelPort}`,
    'requirepass sentinel-password',
    `sentinel monitor Main_1 127.0.0.1 ${new URL(open).port} 1`,
  ]);
  cleanups.push(() => sentinel.stop());
});

const bySentinel = (more: object = {}) => ({
  url: 'redis://Main_1/3',
  sentinel: {
    addresses: [`127.0.0.1:${closedPort}`, `127.0.0.1:${sentinelPort}`],
    password: 'sentinel-password',
    ...more,
  },
});

test.concurrent('a connection that goes silent is replaced, while a merely idle one is kept', async ({ expect }) => {
  const proxy = await tcpProxy(await server());
  cleanups.push(() => proxy.stop());
  const errors: string[] = [];
  const redis = await connect({ url: `redis://127.0.0.1:${proxy.port}` }, {}, errors);
  const heard: string[] = [];
  const subscriber = redis.duplicate().on('message', (_, text) => heard.push(text));
  subscriber.on('error', ({ message }) => errors.push(`subscriber: ${message}`));
  await subscriber.subscribe('wake');
  const queue = new Queue('work', { connection: redis }).on('error', () => {});
  // With a job due much later, BullMQ blocks for as long as it ever does.
  await queue.add('later', {}, { delay: 3_600_000 });
  const worker = new Worker('work', async ({ name }) => void heard.push(name), { connection: redis });
  worker.on('error', ({ message }) => errors.push(`worker: ${message}`));
  cleanups.push(
    () => subscriber.disconnect(),
    () => worker.close(true),
  );

  await sleep(17_000);
  expect(errors).toEqual([]);

  proxy.blackHole();
  await queue.add('job', {});
  expect(errors).toContainEqual(expect.stringMatching(/^Lost Redis at .*Socket timeout/));
  await expect
    .poll(() => redis.publish('wake', 'announcement').then(() => heard))
    .toEqual(expect.arrayContaining(['job', 'announcement']));
});

test.concurrent.for<[string, () => [object, object?], string]>([
  [
    'a password in the URL',
    () => [{ url: guarded.replace('//', `//:${encodeURIComponent(password)}@`) }],
    'user=default',
  ],
  [
    'a password that wins over it',
    () => [{ url: guarded.replace('//', '//:old@') }, { REDIS_PASSWORD: password }],
    'user=default',
  ],
  [
    'TLS and a user',
    () => [{ url: secure }, { REDIS_CA_FILE: ca, REDIS_USERNAME: 'watcher', REDIS_PASSWORD: 'watcher-password' }],
    'user=watcher',
  ],
  [
    'a client certificate',
    () => [
      {
        url: mutual,
        tls: { ca, certificate: client.certificate, key: client.encryptedKey, passphrase: client.passphrase },
      },
    ],
    `:${mutualPort} `,
  ],
  ['sentinels, the first of them down', () => [bySentinel()], 'db=3'],
])('a client and its duplicate connect with %s', async ([, given, seen], { expect }) => {
  const redis = await connect(...given());
  const copy = redis.duplicate();
  cleanups.push(() => copy.disconnect());
  for (const each of [redis, copy]) expect(await each.client('INFO')).toContain(seen);
});

test.concurrent.for<[string, () => object | Promise<object>, RegExp]>([
  ['no password', () => ({ url: guarded }), /needs another user or password; check .*REDIS_PASSWORD/],
  [
    'a wrong password',
    () => ({ url: secure, tls: { ca }, password: 'wrong-password' }),
    /needs another user or password/,
  ],
  ['an unknown authority', () => ({ url: secure, password }), /not trusted .*set REDIS_CA_FILE/],
  ['no client certificate', () => ({ url: mutual, tls: { ca } }), /wants a client certificate/],
  ['no TLS on a TLS port', () => ({ url: secure.replace('rediss', 'redis') }), /whether the port needs rediss:/],
  ['TLS on a plain port', () => ({ url: open.replace('redis', 'rediss') }), /whether the port speaks TLS/],
  ['a database that is not there', () => ({ url: `${open}/99` }), /DB index is out of range/],
  [
    'cluster mode',
    async () => ({ url: await server('--cluster-enabled', 'yes', '--cluster-port', `${busPort}`) }),
    /runs in cluster mode/,
  ],
  ['a replica', async () => ({ url: await server('--replicaof', '127.0.0.1', `${closedPort}`) }), /is a replica/],
  [
    'a sentinel taken for the server',
    () => ({ url: `redis://127.0.0.1:${sentinelPort}`, password: 'sentinel-password' }),
    /is a sentinel; put its address in REDIS_SENTINELS/,
  ],
  ['a wrong sentinel password', () => bySentinel({ password: 'wrong-password' }), /check REDIS_SENTINEL_PASSWORD/],
  [
    'a wrong sentinel password, with the last sentinel down',
    () =>
      bySentinel({ password: 'wrong-password', addresses: [`127.0.0.1:${sentinelPort}`, `127.0.0.1:${closedPort}`] }),
    /check REDIS_SENTINEL_PASSWORD/,
  ],
  ['a wrong name for the primary', () => ({ ...bySentinel(), url: 'redis://other' }), /is not known to the sentinels/],
  ['no sentinel', () => bySentinel({ addresses: `127.0.0.1:${closedPort}` }), /ECONNREFUSED.*check REDIS_SENTINELS/],
  ['a sentinel without TLS', () => ({ ...bySentinel(), url: 'rediss://Main_1' }), /whether the port speaks TLS/],
])('%s is explained', async ([, section, sentence], { expect }) => {
  const message = await connect(await section()).then(
    () => 'connected',
    (error) => error.message,
  );
  expect(message).toMatch(sentence);
  expect(message).not.toMatch(/\n|-password|\[secret\]/);
});

test.concurrent.for<[string, (redis: Redis) => Promise<unknown>]>([
  ['command', (redis) => redis.set('written', 'yes')],
  ['script', (redis) => redis.eval("return redis.call('SET', KEYS[1], 'yes')", 1, 'written')],
  ['transaction', (redis) => redis.multi().set('written', 'yes').exec()],
])('a %s that meets a demoted primary leads to the new one', async ([, write], { expect }) => {
  const [old, promoted] = await Promise.all([server(), server()]);
  const proxy = await tcpProxy(old);
  const [oldAdmin, newAdmin] = [new Redis(old), new Redis(promoted)];
  cleanups.push(
    () => proxy.stop(),
    () => oldAdmin.disconnect(),
    () => newAdmin.disconnect(),
  );
  const redis = await connect({ url: `redis://127.0.0.1:${proxy.port}` });

  await oldAdmin.replicaof('127.0.0.1', new URL(promoted).port);
  proxy.pointAt(promoted);
  await expect(write(redis)).rejects.toThrow(/READONLY|EXECABORT/);
  await write(redis);
  expect(await newAdmin.get('written')).toBe('yes');
});

test.concurrent('a server that takes long to read its file is waited for', async ({ expect }) => {
  const slowly = ['--key-load-delay', '250000', '--loading-process-events-interval-bytes', '1024'];
  const { url, ...slow } = await startRedis([...slowly, '--rdbcompression', 'no']);
  const admin = new Redis(url).on('error', () => {});
  cleanups.push(
    () => slow.stop(),
    () => admin.disconnect(),
  );
  await admin.mset(Array.from({ length: 56 }, (_, i) => [`key ${i}`, 'x'.repeat(2000)]).flat());
  await admin.save();
  const restarted = slow.restart();
  await new Promise((resolve) => admin.once('connect', resolve));
  expect(await (await connect({ url })).dbsize()).toBe(56);
  await restarted;
});
