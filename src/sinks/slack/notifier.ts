import type { Logger } from 'pino';
import { isPromoted } from './entries.ts';
import { groupBy } from '../../core/support/collections.ts';
import { type Alert, type Ledger, splitAlertId } from '../../store/slack/ledger.ts';
import type { SlackMessage, Thread } from '../../store/slack/message.ts';
import { LeaseLost, type State } from '../../store/state.ts';
import type { SlackClient } from './client.ts';
import { afterPost, withEdit } from './first-message.ts';
import { type Presentation, alertMessage, digestMessage, ownersIn } from './messages.ts';
import type { News } from './news.ts';
import type { Posted, Poster } from './poster.ts';
import { type SlackSettings, destinationOf } from './routes.ts';
import { reportStrays } from './strays.ts';

export interface NotifierOptions {
  /** Not fenced by the sink's lease. */
  state: State;
  settings: SlackSettings;
  client: SlackClient;
  uiUrl?: string;
  pageUrl?: string;
  /** Shows that Redis has not gone back in time, and has this process remember what Slack was told. */
  heartbeat: () => Promise<void>;
  log: Logger;
}

/** Posts news and records that it did, in an order in which a crash can repeat a message but not lose one. */
export class Notifier {
  readonly #options: NotifierOptions;
  readonly #ledger: Ledger;
  readonly #poster: Poster;

  constructor(options: NotifierOptions, ledger: Ledger, poster: Poster) {
    this.#options = options;
    this.#ledger = ledger;
    this.#poster = poster;
  }

  /** Several are a digest, unless the message is given. Returns whether Slack accepted it. */
  async notify(route: string, items: readonly News[], given?: SlackMessage): Promise<boolean> {
    const { state, heartbeat, log, pageUrl } = this.#options;
    const [only] = !given && items.length === 1 ? items : [];
    const { message, thread } = only ? await this.#compose(only) : { message: given ?? digestMessage(items, pageUrl) };

    const causeIds = items.map(({ alert }) => splitAlertId(alert.id).causeId);
    log.debug({ alerts: causeIds }, 'Sending a Slack message.');
    await heartbeat();
    await this.#ledger.beginPost(items);
    await heartbeat();
    const posted = await this.#poster.post(route, message, thread);
    await this.#record(items, posted, only !== undefined).catch(async (error: unknown) => {
      if (error instanceof LeaseLost && posted.outcome !== 'refused') await reportStrays(state, items);
      throw error;
    });
    if (posted.outcome !== 'accepted') return false;
    await heartbeat();
    log.info({ alerts: causeIds.slice(0, 20), count: items.length }, 'Sent a Slack message.');
    return true;
  }

  presentation({ id }: Alert): Presentation {
    const { settings, uiUrl, pageUrl } = this.#options;
    const hasButtons = settings.buttons && 'channel' in destinationOf(settings, splitAlertId(id).route);
    return { uiUrl, pageUrl, buttons: hasButtons ? settings.buttons : undefined };
  }

  #record(items: readonly News[], posted: Posted, isOwnThread: boolean): Promise<void> {
    if (posted.outcome !== 'accepted')
      return posted.outcome === 'refused' ? this.#ledger.cancelPost(items) : this.#ledger.beginPost(items);
    const changes = [...groupBy(items, ({ alert }) => alert)].map(([before, ofAlert]) => {
      const alert = ofAlert.reduce(
        (each, news) => afterPost(each, news, isOwnThread ? posted.begun : undefined),
        before,
      );
      return {
        ...withEdit(alert, this.presentation(alert), ofAlert.at(-1)),
        models: ofAlert.flatMap(({ models }) => models),
      };
    });
    return this.#ledger.endPost(changes);
  }

  async #compose(news: News): Promise<{ message: SlackMessage; thread?: Thread }> {
    const { client, settings } = this.#options;
    const isFirst = news.others === 0 && news.sample.told === 'clear';
    const thread = isFirst ? undefined : news.alert.thread;
    const emails =
      (isFirst || isPromoted(news.sample)) && settings.mentionOwners
        ? ownersIn(news).flatMap(({ email }) => email ?? [])
        : [];
    const presentation = { ...this.presentation(news.alert), mentions: await client.userIdsOf(emails) };
    return { message: alertMessage(news, thread ? { ...presentation, buttons: undefined } : presentation), thread };
  }
}
