import { forgetDeadProcesses } from './presence.ts';
import type { State } from './state.ts';

/** How long each stream keeps its entries, in milliseconds. */
interface Retention {
  history: number;
  setAside: number;
  audit: number;
}

export async function applyRetention(state: State, retention: Retention): Promise<void> {
  const now = Date.now();
  const streams: [string, number][] = [
    ['diffs', Math.min(now - retention.history, await oldestNeededDiff(state))],
    ['set-aside', now - retention.setAside],
    ['audit', now - retention.audit],
  ];
  await state.run(
    streams.filter(([, before]) => before > 0).map(([name, before]) => ['XTRIM', state.key(name), 'MINID', before]),
  );
  await forgetDeadProcesses(state);
}

/** Age takes no diff from an output that has yet to deliver it, nor the one at which an output stands. */
async function oldestNeededDiff(state: State): Promise<number> {
  const [followers] = await state.run<[string | null]>([['HGET', state.key('meta'), 'followers']]);
  if (!followers) return 0;
  const names = JSON.parse(followers) as string[];
  const [cursors] = await state.run<[(string | null)[]]>([['HMGET', state.key('diff-cursors'), ...names]]);
  return Math.min(...cursors.map((id) => Number.parseInt(id ?? '0')));
}
