import { SetupError, reasonOf } from '../../core/support/errors.ts';
import { certificateProblem, wantsClientCertificate } from '../../util/tls.ts';
import type { KafkaSettings } from './client.ts';

export const ANSWERS_IN_TLS = 'it answers in TLS';

const PROTOCOL = 'KAFKA_PROPERTIES_SECURITY_PROTOCOL';

/** What kafkajs threw, with the setting to check. */
export function kafkaFailure(settings: KafkaSettings, error: unknown): SetupError {
  for (let cause = error; cause instanceof Error; cause = cause.cause) if (cause instanceof SetupError) return cause;
  const where = `Kafka at ${settings.brokers.join(',')}`;
  // kafkajs wraps errors again and again, and keeps little but their text.
  const reason = reasonOf(error).replace(/^Connection error: /, '');
  const problem = refusal(settings, reason) ?? mismatch(settings, reason);
  if (problem) return new SetupError(`${where} ${problem}.`);
  return new SetupError(`Cannot reach ${where} (${reason}); check KAFKA_BOOTSTRAP_SERVER.`);
}

/** The broker understood, and said no. */
function refusal({ sasl, topics, groupId }: KafkaSettings, reason: string): string | undefined {
  const user = sasl && 'username' in sasl ? `the user ${sasl.username}` : 'this client';
  if (/Topic authorization failed/.test(reason))
    return `denies ${user} a topic; grant it Describe and Read on ${topics.versioned} and ${topics.timeseries}`;
  const group = groupId ? `the group ${groupId}` : "the groups whose names start with regate's prefix";
  if (/Group authorization failed/.test(reason)) return `denies ${user} its consumer group; grant it Read on ${group}`;
  // kafkajs drops the broker's answer here.
  if (/Failed to find group coordinator/.test(reason))
    return `is still starting, or denies ${user} its consumer group; if this lasts, grant it Read on ${group}`;
  if (!sasl) return undefined;
  if (/not support(ed by the server| the requested SASL mechanism)/.test(reason))
    return `does not offer ${sasl.mechanism}; check KAFKA_PROPERTIES_SASL_MECHANISM`;
  if (/authentication failed/i.test(reason))
    return `rejected the password of ${user} for ${sasl.mechanism}; check KAFKA_PROPERTIES_SASL_USERNAME and KAFKA_PROPERTIES_SASL_PASSWORD`;
  return undefined;
}

/** The two sides do not speak the same protocol, or do not trust each other. */
function mismatch({ tls, sasl }: KafkaSettings, reason: string): string | undefined {
  const untrusted = certificateProblem(reason, tls?.ca?.setting ?? 'KAFKA_PROPERTIES_SSL_CA_LOCATION');
  if (untrusted) return untrusted;
  if (wantsClientCertificate(reason))
    return 'wants a client certificate that it trusts; check KAFKA_PROPERTIES_SSL_CERTIFICATE_LOCATION and KAFKA_PROPERTIES_SSL_KEY_LOCATION';
  if (reason.includes(ANSWERS_IN_TLS)) return `speaks TLS on this port; set ${PROTOCOL} to SSL or SASL_SSL`;
  if (/before secure TLS connection|wrong version number/.test(reason))
    return `does not answer in TLS on this port; check the port, or set ${PROTOCOL} to ${sasl ? 'SASL_' : ''}PLAINTEXT`;
  const isHungUp = /Closed connection|ECONNRESET|EPIPE/.test(reason);
  const isOutOfTurn = /current SASL state/.test(reason);
  if (!sasl && (isHungUp || isOutOfTurn))
    return `hung up, as it does when it stops or wants SASL; if it is running, set ${PROTOCOL} to SASL_${tls ? 'SSL' : 'PLAINTEXT'}, with a user and password`;
  if (isOutOfTurn)
    return `does not use SASL on this port; check the port, or set ${PROTOCOL} to ${tls ? 'SSL' : 'PLAINTEXT'}`;
  return undefined;
}
