import { WebClient } from '@slack/web-api';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { type StandInSlack, startSlack } from '../../dev/slack/stand-in.ts';

const channel = '#ml-alerts';
const section = (text: string) => ({ type: 'section', text: { type: 'mrkdwn', text } });

let slack: StandInSlack;
beforeEach(async () => {
  slack = await startSlack();
});
afterEach(() => slack.stop());

function client(token = slack.token) {
  return new WebClient(token, { slackApiUrl: slack.apiUrl, retryConfig: { retries: 0 }, rejectRateLimitedCalls: true });
}

function postJson(url: string, body: object) {
  const headers = { 'content-type': 'application/json', authorization: `Bearer ${slack.token}` };
  return fetch(url, { method: 'POST', headers, body: JSON.stringify(body) });
}

test("Slack's own client can post, reply and edit", async () => {
  expect((await client().auth.test()).ok).toBe(true);
  const { ts = '', channel: id = '' } = await client().chat.postMessage({
    channel,
    text: 'blocked',
    blocks: [section('a')],
  });
  await client().chat.postMessage({ channel: id, thread_ts: ts, text: 'cleared' });
  await client().chat.update({ channel: id, ts, text: 'was blocked', blocks: [section('b')] });

  expect(slack.messages).toEqual([
    { channel, channelId: id, ts, text: 'was blocked', blocks: [section('b')], via: 'api' },
    { channel, channelId: id, ts: expect.any(String), threadTs: ts, text: 'cleared', via: 'api' },
  ]);
  await expect(client().chat.update({ channel, ts, text: 'by name' })).rejects.toThrow('channel_not_found');
  await expect(client().chat.update({ channel: id, ts: '1.0', text: 'gone' })).rejects.toThrow('message_not_found');
  await expect(client().chat.update({ channel: id, ts, text: 'é'.repeat(2_001) })).rejects.toThrow('msg_too_long');
  await expect(client('xoxb-other').auth.test()).rejects.toThrow('invalid_auth');
});

test.each([
  ['channel_not_found', { channel: '#elsewhere', text: 'x' }],
  ['no_text', { channel }],
  ['invalid_blocks', { channel, blocks: [section('x'.repeat(3_001))] }],
  ['invalid_blocks', { channel, blocks: Array.from({ length: 51 }, () => section('x')) }],
  ['msg_blocks_too_long', { channel, blocks: Array.from({ length: 5 }, () => section('x'.repeat(3_000))) }],
])('refuses with status 200 and %s (%#)', async (error, message) => {
  const response = await postJson(`${slack.apiUrl}chat.postMessage`, message);
  expect([response.status, await response.json()]).toEqual([200, { ok: false, error }]);
  expect([slack.attempts, slack.messages]).toEqual([1, []]);
});

test('a webhook answers in plain text, and fails as often as it is told to', async () => {
  slack.failWith({ retryAfter: 7, times: 1 });
  const limited = await postJson(slack.webhookUrl, { text: 'blocked' });
  expect([limited.status, limited.headers.get('retry-after')]).toEqual([429, '7']);

  expect(await (await postJson(slack.webhookUrl, { text: 'blocked' })).text()).toBe('ok');
  expect(slack.messages).toMatchObject([{ channel, text: 'blocked', via: 'webhook' }]);
  expect(slack.attempts).toBe(2);
});
