import { z } from 'zod';
import { component, override, text, texts } from './shapes.ts';

export const grantStatus = z.enum(['pending', 'active', 'expired', 'revoked']);

const review = {
  status: grantStatus,
  approval: z
    .object({
      isRequesterVerified: z
        .boolean()
        .describe('The name in `by` is that of a sign-in, a named token or a Slack user.'),
      approved: z.object({ by: text, reason: text.optional(), at: text }).optional(),
    })
    .optional()
    .describe('Set where it needs, or needed, a second person.'),
  revoked: z.object({ by: text, reason: text, at: text }).optional(),
};

export const storedWaiver = component(
  'StoredWaiver',
  z.object({
    id: text,
    rule: text,
    kind: text.optional(),
    subject: text.optional(),
    model: z.object({ urn: texts }),
    reason: text,
    by: text,
    granted: text.optional(),
    expires: text,
    ...review,
  }),
);

export const storedOverride = component('StoredOverride', override.extend(review));
