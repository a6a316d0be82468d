import type { Finding, Gap, ModelReport } from '../gate/report.ts';
import { type Terms, checkTerms } from '../policy/terms.ts';
import { THE_MODEL, type WrittenWaiver } from '../policy/waivers.ts';
import { compareText, groupBy, sortedUnique } from '../support/collections.ts';
import { SetupError } from '../support/errors.ts';
import { listSome, plural } from '../support/text.ts';
import { formatInstant } from '../support/time.ts';
import { isUrn, shortName } from '../urn/urn.ts';
import { remarkKeyOf } from './cause.ts';
import { namesSubject } from './subject-names.ts';

/** Which of today's findings to waive. What is left out does not narrow them. */
export interface WaiverRequest extends Terms {
  rule?: string;
  kind?: string;
  /** A URN, `platform:name`, `platform:name#column`, or the name that a report prints. */
  subject?: string;
  /** Gaps too. Otherwise a gap is waived only where `kind` names it. */
  gaps?: boolean;
}

/** The groups to waive for as a whole, so that a new version needs nothing. Other models are waived for one by one. */
export type WholeGroups = readonly string[] | 'all';

/** What these rules find of a model itself is about that version, and says nothing of the next. */
const ABOUT_ONE_VERSION = ['performance', 'incidents'];

interface Remark {
  model: string;
  group: string | null;
  item: Finding | Gap;
}

/** Refuses a request with bad terms, or one that would change nothing. */
export function draftWaivers(
  reports: readonly ModelReport[],
  request: WaiverRequest,
  now: number,
  groups: WholeGroups = [],
): WrittenWaiver[] {
  const waivers = waiversOwed(reports, request, now, groups);
  if (waivers.length === 0) throw new SetupError(whyNothingMatches(reports, request));
  return waivers;
}

/** One waiver for each cause, naming its subject and its models, so that none covers what goes wrong tomorrow. */
export function waiversOwed(
  reports: readonly ModelReport[],
  request: WaiverRequest,
  now: number,
  groups: WholeGroups = [],
): WrittenWaiver[] {
  const { terms, endsAt } = checkTerms(request, now);
  // Someone chose how long each waiver lasts, so only a request that names the rule prolongs it.
  const isOwed = ({ waiver }: Finding | Gap): boolean =>
    !waiver || (request.rule !== undefined && Date.parse(waiver.expires) < endsAt);
  const wanted = remarksOf(reports).filter(
    (remark) => isNamed(remark, request) && isWaivable(remark.item, request) && isOwed(remark.item),
  );
  return byCause(
    wanted.map(({ model, group, item: { rule, kind, subject } }) => {
      const isOwn = subject === model;
      const isForGroup =
        group && (groups === 'all' || groups.includes(group)) && !(isOwn && ABOUT_ONE_VERSION.includes(rule));
      // A link that resolves to nothing has no URN, and a waiver cannot name it.
      const named = isOwn && (isForGroup || groups === 'all') ? THE_MODEL : isUrn(subject) ? subject : undefined;
      return { rule, kind, subject: named, model: { urn: [isForGroup ? group : model] }, ...terms };
    }),
  );
}

/** Joins waivers on the same terms that differ only in their models. */
export function byCause(waivers: readonly WrittenWaiver[]): WrittenWaiver[] {
  return [...groupBy(waivers, remarkKeyOf)]
    .sort(([a], [b]) => compareText(a, b))
    .map(([, alike]) => ({ ...alike[0], model: { urn: sortedUnique(alike.flatMap(({ model }) => model.urn)) } }));
}

function remarksOf(reports: readonly ModelReport[]): Remark[] {
  return reports.flatMap(({ urn, group, findings, gaps }) =>
    [...findings, ...gaps].map((item) => ({ model: urn, group, item })),
  );
}

function isWaivable(item: Finding | Gap, { kind, gaps }: WaiverRequest): boolean {
  return 'severity' in item || gaps === true || kind !== undefined;
}

function isNamed({ model, group, item }: Remark, { rule, kind, subject }: WaiverRequest): boolean {
  const isSame = (written: string | undefined, own: string): boolean =>
    written === undefined || written.trim().toLowerCase() === own.toLowerCase();
  return (
    isSame(rule, item.rule) &&
    isSame(kind, item.kind) &&
    (subject === undefined ||
      namesSubject(subject, item.subject) ||
      (item.subject === model && (subject === THE_MODEL || (!!group && namesSubject(subject, group)))))
  );
}

function whyNothingMatches(reports: readonly ModelReport[], request: WaiverRequest): string {
  const [only] = reports.length === 1 ? reports : [];
  const whose = only ? shortName(only.urn) : plural(reports.length, 'model');
  const all = remarksOf(reports).map(({ item }) => item);
  const named = remarksOf(reports)
    .filter((remark) => isNamed(remark, request))
    .map(({ item }) => item);
  const list = (items: (Finding | Gap)[]): string =>
    listSome([...new Set(items.map(({ rule, kind, subject }) => `${rule}/${kind} at ${shortName(subject)}`))], 5);

  const waiver = named.find((item) => isWaivable(item, request))?.waiver;
  if (waiver)
    return `What matches is waived already, by ${waiver.by} until ${formatInstant(Date.parse(waiver.expires))}; to prolong that, name its rule and a later end.`;
  if (named.length > 0)
    return `No finding of ${whose} matches, only gaps (${list(named)}); name a gap's kind, or ask for gaps too.`;
  const open = all.filter(({ waived }) => !waived);
  return open.length === 0
    ? `There is nothing to waive: no finding or gap of ${whose} is open.`
    : `No finding or gap of ${whose} matches; open are ${list(open)}.`;
}
