import { SetupError, reasonOf } from '../../core/support/errors.ts';
import { scrubQuoted } from '../../core/support/secrets.ts';

const ADVICE: Record<string, string> = {
  invalid_auth: 'check SLACK_BOT_TOKEN',
  not_authed: 'check SLACK_BOT_TOKEN',
  token_revoked: 'check SLACK_BOT_TOKEN',
  missing_scope: 'give the app the scope chat:write',
  channel_not_found: 'check SLACK_CHANNEL and the routes',
  not_in_channel: 'invite the app to the channel',
  is_archived: 'the channel is archived',
};

export class SlackError extends SetupError {
  readonly code: string;
  readonly retryAfterMs: number;

  constructor(code: string, retryAfterSeconds = 0, advice = Object.hasOwn(ADVICE, code) ? ADVICE[code] : undefined) {
    super(`Slack failed with ${scrubQuoted(code)}${advice ? `; ${advice}` : ''}.`);
    this.code = code;
    this.retryAfterMs = retryAfterSeconds * 1000;
  }

  /** The request went out and no answer came, so Slack may have acted on it. */
  get isUnanswered(): boolean {
    return (
      /time(d )?out|aborted|ECONNRESET|hang up|other side closed|terminated|HTTP 504/i.test(this.code) &&
      !/^connect/i.test(this.code)
    );
  }
}

/** Throws what @slack/web-api threw, in our words. */
export function refuse(error: {
  data?: { error?: string };
  retryAfter?: number;
  statusCode?: number;
  original?: Error;
}): never {
  if (error.retryAfter !== undefined) throw new SlackError('ratelimited', error.retryAfter);
  throw new SlackError(
    error.data?.error ?? (error.statusCode ? `HTTP ${error.statusCode}` : reasonOf(error.original ?? error)),
  );
}
