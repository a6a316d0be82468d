import { expect, onTestFinished, test } from 'vitest';
import { Damage, damage } from '../../dev/harness/damage.ts';
import {
  PII,
  column,
  dataJob,
  dataset,
  deprecated,
  job,
  mlModel,
  model,
  modelProperties,
  table,
  tagged,
  written,
} from '../../dev/harness/estate.ts';
import { Stage } from '../../dev/harness/stage.ts';
import { mirroredEntity, stateOf, storedVerdictOf } from '../../dev/harness/stored.ts';
import { project } from '../../src/core/facts/project.ts';
import { applyChanges } from '../../src/store/changes.ts';
import { allModels } from '../../src/store/verdicts.ts';
import { regate } from '../support/cli.ts';
import { DAY, churn, mart, raw } from '../support/gate.ts';
import { amountIsClean, amountIsPii, base } from '../support/live-estate.ts';
import { backUp, resynced, scrape, slackBehindProxy } from '../support/operations.ts';
import { change, expectSilence, headlines, openStage, verdicts, watching } from '../support/stage.ts';

const [side, other] = [dataset('side'), mlModel('other')];
const withOther = () => [...base(), ...table(side, ['x']), ...model(other, [side])];
const lastVerdicts = (stage: Stage) => Object.fromEntries(stage.diffs.map(({ model: urn, after }) => [urn, after]));
/** Each new state also takes the lease on writing. */
const writes = (stage: Stage) =>
  stage.hub.requests.filter(({ write, body }) => write && !body.includes('regate-writer')).length;
const titles = (stage: Stage) => headlines(stage).map((text) => text?.split(':')[0]);
const SUMMARY = 'Any earlier alert that is not listed here is no longer found.';

async function wipe(stage: Stage) {
  await stage.installation.redis.flushall();
  await stage.quiet();
}

test('a resync repairs every kind of lost event, counts just those, and is otherwise silent', async () => {
  const [unseen, erased, old] = [mlModel('unseen'), mlModel('erased'), dataset('old')];
  const stage = await watching([...withOther(), ...model(erased, [side]), ...table(old, ['x']), deprecated(old)]);
  const { hub, installation, watchers } = stage;
  const repairs = async () => (await scrape(watchers[0]!))['regate_repairs_total'];
  await expectSilence(stage, () => resynced(stage));
  expect(await repairs()).toBe(0);

  await hub.withoutEvents(async () => {
    await hub.upsertAll([amountIsPii, ...model(unseen, [mart]), job(dataJob('load'), [old], [side])]);
    await hub.hardDelete(erased);
    await hub.indexed();
  });
  await resynced(stage);
  expect(lastVerdicts(stage)).toEqual({ [churn]: 'block', [other]: 'block', [unseen]: 'block', [erased]: null });
  expect(stage.diffs.findLast((diff) => diff.model === churn)?.cause.kind).toBe('resync');
  expect(await repairs()).toBe(4);

  // This change's event arrives between the resync's read and its comparison.
  stage.hub.afterHandling(async ({ body }) => {
    if (!body.includes(raw) || !body.includes('schemaMetadata')) return;
    stage.hub.afterHandling(undefined);
    await hub.upsertAll([amountIsClean]);
  });
  await resynced(stage);
  expect([lastVerdicts(stage)[churn], await repairs()]).toEqual(['pass', 4]);

  await change(stage, modelProperties(other, [mart]));
  const state = await stateOf(installation);
  expect(await allModels(state)).toContain(erased);
  await new Damage(state).dropDiff((await storedVerdictOf(installation, erased)).lastChange!.diffId);
  await resynced(stage);
  // Only the marks that guard against replays of its events are left.
  expect(await installation.redis.keys(`*${erased}`)).toHaveLength(1);
  expect(await mirroredEntity(installation, old)).toBeUndefined();
  await change(stage, deprecated(old, false), tagged(old, PII));
  await change(stage, modelProperties(other, [side]));
  expect(stage.diffs.at(-1)?.findings.added.map(({ rule }) => rule)).toEqual(['pii']);
});

