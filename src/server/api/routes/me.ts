import { z } from 'zod';
import { schemaVersion, text } from '../../../commands/api/shapes.ts';
import { ACCESS_ROLES } from '../../../config/access-settings.ts';
import { defineRoute } from '../route.ts';

const answer = z.object({
  schemaVersion,
  name: text.nullable().describe('Null where nothing shows who the caller is.'),
  role: z.enum(ACCESS_ROLES),
  isSignedIn: z.boolean().describe('By a sign-in, and not by a token.'),
});

export type MeAnswer = z.output<typeof answer>;

export const getMe = defineRoute({
  id: 'getMe',
  method: 'get',
  path: '/me',
  summary: 'Who the watcher takes the caller for',
  need: 'read',
  answer,
  handle: ({ caller: { identity, role, hasCookie = false } }) =>
    Promise.resolve({ schemaVersion: 1, name: identity?.name ?? null, role, isSignedIn: hasCookie } as const),
});
