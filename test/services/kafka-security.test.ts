import { randomBytes } from 'node:crypto';
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import kafkajs, { type Admin } from 'kafkajs';
import { afterAll, beforeAll, describe, expect, inject, onTestFinished, test, vi } from 'vitest';
import { makeCertificates } from '../../dev/services/certificates.ts';
import { type KafkaSettings, kafkaClient } from '../../src/changelog/kafka/client.ts';
import { kafkaFailure } from '../../src/changelog/kafka/failure.ts';
import { iamToken } from '../../src/changelog/kafka/msk-iam.ts';
import { ChangeLogTopics } from '../../src/changelog/kafka/topics.ts';
import { kafkaSection, kafkaSettingsOf } from '../../src/config/kafka-settings.ts';
import { kafkaTopic } from '../../src/sinks/kafka-topic.ts';
import { scratchFolder } from '../support/gate.ts';

const signer = vi.hoisted(() => ({ replacement: undefined as string | undefined }));
vi.mock('aws-msk-iam-sasl-signer-js', async (original) => {
  const real = await original<typeof import('aws-msk-iam-sasl-signer-js')>();
  return {
    generateAuthToken: (options: { region: string }) =>
      signer.replacement ? { token: signer.replacement } : real.generateAuthToken(options),
  };
});

const { ssl, saslSsl, saslPlaintext, certificates, password } = inject('kafkaSecurity');
const { ca, client } = certificates;
const [plaintext = ''] = inject('brokers');
const name = `secured-${randomBytes(4).toString('hex')}`;
const topics = { versioned: `${name}-versioned`, timeseries: `${name}-timeseries` };
const log = { debug() {} };

const trusting = { SSL_CA_LOCATION: ca };
const user = { SASL_USERNAME: 'regate', SASL_PASSWORD: password };
const keyPair = { SSL_CERTIFICATE_LOCATION: client.certificate, SSL_KEY_LOCATION: client.key };

function settingsFor(broker: string, properties: object, others: object = {}): KafkaSettings {
  const variables = Object.fromEntries(
    Object.entries(properties).map(([key, value]) => [`KAFKA_PROPERTIES_${key}`, value]),
  );
  const section = kafkaSection.parse({ brokers: broker, topics, groupId: name });
  return kafkaSettingsOf(section, { variables: { ...variables, ...others }, folder: '.', gmsUrl: 'http://unused' });
}

async function open(settings: KafkaSettings) {
  const changeLog = new ChangeLogTopics(settings, log);
  return changeLog.open().finally(() => changeLog.close());
}

/** The key of the first record, or what the consumer crashed with. */
async function consume(settings: KafkaSettings) {
  const consumer = new ChangeLogTopics(settings, log).consumer(name);
  return new Promise((resolve, reject) => {
    consumer.on(consumer.events.CRASH, ({ payload }) => reject(payload.error));
    consumer
      .connect()
      .then(() => consumer.subscribe({ topic: topics.versioned, fromBeginning: true }))
      .then(() => consumer.run({ autoCommit: false, eachMessage: async ({ message }) => resolve(String(message.key)) }))
      .catch(reject);
  })
    .catch((error) => kafkaFailure(settings, error).message)
    .finally(() => consumer.disconnect());
}

let admin: Admin;
beforeAll(async () => {
  admin = kafkaClient(settingsFor(plaintext, {}), log).admin();
  await admin.connect();
  await admin.createTopics({ waitForLeaders: false, topics: Object.values(topics).map((topic) => ({ topic })) });
  await vi.waitFor(() => open(settingsFor(plaintext, {})), { timeout: 60_000, interval: 200 });

  const producer = kafkaTopic(kafkaClient(settingsFor(saslSsl, { ...trusting, ...user }), log), topics.versioned);
  await producer.take([{ diff: { model: 'sent over SASL_SSL' } }] as never);
  await producer.stop?.();
});
afterAll(() => admin.disconnect());

