import type { KnownBlock } from '@slack/web-api';
import { listOf } from '../../core/support/collections.ts';
import { parseInstant } from '../../core/support/parse-instant.ts';
import { formatInstant } from '../../core/support/time.ts';
import { describeOverridden, describeWaived } from '../../reports/grants.ts';
import { pageLink } from '../../reports/page-addresses.ts';
import type { GrantEvent } from '../../store/grant-events.ts';
import type { SlackMessage } from '../../store/slack/message.ts';
import type { StoredOverride } from '../../store/stored-overrides.ts';
import type { StoredWaiver } from '../../store/stored-waivers.ts';
import { MAX_SENTENCE, asText, fitted, markup, plain } from './blocks.ts';
import { linkTo } from './messages.ts';

const MAX_BUTTONS = 10;

export type StoredGrant = StoredWaiver | StoredOverride;

/** Who did what and why, to grants that were made together or to one. */
export function grantMessage(
  { family, action }: GrantEvent,
  grants: readonly [StoredGrant, ...StoredGrant[]],
  { pageUrl, hasButtons }: { pageUrl?: string; hasButtons: boolean },
): SlackMessage {
  const [{ by, reason, expires, approval, revoked }] = grants;
  const noun = family === 'waivers' ? 'Waiver' : 'Override';
  const until = `until ${formatInstant(parseInstant(expires, 'end-of-day') ?? 0)}`;
  const asker = approval && !approval.isRequesterVerified ? `${by} (name not verified)` : by;
  const { approved } = approval ?? {};
  const [verb, emoji, sentence] = {
    granted: approval
      ? ['requested', ':raising_hand:', `${asker} asks for it ${until}, and someone else has to approve it: ${reason}`]
      : ['granted', ':unlock:', `${by} granted it ${until}: ${reason}`],
    approved: [
      'approved',
      ':unlock:',
      `${approved?.by} approved it${approved?.reason ? ` (${approved.reason})` : ''}. ${asker} asked for it ${until}: ${reason}`,
    ],
    revoked: [
      approval && !approved ? 'turned down' : 'revoked',
      ':lock:',
      `${revoked?.by} ended what ${by} ${approval ? 'asked for' : 'granted'}: ${revoked?.reason}`,
    ],
  }[action] as [string, string, string];
  const title = `${noun} ${verb}`;
  const lines = grants.map((grant) => asText(describe(grant), MAX_SENTENCE));
  const pending = grants.filter(({ status }) => hasButtons && action === 'granted' && status === 'pending');
  return {
    text: `${title}: ${fitted(lines, lines.length, 2 * MAX_SENTENCE)}. ${asText(sentence, MAX_SENTENCE)}`,
    blocks: [
      markup(`${emoji} *${title}*`),
      ...(pending.length > 0 && grants.length <= MAX_BUTTONS
        ? grants.flatMap((grant) => [
            plain(describe(grant)),
            ...(pending.includes(grant) ? [approveButton(family, grant)] : []),
          ])
        : [markup(fitted(lines.map((line) => `\`${line}\``)))]),
      plain(sentence),
      ...listOf(linkTo(pageUrl && pageLink(pageUrl, 'exceptions'), 'Open in regate')).map(markup),
    ],
    // An override changes no verdict, so nothing else shows it in the channel. A request needs someone to see it.
    broadcast: family === 'overrides' || verb === 'requested',
  };
}

/** `lines` are plain text, and `owners` are ready for Slack. */
export function reminderMessage(lines: readonly string[], owners: readonly string[], pageUrl?: string): SlackMessage {
  const title = lines.length === 1 ? 'A waiver lapses soon' : `${lines.length} waivers lapse soon`;
  const escaped = lines.map((line) => asText(line, MAX_SENTENCE));
  const advice = 'What it covers will then count again. Fix that, or waive it anew.';
  return {
    text: `${title}: ${fitted(escaped, lines.length, 2 * MAX_SENTENCE)}`,
    blocks: [
      markup(`:alarm_clock: *${title}*`),
      markup(fitted(escaped.map((line) => `\`${line}\``))),
      plain(advice),
      ...(owners.length > 0 ? [markup(`Owner: ${owners.join(', ')}`)] : []),
      ...listOf(linkTo(pageUrl && pageLink(pageUrl, 'exceptions'), 'Open in regate')).map(markup),
    ],
    broadcast: true,
  };
}

function describe(grant: StoredGrant): string {
  return 'covers' in grant ? describeOverridden(grant) : describeWaived(grant);
}

function approveButton(family: GrantEvent['family'], { id }: StoredGrant): KnownBlock {
  const text = { type: 'plain_text', text: 'Approve' } as const;
  return { type: 'actions', elements: [{ type: 'button', action_id: 'approve', value: `${family} ${id}`, text }] };
}
