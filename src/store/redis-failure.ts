import { SetupError, withoutCredentials } from '../core/support/errors.ts';
import { certificateProblem, wantsClientCertificate } from '../util/tls.ts';
import type { RedisConnection } from './redis.ts';

const WRONG_PASSWORD = /NOAUTH|WRONGPASS/;
const HUNG_UP = /ECONNRESET|EPIPE|is closed/;

/** Where the Redis is, fit to show. */
export function redisAddress({ url, sentinel }: RedisConnection): string {
  return withoutCredentials(url) + (sentinel ? ` (by the sentinels ${sentinel.addresses.join(',')})` : '');
}

/** Why the first connection failed, with the setting to check. */
export function redisFailure(connection: RedisConnection, reason: string): SetupError {
  const untrusted = certificateProblem(reason, connection.tls?.ca?.setting ?? 'REDIS_CA_FILE');
  if (untrusted) return refusal(connection, untrusted);
  if (wantsClientCertificate(reason))
    return refusal(
      connection,
      'wants a client certificate that it trusts; check redis.tls.certificate and redis.tls.key',
    );
  if (WRONG_PASSWORD.test(reason))
    return refusal(connection, 'needs another user or password; check REDIS_URL, REDIS_USERNAME and REDIS_PASSWORD');

  const settings = connection.sentinel ? 'REDIS_SENTINELS and REDIS_URL' : 'REDIS_URL';
  const doubt = doubtAboutTls(connection, reason);
  return new SetupError(
    `Cannot reach Redis at ${redisAddress(connection)} (${reason.replace(/\.$/, '')}); check ${settings}${doubt ? `, and whether ${doubt}` : ''}.`,
  );
}

/** `reasons` has one entry for each sentinel, undefined if it answers. */
export function sentinelFailure(connection: RedisConnection, reasons: (string | undefined)[]): SetupError {
  if (reasons.includes(undefined))
    return refusal(
      connection,
      'is not known to the sentinels; the host in REDIS_URL must be their name for the primary',
    );
  const reason = reasons.find((each) => !each?.includes('ECONNREFUSED')) ?? reasons[0] ?? '';
  return WRONG_PASSWORD.test(reason)
    ? refusal(connection, 'has sentinels that need another password; check REDIS_SENTINEL_PASSWORD')
    : redisFailure(connection, reason);
}

/** Redis meets the wrong protocol with silence or by hanging up, and its own TLS alert is often lost in the reset. */
function doubtAboutTls({ url }: RedisConnection, reason: string): string | undefined {
  if (!/^rediss:/i.test(url)) return HUNG_UP.test(reason) ? 'the port needs rediss://' : undefined;
  if (/ETIMEDOUT|does not answer|before secure TLS|version number/.test(reason)) return 'the port speaks TLS';
  return HUNG_UP.test(reason) ? 'it wants a client certificate (redis.tls.certificate)' : undefined;
}

function refusal(connection: RedisConnection, problem: string): SetupError {
  return new SetupError(`Redis at ${redisAddress(connection)} ${problem}.`);
}
