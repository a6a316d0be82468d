import type { KnownBlock } from '@slack/web-api';
import { uiLink } from '../../datahub/ui-link.ts';
import { shortName } from '../../datahub/urn.ts';
import { listSome, plural, printable } from '../../support/text.ts';
import type { SlackMessage } from './client.ts';
import type { Ending } from './concerns.ts';
import type { News } from './news.ts';

// Slack allows 3,000 characters in a section, and refuses messages well inside its documented total.
const LONGEST_NAME = 200;
const LONGEST_SENTENCE = 900;
const LONGEST_LIST = 2400;
const MOST_HOPS = 10;
const MOST_MODELS = 10;

const ENDINGS: Record<Ending, { title: string; sentence: string }> = {
  fixed: { title: 'Resolved', sentence: 'This no longer applies.' },
  waived: { title: 'Waived', sentence: 'It still applies, and a waiver now covers it.' },
  changed: { title: 'No longer blocking', sentence: 'It still applies, at a lower severity than blocks a model.' },
  superseded: { title: 'Superseded', sentence: 'It still applies, and its root cause is now further upstream.' },
  'not-applicable': { title: 'No longer checked', sentence: 'The rule is off, or has nothing left to judge.' },
  'out-of-scope': { title: 'No longer watched', sentence: 'The model was deleted or left the scope.' },
};

/** One root cause, however many models it hits. */
export function causeMessage(news: News, uiUrl?: string): SlackMessage {
  const { standing, sample, models, cause } = news;
  const { path, subject, rule } = sample.trail;
  const link = (urn: string): string => {
    const url = uiUrl && uiLink(uiUrl, urn);
    const name = asText(shortName(urn), LONGEST_NAME);
    return url && url.length < 700 ? `<${url.replaceAll('&', '&amp;')}|${name.replaceAll('|', '¦')}>` : `\`${name}\``;
  };

  const explanation = {
    open: sample.message,
    unchecked: `This is not a fix: the evidence has gone. ${sample.hiddenBy ?? ''}`,
    clear: `${ENDINGS[sample.ending ?? 'fixed'].sentence} It was: ${sample.message}`,
  }[standing];
  const hops =
    path.length > MOST_HOPS
      ? [...path.slice(0, MOST_HOPS - 2), `… ${path.length - MOST_HOPS + 1} more`, ...path.slice(-1)]
      : path;
  const owners = sample.owners ? [`Owner: ${listSome(sample.owners)}`] : [];
  const details = [
    ...(hops.length > 0
      ? [markup(`\`\`\`${hops.map((urn) => asText(shortName(urn), LONGEST_NAME)).join('\n→ ')}\`\`\``)]
      : []),
    plain(`Fix: ${sample.fix}`, ...owners),
  ];
  const footer = [rule, sample.severity, `alert ${cause.id}`].filter(Boolean).join(' · ');

  return {
    text: `${headline(news)}. ${asText(explanation, LONGEST_SENTENCE)} ${asText(listSome(models.map(shortName)), LONGEST_SENTENCE)} (alert ${cause.id})`,
    blocks: [
      markup(`${emojiOf(news)} *${titleOf(news)}:* ${rule} at ${link(subject)}, ${reachOf(news)}`),
      plain(explanation),
      markup(
        fitted(
          models.slice(0, MOST_MODELS).map((model) => `• ${link(model)}`),
          models.length,
        ),
      ),
      ...(standing === 'open' ? details : []),
      { type: 'context', elements: [{ type: 'plain_text', text: footer }] },
    ],
  };
}

/** Many causes at once, as after the first start or a broken ingestion run. */
export function digestMessage(items: readonly News[]): SlackMessage {
  const counts = (['open', 'unchecked', 'clear'] as const).flatMap((standing) => {
    const count = items.filter((news) => news.standing === standing).length;
    return count > 0 ? `${count} ${{ open: 'new', unchecked: 'no longer checkable', clear: 'closed' }[standing]}` : [];
  });
  const title = `${plural(items.length, 'root cause')}: ${counts.join(', ')}`;
  const widestFirst = items.toSorted((a, b) => b.models.length - a.models.length);
  const lines = widestFirst.map((news) => `${emojiOf(news)} ${headline(news, '`')} (alert ${news.cause.id})`);
  return {
    text: `${title}. Run regate check --all for the details.`,
    blocks: [
      markup(`*${title}*`),
      markup(fitted(lines, lines.length)),
      markup('Run `regate check --all` for the details.'),
    ],
  };
}

function headline(news: News, quote = ''): string {
  const { rule, subject } = news.sample.trail;
  return `${titleOf(news)}: ${rule} at ${quote}${asText(shortName(subject), LONGEST_NAME)}${quote}, ${reachOf(news)}`;
}

function titleOf({ standing, sample }: News): string {
  if (standing === 'clear') return ENDINGS[sample.ending ?? 'fixed'].title;
  if (standing === 'unchecked') return 'No longer checkable';
  return sample.severity ? 'Blocked' : 'Could not check';
}

function emojiOf({ standing, sample }: News): string {
  if (standing === 'clear') return sample.ending === 'fixed' ? ':white_check_mark:' : ':information_source:';
  return standing === 'open' && sample.severity ? ':no_entry:' : ':grey_question:';
}

function reachOf({ standing, models, others }: News): string {
  if (others === 0) return plural(models.length, 'model');
  return standing === 'open'
    ? plural(models.length, 'more model')
    : `${models.length} of ${plural(models.length + others, 'model')}`;
}

/** As many lines as fit a section, and a count of the rest. */
function fitted(lines: readonly string[], total: number): string {
  let length = 0;
  const shown = lines.filter((line) => (length += line.length + 1) <= LONGEST_LIST);
  return [...shown, ...(total > shown.length ? [`and ${total - shown.length} more`] : [])].join('\n');
}

/** Catalog text must not mention, link or break out of a code span. Cut after escaping, since that is what Slack counts. */
function asText(text: string, longest: number): string {
  const escaped = printable(text)
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    .replaceAll('`', 'ˋ');
  return escaped.length <= longest
    ? escaped
    : `${escaped.slice(0, longest - 1).replace(/&\w*$|[\ud800-\udbff]$/, '')}…`;
}

function plain(...lines: string[]): KnownBlock {
  const text = lines.map((line) => asText(line, LONGEST_SENTENCE)).join('\n');
  return { type: 'section', text: { type: 'plain_text', text, emoji: false } };
}

/** `verbatim` keeps Slack from turning a bare URL or `@here` in a name into a live one. */
function markup(text: string): KnownBlock {
  return { type: 'section', text: { type: 'mrkdwn', text, verbatim: true } };
}
