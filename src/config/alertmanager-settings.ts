import { z } from 'zod';
import { duration } from '../core/support/duration.ts';
import { SetupError } from '../core/support/errors.ts';
import { mapping, oneOrMany, word } from '../core/support/schemas.ts';
import { keepSecret } from '../core/support/secrets.ts';
import type { AlertmanagerSettings } from '../sinks/alertmanager/client.ts';
import { values } from './values.ts';
import { type Variables, variable } from './variables.ts';

const OWN_LABELS = ['alertname', 'cause', 'installation', 'rule', 'serving', 'severity', 'team'];

const urls = z.preprocess((value) => (typeof value === 'string' ? value.split(',') : value), oneOrMany(values.httpUrl));

export const alertmanagerSection = mapping({
  url: urls
    .optional()
    .meta({ description: 'Its address, or those of its replicas.', variable: 'REGATE_ALERTMANAGER_URL' }),
  token: values.token.optional().meta({ description: 'A bearer token.', variable: 'REGATE_ALERTMANAGER_TOKEN' }),
  username: word.optional().describe('For basic authentication.'),
  password: values.password.optional().meta({ description: 'Its password.', variable: 'REGATE_ALERTMANAGER_PASSWORD' }),
  labels: z
    .record(z.string(), word)
    .superRefine((labels, context) => {
      for (const name of Object.keys(labels)) {
        const message = OWN_LABELS.includes(name) ? 'regate sets this label itself' : 'expected letters, digits or _';
        if (OWN_LABELS.includes(name) || !/^[a-zA-Z_]\w*$/.test(name))
          context.addIssue({ code: 'custom', path: [name], message });
      }
    })
    .default({})
    .describe('More labels for every alert.'),
  resendEvery: duration()
    .refine((ms) => ms >= 1000 && ms <= 3_600_000, 'expected from 1s to 1h')
    .default(60_000)
    .describe('How often open alerts are sent again.'),
}).prefault({});

export function alertmanagerSettingsOf(
  { url, username, labels, resendEvery, ...secrets }: z.output<typeof alertmanagerSection>,
  variables: Variables,
): AlertmanagerSettings | undefined {
  const replicas = variable(variables, 'REGATE_ALERTMANAGER_URL', urls) ?? url ?? [];
  const token = variable(variables, 'REGATE_ALERTMANAGER_TOKEN', values.token) ?? secrets.token;
  const password = variable(variables, 'REGATE_ALERTMANAGER_PASSWORD', values.password) ?? secrets.password;
  if (replicas.length === 0) return undefined;
  if ((username === undefined) !== (password === undefined))
    throw new SetupError('Alertmanager needs both alertmanager.username and REGATE_ALERTMANAGER_PASSWORD, or neither.');
  const basic = password && `Basic ${keepSecret(Buffer.from(`${username}:${password}`).toString('base64'))}`;
  return { urls: [...new Set(replicas)], authorization: basic ?? (token && `Bearer ${token}`), labels, resendEvery };
}
