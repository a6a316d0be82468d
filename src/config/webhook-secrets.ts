import { keepAddressSecret } from '../core/support/secrets.ts';
import type { WatchSettings } from './config.ts';

/** Tokens and passwords become secrets as they are read. An address is one only where it is a webhook's. */
export function keepWebhooksSecret({ slack, diffs }: Pick<WatchSettings, 'slack' | 'diffs'>): void {
  const destinations = slack ? [slack.fallback, ...slack.routes.map(({ to }) => to)] : [];
  for (const destination of destinations) if ('webhookUrl' in destination) keepAddressSecret(destination.webhookUrl);
  if (diffs.webhook) keepAddressSecret(diffs.webhook.url);
}
