import type { KnownBlock } from '@slack/web-api';
import { distinctBy, listOf, sortedUnique } from '../../core/support/collections.ts';
import { formatDuration } from '../../core/support/duration.ts';
import { listSome, plural } from '../../core/support/text.ts';
import { formatInstant } from '../../core/support/time.ts';
import { uiLink } from '../../core/urn/ui-link.ts';
import { isModel, nameOf, shortName } from '../../core/urn/urn.ts';
import { describeAspect } from '../../reports/aspect-words.ts';
import { causeLink, pageLink } from '../../reports/page-addresses.ts';
import { foldVersions, nameVersions } from '../../reports/versions.ts';
import type { AlertEnding, Context } from '../../store/slack/entry.ts';
import { type Marks, splitAlertId } from '../../store/slack/ledger.ts';
import type { SlackMessage } from '../../store/slack/message.ts';
import { MAX_NAME, MAX_SENTENCE, asText, fitted, markup, plain } from './blocks.ts';
import { hasWorsened, isPromoted } from './entries.ts';
import type { News } from './news.ts';
import type { ButtonSettings } from './routes.ts';

export interface Presentation {
  uiUrl?: string;
  /** The public address of regate's own page. */
  pageUrl?: string;
  /** Slack's user ids, by e-mail address. */
  mentions?: ReadonlyMap<string, string>;
  buttons?: ButtonSettings;
}

const MAX_HOPS = 10;
const MAX_MODELS = 10;
export const MAX_OWNERS = 10;
const MAX_URL = 700;

const ENDINGS: Record<AlertEnding, { title: string; sentence: string }> = {
  fixed: { title: 'Resolved', sentence: 'This no longer applies.' },
  waived: { title: 'Waived', sentence: 'It still applies, and a waiver now covers it.' },
  changed: { title: 'No longer blocking', sentence: 'It still applies, at a lower severity than blocks a model.' },
  superseded: { title: 'Superseded', sentence: 'It still applies, and its root cause is now further upstream.' },
  replaced: { title: 'Still unchecked', sentence: 'Another gap has opened, which may be hiding this one.' },
  'baseline-lost': {
    title: 'No longer checked',
    sentence:
      'This is no proof of a fix: Redis lost the settings that it was compared with. Import an export to bring them back.',
  },
  moved: {
    title: 'Now serving',
    sentence: 'It is still blocked, and its news now goes where that of serving versions does.',
  },
  'not-applicable': { title: 'No longer checked', sentence: 'The rule is off, or has nothing left to judge.' },
  'out-of-scope': { title: 'No longer watched', sentence: 'The model was deleted or left the scope.' },
};

