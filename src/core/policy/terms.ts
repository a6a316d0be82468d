import { z } from 'zod';
import { DAY, duration } from '../support/duration.ts';
import { SetupError } from '../support/errors.ts';
import { parseInstant } from '../support/parse-instant.ts';
import { formatInstant } from '../support/time.ts';

export const MAX_REASON = 500;
const MAX_NAME = 200;
/** Later than this, a year has five digits, which no policy or export can hold. */
const END_OF_TIME = Date.UTC(9999, 11, 31) + DAY;

/** Who makes or withdraws an exception, and why. */
export interface Attribution {
  by: string;
  reason: string;
}

export interface Terms extends Attribution {
  /** A date, which lasts to the end of that day in UTC, an ISO 8601 time, or a duration such as `30d`. */
  expires: string;
}

const line = (most: number): z.ZodType<string> =>
  z
    .string('must be given')
    .overwrite((text) => text.replace(/\s+/g, ' ').trim())
    .min(1, 'must not be empty')
    .max(most, `must not be longer than ${most} characters`)
    .regex(/^[^\p{Cc}\p{Cs}]*$/u, 'must be plain text');

const attribution = z.object({ by: line(MAX_NAME), reason: line(MAX_REASON) });

export function checkAttribution(given: Attribution): Attribution {
  const { data, error } = attribution.safeParse(given);
  if (data) return data;
  const [issue] = error.issues;
  throw new SetupError(`${issue?.path[0] === 'by' ? 'The author (by)' : 'The reason'} ${issue?.message}.`);
}

/** The terms as they are kept, with a duration made a time, and the first instant at which they no longer hold. */
export function checkTerms(given: Terms, now: number): { terms: Terms; endsAt: number } {
  const { by, reason } = checkAttribution(given);
  const lasts = duration().safeParse(given.expires).data;
  const endsAt = lasts === undefined ? parseInstant(given.expires, 'end-of-day') : toTheSecond(now) + lasts;
  if (endsAt === undefined || endsAt > END_OF_TIME || (lasts !== undefined && endsAt === END_OF_TIME))
    throw new SetupError('The expiry (expires) must be a date such as 2027-03-31, a time, or a duration such as 30d.');
  if (endsAt <= now) throw new SetupError(`The expiry (expires) has passed: it is ${formatInstant(endsAt)}.`);
  return { terms: { reason, by, expires: lasts === undefined ? given.expires.trim() : writtenTime(endsAt) }, endsAt };
}

export function toTheSecond(time: number): number {
  return Math.floor(time / 1000) * 1000;
}

export function writtenTime(time: number): string {
  return new Date(time).toISOString().replace('.000Z', 'Z');
}
