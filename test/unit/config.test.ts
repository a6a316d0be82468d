import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { readConfiguration, watchSettingsOf } from '../../src/config/config.ts';
import { secureContexts } from '../../src/util/tls.ts';
import { scratchFile, scratchFolder } from '../support/gate.ts';

async function settings(variables = {}, file = '', datahubenv?: string) {
  const HOME = scratchFolder();
  if (datahubenv) scratchFile('.datahubenv', datahubenv, HOME);
  return watchSettingsOf(await readConfiguration(scratchFile('regate.yaml', file), { HOME, ...variables }));
}

const bot = { SLACK_BOT_TOKEN: 'xoxb-1', SLACK_CHANNEL: 'C1' };
const saved = 'gms:\n  server: https://saved.example/gms\n  token: saved-token\n';

test("with nothing set, it is DataHub's quickstart and writes nothing", async () => {
  expect(await settings()).toMatchObject({
    gms: { url: 'http://localhost:8080', token: undefined },
    kafka: {
      brokers: ['localhost:9092'],
      registry: { url: 'http://localhost:8080/schema-registry/api' },
      topics: { versioned: 'MetadataChangeLog_Versioned_v1', timeseries: 'MetadataChangeLog_Timeseries_v1' },
    },
    redis: { connection: undefined, folder: expect.stringMatching(/\.local\/state\/regate$/) },
    writeBack: { mode: 'dry-run' },
    slack: undefined,
    waits: { worse: 10_000, better: 60_000 },
  });
});

test("the page's public address comes from the variable or the file, and can take a query", async () => {
  const file = 'server: { publicUrl: "https://file.example/regate" }';
  expect((await settings({}, file)).server.publicUrl).toBe('https://file.example/regate');
  expect((await settings({ REGATE_PUBLIC_URL: 'http://env.example' }, file)).server.publicUrl).toBe(
    'http://env.example',
  );
  await expect(settings({ REGATE_PUBLIC_URL: 'https://env.example/?a=b' })).rejects.toThrow(
    /REGATE_PUBLIC_URL: .*after its path/,
  );
});

test('the example configuration spells out the defaults', async () => {
  const HOME = scratchFolder();
  const example = await watchSettingsOf(await readConfiguration('config/regate.example.yaml', { HOME }));
  expect(example).toEqual(await settings({ HOME }));
});

test.for<[string, object, string, object]>([
  ['~/.datahubenv', {}, '', { url: 'https://saved.example/gms', token: 'saved-token' }],
  [
    'the file, without the saved token',
    {},
    'datahub: { url: "http://file.example" }',
    { url: 'http://file.example', token: undefined },
  ],
  [
    'a variable over the file',
    { DATAHUB_GMS_URL: 'http://env.example', DATAHUB_GMS_TOKEN: 't\n' },
    'datahub: { url: "http://file.example" }',
    { url: 'http://env.example', token: 't' },
  ],
  [
    'host and port over the URL, as in the CLI',
    { DATAHUB_GMS_URL: 'http://env.example', DATAHUB_GMS_HOST: 'gms', DATAHUB_GMS_PORT: '81' },
    '',
    { url: 'http://gms:81' },
  ],
  [
    "the URL over Kubernetes' port variable",
    { DATAHUB_GMS_URL: 'http://env.example', DATAHUB_GMS_HOST: 'gms', DATAHUB_GMS_PORT: 'tcp://gms:8080' },
    '',
    { url: 'http://env.example' },
  ],
  [
    'the default when told to skip the saved one',
    { DATAHUB_SKIP_CONFIG: 'true', DATAHUB_GMS_URL: '' },
    '',
    { url: 'http://localhost:8080' },
  ],
])('GMS comes from %s', async ([, variables, file, gms]) => {
  expect((await settings(variables, file, saved)).gms).toEqual(gms);
});

