import { expect, test } from 'vitest';
import {
  type AspectRecord,
  column,
  deprecated,
  mlModel,
  model,
  owned,
  record,
  tagged,
} from '../../dev/harness/estate.ts';
import type { Stage } from '../../dev/harness/stage.ts';
import { apiAt } from '../support/api.ts';
import { DAY, churn, mart, raw, without } from '../support/gate.ts';
import { amountIsClean, amountIsPii, base } from '../support/live-estate.ts';
import { groupOf, ingested, v } from '../support/registry.ts';
import { change, expectSilence, openStage, verdicts } from '../support/stage.ts';

const team = (name: string) => `urn:li:corpGroup:${name}`;
const withChannel = (name: string, slack: string) =>
  record(team(name), 'corpGroupInfo', { slack, admins: [], members: [], groups: [] });
const ownedBy = (name: string, ...owners: string[]) => [
  ...model(mlModel(name), [column(mart, 'spend')]),
  owned(mlModel(name), ...owners),
];
const user = (name: string) => `urn:li:corpuser:${name}@example.com`;
const USERS = Object.fromEntries(
  ['steward', 'builder', 'first', 'second'].map((name) => [`${name}@example.com`, `U${name.toUpperCase()}`]),
);

/** Version 1 serves and is sound. Version 2 is the candidate, and reads what the tests break. */
const registered = () => [
  ...without(base(), churn),
  owned(raw, user('steward')),
  ...[['contact', 1] as const, ['spend', 2] as const].flatMap(([input, n]) =>
    ingested(n, {
      customProperties: {
        ...(model(churn, [column(mart, input)])[1]!.value as { customProperties: object }).customProperties,
      },
    }),
  ),
  owned(groupOf(), user('builder')),
  serves(1),
];
const serves = (n: number) => tagged(v(n), 'urn:li:tag:mlflow_production');

async function alerting(
  records: AspectRecord[],
  settings: object = {},
  more: { policy?: object; server?: object } = {},
) {
  const stage = await openStage(
    records,
    {},
    { channels: ['#ml-alerts', '#fraud-ml', '#growth', '#on-call'], users: USERS },
  );
  const { token, apiUrl, appToken } = stage.slack;
  await stage.watch({
    config: {
      writeBack: { mode: 'off' },
      slack: { token, apiUrl, channel: '#ml-alerts', ...settings },
      server: more.server,
    },
    policy: more.policy,
    variables: 'buttons' in settings ? { SLACK_APP_TOKEN: appToken } : {},
  });
  await stage.quiet();
  if ('buttons' in settings) await expect.poll(() => stage.slack.socket.connections).toBe(1);
  return stage;
}

/** Gives what was posted since it was last asked: where, the title, and whom it disturbs. */
function timeline({ slack }: Stage) {
  let seen = 0;
  return () =>
    slack.posts.slice(seen, (seen = slack.posts.length)).map(({ channel, threadTs, isBroadcast, text, blocks }) => {
      const place = threadTs ? `${channel} thread${isBroadcast ? '+channel' : ''}` : channel;
      const mentions = JSON.stringify(blocks).match(/(?<=<)@\w+/g) ?? [];
      return [`${place}: ${text.split(':')[0]}`, ...mentions].join(' ');
    });
}

test("an alert goes to its team's channel in DataHub, and to the default where the app cannot post there", async () => {
  const stage = await alerting(
    [
      ...base(),
      ...ownedBy('fraud', team('fraud'), user('builder')),
      ...ownedBy('growth', team('growth')),
      ...ownedBy('closed', team('closed')),
      ...ownedBy('shut', team('shut')),
      ...ownedBy('handle', team('handle')),
      ...ownedBy('routed', team('fraud')),
      withChannel('fraud', 'Fraud-ML'),
      withChannel('growth', '#stale'),
      record(team('growth'), 'corpGroupEditableInfo', { slack: ' #growth ' }),
      withChannel('closed', '#not-invited'),
      withChannel('shut', '#nor-here'),
      withChannel('handle', '@someone'),
    ],
    { routes: [{ match: 'routed', channel: '#on-call' }] },
  );
  const news = timeline(stage);
  await change(stage, amountIsPii);
  expect(news().sort()).toEqual([
    '#fraud-ml: Blocked @UBUILDER',
    '#growth: Blocked',
    '#ml-alerts: Blocked',
    '#on-call: Blocked',
  ]);
  expect(stage.slack.posts.find(({ channel }) => channel === '#ml-alerts')!.text).toContain('4 models');

  // What began in one channel ends there, whatever DataHub says by then.
  await change(stage, withChannel('fraud', '#growth'), amountIsClean);
  expect(news().sort()).toEqual(
    ['#fraud-ml', '#growth', '#ml-alerts', '#on-call'].map((channel) => `${channel} thread: Resolved`),
  );

  // The mirror has the channels, so an outage of GMS changes none.
  stage.hub.intercept(({ path }) => (path.includes('schema-registry') ? undefined : 503));
  await stage.hub.upsertAll([deprecated(raw)]);
  await expect.poll(() => stage.slack.posts).toHaveLength(11);
  expect(news().sort()).toEqual(['#growth: Blocked @UBUILDER', '#ml-alerts: Blocked', '#on-call: Blocked']);
  expect(stage.watchers[0]!.errors).toEqual([]);

  const metrics = await (await fetch(`${stage.watchers[0]!.url}/metrics`)).text();
  expect(metrics).toContain('regate_team_verdicts{team="fraud",serving="unknown",verdict="block"} 2');
  expect(metrics).toContain('regate_team_coverage{team="growth",serving="unknown",level="columns"} 1');
});

