import { expect, test } from 'vitest';
import {
  PII,
  assertion,
  assertionRun,
  column,
  deployment,
  deprecated,
  mlModel,
  model,
  owned,
  record,
  tagged,
} from '../../dev/harness/estate.ts';
import type { Stage } from '../../dev/harness/stage.ts';
import { DAY, churn, mart, raw } from '../support/gate.ts';
import { amountIsClean, amountIsPii, base } from '../support/live-estate.ts';
import { resynced } from '../support/operations.ts';
import { change, expectSilence, headlines, openStage, reportOf, verdicts } from '../support/stage.ts';
import { auditOf } from '../support/written.ts';

const reads = (name: string, more = {}) => model(mlModel(name), [column(mart, 'spend')], more);
const shown = (stage: Stage) => stage.slack.messages.map(({ text }) => text.split('. ')[0]);
const blocksOf = (message?: { blocks?: unknown[] }) => JSON.stringify(message?.blocks);
const day = (offset: number) => new Date(Date.now() + offset * DAY).toISOString().slice(0, 10);

async function alerting(records = base(), settings: object = {}, waits = { worse: '300ms', better: '300ms' }) {
  const stage = await openStage(
    records,
    {},
    { channels: ['#ml-alerts', '#fraud', '#urgent'], users: { 'steward@example.com': 'USTEWARD' } },
  );
  const { token, apiUrl, appToken } = stage.slack;
  const slack = { token, apiUrl, channel: '#ml-alerts', ...settings };
  await stage.watch({
    config: { writeBack: { mode: 'off' }, slack, waits },
    variables: 'buttons' in settings ? { SLACK_APP_TOKEN: appToken } : {},
  });
  await stage.quiet();
  if ('buttons' in settings) await expect.poll(() => stage.slack.socket.connections).toBe(1);
  return stage;
}

test('an alert says what, when, who, where and whom to ask; later news goes in its thread and edits it', async () => {
  const steward = 'urn:li:corpuser:s1';
  const stage = await alerting([
    ...base(),
    ...reads('churn', { deployments: [deployment('churn-live')] }),
    owned(raw, steward, 'urn:li:corpuser:gone@example.com'),
    record(steward, 'corpUserInfo', { active: true, displayName: 'Data Steward', email: 'steward@example.com' }),
  ]);
  await stage.hub.upsert(raw, amountIsPii.aspect, amountIsPii.value, { actor: steward });
  await stage.quiet();
  const [parent] = stage.slack.posts;
  for (const part of [
    /is labelled PII/,
    /Data Steward changed the column labels or descriptions of snowflake:raw at \d{4}-/,
    /Served at: sagemaker:churn-live/,
    /→ snowflake:mart#spend/,
    /Fix: Remove/,
    /Owner: `gone@example.com`, <@USTEWARD>/,
  ]) {
    expect(blocksOf(parent)).toMatch(part);
  }

  await change(stage, ...reads('late'));
  expect(shown(stage)).toEqual([
    'Blocked: pii at snowflake:raw#amount, 2 models',
    'Blocked: pii at snowflake:raw#amount, 1 more model',
  ]);
  stage.slack.failWith({ status: 500, editsOnly: true, times: 1 });
  await change(stage, amountIsClean);
  expect(shown(stage)[0]).toBe('Resolved: pii at snowflake:raw#amount, 2 models');
  expect(stage.slack.posts.map(({ threadTs }) => threadTs)).toEqual([undefined, parent?.ts, parent?.ts]);
  expect(blocksOf(stage.slack.posts[1])).not.toContain('<@');

  await change(stage, amountIsPii);
  expect(stage.slack.posts[3]).not.toHaveProperty('threadTs');
});

test('a flap inside the wait sends nothing', async () => {
  const stage = await alerting(base(), {}, { worse: '4s', better: '4s' });
  await stage.hub.upsertAll([amountIsPii]);
  await expect.poll(() => verdicts(stage)).toEqual(['pass', 'block']);
  await change(stage, amountIsClean);
  expect([verdicts(stage), stage.slack.attempts]).toEqual([['pass', 'block', 'pass'], 0]);
});

test('an assertion above forty models that fails twenty times is one alert, then one notice', async () => {
  const unique = 'urn:li:assertion:unique';
  const start = Date.now() - DAY;
  const stage = await alerting(
    [...base(), assertion(unique, raw), ...Array.from({ length: 39 }, (_, i) => reads(`m${i}`)).flat()],
    {},
    { worse: '3s', better: '3s' },
  );
  await change(stage, assertionRun(unique, raw, 'FAILURE', start));
  await expectSilence(stage, async () => {
    for (let i = 1; i < 20; i++) await stage.hub.upsertAll([assertionRun(unique, raw, 'FAILURE', start + i)]);
  });
  await change(stage, assertionRun(unique, raw, 'SUCCESS', start + 20));
  expect(headlines(stage)).toEqual([
    'Blocked: assertions at snowflake:raw, 40 models',
    'Resolved: assertions at snowflake:raw, 40 models',
  ]);
});

