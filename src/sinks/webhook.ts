import { createHmac } from 'node:crypto';
import { SetupError, reasonOf } from '../core/support/errors.ts';
import type { DiffTaker } from './diff-follower.ts';

const TIMEOUT_MS = 10_000;
const MAX_RETRY_AFTER_MS = 3_600_000;

export interface WebhookSettings {
  url: string;
  secret: string;
}

/** Posts each diff, signed as the Standard Webhooks specification says. The URL may be a secret, and stays out of errors. */
export function webhook({ url, secret }: WebhookSettings): DiffTaker {
  const key = secret.startsWith('whsec_') ? Buffer.from(secret.slice('whsec_'.length), 'base64') : secret;
  const post = async (id: string, body: string): Promise<void> => {
    const timestamp = `${Math.floor(Date.now() / 1000)}`;
    const signature = createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64');
    const response = await fetch(url, {
      method: 'POST',
      headers: {
        'Content-Type': 'application/json',
        'webhook-id': id,
        'webhook-timestamp': timestamp,
        'webhook-signature': `v1,${signature}`,
      },
      body,
      signal: AbortSignal.timeout(TIMEOUT_MS),
      // A redirect would turn the post into a GET, which would look like success.
      redirect: 'manual',
    }).catch((error: unknown) => {
      throw new SetupError(`The webhook cannot be reached (${reasonOf(error)}).`);
    });
    await response.body?.cancel();
    if (response.ok) return;
    const retryAfterMs = Math.min(Number(response.headers.get('retry-after')) * 1000 || 0, MAX_RETRY_AFTER_MS);
    throw Object.assign(new SetupError(`The webhook answered ${response.status}.`), { retryAfterMs });
  };
  return {
    name: 'webhook',
    batchSize: 1,
    async take(entries) {
      for (const { diff } of entries) await post(diff.id, JSON.stringify(diff));
    },
  };
}
