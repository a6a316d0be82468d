import { SetupError } from '../core/support/errors.ts';
import type { State } from './state.ts';

/** It may be cut short, or run by two processes at once, so it must be safe to repeat. */
export type Migration = (state: State) => Promise<void>;

/**
 * The first takes format 1 to 2, and so on. One is added whenever a key or a fact changes shape, and then
 * `dev/record-state.ts` records the new format for test/services/upgrade.test.ts.
 */
export const MIGRATIONS: readonly Migration[] = [loadMirrorAgain];

/** Format 2 has more facts, and an index of names. What users stored is as in format 1. */
async function loadMirrorAgain(state: State): Promise<void> {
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
