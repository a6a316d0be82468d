import { expect, test } from 'vitest';
import { Damage } from '../../dev/harness/damage.ts';
import type { Stage } from '../../dev/harness/stage.ts';
import { freePorts } from '../../dev/services/processes.ts';
import { State } from '../../src/store/state.ts';
import { regate } from '../support/cli.ts';
import { openStage, verdicts } from '../support/stage.ts';

type Wrong = (stage: Stage, closedPort: number) => Record<string, string | undefined>;

test.for<[string, Wrong, RegExp]>([
  [
    'nothing listens at the GMS address',
    (_, port) => ({ DATAHUB_GMS_URL: `http://127.0.0.1:${port}` }),
    /Cannot reach DataHub at .*ECONNREFUSED.*check DATAHUB_GMS_URL/,
  ],
  [
    'the GMS address is another server',
    ({ slack }) => ({ DATAHUB_GMS_URL: slack.apiUrl }),
    /does not answer like DataHub's GMS/,
  ],
  [
    'the token is wrong',
    () => ({ DATAHUB_GMS_TOKEN: 'secret-but-wrong' }),
    /rejected the token; check DATAHUB_GMS_TOKEN/,
  ],
  ['the token is missing', () => ({ DATAHUB_GMS_TOKEN: undefined }), /needs a token; set DATAHUB_GMS_TOKEN/],
  [
    'nothing listens at the Kafka address',
    (_, port) => ({ KAFKA_BOOTSTRAP_SERVER: `127.0.0.1:${port}` }),
    /Cannot reach Kafka at .*check KAFKA_BOOTSTRAP_SERVER/,
  ],
  [
    'a topic is misspelt',
    ({ hub }) => ({ METADATA_CHANGE_LOG_VERSIONED_TOPIC_NAME: `${hub.topics.versioned}x` }),
    /has no topic .*did you mean/,
  ],
  [
    'the registry address lacks its path',
    ({ hub }) => ({ SCHEMA_REGISTRY_URL: hub.url }),
    /schema registry.*check SCHEMA_REGISTRY_URL/,
  ],
  [
    'nothing listens at the Redis address',
    (_, port) => ({ REDIS_URL: `redis://:secret@127.0.0.1:${port}` }),
    /Cannot reach Redis at redis:\/\/127.*check REDIS_URL/,
  ],
  [
    'the Redis user is wrong',
    ({ redisServer }) => ({ REDIS_URL: redisServer.url.replace('//', '//nobody:secret@') }),
    /needs another user or password/,
  ],
  [
    'there is no Redis at all',
    ({ folder }) => ({ REDIS_URL: undefined, PATH: folder, REGATE_STATE_DIR: folder }),
    /REDIS_URL is not set .* install Redis/,
  ],
])('when %s, watch says so in one sentence and exits 2', async ([, wrong, sentence]) => {
  const stage = await openStage([], { token: 'secret-token', partitions: 1 });
  const [closedPort] = await freePorts(1);
  const watcher = await stage.watch({ variables: wrong(stage, closedPort!) });
  expect(await watcher.exitCode).toBe(2);
  expect(watcher.logs.map(({ msg }) => msg)).toEqual([expect.stringMatching(sentence)]);
  expect(watcher.logs[0]?.msg).not.toContain('secret');
});

test('state in a format that this release does not know is refused', async () => {
  const stage = await openStage([], { partitions: 1 });
  await new Damage(await State.open(stage.installation.redis, 'regate')).setFormat(99);
  const watcher = await stage.watch();
  expect(await watcher.exitCode).toBe(2);
  expect(watcher.errors).toEqual([expect.stringMatching(/state in format 99/)]);
});

test('a wrong Slack token is said at once, and the gate runs all the same', async () => {
  const stage = await openStage();
  const watcher = await stage.watch({ variables: { SLACK_BOT_TOKEN: 'xoxb-wrong' } });
  await stage.quiet();
  expect(watcher.errors).toEqual(['Alerts cannot be sent: Slack failed with invalid_auth; check SLACK_BOT_TOKEN.']);
  expect(verdicts(stage)).toEqual(['pass']);
});

test('check gives no verdict when a read fails half-way', async () => {
  const { hub } = await openStage();
  hub.intercept(({ path }) => (path.includes('/schemaField/') ? 500 : undefined));
  expect(await regate(['check', 'churn'], { DATAHUB_GMS_URL: hub.url })).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringMatching(/^regate: .*answered 500.*\n$/),
  });
});
