import { expect, test } from 'vitest';
import {
  column,
  columnTagged,
  dataset,
  deprecated,
  mlModel,
  model,
  record,
  table,
  tagged,
} from '../../dev/harness/estate.ts';
import { regate } from '../support/cli.ts';
import { churn, mart, raw } from '../support/gate.ts';
import { amountIsPii, base } from '../support/live-estate.ts';
import { change, expectSilence, headlines, holdAnswer, openStage, verdicts, watching } from '../support/stage.ts';

const ours = ['regate:blocked', 'regate:risk:pii'];
const isWrite = ({ path }: { path: string }) => path.includes('ingestProposal');

test('by default nothing is written, and the dry run says once what would be; applying later catches up', async () => {
  const dryRun = {
    config: { writeBack: { assetTags: false, properties: false, incidents: false, link: false, runs: false } },
  };
  const stage = await watching([...base(), amountIsPii], dryRun);
  await stage.watchers[0]?.stop();
  await stage.watch(dryRun);
  await stage.quiet();
  expect(stage.hub.requests.filter(({ write }) => write)).toEqual([]);
  expect(stage.watchers.flatMap(({ logs }) => logs).filter(({ msg }) => msg.startsWith('Dry run'))).toMatchObject([
    {
      msg: `Dry run: would add the tags ${ours.join(', ')}.`,
      proposals: expect.arrayContaining([expect.objectContaining({ entityUrn: churn, changeType: 'PATCH' })]),
    },
  ]);

  await stage.watchers[1]?.stop();
  await stage.watch();
  await stage.quiet();
  expect(await stage.tagsOf(churn)).toEqual(ours);
  expect(headlines(stage)).toHaveLength(1);
});

test("tags that ingestion wiped come back with no diff or alert, beside the person's", async () => {
  const stage = await watching([...base(), amountIsPii]);
  await change(stage, tagged(churn, 'urn:li:tag:team-a', 'urn:li:tag:regate:pilot'));
  expect(await stage.tagsOf(churn)).toEqual(['regate:blocked', 'regate:pilot', 'regate:risk:pii', 'team-a']);
  expect({ diffs: stage.diffs.length, messages: headlines(stage).length }).toEqual({ diffs: 1, messages: 1 });
  await expectSilence(stage, () => stage.hub.replayLog());
});

test('a tag that a person adds between our read and our write survives', async () => {
  const stage = await watching();
  const { held, release } = holdAnswer(
    stage,
    ({ path, body }) => path.includes('/mlModel/batchGet') && !body.includes('ownership'),
  );
  await stage.hub.upsertAll([amountIsPii]);
  await held;
  await stage.hub.upsertAll([tagged(churn, 'urn:li:tag:gold')]);
  release();
  await stage.quiet();
  expect(await stage.tagsOf(churn)).toEqual(['gold', ...ours]);
});

test("two sources' copies of someone else's tag both survive", async () => {
  const attribution = { time: 1, actor: 'urn:li:corpuser:bot', source: 'urn:li:dataHubAction:propagate' };
  const copies = [{ tag: 'urn:li:tag:gold' }, { tag: 'urn:li:tag:gold', attribution }];
  const stage = await watching([...base(), amountIsPii, record(churn, 'globalTags', { tags: copies })]);
  expect(await stage.tagsOf(churn)).toEqual(['gold', 'gold', ...ours]);
  await change(stage, columnTagged(raw, 'amount'));
  expect(stage.hub.aspect(churn, 'globalTags')).toEqual({ tags: copies });
});

test('while DataHub refuses writes, the verdict and the alert stand; then the tags land', async () => {
  const stage = await watching();
  stage.hub.intercept((request) => (isWrite(request) ? 500 : undefined));
  await stage.hub.upsertAll([amountIsPii]);
  await expect
    .poll(() => stage.watchers[0]?.errors)
    .toContainEqual(expect.stringMatching(/^Cannot write tags.*answered 500/));
  await expect.poll(() => headlines(stage)).toHaveLength(1);
  expect(verdicts(stage)).toEqual(['pass', 'block']);
  const tagWrites = stage.hub.requests.filter(({ write, body }) => write && body.includes('"globalTags"'));
  expect(tagWrites.length).toBeLessThan(15);
  expect(
    tagWrites
      .flatMap(({ body }) => JSON.parse(body).proposals)
      .filter(({ aspectName }) => aspectName === 'globalTags')
      .map(({ changeType }) => changeType),
  ).not.toContain('UPSERT');
  const { stdout } = await regate(['status'], { REDIS_URL: stage.redisServer.url });
  expect(stdout).toMatch(/writes +\d+ undelivered\n +failing: .*answered 500/);

  stage.hub.intercept(undefined);
  await stage.quiet();
  expect(await stage.tagsOf(churn)).toEqual(ours);
});

