import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { mapping, word } from '../support/schemas.ts';
import { values } from './values.ts';
import type { z } from 'zod';
import { type Variables, variable } from './variables.ts';

export const redisSection = mapping({
  url: values.redisUrl.optional(),
  folder: word.optional(),
  server: word.optional(),
}).prefault({});

/** How to reach a Redis. `url` may also be the path of a socket. */
export interface RedisConnection {
  url: string;
}

/** Without a connection, a private Redis is started in `folder`. */
export interface RedisSettings {
  connection?: RedisConnection;
  folder: string;
  server?: string;
}

export function redisSettingsOf(configuration: {
  file: { prefix: string; redis: z.output<typeof redisSection> };
  folder: string;
  variables: Variables;
}): RedisSettings {
  const { file, folder, variables } = configuration;
  const text = (name: string): string | undefined => variable(variables, name, values.word);
  const stateHome = text('XDG_STATE_HOME') ?? join(variables['HOME'] ?? homedir(), '.local', 'state');
  const url = variable(variables, 'REDIS_URL', values.redisUrl) ?? file.redis.url;
  return {
    connection: url === undefined ? undefined : { url },
    folder: resolve(text('REGATE_STATE_DIR') ?? resolve(folder, file.redis.folder ?? join(stateHome, file.prefix))),
    server: text('REGATE_REDIS_SERVER') ?? file.redis.server,
  };
}
