import { randomBytes } from 'node:crypto';
import { type Certificates, makeCertificates } from './certificates.ts';

/** A broker's listeners beside the plain one, and what it takes to get in. */
export interface KafkaSecurity {
  /** Asks for a client certificate. */
  ssl: string;
  /** Offers PLAIN, both SCRAMs, and OAUTHBEARER with unsigned JSON web tokens. */
  saslSsl: string;
  /** Offers PLAIN alone. */
  saslPlaintext: string;
  certificates: Certificates;
  /** Of the user `regate`, who may do anything, and of `guest`, who has PLAIN only and may do what ACLs allow. */
  password: string;
}

interface SecuredBroker {
  security: KafkaSecurity;
  listeners: string[];
  properties: Record<string, string>;
  /** For the command that formats its storage. */
  formatArguments: string[];
}

const module = (name: string, options = ''): string => `org.apache.kafka.common.security.${name} required ${options};`;

export async function secureBroker(directory: string, addresses: string[]): Promise<SecuredBroker> {
  const [ssl = '', saslSsl = '', saslPlaintext = ''] = addresses;
  const certificates = await makeCertificates(directory);
  const password = randomBytes(12).toString('hex');
  const plain = module('plain.PlainLoginModule', `user_regate="${password}" user_guest="${password}"`);
  const scram = module('scram.ScramLoginModule');
  return {
    security: { ssl, saslSsl, saslPlaintext, certificates, password },
    listeners: [`SSL://${ssl}`, `SASL_SSL://${saslSsl}`, `SASL_PLAINTEXT://${saslPlaintext}`],
    properties: {
      'listener.security.protocol.map':
        'CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL,SASL_PLAINTEXT:SASL_PLAINTEXT',
      'ssl.keystore.type': 'PEM',
      'ssl.keystore.location': certificates.server.keyAndCertificate,
      'ssl.truststore.type': 'PEM',
      'ssl.truststore.location': certificates.ca,
      'listener.name.ssl.ssl.client.auth': 'required',
      'sasl.enabled.mechanisms': 'PLAIN',
      'listener.name.sasl_plaintext.plain.sasl.jaas.config': plain,
      'listener.name.sasl_ssl.sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER',
      'listener.name.sasl_ssl.plain.sasl.jaas.config': plain,
      'listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config': scram,
      'listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config': scram,
      'listener.name.sasl_ssl.oauthbearer.sasl.jaas.config': module(
        'oauthbearer.OAuthBearerLoginModule',
        'unsecuredLoginStringClaim_sub="broker"',
      ),
      'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
      'super.users': 'User:ANONYMOUS;User:regate;User:CN=client',
    },
    formatArguments: [256, 512].flatMap((bits) => [
      '--add-scram',
      `SCRAM-SHA-${bits}=[name=regate,password=${password}]`,
    ]),
  };
}
