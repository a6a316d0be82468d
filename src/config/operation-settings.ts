import { z } from 'zod';
import { DAY, duration } from '../core/support/duration.ts';
import { mapping, word } from '../core/support/schemas.ts';
import { type AccessSettings, accessKeys, accessSettingsOf } from './access-settings.ts';
import { values } from './values.ts';
import { type Variables, variable } from './variables.ts';

const MINUTE = 60_000;

const port = z
  .union([z.number(), z.string().regex(/^\d+$/).transform(Number)], 'expected a port number')
  .refine((number) => Number.isInteger(number) && number >= 0 && number <= 65_535, 'expected a port from 0 to 65535');

/** Links are made by adding a query to it. */
const publicUrl = values.httpUrl.refine(
  (text) => !/[\s?#<>|]/.test(text),
  'expected an address with nothing after its path',
);

/** In milliseconds. `never` is Infinity. */
function period(usual: number): z.ZodDefault<z.ZodType<number>> {
  return duration('never')
    .transform((given) => (given === 'never' ? Infinity : given))
    .refine((ms) => ms >= 1000, 'expected 1s or more, or never')
    .default(usual);
}

export const operationSections = {
  server: mapping({
    host: word.optional().meta({ description: 'To listen on.', variable: 'REGATE_HTTP_HOST', usual: '127.0.0.1' }),
    port: port
      .optional()
      .meta({ description: 'Unset, only the role `server` listens.', variable: 'REGATE_HTTP_PORT', usual: '8484' }),
    ...accessKeys,
    publicUrl: publicUrl
      .optional()
      .meta({ description: 'Where people open the page, for links and sign-in.', variable: 'REGATE_PUBLIC_URL' }),
    requestsPerMinute: z.int().positive().default(600).describe('API requests of one caller.'),
  }).prefault({}),
  recovery: mapping({
    resyncEvery: period(360 * MINUTE).describe('How often everything is compared with GMS, or `never`.'),
    stalledAfter: period(MINUTE).describe('A silent log fails `/healthz` after this, or `never`.'),
    behindAfter: period(5 * MINUTE).describe('A lag fails `/readyz` after this, or `never`.'),
  }).prefault({}),
  retention: mapping({
    history: period(365 * DAY).describe('Of delivered diffs. No more than about 100,000 are kept, delivered or not.'),
    setAside: period(30 * DAY).describe('Of records that could not be decoded; about 10,000 at most.'),
    audit: period(Infinity).describe('Of the audit log in Redis; of dry runs and skips, 10,000 at most.'),
  }).prefault({}),
};

type Sections = { [Name in keyof typeof operationSections]: z.output<(typeof operationSections)[Name]> };

export interface OperationSettings extends Omit<Sections, 'server'> {
  server: AccessSettings & { host: string; port?: number; publicUrl?: string; requestsPerMinute: number };
}

export function operationSettingsOf(
  { server, recovery, retention }: Sections,
  variables: Variables,
): OperationSettings {
  const pageUrl = publicUrlOf(server, variables);
  return {
    server: {
      host: variable(variables, 'REGATE_HTTP_HOST', values.word) ?? server.host ?? '127.0.0.1',
      port: variable(variables, 'REGATE_HTTP_PORT', port) ?? server.port,
      ...accessSettingsOf(server, variables, pageUrl),
      publicUrl: pageUrl,
      requestsPerMinute: server.requestsPerMinute,
    },
    recovery,
    retention,
  };
}

export function publicUrlOf(server: Sections['server'], variables: Variables): string | undefined {
  return variable(variables, 'REGATE_PUBLIC_URL', publicUrl) ?? server.publicUrl;
}