test('brokers may be a comma list with schemes', async () => {
  expect((await settings({ KAFKA_BOOTSTRAP_SERVER: 'http://a:9092, SASL_SSL://b:9093' })).kafka.brokers).toEqual([
    'a:9092',
    'b:9093',
  ]);
});

const user = { KAFKA_PROPERTIES_SASL_USERNAME: 'u', KAFKA_PROPERTIES_SASL_PASSWORD: 'p' };

test.for<[string, object, string, object]>([
  ['nothing', {}, '', { tls: undefined, sasl: undefined, registry: { isGlue: false } }],
  ['a user, which turns TLS on', user, '', { tls: {}, sasl: { mechanism: 'PLAIN', username: 'u', password: 'p' } }],
  [
    'a protocol, which has the last word',
    { ...user, KAFKA_PROPERTIES_SECURITY_PROTOCOL: 'plaintext' },
    'kafka: { tls: { ca: a } }',
    { tls: undefined, sasl: undefined },
  ],
  [
    'a path in a variable',
    { KAFKA_PROPERTIES_SSL_CA_LOCATION: 'a.pem' },
    'kafka: { tls: { ca: b.pem } }',
    { tls: { ca: { path: resolve('a.pem') } }, sasl: undefined },
  ],
  [
    "PEM files beside Java's stores",
    {
      KAFKA_PROPERTIES_SSL_TRUSTSTORE_LOCATION: '/t.jks',
      KAFKA_PROPERTIES_SSL_KEYSTORE_LOCATION: '/k.jks',
      KAFKA_PROPERTIES_SSL_KEY_PASSWORD: 'java',
    },
    'kafka: { tls: { ca: /ca.pem, certificate: /c.pem, key: /k.pem } }',
    { tls: { ca: { path: '/ca.pem' }, key: { path: '/k.pem' }, keystore: undefined } },
  ],
  [
    "DataHub Actions' way to MSK",
    { KAFKA_PROPERTIES_SASL_MECHANISM: 'OAUTHBEARER', AWS_REGION: 'a', AWS_DEFAULT_REGION: 'b' },
    '',
    { tls: {}, sasl: { mechanism: 'AWS_MSK_IAM', region: 'a' } },
  ],
  [
    'a password with a colon',
    { KAFKA_PROPERTIES_BASIC_AUTH_USER_INFO: 'k:s:t' },
    '',
    { registry: { auth: { username: 'k', password: 's:t' } } },
  ],
  ['Glue', { SCHEMA_REGISTRY_TYPE: 'AWS_GLUE' }, '', { registry: { isGlue: true } }],
])("Kafka's security is read from %s", async ([, variables, file, kafka]) => {
  expect((await settings(variables, file)).kafka).toMatchObject(kafka);
});

