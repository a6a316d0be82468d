import { z } from 'zod';
import { duration } from '../core/support/duration.ts';
import { SetupError } from '../core/support/errors.ts';
import { mapping, oneOf, oneOrMany, word } from '../core/support/schemas.ts';
import { isLoopback } from '../util/loopback.ts';
import { values } from './values.ts';
import { type Variables, variable } from './variables.ts';

export const ACCESS_ROLES = ['viewer', 'approver'] as const;
export type AccessRole = (typeof ACCESS_ROLES)[number];

/** As in DataHub's recipes. */
const VARIABLE = /^\$(?:\{(\w+)\}|(\w+))$/;

const tokenOrVariable = word.transform((text, context): string | { variable: string } => {
  const [, braced, name = braced] = VARIABLE.exec(text) ?? [];
  if (name) return { variable: name };
  const { data, error } = values.secret.safeParse(text);
  // Taken as it stands, a mistyped reference would be a token that anyone who sees the file knows.
  const message = text.startsWith('$') ? 'expected $NAME or ${NAME} for a variable' : error?.issues[0]?.message;
  if (message) context.addIssue({ code: 'custom', message });
  return data ?? z.NEVER;
});

const namedToken = mapping({
  name: word.refine((name) => /^[^\p{Cc}]{1,100}$/u.test(name), 'expected one line of up to 100 characters'),
  role: oneOf(ACCESS_ROLES),
  token: tokenOrVariable,
});

const oidcSection = mapping({
  issuer: values.httpUrl
    .refine(
      (text) => !URL.canParse(text) || new URL(text).protocol === 'https:' || isLoopback(new URL(text).hostname),
      'expected an address that starts with https://',
    )
    .describe('The OpenID Connect provider.'),
  clientId: word.describe("regate's client there."),
  clientSecret: values.password.optional().meta({ description: 'Its secret.', variable: 'REGATE_OIDC_CLIENT_SECRET' }),
  scopes: oneOrMany(word).default([]).describe('More scopes to ask for, such as `groups`.'),
  groupsClaim: word.default('groups').describe("The claim that lists a person's groups. Dots lead into a nested one."),
  roles: mapping({
    viewer: oneOrMany(word).default([]).describe('The groups that may read. `*` is everyone.'),
    approver: oneOrMany(word).default([]).describe('The groups that may also waive, approve and declare.'),
  }).refine(({ viewer, approver }) => viewer.length + approver.length > 0, 'name the groups of at least one role'),
  sessionLasts: duration()
    .refine((ms) => ms >= 1000, 'expected 1s or more')
    .default(8 * 3_600_000)
    .describe('How long a sign-in holds.'),
});

export const accessKeys = {
  token: values.secret
    .optional()
    .meta({ description: 'A shared token that reads and changes.', variable: 'REGATE_API_TOKEN' }),
  tokens: oneOrMany(namedToken)
    .default([])
    .describe('Named tokens: a list of `name`, `role` and `token`, which may be `$VARIABLE`.'),
  oidc: oidcSection.optional(),
};

export interface NamedToken {
  name: string;
  role: AccessRole;
  token: string;
}

export interface OidcSettings extends z.output<typeof oidcSection> {
  /** Where people open the page, without a slash at its end. */
  pageUrl: string;
}

export interface AccessSettings {
  /** The shared one, whose holder says who they are. */
  token?: string;
  tokens: NamedToken[];
  oidc?: OidcSettings;
}

export function accessSettingsOf(
  written: z.output<z.ZodObject<typeof accessKeys>>,
  variables: Variables,
  publicUrl: string | undefined,
): AccessSettings {
  const token = variable(variables, 'REGATE_API_TOKEN', values.secret) ?? written.token;
  const tokens = written.tokens.map((each) => ({ ...each, token: tokenOf(each, variables) }));
  for (const [i, { name, token: own }] of tokens.entries()) {
    const earlier = tokens.slice(0, i);
    if (earlier.some((other) => other.name.toLowerCase() === name.toLowerCase()))
      throw new SetupError(`server.tokens has two tokens named ${name}.`);
    const twin = own === token ? 'REGATE_API_TOKEN' : earlier.find((other) => other.token === own)?.name;
    if (twin)
      throw new SetupError(`server.tokens: ${name} has the same token as ${twin}, so nothing tells them apart.`);
  }
  if (!written.oidc) return { token, tokens };
  if (!publicUrl)
    throw new SetupError(
      'server.oidc needs the address that the provider sends people back to; set REGATE_PUBLIC_URL.',
    );
  const clientSecret = variable(variables, 'REGATE_OIDC_CLIENT_SECRET', values.password) ?? written.oidc.clientSecret;
  return { token, tokens, oidc: { ...written.oidc, clientSecret, pageUrl: publicUrl.replace(/\/+$/, '') } };
}

function tokenOf({ name, token }: z.output<typeof namedToken>, variables: Variables): string {
  if (typeof token === 'string') return token;
  const value = variable(variables, token.variable, values.secret);
  if (value === undefined)
    throw new SetupError(`server.tokens: the token of ${name} is in ${token.variable}, which is not set.`);
  return value;
}