test('a resync takes back a write that DataHub no longer has, once it must have been indexed', async () => {
  const stage = await watching(
    base().map((each) =>
      each.urn === mart && each.aspect === 'operation' ? written(mart, Date.now() - 50 * DAY) : each,
    ),
  );
  const state = await stateOf(stage.installation);
  const point = (time: number) => {
    const now = Date.now();
    return applyChanges(state, [
      { urn: mart, time, updates: project(mart, 'operation', written(mart, now).value, { prefix: 'regate', now }) },
    ]);
  };
  await point(Date.now());
  await resynced(stage);
  await point(Date.now() - DAY);
  await resynced(stage);
  expect(verdicts(stage)).toEqual(['warn', 'pass', 'warn']);
});

test('with write-back, a wipe is silent where nothing differs, and one digest where something does', async () => {
  const third = mlModel('third');
  const stage = await watching([...withOther(), ...model(third, [column(mart, 'contact')]), amountIsPii]);
  const [alert] = stage.slack.posts;
  const before = writes(stage);
  await wipe(stage);
  expect(stage.watchers[0]?.errors).toEqual([expect.stringMatching(/^Redis was wiped/)]);
  expect(stage.diffs.map(({ cause }) => cause.kind).slice(2, 4)).toEqual(['first-check', 'rebuild']);
  expect([stage.slack.posts.length, writes(stage)]).toEqual([1, before]);

  await change(stage, amountIsClean);
  expect(stage.slack.posts[1]).toMatchObject({ threadTs: alert?.ts, text: expect.stringMatching(/^Resolved/) });

  await change(stage, amountIsPii);
  await stage.watchers[0]?.stop();
  await stage.installation.redis.flushall();
  await stage.hub.hardDelete(churn);
  await stage.hub.upsertAll([deprecated(side), modelProperties(third)]);
  await stage.watch();
  await stage.quiet();
  expect(titles(stage)).toEqual(['Blocked', 'Resolved', 'Blocked', 'State rebuilt']);
  const { text } = stage.slack.posts[3]!;
  for (const line of [/Blocked: deprecation at \S*side/, /No longer watched: pii/, /Could not check: \w+ at \S*third/])
    expect(text).toMatch(line);
  expect(text).toContain(SUMMARY);

  await stage.watchers[1]?.stop();
  const record = () => stage.hub.aspect('urn:li:platformResource:regate-alerts.index', 'platformResourceInfo');
  expect(record()).toBeDefined();
  await regate(['clean', '--confirm'], { DATAHUB_GMS_URL: stage.hub.url, REGATE_STATE_DIR: stage.folder });
  expect(record()).toBeUndefined();
});

test('without write-back, each loss is one message that lists all that is open, whether or not a watcher saw it', async () => {
  const config = { writeBack: { mode: 'off' } };
  const stage = await watching([...withOther(), amountIsPii, deprecated(side)], { config });
  await wipe(stage);
  await stage.watchers[0]?.stop();
  await stage.installation.redis.flushall();
  await stage.hub.upsertAll([amountIsClean]);
  await stage.watch({ config });
  await stage.quiet();

  const goBack = await backUp(stage);
  await change(stage, amountIsPii);
  await stage.watchers[1]?.stop();
  await goBack();
  await stage.hub.upsertAll([amountIsClean]);
  await stage.watch({ config });
  await expect.poll(() => titles(stage).length).toBe(6);

  expect(titles(stage)).toEqual(['Blocked', 'Blocked', 'State rebuilt', 'State rebuilt', 'Blocked', 'State rebuilt']);
  const digests = stage.slack.posts
    .filter(({ text }) => text.startsWith('State rebuilt'))
    .map(({ text }) => [text.includes(SUMMARY), /: pii/.test(text), /: deprecation/.test(text)]);
  expect(digests).toEqual([
    [true, true, true],
    [true, false, true],
    [true, false, true],
  ]);
});

test('an alert that was not yet in the record when Redis was wiped is not left standing', async () => {
  const stage = await watching();
  stage.hub.intercept(({ body }) =>
    body.includes('platformResource') && body.includes('proposals') ? 503 : undefined,
  );
  await stage.hub.upsertAll([amountIsPii]);
  await expect.poll(() => stage.watchers[0]?.errors).toEqual([expect.stringMatching(/^Cannot record alerts/)]);
  await stage.hub.withoutEvents(() => stage.hub.upsertAll([amountIsClean]));
  await stage.installation.redis.flushall();
  stage.hub.intercept(undefined);
  await stage.quiet();
  expect(titles(stage)).toEqual(['Blocked', 'State rebuilt']);
  expect(stage.slack.posts[1]?.text).toContain(`${SUMMARY}\nNothing is open.`);
});