/** One root cause, however many models it hits. */
export function alertMessage(news: News, { uiUrl, pageUrl, mentions, buttons }: Presentation = {}): SlackMessage {
  const { standing, sample, models, alert } = news;
  const { path, subject, rule } = sample.trail;
  const link = (urn: string, url = uiUrl && uiLink(uiUrl, urn)): string => {
    const name = asText(shortName(urn), MAX_NAME);
    return linkTo(url, name) ?? `\`${name}\``;
  };
  const causeUrl = pageUrl && causeLink(pageUrl, sample);

  const explanation = {
    open: sample.message,
    unchecked: `This is not a fix: the evidence has gone. ${sample.hiddenBy ?? ''}`,
    clear: `${ENDINGS[sample.ending ?? 'fixed'].sentence} It was: ${sample.message}`,
  }[standing];
  const hops =
    path.length > MAX_HOPS
      ? [...path.slice(0, MAX_HOPS - 2), `… ${path.length - MAX_HOPS + 1} more`, ...path.slice(-1)]
      : path;
  const { causeId } = splitAlertId(alert.id);
  const deployments = sortedUnique(models.flatMap((model) => alert.entries.get(model)?.context?.deployments ?? []));
  // What was last known of a version that has left the scope, such as that it serves, no longer holds.
  const versions = models.map((urn) => ({ ...(sample.ending !== 'out-of-scope' && alert.entries.get(urn)), urn }));
  const folded = foldVersions(versions);
  const owners = nameOwners(ownersIn(news), mentions);
  const details = [
    ...(hops.length > 0
      ? [markup(`\`\`\`${hops.map((urn) => asText(shortName(urn), MAX_NAME)).join('\n→ ')}\`\`\``)]
      : []),
    plain(
      ...(deployments.length > 0 ? [`Served at: ${listSome(deployments.map(shortName), 5)}`] : []),
      ...describeOrigin(sample.context),
      `Fix: ${sample.fix}`,
    ),
    ...(sample.context?.cuts
      ? [markup(fitted(sample.context.cuts.map((line) => `\`${asText(line, MAX_SENTENCE)}\``)))]
      : []),
    ...(owners.length > 0 ? [markup(`Owner: ${owners.join(', ')}`)] : []),
  ];
  const footer = [rule, sample.severity, `alert ${causeId}`, ...describeMarks(alert.marks)].filter(Boolean).join(' · ');

  return {
    text: `${headline(news)}. ${asText(explanation, MAX_SENTENCE)} ${listSome(nameVersions(versions).map((name) => asText(name, 2 * MAX_NAME)))} (alert ${causeId})`,
    blocks: [
      markup(
        `${emojiOf(news)} *${titleOf(news)}${isOfCandidates(news) ? ', not serving' : ''}:* ${rule} at ${link(subject)}, ${reachOf(news)}`,
      ),
      plain(explanation),
      markup(
        fitted(
          folded.slice(0, MAX_MODELS).map(({ urn, note }) => {
            const page =
              pageUrl &&
              (isModel(urn) ? pageLink(pageUrl, 'model', { urn }) : pageLink(pageUrl, 'fleet', { q: nameOf(urn) }));
            return `• ${link(urn, page)}${note ? ` \`${asText(note, MAX_NAME)}\`` : ''}`;
          }),
          folded.length,
        ),
      ),
      ...(standing === 'open' ? details : []),
      ...listOf(linkTo(causeUrl, 'Open in regate')).map(markup),
      ...(buttons && standing !== 'clear' ? [buttonsFor(news, buttons)] : []),
      { type: 'context', elements: [{ type: 'mrkdwn', text: footer, verbatim: true }] },
    ],
  };
}

/** Those of the asset come first, and each model adds its own. */
export function ownersIn({ models, alert, sample }: News): Context['owners'] {
  const all = [sample, ...models.map((model) => alert.entries.get(model))].flatMap(
    (each) => each?.context?.owners ?? [],
  );
  return distinctBy(all, ({ name, email }) => email ?? name).slice(0, MAX_OWNERS);
}

/** Those whom Slack knows are mentioned. */
export function nameOwners(owners: Context['owners'], mentions: Presentation['mentions']): string[] {
  return owners.map(({ name, email = '' }) =>
    mentions?.has(email) ? `<@${mentions.get(email)}>` : `\`${asText(name, MAX_NAME)}\``,
  );
}

function isOfCandidates({ standing, alert, models }: News): boolean {
  return standing === 'open' && models.every((model) => alert.entries.get(model)?.serving === false);
}

export function linkTo(url: string | undefined, escapedText: string): string | undefined {
  return url && url.length < MAX_URL
    ? `<${url.replaceAll('&', '&amp;')}|${escapedText.replaceAll('|', '¦')}>`
    : undefined;
}

function describeOrigin(context: Context | undefined): string[] {
  const { when, change } = context ?? {};
  const time = when && formatInstant(Date.parse(when));
  if (!change) return time ? [`Evidence from ${time}`] : [];
  return [
    `${change.actor} changed ${describeAspect(change.aspect)} of ${shortName(change.urn)}${time ? ` at ${time}` : ''}`,
  ];
}

function describeMarks({ acknowledgedBy, snoozedBy, snoozedUntil = '' }: Marks): string[] {
  const until = Date.parse(snoozedUntil);
  return [
    ...(acknowledgedBy ? [`acknowledged by <@${acknowledgedBy}>`] : []),
    ...(until > Date.now() ? [`snoozed by <@${snoozedBy}> until ${formatInstant(until)}`] : []),
  ];
}

function buttonsFor({ alert, sample, standing }: News, { snoozeFor, mayWaive }: ButtonSettings): KnownBlock {
  const labels = {
    ...(!alert.marks.acknowledgedBy && { acknowledge: 'Acknowledge' }),
    snooze: `Snooze for ${formatDuration(snoozeFor)}`,
    ...(standing === 'open' && sample.severity && mayWaive.length > 0 && { waive: 'Waive…' }),
  };
  const elements = Object.entries(labels).map(
    ([action_id, text]) =>
      ({ type: 'button', action_id, value: alert.id, text: { type: 'plain_text', text } }) as const,
  );
  return { type: 'actions', elements };
}

/** Many causes at once, as after the first start or a broken ingestion run. */
export function digestMessage(
  items: readonly News[],
  pageUrl?: string,
  mentioned: readonly string[] = [],
): SlackMessage {
  const counts = (['open', 'unchecked', 'clear'] as const).flatMap((standing) => {
    const count = items.filter((news) => news.standing === standing).length;
    return count > 0 ? `${count} ${{ open: 'new', unchecked: 'no longer checkable', clear: 'closed' }[standing]}` : [];
  });
  const title = `${plural(items.length, 'root cause')}: ${counts.join(', ')}`;
  const widestFirst = items.toSorted(
    (a, b) => Number(isOfCandidates(a)) - Number(isOfCandidates(b)) || b.models.length - a.models.length,
  );
  const lines = widestFirst.map(
    (news) => `${emojiOf(news)} ${headline(news, '`')} (alert ${splitAlertId(news.alert.id).causeId})`,
  );
  // A finding that is no longer checkable is in no list of findings: what hides it is a gap.
  const isAboutGap = ({ standing, sample }: News): boolean => standing === 'unchecked' || !sample.severity;
  const links = [
    !items.every(isAboutGap) && linkTo(pageUrl && pageLink(pageUrl, 'causes', { only: 'blocking' }), 'Open in regate'),
    items.some(isAboutGap) && linkTo(pageUrl && pageLink(pageUrl, 'coverage'), 'See what is missing'),
  ];
  const details = links.filter(Boolean).join(' · ') || 'Run `regate check --all` for the details.';
  return {
    text: `${title}. ${fitted(
      widestFirst.map((news) => headline(news)),
      items.length,
      MAX_SENTENCE,
    )}\nRun regate check --all for the details.`,
    blocks: [
      markup(`*${title}*`),
      markup(fitted(lines)),
      ...(mentioned.length > 0 ? [markup(`Owners: ${mentioned.map((id) => `<@${id}>`).join(', ')}`)] : []),
      markup(details),
    ],
  };
}

function headline(news: News, quote = ''): string {
  const { rule, subject } = news.sample.trail;
  return `${titleOf(news)}: ${rule} at ${quote}${asText(shortName(subject), MAX_NAME)}${quote}, ${reachOf(news)}`;
}

function titleOf({ standing, sample }: News): string {
  if (standing === 'clear') return ENDINGS[sample.ending ?? 'fixed'].title;
  if (standing === 'unchecked') return 'No longer checkable';
  if (hasWorsened(sample)) return `Now ${sample.severity}`;
  if (isPromoted(sample)) return 'Blocked, and now serving';
  return sample.severity ? 'Blocked' : 'Could not check';
}

function emojiOf(news: News): string {
  const { standing, sample } = news;
  if (isOfCandidates(news)) return ':small_orange_diamond:';
  if (standing === 'clear') return sample.ending === 'fixed' ? ':white_check_mark:' : ':information_source:';
  return standing === 'open' && sample.severity ? ':no_entry:' : ':grey_question:';
}

function reachOf({ standing, sample, models, others }: News): string {
  if (others === 0) return plural(models.length, 'model');
  return standing === 'open' && !hasWorsened(sample) && !isPromoted(sample)
    ? plural(models.length, 'more model')
    : `${models.length} of ${plural(models.length + others, 'model')}`;
}
