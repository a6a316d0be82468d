import { SlackProgress } from '../../store/slack/progress.ts';
import type { State } from '../../store/state.ts';
import { backoff } from '../../util/loop.ts';
import { SlackError } from './errors.ts';

/** Slack takes about one message a second in a channel, and 50 edits a minute. */
const SPACING_MS = 1000;
const EDIT_SPACING_MS = 1200;
const MAX_BACKOFF_MS = 60_000;

/** Each route is a lane, and edits are one more. A rate limit holds for all the routes. */
export const EDITS = 'edits';
const ALL_ROUTES = 'posts';

/** When each lane may next be used. It is kept in Redis, so that another process or a restart honours it too. */
export class Pace {
  readonly #progress: SlackProgress;
  readonly #failures = new Map<string, number>();
  #quietUntil = new Map<string, number>();

  constructor(state: State) {
    this.#progress = new SlackProgress(state);
  }

  async refresh(): Promise<void> {
    this.#quietUntil = await this.#progress.rateLimits();
  }

  freeAt(lane: string): number {
    return Math.max(this.#quietUntil.get(lane) ?? 0, lane === EDITS ? 0 : (this.#quietUntil.get(ALL_ROUTES) ?? 0));
  }

  async succeeded(lane: string): Promise<void> {
    this.#failures.delete(lane);
    await this.#hold(lane, lane === EDITS ? EDIT_SPACING_MS : SPACING_MS);
  }

  async failed(lane: string, error: unknown): Promise<void> {
    const failures = (this.#failures.get(lane) ?? 0) + 1;
    const asked = error instanceof SlackError ? error.retryAfterMs : 0;
    this.#failures.set(lane, failures);
    await this.#hold(lane, Math.max(backoff(failures, MAX_BACKOFF_MS), asked));
    if (asked > 0 && lane !== EDITS) await this.#hold(ALL_ROUTES, asked);
  }

  async #hold(lane: string, ms: number): Promise<void> {
    await this.#progress.limitUntil(lane, Date.now() + ms);
  }
}
