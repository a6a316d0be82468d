import { SetupError } from '../core/support/errors.ts';
import type { State } from './state.ts';

/** It may be cut short, or run by two processes at once, so it must be safe to repeat. */
export type Migration = (state: State) => Promise<void>;

/**
 * The first takes format 1 to 2, and so on. One is added whenever a key or a fact changes shape, and then
 * `dev/record-state.ts` records the new format for test/services/upgrade.test.ts.
 */
export const MIGRATIONS: readonly Migration[] = [loadMirrorAgain];

/** Format 2 has more facts and an index of names, and its jobs and subscriptions are smaller. What users stored is as in format 1. */
async function loadMirrorAgain(state: State): Promise<void> {
  for (const family of ['readers', 'awaiting-write'])
    for await (const urns of state.names(family))
      await state.run(urns.map((urn) => ['UNLINK', state.key(family, urn)]));
  for await (const models of state.names('verdict'))
    await state.run(
      models.map((model) => ['HDEL', state.key('verdict', model), 'readers', 'awaiting-write', 'counter']),
    );
  for await (const names of state.names('queue', 'gate'))
    await state.run(names.map((name) => ['UNLINK', state.key('queue', 'gate', name)]));
  await state.run([
    ['HDEL', state.key('meta'), 'source'],
    ['HSET', state.key('meta'), 'phase', 'scanning'],
    // The rules have changed too, and no policy hash need show that.
    ['SUNIONSTORE', state.key('unchecked'), state.key('models')],
    ['ZUNIONSTORE', state.key('due'), 2, state.key('due'), state.key('models'), 'AGGREGATE', 'MIN'],
  ]);
}

export function formatAfter(migrations: readonly Migration[]): number {
  return migrations.length + 1;
}

export function refuseNewer(stored: string, own: number): void {
  if (/^[1-9]\d*$/.test(stored) && Number(stored) <= own) return;
  throw new SetupError(
    `Redis holds regate state in format ${stored}, and this release reads up to format ${own}; upgrade regate.`,
  );
}
