import { z } from 'zod';
import type { KafkaSettings, SaslSettings } from '../changelog/kafka/client.ts';
import type { RegistrySettings } from '../changelog/registry.ts';
import { SetupError } from '../core/support/errors.ts';
import { mapping, oneOf, word } from '../core/support/schemas.ts';
import { keepSecret } from '../core/support/secrets.ts';
import type { TlsSettings } from '../util/tls.ts';
import { requireKeyPair, tlsFileOf, tlsKeys } from './tls-settings.ts';
import { values } from './values.ts';
import { type Variables, variable } from './variables.ts';

const securityProtocol = oneOf(['PLAINTEXT', 'SSL', 'SASL_PLAINTEXT', 'SASL_SSL']);
const registryType = oneOf(['KAFKA', 'INTERNAL', 'AWS_GLUE']);

const mechanism = z
  .unknown()
  .refine(
    (name) => !/^(GSSAPI|Kerberos)$/i.test(String(name)),
    "GSSAPI (Kerberos) is not supported; use PLAIN, SCRAM or AWS_MSK_IAM, or read DataHub's HTTP feed instead",
  )
  .pipe(oneOf(['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512', 'AWS_MSK_IAM', 'OAUTHBEARER']));

const userInfo = values.password
  .refine((text) => /^[^:]+:/.test(text), 'expected user:password')
  .transform((text) => {
    const colon = text.indexOf(':');
    return { username: text.slice(0, colon), password: keepSecret(text.slice(colon + 1)) };
  });

export const kafkaSection = mapping({
  brokers: values.brokers
    .optional()
    .meta({ description: '`host:port`, or several.', variable: 'KAFKA_BOOTSTRAP_SERVER', usual: 'localhost:9092' }),
  securityProtocol: securityProtocol.optional().meta({
    description:
      '`PLAINTEXT`, `SSL`, `SASL_PLAINTEXT` or `SASL_SSL`. Unset, SASL settings mean `SASL_SSL`, and a TLS file `SSL`.',
    variable: 'KAFKA_PROPERTIES_SECURITY_PROTOCOL',
  }),
  tls: mapping({
    ca: tlsKeys.ca.meta({ variable: 'KAFKA_PROPERTIES_SSL_CA_LOCATION KAFKA_PROPERTIES_SSL_TRUSTSTORE_LOCATION' }),
    certificate: tlsKeys.certificate.meta({ variable: 'KAFKA_PROPERTIES_SSL_CERTIFICATE_LOCATION' }),
    key: tlsKeys.key.meta({ variable: 'KAFKA_PROPERTIES_SSL_KEY_LOCATION' }),
    passphrase: tlsKeys.passphrase.meta({
      description: 'Of the key or keystore.',
      variable: 'KAFKA_PROPERTIES_SSL_KEY_PASSWORD KAFKA_PROPERTIES_SSL_KEYSTORE_PASSWORD',
    }),
    keystore: values.path.optional().meta({
      description: 'PKCS#12, used if there is no certificate.',
      variable: 'KAFKA_PROPERTIES_SSL_KEYSTORE_LOCATION',
    }),
  }).prefault({}),
  sasl: mapping({
    mechanism: mechanism.optional().meta({
      description: 'Or `SCRAM-SHA-256`, `SCRAM-SHA-512`, or with `AWS_REGION` `AWS_MSK_IAM` (also as `OAUTHBEARER`).',
      variable: 'KAFKA_PROPERTIES_SASL_MECHANISM',
      usual: 'PLAIN',
    }),
    username: word.optional().meta({ description: 'For SASL.', variable: 'KAFKA_PROPERTIES_SASL_USERNAME' }),
    password: values.password
      .optional()
      .meta({ description: 'Its password.', variable: 'KAFKA_PROPERTIES_SASL_PASSWORD' }),
  }).prefault({}),
  schemaRegistryUrl: values.httpUrl
    .optional()
    .meta({ description: "Unset, GMS's own is asked.", variable: 'SCHEMA_REGISTRY_URL KAFKA_SCHEMAREGISTRY_URL' }),
  schemaRegistryType: registryType.optional().meta({
    description: 'Or `INTERNAL`, or `AWS_GLUE`, for which no registry is asked.',
    variable: 'SCHEMA_REGISTRY_TYPE',
    usual: 'KAFKA',
  }),
  schemaRegistryUserInfo: userInfo
    .optional()
    .meta({ description: '`user:password`.', variable: 'KAFKA_PROPERTIES_BASIC_AUTH_USER_INFO' }),
  groupId: word.optional().describe('Unset, the prefix and a generated id. Share it with nothing else.'),
  topics: mapping({
    versioned: word.optional().meta({
      description: 'The change log.',
      variable: 'METADATA_CHANGE_LOG_VERSIONED_TOPIC_NAME',
      usual: 'MetadataChangeLog_Versioned_v1',
    }),
    timeseries: word.optional().meta({
      description: 'That of timeseries.',
      variable: 'METADATA_CHANGE_LOG_TIMESERIES_TOPIC_NAME',
      usual: 'MetadataChangeLog_Timeseries_v1',
    }),
  }).prefault({}),
}).prefault({});

type KafkaSection = z.output<typeof kafkaSection>;

interface Surroundings {
  variables: Variables;
  folder: string;
  gmsUrl: string;
  gmsToken?: string;
  /** Variables that are shared with DataHub may name what regate cannot use, which then does not matter. */
  isUnused?: boolean;
}

