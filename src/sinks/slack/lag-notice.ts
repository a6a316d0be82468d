import type { Backlog } from '../../mirror/backlog.ts';
import type { State } from '../../mirror/state.ts';
import type { Thread } from './client.ts';
import { lagMessage } from './notices.ts';
import type { Poster } from './poster.ts';

/** Says once that the watcher is behind, and once, in that message's thread, that it no longer is. */
export async function tellOfLag(state: State, poster: Poster, route: string): Promise<void> {
  const meta = state.key('meta');
  const [[behind, told]] = await state.run<[(string | null)[]]>([['HMGET', meta, 'behind', 'behindTold']]);
  if (Boolean(behind) === Boolean(told) || poster.freeAt(route) > Date.now()) return;
  const { thread } = JSON.parse(told ?? '{}') as { thread?: Thread };
  const posted = await poster.post(route, lagMessage(behind ? (JSON.parse(behind) as Backlog) : undefined), thread);
  if (posted.outcome !== 'accepted') return;
  await state.run([
    behind ? ['HSET', meta, 'behindTold', JSON.stringify({ thread: posted.begun })] : ['HDEL', meta, 'behindTold'],
  ]);
}
