import { SetupError } from '../support/errors.ts';
import type { State } from './state.ts';

/**
 * The first takes format 1 to 2, and so on. One is added whenever a key or a fact changes shape. Each may be cut short,
 * or run by two processes at once, so it must be safe to repeat.
 */
const MIGRATIONS: ((state: State) => Promise<void>)[] = [listSlackCausesByShard];

export const FORMAT = MIGRATIONS.length + 1;

export function refuseNewer(format: string): void {
  if (/^[1-9]\d*$/.test(format) && Number(format) <= FORMAT) return;
  throw new SetupError(
    `Redis holds regate state in format ${format}, and this release reads up to format ${FORMAT}; upgrade regate.`,
  );
}

export async function migrate(state: State, from: number): Promise<void> {
  for (const migration of MIGRATIONS.slice(from - 1)) await migration(state);
  await state.run([['HDEL', state.key('meta'), 'migratingFrom']]);
}

async function listSlackCausesByShard(state: State): Promise<void> {
  for await (const ids of state.names('slack', 'cause')) {
    await state.run([
      ...ids.map((id) => ['SADD', state.key('slack', 'shard', id.charAt(0)), id]),
      ['HSET', state.key('meta'), 'toldAt', Date.now()],
    ]);
  }
}