test('a risk that returns during an unseen wipe is told, though the record never heard that it was resolved', async () => {
  const stage = await watching([...base(), amountIsPii]);
  stage.hub.intercept(({ body }) =>
    body.includes('platformResource') && body.includes('proposals') ? 503 : undefined,
  );
  await stage.hub.upsertAll([amountIsClean]);
  await expect.poll(() => titles(stage)).toEqual(['Blocked', 'Resolved']);
  await stage.watchers[0]?.stop('SIGKILL');
  await stage.installation.redis.flushall();
  stage.hub.intercept(undefined);
  await stage.hub.upsertAll([amountIsPii]);
  await stage.watch();
  await stage.quiet();
  expect(stage.slack.posts.slice(2).map(({ text }) => text)).toEqual([
    expect.stringMatching(/^State rebuilt.*Blocked: pii/s),
  ]);
});

test('with the HTTP feed and no record, an empty state repeats what is open and says that nothing else is', async () => {
  const stage = await Stage.open({ datahub: { indexLagMs: 100 } });
  onTestFinished(() => stage.close());
  await stage.hub.upsertAll([...base(), amountIsPii]);
  await stage.hub.indexed();
  const config = { writeBack: { mode: 'off' } };
  for (let starts = 0; starts < 2; starts++) {
    const watcher = await stage.watch({ config });
    await stage.quiet();
    await watcher.stop();
  }
  expect(titles(stage)).toEqual(['regate has started', 'Blocked']);
  expect(stage.slack.posts[0]?.text).toContain('Any earlier alert that it does not repeat is no longer found.');
});

test('a Redis that goes back in time replays no flap, and is silent if a watcher saw it', async () => {
  const stage = await watching();
  const goBack = await backUp(stage);
  for (const each of [amountIsPii, amountIsClean, amountIsPii]) await change(stage, each);

  await goBack();
  await expect.poll(() => verdicts(stage).length).toBe(5);
  await stage.quiet();
  await stage.watchers[0]?.stop();
  await goBack();
  await stage.watch();
  await expect.poll(() => verdicts(stage).length).toBe(6);
  await stage.quiet();
  await change(stage, amountIsClean);

  expect(verdicts(stage)).toEqual(['pass', 'block', 'pass', 'block', 'block', 'block', 'pass']);
  expect(titles(stage)).toEqual(['Blocked', 'Resolved', 'Blocked', 'State rebuilt', 'Resolved']);
  for (const { errors } of stage.watchers) expect(errors).toContainEqual(expect.stringMatching(/^Redis has gone back/));
});

test("Slack's last word is right after a kill between its accept and our record, and after a paused process's late post", async () => {
  const stage = await openStage();
  const slack = await slackBehindProxy(stage);
  const config = { slack: slack.settings, writeBack: { mode: 'off' } };
  const sinks = () => stage.watch({ config, args: ['--role', 'sinks'] });
  const lapse = async () => (await damage(stage.installation)).lapseLeases('slack', 'diffs');
  await stage.watch({ config, args: ['--role', 'consumer', '--role', 'gate'] });
  const killed = await sinks();
  await stage.quiet();

  const accepted = slack.holdNextPost('after');
  await stage.hub.upsertAll([amountIsPii]);
  await accepted.held;
  await killed.stop('SIGKILL');
  await stage.hub.upsertAll([amountIsClean]);
  await lapse();
  const paused = await sinks();
  await stage.quiet();
  expect(titles(stage)).toEqual(['Blocked', 'Resolved']);

  const late = slack.holdNextPost('before');
  await stage.hub.upsertAll([amountIsPii]);
  await late.held;
  paused.signal('SIGSTOP');
  await stage.hub.upsertAll([amountIsClean]);
  await lapse();
  await sinks();
  await stage.quiet();
  late.release();
  await expect.poll(() => titles(stage).slice(2)).toEqual(['Resolved', 'Blocked']);
  paused.signal('SIGCONT');
  await expect.poll(() => titles(stage).slice(2)).toEqual(['Resolved', 'Blocked', 'Resolved']);
});
