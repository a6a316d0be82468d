import { z } from 'zod';
import { oneOf, oneOrMany, word } from '../core/support/schemas.ts';
import { keepSecret } from '../core/support/secrets.ts';

export const WRITE_BACK_MODES = ['off', 'dry-run', 'apply'] as const;
export type WriteBackMode = (typeof WRITE_BACK_MODES)[number];

const SOURCES = ['kafka', 'http'] as const;
export type Source = (typeof SOURCES)[number];

function address(...schemes: string[]): z.ZodType<string> {
  const isAddress = (text: string): boolean =>
    URL.canParse(text) && schemes.includes(new URL(text).protocol.slice(0, -1));
  return word.refine(
    isAddress,
    `expected an address that starts with ${schemes.map((each) => `${each}://`).join(' or ')}`,
  );
}

const httpUrl = address('http', 'https').refine(
  (text) => !/^\w+:\/\/[^/]*@/.test(text),
  'a user and password in the address are not supported',
);

const UNEXPANDED = /^\$(?:\{\w+\}|\(\w+\)|[A-Z][A-Z\d]*_[A-Z\d_]+)$/;
/** Taken as it stands, it would be a secret that anyone who sees the file knows. */
const isNoVariable = z.refine<string>(
  (text) => !UNEXPANDED.test(text),
  "a variable is not expanded here; give the secret itself, or set this key's own variable",
);

/** Refused here, because the HTTP client would quote a bad one in its error. */
const token = word
  .refine((text) => /^[\x21-\x7e]+$/.test(text), 'a token cannot hold spaces or line breaks')
  .check(isNoVariable)
  .transform(keepSecret);

/** Only text is taken, since YAML would read 0123 as 123. */
const password = z
  .string({ error: ({ input }) => (input === null ? undefined : 'expected text; put it in quotes') })
  .min(1, 'must not be empty')
  .check(isNoVariable)
  .transform(keepSecret);

/** An error would otherwise quote a pasted key as the name of a file. */
const path = word.refine((text) => !text.includes('-----BEGIN'), 'expected the path of a file, not its content');

/** Unescaped, these characters would move the rest of a password into the host or path, where errors show it. */
const redisUrl = address('redis', 'rediss').transform((text, context) => {
  try {
    const { password: written, pathname, search, hash, searchParams } = new URL(text);
    if (hash || search.includes('@') || !/^\/?\d*$/.test(pathname)) throw new URIError();
    for (const secret of [written, decodeURIComponent(written), searchParams.get('password') ?? '']) keepSecret(secret);
    return text;
  } catch {
    const message = 'expected redis://user:password@host:port/number, with / ? # and % in the password percent-encoded';
    context.addIssue({ code: 'custom', message });
    return z.NEVER;
  }
});

/** GMS's own default for this variable carries a scheme, so operators' values often do. */
const brokers = oneOrMany(word)
  .transform((lists) =>
    lists.flatMap((list) => list.split(',')).map((each) => each.trim().replace(/^\w+:\/\/|\/$/g, '')),
  )
  .refine(
    (all) => all.length > 0 && all.every((each) => /^[\w.-]+:\d{1,5}$/.test(each)),
    'expected host:port, or several',
  );

/** The settings that a variable can also give. */
export const values = {
  httpUrl,
  token,
  secret: token.refine((text) => text.length >= 16, 'a secret needs 16 characters or more'),
  password,
  path,
  brokers,
  word,
  redisUrl,
  source: oneOf(SOURCES),
  writeBackMode: oneOf(WRITE_BACK_MODES),
  logLevel: oneOf(['debug', 'info', 'warn', 'error']),
};