test.for<[string, string, RegExp]>([
  ['ca', '\xfe\xed\xfe\xed', /is a JKS file.*`keytool -list -rfc -keystore /],
  ['keystore', '\xfe\xed\xfe\xed', /is a JKS file.*`keytool -importkeystore .* -deststoretype PKCS12`/],
  ['ca', 'text', /holds no PEM certificate/],
  ['keystore', 'text', /cannot use /],
])('a %s that holds %j is refused', async ([key, content, message]) => {
  const path = join(scratchFolder(), 'store');
  writeFileSync(path, content, 'latin1');
  const { tls } = (await settings({}, `kafka: { tls: { ${key}: ${path} } }`)).kafka;
  expect(() => secureContexts(tls!)).toThrow(new RegExp(`^kafka.tls.${key}: .*${message.source}`));
});

test.for<[object, string, RegExp]>([
  [
    { KAFKA_PROPERTIES_SASL_MECHANISM: 'GSSAPI' },
    '',
    /^KAFKA_PROPERTIES_SASL_MECHANISM: GSSAPI \(Kerberos\) is not supported/,
  ],
  [{}, 'kafka: { sasl: { mechanism: SCRAM-SHA-1 } }', /kafka.sasl.mechanism: expected one of PLAIN, SCRAM-SHA-256/],
  [{ KAFKA_PROPERTIES_SECURITY_PROTOCOL: 'SASL_SSL' }, '', /SASL needs a user and a password/],
  [{ KAFKA_PROPERTIES_SASL_USERNAME: 'u' }, '', /SASL needs a user and a password/],
  [{ KAFKA_PROPERTIES_SASL_MECHANISM: 'AWS_MSK_IAM' }, '', /needs a region; set AWS_REGION/],
  [{ KAFKA_PROPERTIES_BASIC_AUTH_USER_INFO: 'key' }, '', /USER_INFO: expected user:password/],
  [{}, 'kafka: { tls: { certificate: c.pem } }', /kafka.tls.certificate needs the certificate's key/],
  [{}, 'redis: { password: 0123 }', /redis.password: expected text; put it in quotes/],
  [{ REDIS_URL: 'redis://a', REDIS_CA_FILE: 'ca.pem' }, '', /REDIS_CA_FILE is set, but TLS is off/],
  [{ REDIS_SENTINELS: 'a:26379' }, '', /Sentinels need the name of the primary/],
  [
    { DATAHUB_GMS_URL: 'localhost:8080' },
    '',
    /^DATAHUB_GMS_URL: expected an address that starts with http:\/\/ or https:\/\/\.$/,
  ],
  [{ KAFKA_BOOTSTRAP_SERVER: 'broker' }, '', /^KAFKA_BOOTSTRAP_SERVER: expected host:port/],
  [{ REDIS_URL: 'localhost:6379' }, '', /^REDIS_URL: expected an address that starts with redis:/],
  [{ DATAHUB_GMS_TOKEN: 'Bearer secret' }, '', /^DATAHUB_GMS_TOKEN: a token cannot hold spaces or line breaks\.$/],
  [{ SLACK_BOT_TOKEN: 'xoxb-1' }, '', /bot token but no channel/],
  [{}, 'slack:\n  token: xoxb-1\n  channel: #alerts', /regate\.yaml:3: slack\.channel: .*quotes/],
  [{}, 'kafka:\n  broker: a:1', /regate\.yaml:2: kafka\.broker: unknown key \(did you mean brokers\?\)/],
  [{}, 'policy:', /:1: policy: has no value/],
  [{}, 'writeBack:\n  mode: yes', /:2: writeBack\.mode: expected one of off, dry-run, apply/],
  [bot, 'slack:\n  routes:\n    - severity: high', /:3: .*a route needs either channel or webhookUrl/],
  [bot, 'slack:\n  routes:\n    - channel: C2', /:3: .*a route needs match, severity or serving/],
  [{}, 'slack:\n  routes: { severity: high, webhookUrl: "https://hooks.example/1" }', /routes but no default/],
  [bot, 'slack:\n  buttons: { mayWaive: U012AB3CD }', /mayWaive needs buttons; set SLACK_APP_TOKEN/],
  [bot, 'slack:\n  buttons: { appToken: xapp-1, mayWaive: steward }', /:2: .*expected a Slack user id/],
  [{ SLACK_APP_TOKEN: 'xapp-1' }, '', /buttons need a bot token too/],
  [{ REGATE_WEBHOOK_URL: 'https://hooks.example/1' }, '', /needs a secret to sign with/],
  [{ REGATE_WEBHOOK_URL: 'https://hooks.example/1', REGATE_WEBHOOK_SECRET: 'short' }, '', /^REGATE_WEBHOOK_SECRET: /],
])('%j with %j is refused', async ([variables, file, message]) => {
  await expect(settings(variables, file)).rejects.toThrow(message);
});

test("with the HTTP feed, Kafka's variables may name what regate cannot use", async () => {
  const variables = { HOME: scratchFolder(), KAFKA_PROPERTIES_SASL_MECHANISM: 'GSSAPI' };
  const read = async (more: object) => watchSettingsOf(await readConfiguration(undefined, { ...variables, ...more }));
  await expect(read({})).rejects.toThrow(/Kerberos/);
  expect((await read({ REGATE_SOURCE: 'http' })).source).toBe('http');
});

test.for([
  [undefined, 'gms-token'],
  ['https://hub.example/api/gms/schema-registry/api/', 'gms-token'],
  ['https://registry.example', undefined],
  ['https://hub.example:8081', undefined],
])('with the registry at %s, it is sent the token %s', async ([address, token]) => {
  const gms = { DATAHUB_GMS_URL: 'https://hub.example/api/gms', DATAHUB_GMS_TOKEN: 'gms-token' };
  const { kafka } = await settings({ ...gms, SCHEMA_REGISTRY_URL: address });
  expect(kafka.registry).toMatchObject({ token, isDefault: address === undefined });
});

const secret = 'a-secret-of-enough-length';
const oidc = 'issuer: "https://id.example", clientId: regate';

test.for<[string, RegExp]>([
  [`server: { tokens: [{ name: ci, role: admin, token: ${secret} }] }`, /role: expected one of viewer, approver/],
  ['server: { tokens: [{ name: ci, role: viewer, token: short }] }', /token: a secret needs 16 characters/],
  [
    'server: { tokens: [{ name: ci, role: viewer, token: $CI_TOKEN }] }',
    /token of ci is in CI_TOKEN, which is not set/,
  ],
  ['server: { tokens: [{ name: ci, role: viewer, token: $(A_LONG_VARIABLE_NAME) }] }', /expected \$NAME or/],
  [
    `server: { token: ${secret}, tokens: [{ name: ci, role: viewer, token: ${secret} }] }`,
    /same token as REGATE_API_TOKEN/,
  ],
  [
    `server: { tokens: [{ name: ci, role: viewer, token: ${secret} }, { name: CI, role: viewer, token: ${secret}2 }] }`,
    /two tokens named CI/,
  ],
  [`server: { oidc: { ${oidc}, roles: { viewer: staff } } }`, /set REGATE_PUBLIC_URL/],
  [`server: { oidc: { ${oidc}, roles: {} } }`, /name the groups of at least one role/],
  ['server: { oidc: { issuer: "http://id.example", clientId: a, roles: { viewer: a } } }', /issuer: .*https/],
  ['server: { token: "${REGATE_API_TOKEN}" }', /server\.token: a variable is not expanded here/],
  ['server: { token: $THE_TOKEN_OF_THE_API }', /server\.token: a variable is not expanded here/],
  ['datahub: { token: "${DATAHUB_GMS_TOKEN}" }', /datahub\.token: a variable is not expanded here/],
  [`server: { oidc: { ${oidc}, clientSecret: $(SECRET), roles: { viewer: a } } }`, /clientSecret: a variable is not/],
  ['server: { tokens: [{ name: ci, role: viewer, token: ${CI_TOKEN} }] }', /between braces, \$\{NAME\} needs quotes/],
  [
    `server: { oidc: { ${oidc}, roles: { viewer: 284739201847362817 } } }`,
    /viewer\.0: expected text; put it in quotes/,
  ],
  ['alertmanager: { url: "alertmanager:9093" }', /alertmanager\.url.*starts with http/],
  ['alertmanager: { url: "http://am", labels: { team: x } }', /regate sets this label itself/],
  ['alertmanager: { url: "http://am", username: a }', /needs both/],
  ['slack: { routes: [{ serving: maybe, channel: a }] }', /serving.*expected one of true, false, unknown/],
])('the configuration %s is refused', async ([file, message]) => {
  await expect(settings({}, file)).rejects.toThrow(message);
});

test('a route takes serving beside its match or inside it', async () => {
  const { slack } = await settings(
    bot,
    'slack: { routes: [{ serving: [true, Unknown], channel: a }, { match: { serving: false }, channel: b }] }',
  );
  expect(slack?.routes).toEqual([
    { serving: [true, null], to: { channel: 'a' } },
    { serving: [false], to: { channel: 'b' } },
  ]);
});