test('a blocked candidate is quiet, and an alias that moves onto it is loud, even through a snooze', async () => {
  const stage = await alerting(registered(), { buttons: {} });
  const news = timeline(stage);
  await change(stage, amountIsPii);
  expect(news()).toEqual(['#ml-alerts: Blocked']);
  await stage.slack.people.press(stage.slack.messages[0]!, 'snooze', 'UFIRST');
  await expect.poll(() => JSON.stringify(stage.slack.messages[0])).toContain('snoozed by');
  await change(stage, serves(2));
  expect(news()).toEqual(['#ml-alerts thread+channel: Blocked, and now serving @USTEWARD @UBUILDER @UFIRST']);
  await change(stage, deprecated(mart));
  expect(news()).toEqual(['#ml-alerts: Blocked @UBUILDER']);
});

test('a route for serving versions takes over an alert on promotion, through an outage of Slack', async () => {
  const stage = await alerting(registered(), { routes: [{ serving: true, channel: '#on-call' }] });
  const news = timeline(stage);
  await change(stage, amountIsPii);
  expect(news()).toEqual(['#ml-alerts: Blocked']);
  stage.slack.failWith({ status: 500, times: 3 });
  await change(stage, serves(2));
  expect(news().sort()).toEqual(['#ml-alerts thread: Now serving', '#on-call: Blocked @USTEWARD @UBUILDER']);
  expect(stage.slack.messages[0]!.text).toMatch(/^Now serving.*still blocked/);
  await change(stage, amountIsClean);
  expect(news()).toEqual(['#on-call thread: Resolved']);
});

test('the thread hears who asked, approved, revoked and overrode, and why; nobody approves their own by another door', async () => {
  const token = 'the-token-of-the-first';
  const stage = await alerting(
    [...base(), amountIsPii],
    { buttons: { mayWaive: ['first@example.com', 'USECOND'] } },
    {
      policy: { approvals: { rules: 'PII' } },
      server: { tokens: { name: 'first@example.com', role: 'approver', token } },
    },
  );
  const { people, posts, whispers } = stage.slack;
  const api = await apiAt(stage.watchers[0]!.url!, token);
  const news = timeline(stage);
  const press = async (button: string, person: string) => {
    const before = whispers.length;
    await people.press(
      posts.findLast(({ text }) => text.includes('requested'))!,
      button,
      person,
    );
    await expect.poll(() => whispers.length).toBe(before + 1);
    await stage.quiet();
    return whispers.at(-1)!.text;
  };
  expect(news()).toEqual(['#ml-alerts: Blocked']);

  await people.press(posts[0]!, 'waive', 'UFIRST');
  await expect.poll(() => people.modals).toHaveLength(1);
  const expires = new Date(Date.now() + 30 * DAY).toISOString().slice(0, 10);
  await people.submit(people.modals[0]!, { reason: 'Assessed <!channel>', expires }, 'UFIRST');
  await stage.quiet();
  expect(news()).toEqual(['#ml-alerts thread+channel: Waiver requested']);
  expect(posts.at(-1)!.text).toMatch(
    /pii\/column at snowflake:raw#amount.*ufirst \(Slack UFIRST\) asks.*Assessed &lt;!channel&gt;/,
  );
  const [{ id }] = (await api.ok('/waivers')).waivers;
  expect(await api.refusal(`/waivers/${id}/approve`, { body: {} })).toMatch(/^403/);
  expect([await press('approve', 'UFIRST'), await press('approve', 'USTEWARD'), verdicts(stage)]).toEqual([
    expect.stringMatching(/^You asked for this/),
    expect.stringMatching(/^Only the people/),
    ['block'],
  ]);
  expect(await press('approve', 'USECOND')).toMatch(/^It is in force/);
  expect(news()).toEqual(['#ml-alerts thread: Waiver approved', '#ml-alerts thread: Waived']);

  // The alert is over, and its thread is still where this belongs.
  stage.slack.failWith({ status: 500, times: 2 });
  await api.ok(`/waivers/${id}/revoke`, { reason: 'Withdrawn' });
  await stage.quiet();
  expect(news()).toEqual(['#ml-alerts thread: Waiver revoked', '#ml-alerts: Blocked']);
  expect(posts.at(-2)).toMatchObject({
    threadTs: posts[0]!.ts,
    text: expect.stringMatching(/first@example.com ended.*Withdrawn/),
  });

  await api.ok('/overrides', { models: ['churn'], reason: 'Hotfix', expires: '1h' });
  await stage.quiet();
  expect(await press('approve', 'UFIRST')).toMatch(/^You asked for this/);
  await press('approve', 'USECOND');
  expect(news()).toEqual([
    '#ml-alerts thread+channel: Override requested',
    '#ml-alerts thread+channel: Override approved',
  ]);
});

test('the owner is reminded once of a waiver that is about to lapse, and not of one that nothing needs', async () => {
  const lapsing = (rule: string, days: number) => ({
    rule,
    by: 'privacy',
    reason: 'Assessed',
    expires: new Date(Date.now() + days * DAY).toISOString(),
  });
  const policy = { waivers: [lapsing('pii', 2), lapsing('deprecation', 4), lapsing('freshness', 1)] };
  const stage = await alerting(
    [...base(), amountIsPii, deprecated(raw), owned(churn, user('builder'))],
    {},
    { policy },
  );
  await expect.poll(() => stage.slack.posts).toHaveLength(1);
  await stage.quiet();
  expect(timeline(stage)()).toEqual(['#ml-alerts: A waiver lapses soon @UBUILDER']);
  expect(stage.slack.posts[0]!.text).toMatch(
    /pii at snowflake:raw#amount, for mlflow:churn, at \d{4}-.*privacy: Assessed/,
  );
  await stage.watchers[0]!.stop();
  await expectSilence(stage, () => stage.watch({ config: { writeBack: { mode: 'off' } }, policy }));
});
