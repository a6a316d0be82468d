import { reasonOf } from '../../core/support/errors.ts';
import { SlackError } from './errors.ts';

/** Plain `fetch`, because Slack's webhook package hides `Retry-After`. The URL is a secret and stays out of errors. */
export async function postToWebhook(url: string, message: object, timeoutMs: number): Promise<void> {
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'Content-Type': 'application/json' },
    body: JSON.stringify({ ...message, mrkdwn: false }),
    signal: AbortSignal.timeout(timeoutMs),
    // Slack answers a mistyped webhook with a redirect to a page, which would look like success.
    redirect: 'manual',
  }).catch((error: unknown) => {
    throw new SlackError(reasonOf(error), 0, 'check SLACK_WEBHOOK_URL');
  });
  const said = (await response.text()).trim();
  if (response.ok) return;
  const code = /^\w{1,40}$/.test(said) ? said : `HTTP ${response.status}`;
  const isWrongAddress = response.status < 500 && response.status !== 429 && response.status !== 400;
  throw new SlackError(
    code,
    Number(response.headers.get('retry-after')) || 0,
    isWrongAddress ? 'check SLACK_WEBHOOK_URL' : '',
  );
}
