import { randomBytes } from 'node:crypto';
import { relative } from 'node:path';
import { expect, inject, onTestFinished, test } from 'vitest';
import { INGESTED_AT, record } from '../../dev/harness/estate.ts';
import { Stage } from '../../dev/harness/stage.ts';
import { serve } from '../../dev/services/http-server.ts';
import { freePorts } from '../../dev/services/processes.ts';
import { startRedis, startSentinel, tlsPort } from '../../dev/services/redis.ts';
import { WriterSchemas } from '../../src/changelog/registry.ts';
import { healthy, raw } from '../support/gate.ts';
import { change, openStage, verdicts } from '../support/stage.ts';

const { saslSsl, certificates, password: kafkaPassword } = inject('kafkaSecurity');
const secrets = {
  kafka: kafkaPassword,
  gms: 'right-gms-token',
  registry: 'right:registry"password',
  redis: 'right-redis-password',
  sentinel: 'right-sentinel-password',
  webhook: 'right-webhook-secret',
  webhookPath: '/hooks/right-webhook-path',
};
const login = Buffer.from(`reader:${secrets.registry}`).toString('base64');

/** A registry that wants a password. While `isQuoting`, it answers for a schema with an error that repeats the credentials. */
async function guardedRegistry(registryUrl: string) {
  const guard = { isQuoting: true, served: [] as string[] };
  const server = await serve(async ({ path, headers }) => {
    if (headers.authorization !== `Basic ${login}`)
      return { status: 401, body: { error_code: 401, message: 'Unauthorized' } };
    if (guard.isQuoting && path.startsWith('/schemas/'))
      return {
        status: 500,
        body: { message: `choked on ${headers.authorization} ${Object.values(secrets).join(' ')}` },
      };
    guard.served.push(path);
    const response = await fetch(registryUrl.replace(/\/$/, '') + path);
    return { status: response.status, headers: { 'content-type': 'application/json' }, body: await response.text() };
  });
  onTestFinished(() => server.stop());
  return Object.assign(guard, { url: server.url });
}

test('a missing or wrong password for the registry is named, and is no fault of a record', async () => {
  const { hub } = await openStage([], { partitions: 1 });
  const { url } = await guardedRegistry(hub.registryUrl);
  for (const [auth, sentence] of [
    [undefined, /needs a user and password; set KAFKA_PROPERTIES_BASIC_AUTH_USER_INFO/],
    [{ username: 'reader', password: 'wrong' }, /rejected the user and password; check KAFKA_PROPERTIES_BASIC/],
  ] as const) {
    const schemas = new WriterSchemas({ url, auth });
    await expect(schemas.verify(hub.topics.versioned)).rejects.toThrow(sentence);
    await expect(schemas.fetch(19)).rejects.toThrow(sentence);
  }
});

test(
  'the watcher runs with TLS and passwords everywhere, outlives a Sentinel failover, and logs no secret',
  { timeout: 240_000 },
  async () => {
    const [primaryPort = 0, replicaPort = 0, sentinelPort = 0] = await freePorts(3);
    const user = ['--user', 'watcher', 'on', `>${secrets.redis}`, '~*', '&*', '+@all'];
    const primary = await startRedis([
      ...user,
      '--user',
      'default',
      'off',
      '--repl-diskless-sync-delay',
      '0',
      ...tlsPort(primaryPort, certificates),
    ]);
    onTestFinished(() => primary.stop());
    // The stage's own Redis is the replica, so that it can be asked before and after.
    const stage = await Stage.open({
      brokers: inject('brokers'),
      datahub: { topicSuffix: `_${randomBytes(4).toString('hex')}`, indexLagMs: 100, token: secrets.gms },
      redis: [
        ...user,
        ...tlsPort(replicaPort, certificates),
        ...`--replicaof 127.0.0.1 ${primaryPort} --masteruser watcher --masterauth ${secrets.redis} --replica-read-only no`.split(
          ' ',
        ),
      ],
    });
    onTestFinished(() => stage.close());
    const { hub, installation } = stage;
    await hub.upsertAll(healthy(Date.now()), { at: INGESTED_AT });
    await hub.indexed();
    await expect.poll(() => installation.redis.info('replication')).toContain('master_link_status:up');
    const sentinel = await startSentinel(
      [
        'port 0',
        `requirepass ${secrets.sentinel}`,
        `sentinel monitor main 127.0.0.1 ${primaryPort} 1`,
        'sentinel auth-user main watcher',
        `sentinel auth-pass main ${secrets.redis}`,
        'sentinel down-after-milliseconds main 4000',
        'sentinel failover-timeout main 10000',
      ],
      tlsPort(sentinelPort, certificates),
    );
    onTestFinished(() => sentinel.stop());
    const registry = await guardedRegistry(hub.registryUrl);
    const receiver = await serve(() => ({ status: 204 }));
    onTestFinished(() => receiver.stop());

    const tls = { ca: relative(stage.folder, certificates.ca) };
    const watcher = await stage.watch({
      config: {
        kafka: { topics: hub.topics, tls, sasl: { mechanism: 'SCRAM-SHA-512', username: 'regate' } },
        redis: { tls, sentinel: { addresses: `127.0.0.1:${sentinelPort}`, password: secrets.sentinel } },
        diffs: { webhookUrl: receiver.url + secrets.webhookPath, webhookSecret: secrets.webhook },
        logLevel: 'debug',
      },
      variables: {
        KAFKA_BOOTSTRAP_SERVER: saslSsl,
        KAFKA_PROPERTIES_SASL_PASSWORD: secrets.kafka,
        SCHEMA_REGISTRY_URL: registry.url,
        KAFKA_PROPERTIES_BASIC_AUTH_USER_INFO: `reader:${secrets.registry}`,
        REDIS_URL: `rediss://watcher:${secrets.redis}@main`,
      },
    });
    const said = () => JSON.stringify(watcher.logs);
    await hub.upsertAll([record(raw, 'status', { removed: false })]);
    await expect.poll(said).toMatch(/choked on Basic \[secret\]/);
    registry.isQuoting = false;
    await stage.quiet();
    await change(stage, record(raw, 'status', { removed: true }));
    expect(registry.served).toContainEqual(expect.stringMatching(/^\/schemas\/ids\//));
    const [, whileRemoved] = verdicts(stage);
    expect(verdicts(stage)).toEqual(['pass', expect.not.stringMatching('pass')]);

    await primary.stop();
    await hub.upsertAll([record(raw, 'status', { removed: false })]);
    await expect.poll(() => verdicts(stage), { timeout: 120_000 }).toEqual(['pass', whileRemoved, 'pass']);
    await stage.quiet();
    expect(await installation.redis.info('replication')).toContain('role:master');
    expect(await watcher.stop()).toBe(0);

    for (const secret of [...Object.values(secrets), login, stage.slack.token])
      expect(said()).not.toContain(JSON.stringify(secret).slice(1, -1));
  },
);
