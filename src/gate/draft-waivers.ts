import { foldPath } from '../datahub/field-path.ts';
import { namesDataset, parseReference } from '../datahub/reference.ts';
import { isUrn, shortName, splitColumnUrn } from '../datahub/urn.ts';
import { type Terms, checkTerms } from '../policy/terms.ts';
import type { WrittenWaiver } from '../policy/waivers.ts';
import { compareText, groupBy, sortedUnique } from '../support/collections.ts';
import { SetupError } from '../support/errors.ts';
import { listSome, plural } from '../support/text.ts';
import { formatInstant } from '../support/time.ts';
import type { Finding, Gap, ModelReport } from './report.ts';

/** Which of today's findings to waive. What is left out does not narrow them. */
export interface WaiverRequest extends Terms {
  rule?: string;
  kind?: string;
  /** A URN, `platform:name`, `platform:name#column`, or the name that a report prints. */
  subject?: string;
  /** Gaps too. Otherwise a gap is waived only where `kind` names it. */
  gaps?: boolean;
}

interface Remark {
  model: string;
  item: Finding | Gap;
}

/** Refuses a request with bad terms, or one that would change nothing. */
export function draftWaivers(reports: readonly ModelReport[], request: WaiverRequest, now: number): WrittenWaiver[] {
  const waivers = waiversOwed(reports, request, now);
  if (waivers.length === 0) throw new SetupError(whyNothingMatches(reports, request));
  return waivers;
}

/** One waiver for each cause, naming its subject and its models, so that none covers what goes wrong tomorrow. */
export function waiversOwed(reports: readonly ModelReport[], request: WaiverRequest, now: number): WrittenWaiver[] {
  const { terms, endsAt } = checkTerms(request, now);
  // Someone chose how long each waiver lasts, so only a request that names the rule prolongs it.
  const isOwed = ({ waiver }: Finding | Gap): boolean =>
    !waiver || (request.rule !== undefined && Date.parse(waiver.expires) < endsAt);
  const wanted = remarksOf(reports).filter(
    ({ item }) => isNamed(item, request) && isWaivable(item, request) && isOwed(item),
  );
  return byCause(
    wanted.map(({ model, item: { rule, kind, subject } }) => ({
      rule,
      kind,
      // A link that resolves to nothing has no URN, and a waiver cannot name it.
      subject: isUrn(subject) ? subject : undefined,
      model: { urn: [model] },
      ...terms,
    })),
  );
}

/** Joins waivers on the same terms that differ only in their models. */
export function byCause(waivers: readonly WrittenWaiver[]): WrittenWaiver[] {
  return [...groupBy(waivers, ({ rule, kind, subject }) => [rule, kind, subject].join(' '))]
    .sort(([a], [b]) => compareText(a, b))
    .map(([, alike]) => ({ ...alike[0], model: { urn: sortedUnique(alike.flatMap(({ model }) => model.urn)) } }));
}

function remarksOf(reports: readonly ModelReport[]): Remark[] {
  return reports.flatMap(({ urn, findings, gaps }) => [...findings, ...gaps].map((item) => ({ model: urn, item })));
}

function isWaivable(item: Finding | Gap, { kind, gaps }: WaiverRequest): boolean {
  return 'severity' in item || gaps === true || kind !== undefined;
}

function isNamed(item: Finding | Gap, { rule, kind, subject }: WaiverRequest): boolean {
  const isSame = (written: string | undefined, own: string): boolean =>
    written === undefined || written.trim().toLowerCase() === own.toLowerCase();
  return isSame(rule, item.rule) && isSame(kind, item.kind) && (subject === undefined || names(subject, item.subject));
}

function names(written: string, subject: string): boolean {
  if ([subject, shortName(subject)].includes(written.trim())) return true;
  const reference = parseReference(written);
  const { dataset, column } = splitColumnUrn(subject);
  return (
    reference !== undefined &&
    foldPath(reference.column ?? '') === foldPath(column ?? '') &&
    namesDataset(reference, dataset)
  );
}

function whyNothingMatches(reports: readonly ModelReport[], request: WaiverRequest): string {
  const [only] = reports.length === 1 ? reports : [];
  const whose = only ? shortName(only.urn) : plural(reports.length, 'model');
  const all = remarksOf(reports).map(({ item }) => item);
  const named = all.filter((item) => isNamed(item, request));
  const list = (items: (Finding | Gap)[]): string =>
    listSome([...new Set(items.map(({ rule, kind, subject }) => `${rule}/${kind} at ${shortName(subject)}`))], 5);

  const waiver = named.find((item) => isWaivable(item, request))?.waiver;
  if (waiver)
    return `What matches is waived already, by ${waiver.by} until ${formatInstant(Date.parse(waiver.expires))}.`;
  if (named.length > 0)
    return `No finding of ${whose} matches, only gaps (${list(named)}); name a gap's kind, or ask for gaps too.`;
  const open = all.filter(({ waived }) => !waived);
  return open.length === 0
    ? `There is nothing to waive: no finding or gap of ${whose} is open.`
    : `No finding or gap of ${whose} matches; open are ${list(open)}.`;
}
