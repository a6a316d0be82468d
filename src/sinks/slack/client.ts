import { type KnownBlock, LogLevel, WebClient } from '@slack/web-api';
import { SetupError, reasonOf } from '../../support/errors.ts';

const TIMEOUT_MS = 10_000;

export type SlackSettings = { token: string; channel: string; apiUrl?: string } | { webhookUrl: string };

export interface SlackMessage {
  /** Complete in itself: it is the notification, and all that is sent if Slack refuses the blocks. */
  text: string;
  blocks?: KnownBlock[];
}

export interface Thread {
  /** As configured when the thread began. After a change of channel, news starts afresh. */
  channel: string;
  ts: string;
}

const ADVICE: Record<string, string> = {
  invalid_auth: 'check SLACK_BOT_TOKEN',
  not_authed: 'check SLACK_BOT_TOKEN',
  token_revoked: 'check SLACK_BOT_TOKEN',
  missing_scope: 'give the app the scope chat:write',
  channel_not_found: 'check SLACK_CHANNEL',
  not_in_channel: 'invite the app to the channel',
  is_archived: 'the channel is archived',
};

export class SlackError extends SetupError {
  readonly code: string;
  readonly retryAfterMs: number;

  constructor(code: string, retryAfterSeconds = 0, advice = Object.hasOwn(ADVICE, code) ? ADVICE[code] : undefined) {
    super(`Slack failed with ${code}${advice ? `; ${advice}` : ''}.`);
    this.code = code;
    this.retryAfterMs = retryAfterSeconds * 1000;
  }
}

export interface SlackClient {
  verify(): Promise<void>;
  /** Returns the thread that later news can go to. A webhook has none. */
  post(message: SlackMessage, thread?: Thread): Promise<Thread | undefined>;
}

export function slackClient(settings: SlackSettings): SlackClient {
  return 'webhookUrl' in settings ? webhookClient(settings.webhookUrl) : botClient(settings);
}

function botClient({ token, channel, apiUrl }: Extract<SlackSettings, { token: string }>): SlackClient {
  const ignore = (): void => {};
  const client = new WebClient(token, {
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
  });
  const refuse = (error: {
    data?: { error?: string };
    retryAfter?: number;
    statusCode?: number;
    original?: Error;
  }): never => {
    if (error.retryAfter !== undefined) throw new SlackError('ratelimited', error.retryAfter);
    throw new SlackError(
      error.data?.error ?? (error.statusCode ? `HTTP ${error.statusCode}` : reasonOf(error.original ?? error)),
    );
  };
  return {
    async verify() {
      await client.auth.test().catch(refuse);
    },
    async post(message, thread) {
      const plain = { channel, ...message, mrkdwn: false, unfurl_links: false };
      const parent = thread?.channel === channel ? thread : undefined;
      const { ts } = await client.chat
        .postMessage(parent ? { ...plain, thread_ts: parent.ts, reply_broadcast: true } : plain)
        .catch(refuse);
      return parent ?? (ts === undefined ? undefined : { channel, ts });
    },
  };
}

/** Plain `fetch`, because Slack's webhook package hides `Retry-After`. The URL is a secret and stays out of errors. */
function webhookClient(url: string): SlackClient {
  return {
    verify: () => Promise.resolve(),
    async post(message) {
      const response = await fetch(url, {
        method: 'POST',
        headers: { 'Content-Type': 'application/json' },
        body: JSON.stringify({ ...message, mrkdwn: false }),
        signal: AbortSignal.timeout(TIMEOUT_MS),
        // Slack answers a mistyped webhook with a redirect to a page, which would look like success.
        redirect: 'manual',
      }).catch((error: unknown) => {
        throw new SlackError(reasonOf(error), 0, 'check SLACK_WEBHOOK_URL');
      });
      const said = (await response.text()).trim();
      if (response.ok) return undefined;
      const code = /^\w{1,40}$/.test(said) ? said : `HTTP ${response.status}`;
      const isWrongAddress = response.status < 500 && response.status !== 429 && response.status !== 400;
      throw new SlackError(
        code,
        Number(response.headers.get('retry-after')) || 0,
        isWrongAddress ? 'check SLACK_WEBHOOK_URL' : '',
      );
    },
  };
}
