import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { z } from 'zod';
import { SetupError } from '../core/support/errors.ts';
import { mapping, word } from '../core/support/schemas.ts';
import type { RedisConnection } from '../store/redis.ts';
import type { TlsSettings } from '../util/tls.ts';
import { requireKeyPair, tlsFileOf, tlsKeys } from './tls-settings.ts';
import { values } from './values.ts';
import { type Variables, variable } from './variables.ts';

export const redisSection = mapping({
  url: values.redisUrl.optional().meta({
    description: '`redis://user:password@host:port/database`, or `rediss://`. Unset, a private Redis is started.',
    variable: 'REDIS_URL',
  }),
  username: word.optional().meta({ description: "In place of the URL's.", variable: 'REDIS_USERNAME' }),
  password: values.password.optional().meta({ description: "In place of the URL's.", variable: 'REDIS_PASSWORD' }),
  tls: mapping({ ...tlsKeys, ca: tlsKeys.ca.meta({ variable: 'REDIS_CA_FILE' }) }).prefault({}),
  sentinel: mapping({
    addresses: values.brokers.optional().meta({
      description: "The sentinels. The URL's host is then their name for the primary.",
      variable: 'REDIS_SENTINELS',
    }),
    username: word.optional().describe('For the sentinels.'),
    password: values.password.optional().meta({ description: 'Their password.', variable: 'REDIS_SENTINEL_PASSWORD' }),
  }).prefault({}),
  folder: word.optional().meta({
    description: 'The state folder. Unset, the prefix in `XDG_STATE_HOME` or `~/.local/state`.',
    variable: 'REGATE_STATE_DIR',
  }),
  server: word.optional().meta({
    description: "The private Redis's program. Unset, `redis-server` or `valkey-server`.",
    variable: 'REGATE_REDIS_SERVER',
  }),
}).prefault({});

interface Configuration {
  file: { prefix: string; redis: z.output<typeof redisSection> };
  folder: string;
  variables: Variables;
}

/** Without a connection, a private Redis is started in `folder`. */
export interface RedisSettings {
  connection?: RedisConnection;
  folder: string;
  server?: string;
}

export function redisSettingsOf(configuration: Configuration): RedisSettings {
  const { file, folder, variables } = configuration;
  const text = (name: string): string | undefined => variable(variables, name, values.word);
  const stateHome = text('XDG_STATE_HOME') ?? join(variables['HOME'] ?? homedir(), '.local', 'state');
  return {
    connection: connectionOf(configuration),
    folder: resolve(text('REGATE_STATE_DIR') ?? resolve(folder, file.redis.folder ?? join(stateHome, file.prefix))),
    server: text('REGATE_REDIS_SERVER') ?? file.redis.server,
  };
}

function connectionOf(configuration: Configuration): RedisConnection | undefined {
  const { variables } = configuration;
  const { redis } = configuration.file;
  const url = variable(variables, 'REDIS_URL', values.redisUrl) ?? redis.url;
  const addresses = variable(variables, 'REDIS_SENTINELS', values.brokers) ?? redis.sentinel.addresses;
  if (url === undefined) {
    if (addresses)
      throw new SetupError('Sentinels need the name of the primary; set REDIS_URL to redis://<that name>.');
    return undefined;
  }
  return {
    url,
    username: variable(variables, 'REDIS_USERNAME', word) ?? redis.username,
    password: variable(variables, 'REDIS_PASSWORD', values.password) ?? redis.password,
    tls: tlsOf(url, configuration),
    sentinel: addresses && {
      addresses,
      username: redis.sentinel.username,
      password: variable(variables, 'REDIS_SENTINEL_PASSWORD', values.password) ?? redis.sentinel.password,
    },
  };
}

function tlsOf(url: string, configuration: Configuration): TlsSettings | undefined {
  const written = configuration.file.redis.tls;
  const tls = {
    ca: tlsFileOf(configuration, 'redis.tls.ca', written.ca, 'REDIS_CA_FILE'),
    certificate: tlsFileOf(configuration, 'redis.tls.certificate', written.certificate),
    key: tlsFileOf(configuration, 'redis.tls.key', written.key),
    passphrase: written.passphrase,
  };
  requireKeyPair(tls);
  if (new URL(url).protocol === 'rediss:') return tls;
  const unused = tls.ca ?? tls.certificate;
  if (unused) throw new SetupError(`${unused.setting} is set, but TLS is off; start REDIS_URL with rediss://.`);
  return undefined;
}
