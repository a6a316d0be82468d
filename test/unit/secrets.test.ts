import { expect, onTestFinished, test, vi } from 'vitest';
import { serve } from '../../dev/services/http-server.ts';
import { readConfiguration, watchSettingsOf } from '../../src/config/config.ts';
import { keepWebhooksSecret } from '../../src/config/webhook-secrets.ts';
import { SetupError, reasonOf } from '../../src/core/support/errors.ts';
import { keepSecret, scrub, scrubJsonLine } from '../../src/core/support/secrets.ts';
import { GmsHttp } from '../../src/datahub/gms/http.ts';
import { scratchFile, scratchFolder } from '../support/gate.ts';

const settings = async (file: string, variables = {}) =>
  watchSettingsOf(await readConfiguration(scratchFile('regate.yaml', file), { HOME: scratchFolder(), ...variables }));

test('every secret in the file and the variables is masked, also one that another overrides', async () => {
  const file = `
datahub: { token: hidden-01 }
kafka:
  sasl: { username: visible-user, password: hidden-02 }
  tls: { passphrase: hidden-03 }
  schemaRegistryUserInfo: key:hidden-04
redis:
  url: rediss://:hidden%2D05@main
  password: hidden-06
  tls: { passphrase: hidden-07 }
  sentinel: { addresses: 'a:1', password: hidden-08 }
slack:
  token: hidden-09
  webhookUrl: https://hooks.example/hidden-10
  routes: { severity: high, webhookUrl: 'https://hooks.example/hidden-11' }
  channel: C1
  buttons: { appToken: hidden-12 }
diffs: { webhookUrl: 'https://hooks.example/?key=hidden-13', webhookSecret: hidden-14-and-longer }
`;
  const variables = {
    DATAHUB_GMS_TOKEN: 'hidden-15',
    KAFKA_PROPERTIES_SASL_PASSWORD: 'hidden-16',
    REDIS_PASSWORD: 'hidden-17',
  };
  keepWebhooksSecret(await settings(file, variables));
  // The default webhook is in use only where there is no bot.
  keepWebhooksSecret(await settings('', { SLACK_WEBHOOK_URL: 'https://hooks.example/hidden-10' }));

  const quoted = `${file} ${JSON.stringify(variables)} hidden-04 hidden-05 /hidden-11 ${btoa('key:hidden-04')}`;
  for (const text of [
    scrub(quoted),
    reasonOf(new Error('', { cause: new Error(quoted) })),
    new SetupError(quoted).stack,
  ]) {
    expect(text).not.toMatch(/hidden|aGlkZGVu/);
    expect(text).toContain('visible-user');
  }
});

test.for([
  ['a short token', 'a.c+123', ''],
  ['a token where the quote is cut', 'token-that-the-cut-would-halve', 'x'.repeat(270)],
])('%s is not printed when GMS quotes it back', async ([, token, padding]) => {
  const server = await serve(({ headers }) => ({
    status: 400,
    body: { message: `${padding} Bad: ${headers.authorization}.` },
  }));
  onTestFinished(() => server.stop());
  const { gms } = await settings('', { DATAHUB_GMS_URL: server.url, DATAHUB_GMS_TOKEN: token });
  await expect(new GmsHttp(gms).send('/config')).rejects.toThrow('Bad: Bearer [secret].)');
});

test("a short secret is masked in a library's error, and our own words stay whole", () => {
  keepSecret('valkey');
  expect(reasonOf(new Error('AUTH valkey, Bearer%20valkey, valkeys'))).toBe(
    'AUTH [secret], Bearer%20[secret], valkeys',
  );
  expect(new SetupError('Install valkey-server.').message).toBe('Install valkey-server.');
});

test('a line of JSON stays JSON, whatever the secret', () => {
  const [quotes, digits] = [keepSecret('a"b\\c\nd e/f'), keepSecret('123456789')];
  const line = JSON.stringify({
    count: 1_234_567_890,
    nested: { [digits]: `${quotes} ${encodeURIComponent(quotes)}` },
  });
  expect(JSON.parse(scrubJsonLine(line))).toEqual({
    count: 1_234_567_890,
    nested: { '[secret]': '[secret] [secret]' },
  });
});

test.for([
  'password: *unread',
  'password: |unread',
  'password: >unread',
  'password: !unread',
  'password: !unread!unread x',
  'password: !unread! x',
  'password: !<unread x',
  'password: &unread',
  'password: @unread',
  'password: "\\Unread"',
  'password: "\\xunread"',
  'password: "a" unread',
  "password: 'a'unread'",
  'password: a: unread',
  'password: ]unread',
  'password: {{unread}}',
  'password: [unread]',
  'password:unread',
  '{ password:unread }',
  '{ password: a,unread }',
  '{ {unread}: a }',
  'url: redis://:unread@',
  'url: redis://a:1/unread@host',
  'url: redis://a:1#unread@host',
  'url: redis://a:1?unread@host',
  'url: redis://:unread%@host',
  'tls: { key: -----BEGIN PRIVATE KEY----- unread }',
])('the error for %j does not quote it', async (line) => {
  const warn = vi.spyOn(process, 'emitWarning');
  const message = await settings(`redis:\n  ${line}`).then(
    () => 'accepted',
    (error) => error.message,
  );
  expect(message).toMatch(/regate\.yaml(:\d+)?: /);
  expect(message).not.toMatch(/nread|\\xun/);
  expect(warn).not.toHaveBeenCalled();
});
