import { randomBytes } from 'node:crypto';
import { Kafka, logLevel } from 'kafkajs';
import { Webhook } from 'standardwebhooks';
import { expect, inject, onTestFinished, test } from 'vitest';
import { mlModel, model, record } from '../../dev/harness/estate.ts';
import { type HttpRequest, serve } from '../../dev/services/http-server.ts';
import { regate } from '../support/cli.ts';
import { churn, healthy, scratchFolder } from '../support/gate.ts';
import { amountIsPii } from '../support/live-estate.ts';
import { change, openStage, verdicts, watching } from '../support/stage.ts';

const quietly = { writeBack: { mode: 'off' }, slack: undefined };

test('a webhook gets every diff, signed and in order, however long it is down', async () => {
  const secret = `whsec_${randomBytes(24).toString('base64')}`;
  const received: HttpRequest[] = [];
  let status = 503;
  const receiver = await serve((request) => {
    if (status === 204) received.push(request);
    return { status };
  });
  onTestFinished(() => receiver.stop());
  const stage = await openStage();
  const watcher = await stage.watch({
    config: { diffs: { webhookUrl: `${receiver.url}/hidden-path` } },
    variables: { REGATE_WEBHOOK_SECRET: secret },
  });
  await expect.poll(() => verdicts(stage)).toEqual(['pass']);
  await stage.hub.upsertAll([amountIsPii]);
  await expect.poll(() => stage.tagsOf(churn)).toContain('regate:blocked');

  const { stdout } = await regate(['status', '--format', 'json'], { REDIS_URL: stage.redisServer.url });
  expect(JSON.parse(stdout).outputs).toContainEqual({
    name: 'webhook',
    undelivered: 2,
    failures: expect.any(Number),
    problems: ['The webhook answered 503.'],
  });
  expect(JSON.stringify(watcher.logs)).not.toMatch(/hidden-path|whsec_/);

  status = 204;
  await stage.quiet();
  expect(
    received.map(({ body, headers }) => new Webhook(secret).verify(body, headers as Record<string, string>)),
  ).toEqual(stage.diffs);
});

test('a Kafka topic gets every diff, keyed by its model', async () => {
  const topic = `diffs-${randomBytes(4).toString('hex')}`;
  const stage = await openStage([...healthy(Date.now()), ...model(mlModel('bare'))]);
  await stage.installation.admin.createTopics({ topics: [{ topic, numPartitions: 1 }] });
  await stage.watch({ config: { ...quietly, diffs: { kafkaTopic: topic } } });
  await stage.quiet();
  await change(stage, amountIsPii);

  const consumer = new Kafka({ brokers: inject('brokers'), logLevel: logLevel.NOTHING }).consumer({
    groupId: topic,
    maxWaitTimeInMs: 100,
  });
  onTestFinished(() => consumer.disconnect());
  const records: unknown[] = [];
  await consumer.subscribe({ topic, fromBeginning: true });
  await consumer.run({
    eachMessage: async ({ message }) =>
      void records.push([message.key?.toString(), JSON.parse(message.value!.toString())]),
  });
  await expect.poll(() => records).toEqual(stage.diffs.map((diff) => [diff.model, diff]));
  expect(records).toHaveLength(3);
});

test("history prints one model's diffs, also once it is deleted, and status the fleet", async () => {
  const stage = await watching([...healthy(Date.now()), ...model(mlModel('bare'))], { config: quietly });
  await change(stage, amountIsPii);
  const run = (...args: string[]) => regate(args, { REDIS_URL: stage.redisServer.url });
  expect((await run('status')).stdout).toMatch(
    /^Models +1 block, 1 unknown, 0 warn, 0 pass\nLag +\d+ s\n.*diffs +up to date/s,
  );

  await change(stage, record(churn, 'status', { removed: true }));
  const lines = (await run('history', 'churn', '--format', 'json')).stdout.trim().split('\n');
  expect(lines.map((line) => JSON.parse(line))).toEqual(stage.diffs.filter((diff) => diff.model === churn));
  expect((await run('history', churn)).stdout).toMatch(
    /new → pass.*pass → block {2}\(datahub changed the column labels or descriptions of snowflake:raw\)\n {2}\+ critical pii\/column.*block → out of scope/s,
  );
  expect(await run('history', 'chrun')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('did you mean churn'),
  });
});

test('where no watcher has run, status says so and creates nothing', async () => {
  const stage = await openStage([]);
  expect(await regate(['status'], { REDIS_URL: stage.redisServer.url })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('No watcher'),
  });
  expect(await regate(['status'], { HOME: scratchFolder() })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('set REDIS_URL'),
  });
  expect(await stage.installation.redis.dbsize()).toBe(0);
});
