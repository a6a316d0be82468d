import { z } from 'zod';
import type { Severity } from '../rules/rule.ts';
import { digestOf } from '../support/digest.ts';
import { DAY, formatDuration } from '../support/duration.ts';
import { parseInstant } from '../support/parse-instant.ts';
import { mapping, word } from '../support/schemas.ts';
import { isModel } from '../urn/urn.ts';
import { severity } from './rule-schema.ts';

export const MAX_OVERRIDE_MS = 7 * DAY;

/** A finding, or without a severity a gap, as it stood when an override was granted. */
export interface Obstacle {
  rule: string;
  kind: string;
  subject: string;
  severity?: Severity;
  /** The assertions, metrics, incidents, settings or columns that it stands for. */
  items?: string[];
}

/** As it stands under `breakGlass` in a policy, in Redis and in an export. */
export interface WrittenOverride {
  model: string;
  covers: Obstacle[];
  reason: string;
  by: string;
  granted: string;
  expires: string;
}

/** Lets `check` exit with 0 for one model, whose verdict stays as it is. Its times are in ISO 8601 and UTC. */
export interface Override extends WrittenOverride {
  /** Follows from what it says, wherever it is kept. */
  id: string;
}

const instant = (bareDate: 'start-of-day' | 'end-of-day'): z.ZodType<string> =>
  word.transform((text, context) => {
    const time = parseInstant(text, bareDate);
    if (time === undefined)
      context.addIssue({ code: 'custom', message: 'expected a time such as 2027-03-31T12:00:00Z' });
    return time === undefined ? z.NEVER : new Date(time).toISOString();
  });

export const writtenOverride: z.ZodType<WrittenOverride> = mapping({
  model: z.string().refine(isModel, "expected a model's URN"),
  covers: z
    .array(
      mapping({
        rule: word,
        kind: word,
        subject: z.string().min(1),
        severity: severity.optional(),
        items: z.array(z.string()).optional(),
      }),
    )
    .min(1, 'must not be empty'),
  reason: word,
  by: word,
  granted: instant('start-of-day'),
  expires: instant('end-of-day'),
}).refine(
  ({ granted, expires }) => {
    const lasts = Date.parse(expires) - Date.parse(granted);
    return lasts > 0 && lasts <= MAX_OVERRIDE_MS;
  },
  { path: ['expires'], message: `must be after granted, by ${formatDuration(MAX_OVERRIDE_MS)} at most` },
);

export const override: z.ZodType<Override> = writtenOverride.transform((fields) => ({
  id: digestOf(fields).slice(0, 16),
  ...fields,
}));
