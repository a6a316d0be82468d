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
    host: word.optional(),
    port: port.optional(),
    ...accessKeys,
    publicUrl: publicUrl.optional(),
    requestsPerMinute: z.int().positive().default(600),
  }).prefault({}),
  recovery: mapping({
    resyncEvery: period(360 * MINUTE),
    stalledAfter: period(MINUTE),
    behindAfter: period(5 * MINUTE),
  }).prefault({}),
  retention: mapping({ history: period(365 * DAY), setAside: period(30 * DAY), audit: period(Infinity) }).prefault({}),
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
