import type { z } from 'zod';
import { SetupError } from '../core/support/errors.ts';
import { mapping, word } from '../core/support/schemas.ts';
import type { WebhookSettings } from '../sinks/webhook.ts';
import { values } from './values.ts';
import { type Variables, variable } from './variables.ts';

/** The outputs that follow the diffs. A key that is added here reaches them in `DiffSettings`. */
export const diffsSection = mapping({
  webhookUrl: values.httpUrl
    .optional()
    .meta({ description: 'Gets a POST for each diff.', variable: 'REGATE_WEBHOOK_URL' }),
  webhookSecret: values.secret
    .optional()
    .meta({ description: 'Signs them; 16 characters or more.', variable: 'REGATE_WEBHOOK_SECRET' }),
  kafkaTopic: word
    .refine((name) => /^[\w.-]{1,249}$/.test(name), 'expected letters, digits, dots, - or _')
    .optional()
    .describe("A topic on DataHub's brokers, keyed by the model's URN."),
}).prefault({});

type DiffsSection = z.output<typeof diffsSection>;

export interface DiffSettings extends Omit<DiffsSection, 'webhookUrl' | 'webhookSecret'> {
  webhook?: WebhookSettings;
}

export function diffSettingsOf(
  { webhookUrl, webhookSecret, ...others }: DiffsSection,
  variables: Variables,
): DiffSettings {
  const url = variable(variables, 'REGATE_WEBHOOK_URL', values.httpUrl) ?? webhookUrl;
  const secret = variable(variables, 'REGATE_WEBHOOK_SECRET', values.secret) ?? webhookSecret;
  if (url && !secret)
    throw new SetupError('The webhook for diffs needs a secret to sign with; set REGATE_WEBHOOK_SECRET.');
  return { ...others, webhook: url && secret ? { url, secret } : undefined };
}
