import { z } from 'zod';
import { DEFAULT_PREFIX } from '../facts/own-writes.ts';
import { duration } from '../support/duration.ts';
import { mapping, oneOf, oneOrMany, word } from '../support/schemas.ts';

const WRITE_BACK_MODES = ['off', 'dry-run', 'apply'] as const;
export type WriteBackMode = (typeof WRITE_BACK_MODES)[number];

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

/** Refused here, because the HTTP client would quote a bad one in its error. */
const token = word.refine((text) => /^[\x21-\x7e]+$/.test(text), 'a token cannot hold spaces or line breaks');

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
  brokers,
  word,
  redisUrl: address('redis', 'rediss'),
  writeBackMode: oneOf(WRITE_BACK_MODES),
  logLevel: oneOf(['debug', 'info', 'warn', 'error']),
};

export const configFileSchema = mapping({
  datahub: mapping({ url: httpUrl.optional(), token: token.optional(), uiUrl: httpUrl.optional() }).prefault({}),
  kafka: mapping({
    brokers: brokers.optional(),
    schemaRegistryUrl: httpUrl.optional(),
    groupId: word.optional(),
    topics: mapping({ versioned: word.optional(), timeseries: word.optional() }).prefault({}),
  }).prefault({}),
  redis: mapping({ url: values.redisUrl.optional(), folder: word.optional(), server: word.optional() }).prefault({}),
  policy: word.optional(),
  prefix: word
    .refine((text) => /^[a-z][a-z0-9_-]{0,39}$/.test(text), 'expected lower-case letters, digits, - or _')
    .default(DEFAULT_PREFIX),
  writeBack: mapping({ mode: values.writeBackMode.optional() }).prefault({}),
  slack: mapping({
    token: token.optional(),
    channel: word.optional(),
    webhookUrl: httpUrl.optional(),
    apiUrl: httpUrl.optional(),
  }).prefault({}),
  waits: mapping({ worse: duration().default(10_000), better: duration().default(60_000) }).prefault({}),
  logLevel: values.logLevel.optional(),
});

export type ConfigFile = z.output<typeof configFileSchema>;
