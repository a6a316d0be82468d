import type { Logger } from 'pino';
import { type CursorMove, applyChanges } from '../store/changes.ts';
import type { State } from '../store/state.ts';
import type { Interpretation } from './interpret.ts';

/** Applies what some records mean along with the move of the cursor past them, and logs the first that was set aside. */
export async function applyRecords(
  state: State,
  records: readonly Interpretation[],
  cursor: CursorMove,
  log: Logger,
): ReturnType<typeof applyChanges> {
  const changes = records.flatMap(({ change }) => change ?? []);
  const setAside = records.flatMap((record) => record.setAside ?? []);
  const outcome = await applyChanges(state, changes, { cursor, setAside });
  const [first] = setAside;
  if (first && outcome === 'applied')
    log.warn({ ...first, count: setAside.length }, `Set aside a record of ${first.topic}: ${first.reason}.`);
  return outcome;
}
