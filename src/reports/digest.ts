import { shortName } from '../datahub/urn.ts';
import type { CheckReport } from '../gate/check-models.ts';
import type { MissingLink } from '../gate/coverage.ts';
import { type Finding, type Gap, type ModelReport, VERDICTS } from '../gate/report.ts';
import type { ListedWaiver, WaiverReview } from '../gate/waiver-review.ts';
import { SEVERITIES } from '../rules/rule.ts';
import { groupBy } from '../support/collections.ts';
import { listSome, plural } from '../support/text.ts';
import { formatInstant } from '../support/time.ts';

// What the text and Markdown reports both say, as plain words.

/** A finding, and every model that has it. */
export interface Cause {
  finding: Finding;
  models: string[];
}

/** The gaps of one kind, whichever rules have them. */
export interface GapGroup {
  first: Gap;
  rules: string[];
  isRequired: boolean;
  /** The other subjects. */
  others: string[];
}

export function worstFirst(models: readonly ModelReport[]): ModelReport[] {
  return models.toSorted((a, b) => VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict));
}

export function tally(models: readonly ModelReport[]): string {
  const counts = [...groupBy(worstFirst(models), (model) => model.verdict)].map(
    ([verdict, all]) => `${all.length} ${verdict}`,
  );
  return `${plural(models.length, 'model')}: ${counts.join(', ')}`;
}

/** Unwaived first, then the gravest, then those that hit the most models. */
export function causesOf(models: readonly ModelReport[]): Cause[] {
  const all = models.flatMap(({ urn, findings }) => findings.map((finding) => ({ finding, urn })));
  return [
    ...groupBy(all, ({ finding: { rule, kind, subject, severity, waived } }) =>
      [rule, kind, subject, severity, waived].join(' '),
    ).values(),
  ]
    .flatMap((alike) => alike.slice(0, 1).map(({ finding }) => ({ finding, models: alike.map(({ urn }) => urn) })))
    .sort(
      (a, b) =>
        Number(a.finding.waived) - Number(b.finding.waived) ||
        SEVERITIES.indexOf(b.finding.severity) - SEVERITIES.indexOf(a.finding.severity) ||
        b.models.length - a.models.length,
    );
}

/** The first few of each kind, with the subjects of the rest. */
export function foldCauses(causes: readonly Cause[], most: number): { shown: Cause[]; rest: string[] }[] {
  return [
    ...groupBy(causes, ({ finding: { rule, kind, severity, waived } }) =>
      [rule, kind, severity, waived].join(' '),
    ).values(),
  ].map((alike) => ({
    shown: alike.slice(0, most),
    rest: alike.slice(most).map(({ finding }) => shortName(finding.subject)),
  }));
}

/** Required ones first. Unless `apart`, all subjects of a kind are one group. */
export function foldGaps(gaps: readonly Gap[], apart: boolean): GapGroup[] {
  const keyOf = ({ kind, waiver, subject, message }: Gap): string =>
    // Every rule about data repeats that there is none; the first says why.
    [kind, waiver?.id, ...(apart && kind !== 'no-data' ? [subject, message] : [])].join(' ');
  const counts = ({ required, waived }: Gap): boolean => required && !waived;
  return [...groupBy(gaps, keyOf).values()]
    .flatMap((alike) => {
      const first = alike.find(counts) ?? alike[0];
      if (!first) return [];
      const others = [...new Set(alike.map(({ subject }) => subject))].filter((subject) => subject !== first.subject);
      return {
        first,
        rules: [...new Set(alike.map(({ rule }) => rule))],
        isRequired: counts(first),
        others: others.map(shortName),
      };
    })
    .sort((a, b) => Number(b.isRequired) - Number(a.isRequired));
}

export function describeModel({ upstreamDatasets, inputs, label, trained }: ModelReport): string {
  const possible = inputs.filter(({ origin }) => origin === 'possible').length;
  return [
    plural(upstreamDatasets.length, 'upstream dataset'),
    possible === inputs.length
      ? 'inputs not known'
      : `${plural(inputs.length - possible, 'known input')}${possible > 0 ? ' and possible ones' : ''}`,
    label ? `label ${shortName(label)}` : 'no label',
    trained ? `trained ${formatInstant(Date.parse(trained.at))} (by ${trained.source})` : 'no training time',
  ].join(' · ');
}

export function describeRules({ rules }: ModelReport): string {
  const byStatus = groupBy(Object.keys(rules), (rule) => rules[rule]);
  return (['fail', 'unknown', 'pass', 'skipped'] as const)
    .flatMap((status) => (byStatus.has(status) ? `${status}: ${byStatus.get(status)?.join(', ')}` : []))
    .join(' · ');
}

/** The two ends of a long path say the most. */
export function shortPath(path: readonly string[], most: number): string[] {
  const names = path.map(shortName);
  return names.length <= most
    ? names
    : [...names.slice(0, most - 3), `(${names.length - most + 1} more)`, ...names.slice(-2)];
}

export function describeEvidence({ owners, evidenceTime }: Finding): string {
  const via = owners && owners.source !== 'own' ? ` (of its ${owners.source})` : '';
  const owner = `Owner: ${owners ? listSome(owners.urns.map(shortName)) + via : 'none'}`;
  return evidenceTime ? `${owner} · Evidence from ${formatInstant(Date.parse(evidenceTime))}` : owner;
}

export function nextStep({ waiver, expiredWaiver, fix }: Finding | Gap): string {
  if (waiver) return `Waived by ${waiver.by} until ${formatInstant(Date.parse(waiver.expires))}: ${waiver.reason}`;
  const lapse =
    expiredWaiver &&
    ` The waiver by ${expiredWaiver.by} expired at ${formatInstant(Date.parse(expiredWaiver.expires))}.`;
  return `Fix: ${fix}${lapse ?? ''}`;
}

export function describeLink({ kind, subject, models, unknown }: MissingLink): string {
  const where = subject === null ? '' : ` at ${shortName(subject)}`;
  return `${kind}${where}: ${plural(models, 'model')}${unknown > 0 ? `, required for ${unknown}` : ''}`;
}

export function describeWaivers({ expired, unused }: WaiverReview): string[] {
  const nameOf = ({ rule, kind, subject, by, reason }: ListedWaiver): string =>
    `The waiver of ${rule}${kind ? `/${kind}` : ''}${subject ? ` on ${shortName(subject)}` : ''} by ${by} (${reason})`;
  return [
    ...expired.map((waiver) => `${nameOf(waiver)} expired at ${formatInstant(Date.parse(waiver.expires))}.`),
    ...unused.map((waiver) => `${nameOf(waiver)} is unused: no finding or gap rests on it.`),
  ];
}

export function policyNotes({ waivers, unmatchedDeclarations }: CheckReport): string[] {
  return [
    ...describeWaivers(waivers),
    ...unmatchedDeclarations.map(
      (match) => `The entry under models that matches ${JSON.stringify(match)} selects no model.`,
    ),
  ];
}

export function baselineNote({ baselinesConsulted }: CheckReport): string[] {
  return baselinesConsulted
    ? []
    : ["A watcher's baselines were not consulted, so lost lineage and older changes may go unseen."];
}
