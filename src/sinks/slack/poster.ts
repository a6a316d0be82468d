import type { Logger } from 'pino';
import { reasonOf } from '../../core/support/errors.ts';
import { noteProblem } from '../../store/outputs.ts';
import type { Edit } from '../../store/slack/ledger.ts';
import type { SlackMessage, Thread } from '../../store/slack/message.ts';
import type { State } from '../../store/state.ts';
import { FailureLog } from '../../util/loop.ts';
import type { SlackClient } from './client.ts';
import { SlackError } from './errors.ts';
import { EDITS, Pace } from './pace.ts';
import { type SlackSettings, destinationOf, isTeamRoute } from './routes.ts';

const CLOSED_CHANNEL = /^(channel_not_found|not_in_channel|is_archived|restricted_action)/;

/**
 * `unanswered`: Slack may or may not have it. `begun` is the thread that the message began. `isClosed`: it is a team's
 * channel, in which the app cannot post.
 */
export type Posted =
  { outcome: 'accepted'; begun?: Thread } | { outcome: 'refused' | 'unanswered'; isClosed?: boolean };

/** Calls Slack lane by lane, so that one channel that refuses holds up no other. */
export class Poster {
  readonly #state: State;
  readonly #client: SlackClient;
  readonly #settings: SlackSettings;
  readonly #failures: FailureLog;
  readonly #log: Logger;
  readonly #pace: Pace;
  readonly #closed = new Set<string>();

  constructor(state: State, client: SlackClient, settings: SlackSettings, log: Logger) {
    this.#state = state;
    this.#client = client;
    this.#settings = settings;
    this.#failures = new FailureLog(log);
    this.#log = log;
    this.#pace = new Pace(state);
  }

  refresh(): Promise<void> {
    return this.#pace.refresh();
  }

  freeAt(lane: string): number {
    return this.#pace.freeAt(lane);
  }

  post(route: string, message: SlackMessage, thread?: Thread): Promise<Posted> {
    return this.#inLane(route, () => this.#client.post(destinationOf(this.#settings, route), message, thread));
  }

  edit({ thread, message }: Edit): Promise<Posted> {
    return this.#inLane(EDITS, () => this.#client.edit(thread, message).then(() => undefined));
  }

  async #inLane(lane: string, call: () => Promise<Thread | undefined>): Promise<Posted> {
    const { begun, error } = await call().then(
      (thread) => ({ begun: thread, error: undefined }),
      (failure: unknown) => ({ begun: undefined, error: failure }),
    );
    // Nobody who runs the watcher chose that channel, so it is no failure of theirs to mend.
    if (isTeamRoute(lane) && error instanceof SlackError && CLOSED_CHANNEL.test(error.code)) {
      if (!this.#closed.has(lane))
        this.#log.warn(
          `The app cannot post in a channel from DataHub, so the default gets its alerts (${lane}, ${error.code}).`,
        );
      this.#closed.add(lane);
      await noteProblem(this.#state, `slack ${lane}`, undefined);
      return { outcome: 'refused', isClosed: true };
    }
    if (error) this.#failures.report('Cannot alert, and will try again', error);
    await (error ? this.#pace.failed(lane, error) : this.#pace.succeeded(lane));
    await noteProblem(this.#state, `slack ${lane}`, error ? reasonOf(error) : undefined);
    if (!error) return { outcome: 'accepted', begun };
    return { outcome: error instanceof SlackError && !error.isUnanswered ? 'refused' : 'unanswered' };
  }
}
