import { reasonOf } from '../../core/support/errors.ts';
import { noteProblem } from '../../store/outputs.ts';
import type { Edit } from '../../store/slack/ledger.ts';
import type { SlackMessage, Thread } from '../../store/slack/message.ts';
import type { State } from '../../store/state.ts';
import type { FailureLog } from '../../util/loop.ts';
import type { SlackClient } from './client.ts';
import { SlackError } from './errors.ts';
import { EDITS, Pace } from './pace.ts';
import { type SlackSettings, destinationOf } from './routes.ts';

/** `unanswered`: Slack may or may not have it. `begun` is the thread that the message began. */
export type Posted = { outcome: 'accepted'; begun?: Thread } | { outcome: 'refused' | 'unanswered' };

/** Calls Slack lane by lane, so that one channel that refuses holds up no other. */
export class Poster {
  readonly #state: State;
  readonly #client: SlackClient;
  readonly #settings: SlackSettings;
  readonly #failures: FailureLog;
  readonly #pace: Pace;

  constructor(state: State, client: SlackClient, settings: SlackSettings, failures: FailureLog) {
    this.#state = state;
    this.#client = client;
    this.#settings = settings;
    this.#failures = failures;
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
    if (error) this.#failures.report('Cannot alert, and will try again', error);
    await (error ? this.#pace.failed(lane, error) : this.#pace.succeeded(lane));
    await noteProblem(this.#state, `slack ${lane}`, error ? reasonOf(error) : undefined);
    if (!error) return { outcome: 'accepted', begun };
    return { outcome: error instanceof SlackError && !error.isUnanswered ? 'refused' : 'unanswered' };
  }
}