test('while Slack is down, tags land; when it returns it gets the current truth, once', async () => {
  const stage = await watching();
  stage.slack.failWith({ status: 503 });
  await stage.hub.upsertAll([amountIsPii]);
  await expect.poll(() => stage.tagsOf(churn)).toEqual(ours);
  await expect.poll(() => stage.slack.attempts).toBeGreaterThan(0);
  await stage.hub.upsertAll([columnTagged(raw, 'amount'), deprecated(raw)]);
  await expect.poll(() => stage.tagsOf(churn)).toEqual(['regate:blocked', 'regate:risk:deprecation']);

  stage.slack.failWith(undefined);
  await stage.quiet();
  expect(headlines(stage)).toEqual(['Blocked: deprecation at snowflake:raw, 1 model']);
});

test('one cause under forty models is one message, through a webhook too', async () => {
  const models = Array.from({ length: 40 }, (_, i) => mlModel(`m${i}`));
  const stage = await watching([...base(), ...models.flatMap((urn) => model(urn, [column(mart, 'spend')]))]);
  await stage.watchers[0]?.stop();
  await stage.watch({
    config: { slack: { webhookUrl: stage.slack.webhookUrl }, waits: { worse: '3s', better: '3s' } },
  });
  stage.slack.failWith({ status: 429, retryAfter: 1, times: 1 });

  await change(stage, amountIsPii);
  await change(stage, ...model(mlModel('m0'), [column(mart, 'contact')]));
  await change(stage, columnTagged(raw, 'amount'));
  expect(headlines(stage)).toEqual([
    'Blocked: pii at snowflake:raw#amount, 41 models',
    'Resolved: pii at snowflake:raw#amount, 1 of 41 models',
    'Resolved: pii at snowflake:raw#amount, 40 models',
  ]);
});

test('a first start on many findings is one digest, and models that were never checkable are not news', async () => {
  const tables = Array.from({ length: 30 }, (_, i) => dataset(`t${i}`));
  const stage = await watching([
    ...tables.flatMap((urn, i) => [...table(urn, ['x']), deprecated(urn), ...model(mlModel(`m${i}`), [urn])]),
    ...model(churn),
  ]);
  expect(headlines(stage)).toEqual(['30 root causes: 30 new']);
  await change(stage, deprecated(dataset('t7'), false));
  expect(headlines(stage).slice(1)).toEqual(['Resolved: deprecation at snowflake:t7, 1 model']);
});

test('a model that turns unknown is news, and a message that Slack finds too long goes out shorter', async () => {
  const stage = await watching();
  stage.slack.failWith({ error: 'msg_blocks_too_long', times: 1 });
  await change(stage, ...model(churn));
  expect(stage.slack.messages).toMatchObject([
    { text: expect.stringMatching(/^Could not check: lineage at mlflow:churn.*reaches no data/) },
  ]);
  expect(stage.slack.messages[0]?.blocks).toBeUndefined();
});

test('two installations with different prefixes share a catalog and a Redis, and keep to their own tags', async () => {
  const stage = await watching([...base(), amountIsPii]);
  await stage.watch({ config: { prefix: 'trial', slack: undefined }, policy: { rules: { pii: { severity: 'low' } } } });
  await expect.poll(() => stage.tagsOf(churn)).toEqual([...ours, 'trial:risk:pii']);
  await stage.quiet();
  expect(stage.watchers.map(({ diffs }) => diffs.map(({ after }) => after))).toEqual([['block'], ['warn']]);
});

test('our tags from before a wipe come off a model that is now out of scope', async () => {
  const stale = tagged(churn, ...ours.map((name) => `urn:li:tag:${name}`));
  const stage = await watching([...base(), stale], {
    policy: { scope: { exclude: [{ group: 'x' }, { domain: 'x' }, { owner: '*' }] } },
  });
  expect({ tags: await stage.tagsOf(churn), diffs: stage.diffs }).toEqual({ tags: [], diffs: [] });
});

test('tags that are written and wiped while the consumer is away come back', async () => {
  const stage = await openStage([...base(), amountIsPii]);
  const consumer = await stage.watch({ args: ['--role', 'consumer'] });
  await stage.watch({ args: ['--role', 'gate'] });
  await expect.poll(() => stage.watchers[1]?.logs.at(-1)?.msg).toMatch(/^Watching/);
  await consumer.stop();
  await stage.watch({ args: ['--role', 'sinks'] });
  await expect.poll(() => stage.watchers[2]?.logs.map(({ msg }) => msg)).toContain('Wrote tags.');
  await stage.hub.upsertAll([tagged(churn, 'urn:li:tag:team-a')]);

  await stage.watch({ args: ['--role', 'consumer'] });
  await stage.quiet();
  expect(await stage.tagsOf(churn)).toEqual([...ours, 'team-a']);
});
