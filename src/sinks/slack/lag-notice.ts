import { SlackProgress } from '../../store/slack/progress.ts';
import type { State } from '../../store/state.ts';
import { lagMessage } from './notices.ts';
import type { Poster } from './poster.ts';

/** Says once that the watcher is behind, and once, in that message's thread, that it no longer is. */
export async function notifyOfLag(state: State, poster: Poster, route: string): Promise<void> {
  const progress = new SlackProgress(state);
  const { behind, notice } = await progress.lag();
  if (Boolean(behind) === Boolean(notice) || poster.freeAt(route) > Date.now()) return;
  const posted = await poster.post(route, lagMessage(behind), notice?.thread);
  if (posted.outcome === 'accepted') await progress.setLagNotice(behind && { thread: posted.begun });
}