test('three hundred findings that Slack refuses as too long go out shorter, and the diff stays whole', async () => {
  const names = Array.from({ length: 300 }, (_, i) => `${'c'.repeat(200)}${i}`);
  const stage = await alerting([
    ...base(),
    record(mart, 'schemaMetadata', { ...base()[3]!.value, fields: names.map((fieldPath) => ({ fieldPath })) }),
    ...model(churn, [mart]),
  ]);
  stage.slack.failWith({ error: 'msg_blocks_too_long', times: 1 });
  const editableSchemaFieldInfo = names.map((fieldPath) => ({ fieldPath, globalTags: { tags: [{ tag: PII }] } }));
  await change(stage, record(mart, 'editableSchemaMetadata', { editableSchemaFieldInfo }));
  expect(stage.slack.posts.map(({ text, blocks }) => [text, blocks])).toEqual([
    [expect.stringMatching(/^300 root causes.*and 29\d more/s), undefined],
  ]);
  expect(stage.diffs.at(-1)?.findings.added).toHaveLength(300);
});

test('alerts go by route, and a channel that refuses holds up no other', async () => {
  const routes = [
    { match: { tag: 'lost' }, channel: '#missing' },
    { match: { tag: 'fraud' }, channel: '#fraud' },
    { severity: 'critical', channel: '#urgent' },
  ];
  const others = ['fraud', 'lost'].flatMap((name) => [...reads(name), tagged(mlModel(name), `urn:li:tag:${name}`)]);
  const stage = await alerting([...base(), ...others], { routes });
  const sent = () => stage.slack.posts.map(({ channel, text }) => `${channel} ${text.split(' at ')[0]}`).sort();

  await stage.hub.upsertAll([amountIsPii, deprecated(mart)]);
  await expect
    .poll(sent)
    .toEqual([
      '#fraud Blocked: deprecation',
      '#fraud Blocked: pii',
      '#ml-alerts Blocked: deprecation',
      '#urgent Blocked: pii',
    ]);
  expect(stage.watchers[0]?.errors).toEqual([expect.stringContaining('channel_not_found')]);

  // What began in one channel ends there, wherever the model would now be routed.
  await change(stage, tagged(mlModel('fraud')), amountIsClean, deprecated(mart, false));
  expect(sent().filter((line) => line.startsWith('#fraud Resolved'))).toHaveLength(2);
});

test('while GMS is down an alert keeps its route and its owners, and one whose route is unknown waits for it', async () => {
  const [risk, late] = ['urn:li:domain:7f3a', 'urn:li:domain:91bc'];
  const inDomain = (domain: string) => record(churn, 'domains', { domains: [domain] });
  const named = (domain: string, name: string) => record(domain, 'domainProperties', { name });
  const routes = [
    { match: { domain: 'Risk' }, channel: '#fraud' },
    { match: { domain: 'Late' }, channel: '#urgent' },
  ];
  const records = [
    inDomain(risk),
    named(risk, 'Risk'),
    named(late, 'Late'),
    ...[raw, mart].map((urn) => owned(urn, 'urn:li:corpuser:steward')),
  ];
  const stage = await alerting([...base(), ...records], { routes });
  await resynced(stage);
  const sent = () => stage.slack.posts.map(({ channel, text }) => `${channel} ${text.split(' at ')[0]}`);
  const down = () => stage.hub.intercept(({ path }) => (path.includes('schema-registry') ? undefined : 503));

  down();
  await stage.hub.upsertAll([deprecated(raw)]);
  await expect.poll(sent).toEqual(['#fraud Blocked: deprecation']);
  expect(blocksOf(stage.slack.messages[0])).toContain('`steward`');

  await stage.hub.upsertAll([inDomain(late), deprecated(raw, false), deprecated(mart)]);
  await expect.poll(() => stage.watchers[0]?.errors.join()).toContain('Cannot tell which route');
  await expect.poll(() => sent().slice(1)).toEqual(['#fraud Resolved: deprecation']);
  stage.hub.intercept(undefined);
  await expect.poll(() => sent().slice(2)).toEqual(['#urgent Blocked: deprecation']);
});

