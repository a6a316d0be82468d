import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { type AddressInfo, type Socket, createServer } from 'node:net';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import kafkajs from 'kafkajs';
import { expect, inject, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { Damage } from '../../dev/harness/damage.ts';
import type { Stage } from '../../dev/harness/stage.ts';
import { serve } from '../../dev/services/http-server.ts';
import { findRedisServer, startRedis } from '../../dev/services/redis.ts';
import { PROBES } from '../../src/commands/doctor/datahub.ts';
import { type DoctorOptions, type DoctorReport, examine } from '../../src/commands/doctor/doctor.ts';
import { entityTypeOf } from '../../src/core/urn/urn.ts';
import { State } from '../../src/store/state.ts';
import { regate } from '../support/cli.ts';
import { scratchFile, scratchFolder } from '../support/gate.ts';
import { openStage } from '../support/stage.ts';
import { urnsOf } from '../support/written.ts';

const TOKEN = 'a-token-of-the-catalog';

function setUp(stage: Stage, config: object = {}, variables: object = {}) {
  const { hub, slack, redisServer } = stage;
  const written = {
    kafka: { topics: hub.topics },
    slack: { token: slack.token, channel: '#ml-alerts', apiUrl: slack.apiUrl },
    ...config,
  };
  return {
    config: scratchFile('regate.yaml', stringify(written)),
    variables: {
      DATAHUB_GMS_URL: hub.url,
      DATAHUB_GMS_TOKEN: TOKEN,
      KAFKA_BOOTSTRAP_SERVER: inject('brokers').join(),
      REDIS_URL: redisServer.url,
      ...variables,
    },
  };
}

/** By id, as `status: message`. */
const told = ({ checks }: DoctorReport, ...statuses: string[]) =>
  Object.fromEntries(
    checks
      .filter(({ status }) => statuses.length === 0 || statuses.includes(status))
      .map(({ id, status, message }) => [id, `${status}: ${message}`]),
  );
const doctor = async (options: DoctorOptions, ...statuses: string[]) => told(await examine(options), ...statuses);
const like = (pattern: RegExp) => expect.stringMatching(pattern);

async function scratchEntities({ hub }: Stage) {
  await hub.indexed();
  const types = ['mlModel', 'dataset', 'incident', 'platformResource', 'dataProcessInstance'];
  const urns = (await Promise.all(types.map((type) => urnsOf(hub, type)))).flat();
  return urns.filter((urn) => /doctor|dataProcessInstance/.test(urn));
}

test('beside a running watcher it changes nothing and, when asked to write, leaves nothing and alerts nobody', async () => {
  const stage = await openStage(undefined, {}, { channels: ['#ml-alerts', '#fraud'] });
  const { hub, slack, installation } = stage;
  const { admin } = installation;
  const groupId = hub.topics.versioned;
  const config = {
    kafka: { topics: hub.topics, groupId },
    writeBack: { mode: 'apply', dossier: true },
    slack: {
      token: slack.token,
      channel: '#ml-alerts',
      apiUrl: slack.apiUrl,
      routes: [
        { severity: 'critical', channel: '#fraud' },
        { severity: 'high', channel: '#fraud' },
        { severity: 'low', webhookUrl: slack.webhookUrl },
      ],
    },
  };
  const watcher = await stage.watch({
    config: { ...config, writeBack: { mode: 'apply', runs: false }, waits: { worse: '0', better: '1m' } },
  });
  await stage.quiet();
  const observe = async () => ({
    diffs: stage.diffs.length,
    group: (await admin.describeGroups([groupId])).groups.map(({ state, members }) => [state, members]),
    errors: watcher.errors,
  });
  const before = await observe();
  // The watcher keeps its record of alerts in its own time.
  const writes = () => hub.requests.filter(({ write, body }) => write && !body.includes('regate-alerts.'));
  const writesBefore = writes().length;

  const options = setUp(stage, { ...config, slack: { ...config.slack, buttons: { appToken: slack.appToken } } });
  const { code, stdout } = await regate(['doctor', '--config', options.config, '--format', 'json'], options.variables);
  const report = JSON.parse(stdout);
  expect({ code, ...told(report, 'fail', 'warn', 'skipped') }).toEqual({
    code: 0,
    'mlflow.registry': like(/^skipped: .*MLFLOW_TRACKING_URI/),
    'redis.persistence': like(/^warn: .*set appendonly to yes/),
    'write-back.scratch': like(/^skipped: .*--test-write/),
  });
  expect(told(report)).toMatchObject({
    'datahub.listing': like(/has 1 model/),
    'source.versioned': like(/3 partitions and keeps events for 7d/),
    'source.timeseries': like(/keeps events for 90d/),
    'source.versioned-events': like(/^ok: Decoded \d+ recent events of .*compressed with snappy/),
    'source.timeseries-events': like(/The newest is operation of /),
    'redis.state': like(/is in format \d/),
  });
  expect([writes().length, slack.posts]).toEqual([writesBefore, []]);

  const proof = await doctor({ ...options, testWrite: true, testAlert: true }, 'ok');
  const kinds = ['tags', 'assetTags', 'properties', 'incidents', 'link', 'dossier', 'runs', 'alertRecord'];
  expect(Object.keys(proof).filter((id) => id.startsWith('write-back.'))).toEqual(
    ['scratch', ...kinds, 'erase'].map((name) => `write-back.${name}`),
  );
  const written = writes()
    .slice(writesBefore)
    .map(({ body }) => body)
    .join();
  for (const aspect of [
    'globalTags',
    'structuredProperties',
    'incidentInfo',
    'institutionalMemory',
    'editableMlModelProperties',
    'dataProcessInstanceRunEvent',
    'platformResourceInfo',
  ])
    expect(written).toContain(`"${aspect}"`);
  await stage.quiet();
  expect(await scratchEntities(stage)).toEqual(['urn:li:dataProcessInstance:regate-writer']);
  expect(await observe()).toEqual(before);
  expect(slack.posts.map(({ channel, via, text }) => [channel, via, text.split('.')[0]])).toEqual(
    [
      ['#ml-alerts', 'api'],
      ['#fraud', 'api'],
      ['#ml-alerts', 'webhook'],
    ].map((to) => [...to, 'This is a test from regate doctor']),
  );
});

test('it names every problem of one installation in one run, with its fix and without a secret', async () => {
  const stage = await openStage(undefined, { token: TOKEN });
  const { hub, slack, installation } = stage;
  const { admin, redis } = installation;
  hub.deny({ types: ['assertion', 'glossaryTerm'] });
  hub.intercept(({ path }) =>
    path.startsWith('/relationships') ? { status: 400, body: { message: `Bad header: Bearer ${TOKEN}` } } : undefined,
  );
  const configEntries = [{ name: 'retention.ms', value: '3600000' }];
  await admin.alterConfigs({
    validateOnly: false,
    resources: [{ type: kafkajs.ConfigResourceTypes.TOPIC, name: hub.topics.versioned, configEntries }],
  });
  const producer = new kafkajs.Kafka({ brokers: inject('brokers'), logLevel: 0 }).producer({
    createPartitioner: kafkajs.Partitioners.DefaultPartitioner,
  });
  await producer.connect();
  await producer.send({
    topic: hub.topics.versioned,
    compression: kafkajs.CompressionTypes.GZIP,
    messages: [{ value: '{"not":"Avro"}' }],
  });
  await producer.disconnect();
  await new Damage(await State.open(redis, 'regate')).setFormat(999);
  await redis.config('SET', 'maxmemory-policy', 'allkeys-lru');
  await redis.acl('SETUSER', 'default', 'resetchannels');

  const webhookUrl = `${slack.webhookUrl}-mistyped`;
  const { config, variables } = setUp(stage, {
    policy: scratchFile('policy.yaml', 'failOn: severe'),
    kafka: { topics: { ...hub.topics, timeseries: `${hub.topics.timeseries}x` } },
    slack: {
      token: slack.token,
      apiUrl: slack.apiUrl,
      channel: '#ml-alert',
      routes: [{ severity: 'high', webhookUrl }],
      buttons: { appToken: 'xapp-mistyped' },
    },
    diffs: { webhookUrl: slack.apiUrl },
  });
  const { code, stdout, stderr } = await regate(['doctor', '--config', config], variables);
  const problems = [...stdout.matchAll(/^(FAIL|WARN) +(\S+) +(.*)$/gm)].map(([, mark, id, text]) => [
    id,
    `${mark} ${text}`,
  ]);
  expect({ code, stderr, ...Object.fromEntries(problems) }).toEqual({
    code: 1,
    stderr: '',
    'configuration.policy': like(/^FAIL .*policy.yaml:1.*failOn/),
    'configuration.settings': like(/^FAIL .*REGATE_WEBHOOK_SECRET/),
    'datahub.entities': like(/^FAIL .*assertion, glossaryTerm; .*VIEW_ENTITY_PAGE/),
    'datahub.listing': like(/^FAIL .*for assertion, glossaryTerm; /),
    'datahub.timeseries': like(/^FAIL .*assertion; .*GET_TIMESERIES_ASPECT_PRIVILEGE/),
    'datahub.graph': like(/^FAIL .*Bearer \[secret\]/),
    'source.versioned': like(/^WARN .*for 1h, .*raise retention.ms/),
    'source.versioned-events': like(/^WARN .*1 cannot be decoded/),
    'source.timeseries': like(/^FAIL .*did you mean .*METADATA_CHANGE_LOG_TIMESERIES_TOPIC_NAME/),
    'redis.persistence': like(/^WARN /),
    'redis.memory': like(/^WARN .*allkeys-lru/),
    'redis.scripts': like(/^FAIL .*keys and channels \{regate\}:\*/),
    'redis.state': like(/^FAIL .*format 999.*upgrade regate/),
    'slack.buttons': like(/^FAIL .*SLACK_APP_TOKEN/),
    'slack.default': like(/^FAIL .*#ml-alert: .*channel_not_found/),
    'slack.route-1': like(/^FAIL .*check SLACK_WEBHOOK_URL/),
  });
  for (const secret of [TOKEN, slack.token, new URL(webhookUrl).pathname]) expect(stdout).not.toContain(secret);
});

test('servers that never answer each fail in time, and what rests on them is skipped', async () => {
  const sockets: Socket[] = [];
  const silent = createServer((socket) => sockets.push(socket.on('error', () => {})));
  await once(silent.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    silent.close();
    for (const socket of sockets) socket.destroy();
  });
  const address = `127.0.0.1:${(silent.address() as AddressInfo).port}`;
  const variables = {
    DATAHUB_GMS_URL: `http://${address}`,
    KAFKA_BOOTSTRAP_SERVER: address,
    REDIS_URL: `redis://${address}`,
    SLACK_WEBHOOK_URL: `http://${address}/services/hook`,
  };
  const report = await examine({ variables, testWrite: true, longestCheckMs: 500 });
  const ids = ['datahub.server', 'source.registry', 'source.brokers', 'redis.server', 'slack.default'];
  expect(told(report, 'fail')).toEqual(Object.fromEntries(ids.map((id) => [id, like(/No answer within 500ms/)])));
  expect(Object.keys(told(report, 'ok'))).toEqual(['configuration.policy', 'configuration.settings']);

  const connections = sockets.length;
  const config = scratchFile('regate.yaml', 'kafak: {}');
  expect(await doctor({ config, variables }, 'ok', 'fail')).toEqual({
    'configuration.settings': like(/did you mean kafka/),
  });
  expect(sockets).toHaveLength(connections);
});

test('the HTTP feed is read, and an old release, a wrong token and a missing scope are named', async () => {
  const stage = await openStage(undefined, { token: TOKEN, partitions: 1 });
  const options = setUp(stage, { source: 'http' });
  expect(await doctor(options, 'ok')).toMatchObject({
    'source.versioned-events': like(/Decoded \d+ recent events/),
    'source.timeseries-events': like(/The newest is operation/),
  });

  stage.hub.setRelease('v0.14.1');
  const slack = await serve(() => ({ status: 200, headers: { 'x-oauth-scopes': 'users:read' }, body: { ok: true } }));
  onTestFinished(() => slack.stop());
  const old = setUp(stage, { source: 'http', slack: { token: 'xoxb-other', channel: '#a', apiUrl: `${slack.url}/` } });
  expect(await doctor(old)).toMatchObject({
    'datahub.version': like(/^warn: DataHub v0.14.1 lacks /),
    'source.versioned': like(/^fail: .*has no event feed/),
    'slack.token': like(/^fail: .*chat:write/),
    'slack.default': 'skipped: Needs slack.token.',
  });
  expect(await doctor(setUp(stage, { source: 'http' }, { DATAHUB_GMS_TOKEN: 'another-token' }))).toMatchObject({
    'datahub.server': like(/^fail: .*rejected the token/),
  });
});

test('a write that is refused or dropped fails alone, and nothing is written that could not be erased', async () => {
  const stage = await openStage(undefined, { partitions: 1 });
  const { hub } = stage;
  const options = { ...setUp(stage, { source: 'http', writeBack: { runs: false } }), testWrite: true };
  hub.intercept(({ path }) => (path.endsWith('action=delete') ? 403 : undefined));
  expect(await doctor(options, 'fail')).toEqual({ 'write-back.scratch': like(/DELETE_ENTITY on mlModel, incident/) });
  expect(hub.requests.filter(({ path }) => path.includes('ingestProposal'))).toEqual([]);

  hub.intercept(({ path, body }) => {
    if (!path.includes('ingestProposal')) return undefined;
    if (/incidentInfo|propertyDefinition/.test(body)) return 403;
    return body.includes('institutionalMemory') ? { status: 200, body: { value: 'success' } } : undefined;
  });
  expect(await doctor(options, 'fail')).toEqual({
    'write-back.properties': like(/MANAGE_STRUCTURED_PROPERTIES/),
    'write-back.incidents': like(/EDIT_ENTITY on incident.*writeBack.incidents/),
    'write-back.link': like(/accepted the write but did not apply it/),
  });
  expect(await scratchEntities(stage)).toEqual([]);
});

test("Kafka's permissions are tried without joining or making a group", async () => {
  const stage = await openStage(undefined, { partitions: 1 });
  const { admin } = stage.installation;
  const { topics } = stage.hub;
  const { saslPlaintext, password } = inject('kafkaSecurity');
  const groupId = topics.versioned;
  const kafka = { topics, groupId, securityProtocol: 'SASL_PLAINTEXT', sasl: { username: 'guest', password } };
  const options = setUp(stage, { kafka }, { KAFKA_BOOTSTRAP_SERVER: saslPlaintext });
  const { AclOperationTypes, AclPermissionTypes, AclResourceTypes, ResourcePatternTypes } = kafkajs;
  const allow = (operation: number) =>
    admin.createAcls({
      acl: [
        [AclResourceTypes.GROUP, groupId],
        ...Object.values(topics).map((topic) => [AclResourceTypes.TOPIC, topic]),
      ].map(([resourceType, resourceName]) => ({
        resourceType,
        resourceName,
        resourcePatternType: ResourcePatternTypes.LITERAL,
        principal: 'User:guest',
        host: '*',
        operation,
        permissionType: AclPermissionTypes.ALLOW,
      })),
    });

  await allow(AclOperationTypes.DESCRIBE);
  await expect
    .poll(() => doctor(options, 'fail'))
    .toEqual({
      'source.versioned-events': like(/denies the user guest a topic/),
      'source.timeseries-events': like(/denies the user guest a topic/),
      'source.group': like(/denies the user guest its consumer group/),
    });
  await allow(AclOperationTypes.READ);
  await expect.poll(() => doctor(options, 'fail')).toEqual({});
  expect((await admin.listGroups()).groups.map((group) => group.groupId)).not.toContain(groupId);

  const stranger = new kafkajs.Kafka({ clientId: 'actions', brokers: inject('brokers'), logLevel: 0 }).consumer({
    groupId,
    maxWaitTimeInMs: 100,
  });
  onTestFinished(() => stranger.disconnect());
  await stranger.connect();
  await stranger.subscribe({ topic: topics.timeseries });
  await stranger.run({ eachMessage: async () => {} });
  expect(await doctor(options, 'fail')).toEqual({ 'source.group': like(/also used by actions/) });
});

test('a Redis that is nearly full, one that evicts, and the private one', async () => {
  const stage = await openStage(undefined, { partitions: 1 });
  const server = await startRedis(['--appendonly', 'yes', '--maxmemory', '40mb']);
  const redis = new Redis(server.url);
  onTestFinished(async () => {
    redis.disconnect();
    await server.stop();
  });
  const on = (variables: object) => doctor(setUp(stage, { source: 'http' }, variables), 'fail', 'warn');
  expect(await on({ REDIS_URL: server.url })).toEqual({});
  expect(await redis.dbsize()).toBe(0);
  for (let i = 0; i < 33; i++) await redis.setrange(`filler:${i}`, 2 ** 20 - 100, 'x');
  expect(await on({ REDIS_URL: server.url })).toMatchObject({ 'redis.memory': like(/of its 40 MiB.*raise maxmemory/) });
  await redis.config('SET', 'maxmemory-policy', 'volatile-lru');
  expect(await on({ REDIS_URL: server.url })).toEqual({ 'redis.server': like(/^fail: .*noeviction/) });

  const folder = join(scratchFolder(), 'state');
  const privately = { REDIS_URL: undefined, REGATE_STATE_DIR: folder };
  expect(await on({ ...privately, REGATE_REDIS_SERVER: await findRedisServer() })).toEqual({});
  expect(await on({ ...privately, REGATE_REDIS_SERVER: join(folder, 'none') })).toEqual({
    'redis.server': like(/^fail: .*cannot be started/),
  });
  expect(existsSync(folder)).toBe(false);
});

test('every type of entity that the watcher reads is asked for', () => {
  const types = readFileSync('src/core/facts/aspects.ts', 'utf8').match(/(?<=^ {2})\w+(?=: \[)/gm)!;
  expect(PROBES.map(entityTypeOf).sort()).toEqual(types.sort());
});
