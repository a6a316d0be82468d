import type { KnownBlock } from '@slack/web-api';
import { printable } from '../../core/support/text.ts';

// Slack allows 3,000 characters in a section, and refuses messages well inside its documented total.
export const MAX_NAME = 200;
export const MAX_SENTENCE = 900;
const MAX_LIST = 2400;

/** As many lines as fit a section, and a count of the rest. */
export function fitted(lines: readonly string[], total = lines.length, longest = MAX_LIST): string {
  let length = 0;
  const shown = lines.filter((line) => (length += line.length + 1) <= longest);
  return [...shown, ...(total > shown.length ? [`and ${total - shown.length} more`] : [])].join('\n');
}

/** Catalog text must not mention, link or break out of a code span. Cut after escaping, since that is what Slack counts. */
export function asText(text: string, longest: number): string {
  const escaped = printable(text)
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    .replaceAll('`', 'ˋ');
  return escaped.length <= longest
    ? escaped
    : `${escaped.slice(0, longest - 1).replace(/&\w*$|[\ud800-\udbff]$/, '')}…`;
}

export function plain(...lines: string[]): KnownBlock {
  const text = lines.map((line) => asText(line, MAX_SENTENCE)).join('\n');
  return { type: 'section', text: { type: 'plain_text', text, emoji: false } };
}

/** `verbatim` keeps Slack from turning a bare URL or `@here` in a name into a live one. */
export function markup(text: string): KnownBlock {
  return { type: 'section', text: { type: 'mrkdwn', text, verbatim: true } };
}