test.for<[string, string, object]>([
  ['a client certificate', ssl, { ...trusting, ...keyPair }],
  [
    'an encrypted key',
    ssl,
    { ...trusting, ...keyPair, SSL_KEY_LOCATION: client.encryptedKey, SSL_KEY_PASSWORD: client.passphrase },
  ],
  [
    'a PKCS#12 keystore',
    ssl,
    { SSL_TRUSTSTORE_LOCATION: ca, SSL_KEYSTORE_LOCATION: client.keystore, SSL_KEYSTORE_PASSWORD: client.passphrase },
  ],
  ['PLAIN without TLS', saslPlaintext, { ...user, SECURITY_PROTOCOL: 'SASL_PLAINTEXT' }],
  ['PLAIN', saslSsl, { ...trusting, ...user, SECURITY_PROTOCOL: 'SASL_SSL', SASL_MECHANISM: 'PLAIN' }],
  ['SCRAM-SHA-256', saslSsl, { ...trusting, ...user, SASL_MECHANISM: 'SCRAM-SHA-256' }],
  ['SCRAM-SHA-512', saslSsl, { ...trusting, ...user, SASL_MECHANISM: 'scram-sha-512' }],
])('the change log is opened with %s', async ([, broker, properties]) => {
  expect(await open(settingsFor(broker, properties))).toContain(topics.versioned);
});

const wrong = { ...trusting, ...user, SASL_PASSWORD: 'not-the-password' };

test.concurrent.for<[string, string, object, RegExp]>([
  [
    'a wrong PLAIN password',
    saslSsl,
    wrong,
    /rejected the password of the user regate for PLAIN; check .*SASL_PASSWORD/,
  ],
  [
    'a wrong SCRAM password',
    saslSsl,
    { ...wrong, SASL_MECHANISM: 'SCRAM-SHA-512' },
    /rejected the password .* for SCRAM-SHA-512/,
  ],
  [
    'a mechanism that is not offered',
    saslPlaintext,
    { ...user, SECURITY_PROTOCOL: 'SASL_PLAINTEXT', SASL_MECHANISM: 'SCRAM-SHA-256' },
    /does not offer SCRAM-SHA-256; check .*SASL_MECHANISM/,
  ],
  ['TLS on a plain port', plaintext, trusting, /does not answer in TLS .* to PLAINTEXT/],
  ['no TLS on a TLS port', saslSsl, {}, /speaks TLS on this port; set .* to SSL or SASL_SSL/],
  ['an unknown authority', saslSsl, user, /not trusted .*set KAFKA_PROPERTIES_SSL_CA_LOCATION/],
  [
    'a name that is not in the certificate',
    saslSsl.replace('127.0.0.1', 'localhost'),
    { ...trusting, ...user },
    /certificate for another name/,
  ],
  ['no client certificate', ssl, trusting, /wants a client certificate/],
  ['no SASL over TLS', saslSsl, trusting, /wants SASL; .* to SASL_SSL, with a user/],
  ['no SASL', saslPlaintext, {}, /wants SASL; .* to SASL_PLAINTEXT, with a user/],
  [
    'SASL on a port without it',
    plaintext,
    { ...user, SECURITY_PROTOCOL: 'SASL_PLAINTEXT' },
    /does not use SASL .* to PLAINTEXT/,
  ],
])('%s is explained', async ([, broker, properties, sentence]) => {
  const message = await open(settingsFor(broker, properties)).catch((error) => error.message);
  expect(message).toMatch(sentence);
  expect(message).not.toMatch(new RegExp(`\n|${password}|not-the-password`));
});

test.for<[object, RegExp]>([
  [
    { ...keyPair, SSL_KEY_LOCATION: client.encryptedKey },
    /^KAFKA_PROPERTIES_SSL_KEY_LOCATION: .*passphrase is wrong or missing/,
  ],
  [{ SSL_KEYSTORE_LOCATION: client.keystore, SSL_KEYSTORE_PASSWORD: 'wrong' }, /passphrase is wrong or missing/],
  [{ ...keyPair, SSL_KEY_LOCATION: certificates.server.key }, /not the key of the client certificate/],
  [{ SSL_CA_LOCATION: `${ca}.absent` }, /^KAFKA_PROPERTIES_SSL_CA_LOCATION: cannot read .*ENOENT/],
])('TLS files that cannot be used are refused before connecting (%#)', ([properties, sentence]) => {
  expect(() => kafkaClient(settingsFor(ssl, properties), log)).toThrow(sentence);
});

// A broker refuses to store a codec that it does not know, so this gzip batch is taken for one.
test('a batch in an unknown codec stops the consumer, with its number', async () => {
  const codecs = kafkajs.CompressionCodecs as Record<number, unknown>;
  const gzip = codecs[1];
  onTestFinished(() => void (codecs[1] = gzip));
  const consumeAsUnknown = () => {
    const consuming = consume(settingsFor(plaintext, {}));
    codecs[1] = codecs[5];
    return consuming;
  };
  // A new broker turns its first group away.
  await expect.poll(consumeAsUnknown).toMatch(/^Kafka holds a batch in compression codec 5, which is not supported/);
});

