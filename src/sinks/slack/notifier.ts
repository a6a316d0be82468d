import type { Logger } from 'pino';
import { groupBy } from '../../core/support/collections.ts';
import { type Alert, type Ledger, splitAlertId } from '../../store/slack/ledger.ts';
import type { SlackMessage, Thread } from '../../store/slack/message.ts';
import { LeaseLost, type State } from '../../store/state.ts';
import type { SlackClient } from './client.ts';
import { afterPost, withEdit } from './first-message.ts';
import { MAX_OWNERS, type Presentation, alertMessage, digestMessage, ownersIn } from './messages.ts';
import { type News, isLoud } from './news.ts';
import type { Posted, Poster } from './poster.ts';
import { type SlackSettings, destinationOf, keyOf } from './routes.ts';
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

  /** Several are a digest, unless the message is given. Returns false if it is still owed to this route. */
  async notify(route: string, items: readonly News[], given?: SlackMessage): Promise<boolean> {
    const { state, settings, heartbeat, log } = this.#options;
    const [only] = !given && items.length === 1 ? items : [];
    const { message, thread } = only ? await this.#compose(only) : { message: given ?? (await this.#digest(items)) };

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
    if (posted.outcome === 'refused' && posted.isClosed) {
      for (const alert of new Set(items.map((news) => news.alert)))
        await this.#ledger.reroute(alert, keyOf(settings.fallback));
      return true;
    }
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
    const isFirst = news.others === 0 && news.sample.told === 'clear';
    const thread = isFirst ? undefined : news.alert.thread;
    const presentation = { ...this.presentation(news.alert), mentions: await this.#mentionsFor([news]) };
    const message = alertMessage(news, thread ? { ...presentation, buttons: undefined } : presentation);
    return { message: { ...message, broadcast: isLoud(news, this.#options.settings.quietCandidates) }, thread };
  }

  async #digest(items: readonly News[]): Promise<SlackMessage> {
    return digestMessage(items, this.#options.pageUrl, [...(await this.#mentionsFor(items)).values()]);
  }

  #mentionsFor(items: readonly News[]): Promise<Map<string, string>> {
    const { client, settings } = this.#options;
    const loud = items.filter((news) => settings.mentionOwners && isLoud(news, settings.quietCandidates));
    const emails = new Set(loud.flatMap(ownersIn).flatMap(({ email }) => email ?? []));
    return client.userIdsOf([...emails].slice(0, MAX_OWNERS));
  }
}