test('Retry-After is waited out, also by a watcher that starts meanwhile', async () => {
  const stage = await alerting();
  stage.slack.failWith({ retryAfter: 8, times: 1 });
  await stage.hub.upsertAll([amountIsPii]);
  await expect.poll(() => stage.slack.attempts).toBe(1);
  const refusedBy = Date.now();
  await stage.watchers[0]?.stop();
  await stage.watch({ config: { writeBack: { mode: 'off' } } });
  await stage.quiet();
  expect(stage.slack.attempts).toBe(2);
  expect(Number(stage.slack.posts[0]?.ts) * 1000).toBeGreaterThan(refusedBy + 6000);
});

test('acknowledging shows on the alert, and snoozing mutes it for a time without touching the verdict', async () => {
  const stage = await alerting([...base(), amountIsPii], { buttons: { snoozeFor: '8s' } });
  const { people, messages, socket } = stage.slack;
  expect(blocksOf(messages[0])).not.toContain('"action_id":"waive"');
  await people.press(messages[0]!, 'acknowledge', 'UONE');
  await expect.poll(() => blocksOf(messages[0])).toContain('acknowledged by <@UONE>');

  socket.refresh();
  await expect.poll(() => [socket.greetings, socket.connections]).toEqual([2, 1]);
  await people.press(messages[0]!, 'snooze', 'UTWO');
  await expect.poll(() => blocksOf(messages[0])).toContain('snoozed by <@UTWO>');
  await change(stage, ...reads('late'));

  const [acknowledged, snoozed] = await auditOf(stage);
  expect([acknowledged, snoozed]).toMatchObject([
    { kind: 'acknowledgement', by: 'uone (Slack UONE)' },
    { kind: 'snooze' },
  ]);
  expect(Number(messages[1]?.ts) * 1000).toBeGreaterThan(Date.parse(snoozed.time) + 6000);
  expect([verdicts(stage), blocksOf(messages[0])]).toEqual([
    ['block', 'block'],
    expect.not.stringContaining('snoozed by'),
  ]);
  expect(await stage.watchers[0]?.stop()).toBe(0);
});

test('only the people who may can waive, with a reason and an expiry, and the waiver covers just those models', async () => {
  const stage = await alerting([...base(), amountIsPii], { buttons: { mayWaive: 'steward@example.com' } });
  const { people, messages, posts, whispers } = stage.slack;
  await people.press(messages[0]!, 'waive', 'USTRANGER');
  await expect
    .poll(() => whispers)
    .toMatchObject([{ user: 'USTRANGER', text: expect.stringMatching(/^Only the people/) }]);
  await people.press(messages[0]!, 'waive', 'USTEWARD');
  await expect.poll(() => people.modals).toHaveLength(1);

  const submit = (reason: string, expires: string, user = 'USTEWARD') =>
    people.submit(people.modals[0]!, { reason, expires }, user);
  expect([
    await submit(' ', day(1)),
    await submit('Assessed', day(-1)),
    await submit('Assessed', day(92)),
    await submit('Assessed', day(1), 'USTRANGER'),
  ]).toMatchObject([
    { errors: { reason: expect.stringContaining('needs a reason') } },
    { errors: { expires: expect.stringContaining('90d') } },
    { errors: { expires: expect.any(String) } },
    { errors: { reason: expect.stringMatching(/^Only the people/) } },
  ]);
  expect(verdicts(stage)).toEqual(['block']);

  expect(await submit('Assessed', day(1))).toEqual({});
  await stage.quiet();
  expect(stage.diffs[1]).toMatchObject({ after: 'pass', cause: { kind: 'waiver' } });
  expect((await reportOf(stage, churn)).findings).toMatchObject([
    { waiver: { reason: 'Assessed', by: 'usteward (Slack USTEWARD)' } },
  ]);
  expect(shown(stage)[0]).toMatch(/^Waived/);
  expect((await auditOf(stage)).map(({ kind, outcome }) => `${kind} ${outcome}`)).toEqual([
    'waiver refused',
    'waiver refused',
    'waiver done',
  ]);

  await people.press(posts[0]!, 'snooze', 'UONE');
  await expect.poll(() => whispers[1]?.text).toMatch(/is over/);
  await change(stage, ...reads('late'));
  expect(stage.diffs[2]).toMatchObject({ model: mlModel('late'), after: 'block' });
});

test('a wrong app token is logged, and the alerts still go out', async () => {
  const stage = await openStage([...base(), amountIsPii]);
  const watcher = await stage.watch({ variables: { SLACK_APP_TOKEN: 'xapp-wrong' } });
  await stage.quiet();
  expect([watcher.errors, headlines(stage).length]).toEqual([
    [expect.stringMatching(/buttons are not connected.*invalid_auth.*SLACK_APP_TOKEN/)],
    1,
  ]);
});