test('a renewed file is used by the next connection, with no restart', async () => {
  const folder = scratchFolder();
  const file = join(folder, 'trusted.pem');
  copyFileSync((await makeCertificates(folder)).ca, file);
  const changeLog = new ChangeLogTopics(settingsFor(saslSsl, { ...user, SSL_CA_LOCATION: file }), log);
  onTestFinished(() => changeLog.close());
  await expect(changeLog.open()).rejects.toThrow(/not trusted/);
  copyFileSync(ca, file);
  expect(await changeLog.open()).toContain(topics.versioned);
});

test('each missing ACL is named, and the documented ones are enough', async () => {
  const { AclOperationTypes, AclPermissionTypes, AclResourceTypes, ResourcePatternTypes } = kafkajs;
  const guest = settingsFor(saslSsl, { ...trusting, ...user, SASL_USERNAME: 'guest' });
  const allowReading = (resourceType: number) =>
    admin.createAcls({
      acl: [
        {
          resourceType,
          resourceName: name,
          resourcePatternType: ResourcePatternTypes.PREFIXED,
          principal: 'User:guest',
          host: '*',
          operation: AclOperationTypes.READ,
          permissionType: AclPermissionTypes.ALLOW,
        },
      ],
    });

  expect(await consume(guest)).toMatch(
    `denies the user guest a topic; grant it Describe and Read on ${topics.versioned}`,
  );
  await allowReading(AclResourceTypes.TOPIC);
  await expect
    .poll(() => consume(guest))
    .toMatch(`its consumer group; if this lasts, grant it Read on the group ${name}.`);
  await allowReading(AclResourceTypes.GROUP);
  await expect.poll(() => consume(guest)).toBe('sent over SASL_SSL');
  expect(await open(guest)).toContain(topics.versioned);
});

describe('MSK IAM', () => {
  const iam = () =>
    settingsFor(saslSsl, { ...trusting, SASL_MECHANISM: 'AWS_MSK_IAM' }, { AWS_DEFAULT_REGION: 'eu-west-1' });

  /** The SDK sees these variables and no others, no file of a developer's, and asks no server for a role. */
  function withAws(variables: object) {
    for (const key of Object.keys(process.env)) if (key.startsWith('AWS_')) vi.stubEnv(key, undefined);
    const nowhere = join(scratchFolder(), 'absent');
    const isolated = {
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_CONFIG_FILE: nowhere,
      AWS_SHARED_CREDENTIALS_FILE: nowhere,
    };
    for (const [key, value] of Object.entries({ ...isolated, ...variables })) vi.stubEnv(key, value);
    onTestFinished(() => {
      vi.unstubAllEnvs();
      signer.replacement = undefined;
    });
  }
  const madeUp = { AWS_ACCESS_KEY_ID: 'MADEUPKEY', AWS_SECRET_ACCESS_KEY: 'made-up-secret' };

  test('signs a request to connect, for the region and with the credentials at hand', async () => {
    withAws(madeUp);
    const { host, searchParams } = new URL(Buffer.from(await iamToken('eu-west-1'), 'base64url').toString());
    expect({ host, ...Object.fromEntries(searchParams) }).toMatchObject({
      host: 'kafka.eu-west-1.amazonaws.com',
      Action: 'kafka-cluster:Connect',
      'X-Amz-Credential': expect.stringMatching(/^MADEUPKEY\/\d{8}\/eu-west-1\/kafka-cluster\//),
    });
  });

  // Apache Kafka cannot check an AWS signature, so the signer is made to return a token that it can.
  test("presents the signer's token by OAUTHBEARER", async () => {
    withAws(madeUp);
    const parts = [{ alg: 'none' }, { sub: 'regate', exp: Math.round(Date.now() / 1000) + 900 }];
    signer.replacement = `${parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.')}.`;
    expect(await open(iam())).toContain(topics.versioned);
  });

  test('says what to check when the token is refused', async () => {
    withAws(madeUp);
    await expect(open(iam())).rejects.toThrow(/the IAM token .* MSK cluster in eu-west-1 .*kafka-cluster:Connect/);
  });

  test('says so when the variables hold no credentials', async () => {
    withAws({});
    await expect(open(iam())).rejects.toThrow(/MSK IAM has no AWS credentials .*AWS_ACCESS_KEY_ID\.$/);
  });
});