export function kafkaSettingsOf(kafka: KafkaSection, surroundings: Surroundings): KafkaSettings {
  const { variables } = surroundings;
  const text = (name: string): string | undefined => variable(variables, name, values.word);
  return {
    brokers: variable(variables, 'KAFKA_BOOTSTRAP_SERVER', values.brokers) ?? kafka.brokers ?? ['localhost:9092'],
    ...(!surroundings.isUnused && securityOf(kafka, surroundings)),
    groupId: kafka.groupId,
    topics: {
      versioned:
        text('METADATA_CHANGE_LOG_VERSIONED_TOPIC_NAME') ?? kafka.topics.versioned ?? 'MetadataChangeLog_Versioned_v1',
      timeseries:
        text('METADATA_CHANGE_LOG_TIMESERIES_TOPIC_NAME') ??
        kafka.topics.timeseries ??
        'MetadataChangeLog_Timeseries_v1',
    },
    registry: registryOf(kafka, surroundings),
  };
}

function registryOf(kafka: KafkaSection, { variables, gmsUrl, gmsToken }: Surroundings): RegistrySettings {
  const named =
    variable(variables, 'SCHEMA_REGISTRY_URL', values.httpUrl) ??
    variable(variables, 'KAFKA_SCHEMAREGISTRY_URL', values.httpUrl) ??
    kafka.schemaRegistryUrl;
  const inGms = `${gmsUrl.replace(/\/+$/, '')}/schema-registry/api`;
  const url = named ?? inGms;
  return {
    url,
    isDefault: named === undefined,
    // DataHub's token goes to no other server.
    token: url.replace(/\/+$/, '') === inGms ? gmsToken : undefined,
    auth: variable(variables, 'KAFKA_PROPERTIES_BASIC_AUTH_USER_INFO', userInfo) ?? kafka.schemaRegistryUserInfo,
    isGlue: (variable(variables, 'SCHEMA_REGISTRY_TYPE', registryType) ?? kafka.schemaRegistryType) === 'AWS_GLUE',
  };
}

/** A protocol that is named decides, as in Kafka's own clients. Otherwise a password never travels without TLS. */
function securityOf(kafka: KafkaSection, surroundings: Surroundings): Pick<KafkaSettings, 'tls' | 'sasl'> {
  const { variables } = surroundings;
  const protocol =
    variable(variables, 'KAFKA_PROPERTIES_SECURITY_PROTOCOL', securityProtocol) ?? kafka.securityProtocol;
  if (protocol !== undefined) {
    return {
      tls: protocol.endsWith('SSL') ? tlsOf(kafka, surroundings) : undefined,
      sasl: protocol.startsWith('SASL') ? (saslOf(kafka, variables) ?? refuseWithoutUser()) : undefined,
    };
  }
  const tls = tlsOf(kafka, surroundings);
  const sasl = saslOf(kafka, variables);
  return { tls: (sasl ?? tls.ca ?? tls.certificate ?? tls.keystore) && tls, sasl };
}

function tlsOf({ tls }: KafkaSection, surroundings: Surroundings): TlsSettings {
  const file = (key: Exclude<keyof TlsSettings, 'passphrase'>, ...names: string[]): TlsSettings[typeof key] =>
    tlsFileOf(
      surroundings,
      `kafka.tls.${key}`,
      tls[key],
      ...names.map((name) => `KAFKA_PROPERTIES_SSL_${name}_LOCATION`),
    );
  const pair = { certificate: file('certificate', 'CERTIFICATE'), key: file('key', 'KEY') };
  requireKeyPair(pair);
  // The variables may be shared with DataHub's Java services, whose stores give way to PEM files.
  const keystore = pair.key ? undefined : file('keystore', 'KEYSTORE');
  const passphraseName = `KAFKA_PROPERTIES_SSL_${keystore ? 'KEYSTORE' : 'KEY'}_PASSWORD`;
  return {
    ca: file('ca', 'CA') ?? file('ca', 'TRUSTSTORE'),
    ...pair,
    keystore,
    passphrase: variable(surroundings.variables, passphraseName, values.password) ?? tls.passphrase,
  };
}

function saslOf({ sasl }: KafkaSection, variables: Variables): SaslSettings | undefined {
  const named = variable(variables, 'KAFKA_PROPERTIES_SASL_MECHANISM', mechanism) ?? sasl.mechanism;
  if (named === 'AWS_MSK_IAM' || named === 'OAUTHBEARER') {
    const region = variable(variables, 'AWS_REGION', word) ?? variable(variables, 'AWS_DEFAULT_REGION', word);
    if (region !== undefined) return { mechanism: 'AWS_MSK_IAM', region };
    throw new SetupError(`Kafka's ${named} signs in to Amazon MSK with IAM, which needs a region; set AWS_REGION.`);
  }
  const username = variable(variables, 'KAFKA_PROPERTIES_SASL_USERNAME', word) ?? sasl.username;
  const password = variable(variables, 'KAFKA_PROPERTIES_SASL_PASSWORD', values.password) ?? sasl.password;
  if (username !== undefined && password !== undefined) return { mechanism: named ?? 'PLAIN', username, password };
  return (named ?? username ?? password) === undefined ? undefined : refuseWithoutUser();
}

function refuseWithoutUser(): never {
  throw new SetupError(
    "Kafka's SASL needs a user and a password; set KAFKA_PROPERTIES_SASL_USERNAME and KAFKA_PROPERTIES_SASL_PASSWORD.",
  );
}
