import { LogLevel, WebClient, type WebClientOptions } from '@slack/web-api';
import type { SlackMessage, Thread } from '../../store/slack/message.ts';
import { SlackError, refuse } from './errors.ts';
import { postToWebhook } from './incoming-webhook.ts';
import type { Destination, SlackSettings } from './routes.ts';

const TIMEOUT_MS = 10_000;
const REMEMBER_USERS_MS = 3_600_000;
/** An edit's text may have 4,000 bytes. */
const MAX_SHORT_EDIT = 900;
const TOO_LARGE = /^(invalid_blocks|msg_too_long|msg_blocks_too_long)/;
const NOT_EDITABLE =
  /^(message_not_found|cant_update_message|edit_window_closed|channel_not_found|is_archived|is_inactive)/;

export function webClientOptions(apiUrl?: string): Required<Pick<WebClientOptions, 'logger'>> & WebClientOptions {
  const ignore = (): void => {};
  return {
    slackApiUrl: apiUrl,
    timeout: TIMEOUT_MS,
    // Retries belong to the sink, which by then may have newer news.
    retryConfig: { retries: 0 },
    rejectRateLimitedCalls: true,
    // Its own logger writes to standard output, which carries diffs.
    logger: {
      debug: ignore,
      info: ignore,
      warn: ignore,
      error: ignore,
      setLevel: ignore,
      setName: ignore,
      getLevel: () => LogLevel.ERROR,
    },
  };
}

/** Posts and edits, by bot token or webhook, and mends what a second try can. */
export class SlackClient {
  readonly api: WebClient;
  readonly #hasToken: boolean;
  readonly #warn: (what: string, error: unknown) => void;
  readonly #users = new Map<string, { id?: string; until: number }>();

  constructor(
    { token, apiUrl }: Pick<SlackSettings, 'token' | 'apiUrl'>,
    warn: (what: string, error: unknown) => void,
  ) {
    this.api = new WebClient(token, webClientOptions(apiUrl));
    this.#hasToken = token !== undefined;
    this.#warn = warn;
  }

  async verify(): Promise<void> {
    if (this.#hasToken) await this.api.auth.test().catch(refuse);
  }

  /** Returns the thread that it began, if it began one. A webhook has none. */
  async post(destination: Destination, message: SlackMessage, thread?: Thread): Promise<Thread | undefined> {
    try {
      return await this.#post(destination, message, thread);
    } catch (error) {
      if (!(error instanceof SlackError)) throw error;
      if (TOO_LARGE.test(error.code)) return this.#post(destination, { ...message, blocks: undefined }, thread);
      // Someone deleted the message that began the thread.
      if (thread && /thread|message_not_found/.test(error.code)) return this.#post(destination, message);
      throw error;
    }
  }

  /** A message that can no longer be edited is left. Its thread has the news. */
  async edit({ channelId: channel, ts }: Thread, { text, blocks = [] }: SlackMessage): Promise<void> {
    if (!this.#hasToken) return;
    const update = (content: Required<Pick<SlackMessage, 'text' | 'blocks'>>): Promise<unknown> =>
      this.api.chat.update({ channel, ts, parse: 'none', ...content }).catch(refuse);
    await update({ text, blocks }).catch(async (error: SlackError) => {
      if (TOO_LARGE.test(error.code))
        await update({
          text: text.slice(0, MAX_SHORT_EDIT).replace(/&\w*$|<[^>]*$|[\ud800-\udbff]$/, ''),
          blocks: [],
        });
      else if (!NOT_EDITABLE.test(error.code)) throw error;
    });
  }

  /** By e-mail address, for those that Slack knows. A look-up that fails costs a mention, and never the alert. */
  async userIdsOf(emails: readonly string[]): Promise<Map<string, string>> {
    const found = await Promise.all(
      (this.#hasToken ? emails : []).map(async (email) => [email, await this.#userIdOf(email)] as const),
    );
    return new Map(found.flatMap(([email, id]) => (id ? [[email, id]] : [])));
  }

  /** Rejects if Slack will not say. */
  async emailOf(user: string): Promise<string> {
    const email = (await this.api.users.info({ user }).catch(refuse)).user?.profile?.email;
    if (!email) throw new SlackError('missing_scope', 0, 'give the app the scope users:read.email');
    return email;
  }

  async #userIdOf(email: string): Promise<string | undefined> {
    const known = this.#users.get(email);
    if (known && Date.now() < known.until) return known.id;
    try {
      const { user } = await this.api.users.lookupByEmail({ email }).catch(refuse);
      this.#users.set(email, { id: user?.id, until: Date.now() + REMEMBER_USERS_MS });
      return user?.id;
    } catch (error) {
      const { code } = error as SlackError;
      if (code === 'users_not_found' || code === 'missing_scope')
        this.#users.set(email, { until: Date.now() + REMEMBER_USERS_MS });
      if (code !== 'users_not_found')
        this.#warn(
          'Cannot look up a person in Slack',
          code === 'missing_scope'
            ? new SlackError(code, 0, 'give the app the scope users:read.email, or set slack.mentionOwners to false')
            : error,
        );
      return undefined;
    }
  }

  async #post(
    destination: Destination,
    { broadcast, ...message }: SlackMessage,
    thread?: Thread,
  ): Promise<Thread | undefined> {
    if ('webhookUrl' in destination)
      return postToWebhook(destination.webhookUrl, message, TIMEOUT_MS).then(() => undefined);
    const { channel } = destination;
    const parent = thread?.channel === channel ? thread.ts : undefined;
    const reply =
      parent !== undefined && broadcast ? { thread_ts: parent, reply_broadcast: true as const } : { thread_ts: parent };
    const posted = await this.api.chat
      .postMessage({ channel, ...message, ...reply, mrkdwn: false, unfurl_links: false })
      .catch(refuse);
    return parent === undefined && posted.ts && posted.channel
      ? { channel, channelId: posted.channel, ts: posted.ts }
      : undefined;
  }
}
