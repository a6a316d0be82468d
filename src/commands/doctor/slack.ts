import { WebClient } from '@slack/web-api';
import { distinctBy } from '../../core/support/collections.ts';
import { reasonOf } from '../../core/support/errors.ts';
import { SlackClient, webClientOptions } from '../../sinks/slack/client.ts';
import { SlackError, refuse } from '../../sinks/slack/errors.ts';
import { type Destination, type SlackSettings, keyOf } from '../../sinks/slack/routes.ts';
import { type Checklist, type Outcome, failure, skipped, warning } from './checklist.ts';

const TEST_ALERT =
  'This is a test from regate doctor. Alerts about ML models will arrive here; no verdict has changed.';

export async function checkSlack(
  list: Checklist,
  settings: SlackSettings | undefined,
  testAlert: boolean,
): Promise<void> {
  if (!settings) {
    const message = 'No alerts go to Slack; set SLACK_WEBHOOK_URL, or SLACK_BOT_TOKEN and SLACK_CHANNEL.';
    return list.note('settings', testAlert ? failure(message) : skipped(message));
  }
  const { token, apiUrl, buttons, fallback, routes } = settings;
  const client = new SlackClient(settings, () => {});
  const hasToken = token !== undefined && (await list.run('token', () => checkToken(client, settings)));
  if (buttons) {
    await list.run('buttons', async () => {
      await new WebClient(buttons.appToken, webClientOptions(apiUrl)).apps.connections
        .open()
        .catch(refuse)
        .catch(({ code }: SlackError) => Promise.reject(new SlackError(code, 0, 'check SLACK_APP_TOKEN')));
      return "Slack takes the buttons' app token.";
    });
  }

  const all = [{ to: fallback, name: 'default' }, ...routes.map(({ to }, i) => ({ to, name: `route-${i + 1}` }))];
  for (const { to, name } of distinctBy(all, (each) => keyOf(each.to))) {
    if ('channel' in to && !hasToken) list.skip([name], 'slack.token');
    else await list.run(name, () => checkDestination(client, to, testAlert));
  }
}

async function checkToken(client: SlackClient, { mentionOwners }: SlackSettings): Promise<string | Outcome> {
  const { team, response_metadata: about } = await client.api.auth.test().catch(refuse);
  const lacks = (scope: string): boolean => about?.scopes?.includes(scope) === false;
  if (lacks('chat:write'))
    return failure('The token cannot post; give the app the scope chat:write, and install it again.');
  return mentionOwners && lacks('users:read.email')
    ? warning(
        'Owners cannot be mentioned; give the app the scope users:read.email, or set slack.mentionOwners to false.',
      )
    : `Slack takes the token, for the workspace ${team}.`;
}

/** With the scope to post alone, a channel cannot be looked up. An empty message is never posted, but is refused for a reason. */
async function checkDestination(client: SlackClient, to: Destination, testAlert: boolean): Promise<string | Outcome> {
  const place = 'channel' in to ? to.channel : 'the webhook';
  try {
    await client.post(to, { text: testAlert ? TEST_ALERT : '' });
    if (testAlert) return `Sent a test alert to ${place}.`;
  } catch (error) {
    const isOnlyEmpty = error instanceof SlackError && /^(no_text|HTTP 400)$/.test(error.code);
    if (testAlert || !isOnlyEmpty) return failure(`Cannot post to ${place}: ${reasonOf(error)}`);
  }
  return `Slack has no objection to ${place}; --test-alert proves that a message arrives.`;
}
