import type { Owners } from '../core/facts/owners.ts';
import type { CheckReport } from '../core/gate/check-models.ts';
import { rootGapAmong } from '../core/gate/consequences.ts';
import type { CitedOverride } from '../core/gate/overrides.ts';
import { type Finding, type Gap, type ModelReport, VERDICTS, identityOf } from '../core/gate/report.ts';
import type { ListedWaiver, WaiverReview } from '../core/gate/waiver-review.ts';
import type { TimeSource } from '../core/lineage/training-time.ts';
import type { Obstacle } from '../core/policy/break-glass.ts';
import { SEVERITIES } from '../core/rules/rule.ts';
import { distinctBy, groupBy, listOf } from '../core/support/collections.ts';
import { listSome, plural } from '../core/support/text.ts';
import { formatInstant } from '../core/support/time.ts';
import { listByTable, parseColumnUrn, shortName } from '../core/urn/urn.ts';
import { type Version, describeServing, nameVersions } from './versions.ts';

// What the text, Markdown and HTML reports all say, as plain words.

const MAX_OF_A_KIND = 3;
const MAX_COLUMNS = 20;

const TRAINING_TIMES: Record<TimeSource, string> = {
  run: 'its run started',
  job: 'its job started',
  created: 'registered',
  date: 'dated',
  materialisation: 'materialised',
};

/** A finding, and every model that has it. */
export interface SharedFinding {
  finding: Finding;
  /** The finding is that of the first. */
  models: string[];
  /** The same, with their groups. */
  versions?: Version[];
  /** The others' message or fix is not the same, as when they use other inputs. */
  isWordedPerModel: boolean;
}

/** The gaps of one kind, whichever rules have them. */
export interface GapGroup {
  first: Gap;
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
  if (models.length === 0) return 'No model could be checked';
  return `${plural(models.length, 'model')}: ${counts.join(', ')}`;
}

export function groupByCause(models: readonly (Version & Pick<ModelReport, 'findings'>)[]): SharedFinding[] {
  const all = models.flatMap(({ urn, group, serving, findings }) =>
    findings.map((finding) => ({ finding, urn, group, serving })),
  );
  return [...groupBy(all, ({ finding }) => identityOf(finding)).values()].map((alike) => {
    const [{ finding }] = alike;
    return {
      finding,
      models: alike.map(({ urn }) => urn),
      versions: alike.map(({ urn, group, serving }) => ({ urn, group, serving })),
      isWordedPerModel: alike.some(
        (each) => each.finding.message !== finding.message || each.finding.fix !== finding.fix,
      ),
    };
  });
}

/** Unwaived first, then the gravest, then those that hit the most models. */
export function causesOf(models: readonly ModelReport[]): SharedFinding[] {
  return groupByCause(models).sort(
    (a, b) =>
      Number(a.finding.waived) - Number(b.finding.waived) ||
      SEVERITIES.indexOf(b.finding.severity) - SEVERITIES.indexOf(a.finding.severity) ||
      b.models.length - a.models.length,
  );
}

/** Of each kind, the first few that block or the first one that does not, and the rest. */
export function foldCauses(
  causes: readonly SharedFinding[],
  full: boolean,
): { shown: SharedFinding[]; rest: SharedFinding[] }[] {
  const keyOf = ({ finding: { rule, kind, severity, waived } }: SharedFinding): string =>
    [rule, kind, severity, waived].join(' ');
  return [...groupBy(causes, keyOf).values()].map((alike) => {
    const most = full ? Infinity : alike[0].finding.blocking && alike.length <= MAX_OF_A_KIND ? MAX_OF_A_KIND : 1;
    return { shown: alike.slice(0, most), rest: alike.slice(most) };
  });
}

/** Columns go by the input that they reach, which is what there is to remove, and each table is named once. */
export function describeRest(rest: readonly SharedFinding[], byInput: boolean): string {
  const urns = rest.map(
    ({ finding: { subject, path } }) => (byInput && path.findLast((urn) => parseColumnUrn(urn))) || subject,
  );
  return `${rest.length} more like this, ${urns.some((urn, i) => urn !== rest[i]?.finding.subject) ? 'reaching' : 'at'} ${listByTable(urns, MAX_COLUMNS)}`;
}

function withoutConsequences(gaps: readonly Gap[]): Gap[] {
  const rootOf = rootGapAmong(gaps);
  return gaps.filter((gap) => rootOf(gap) === gap);
}

/** Required ones first. Unless `apart`, all subjects of a kind are one group. */
export function foldGaps(gaps: readonly Gap[], apart: boolean): GapGroup[] {
  const keyOf = ({ kind, waiver, subject, message }: Gap): string =>
    // Every rule about data repeats that there is none; the first says why.
    [kind, waiver?.id, ...(apart && kind !== 'no-data' ? [subject, message] : [])].join(' ');
  const counts = ({ required, waived }: Gap): boolean => required && !waived;
  return [...groupBy(apart ? gaps : withoutConsequences(gaps), keyOf).values()]
    .map((alike) => {
      const first = alike.find(counts) ?? alike[0];
      const others = [...new Set(alike.map(({ subject }) => subject))].filter((subject) => subject !== first.subject);
      return { first, isRequired: counts(first), others: others.map(shortName) };
    })
    .sort((a, b) => Number(b.isRequired) - Number(a.isRequired));
}

export function describeModel(model: ModelReport): string {
  const { upstreamDatasets, inputs, label, labelOrigin, aliases = [], trained } = model;
  const role = [...listOf(describeServing(model)), ...aliases.map((alias) => `@${alias}`)].join(' ');
  const known = inputs.filter(({ origin }) => origin !== 'possible');
  const columns = known.filter(({ urn }) => parseColumnUrn(urn)).length;
  const read = [
    ...(columns > 0 ? [plural(columns, 'column')] : []),
    ...(known.length > columns ? [plural(known.length - columns, 'whole table')] : []),
    ...(known.length < inputs.length ? ['perhaps more'] : []),
  ];
  const isGuessed = known.length > 0 && known.every(({ origin }) => origin === 'guess');
  return [
    ...(role ? [role] : []),
    plural(upstreamDatasets.length, 'upstream dataset'),
    known.length === 0 ? 'inputs not known' : `reads ${read.join(' and ')}${isGuessed ? ' (a guess)' : ''}`,
    label ? `label ${shortName(label)}${labelOrigin === 'guess' ? ' (a guess)' : ''}` : 'no label',
    trained ? `${TRAINING_TIMES[trained.source]} ${formatInstant(Date.parse(trained.at))}` : 'no training time',
  ].join(' · ');
}

const RULE_STANDINGS = ['fail', 'unknown', 'waived', 'not checked, waived', 'pass', 'skipped'] as const;
export type RuleStanding = (typeof RULE_STANDINGS)[number];

/** A rule with nothing open has not passed if a waiver is the reason. */
export function standingOf({ rules, findings, gaps }: ModelReport, rule: string): RuleStanding | undefined {
  const status = rules[rule];
  if (status === 'fail' || status === 'unknown') return status;
  if (findings.some((finding) => finding.rule === rule)) return 'waived';
  return gaps.some((gap) => gap.rule === rule) ? 'not checked, waived' : status;
}

export function describeRules(report: ModelReport, full: boolean): string {
  const byStanding = groupBy(Object.keys(report.rules), (rule) => standingOf(report, rule));
  return RULE_STANDINGS.flatMap((standing) => {
    const ids = byStanding.get(standing) ?? [];
    if (ids.length === 0) return [];
    const isCounted = !full && (standing === 'pass' || standing === 'skipped');
    return isCounted ? `${ids.length} ${standing}` : `${standing}: ${ids.join(', ')}`;
  }).join(' · ');
}

/** The two ends of a long path say the most. */
export function shortPath(path: readonly string[], most: number): string[] {
  const names = path.map(shortName);
  return names.length <= most
    ? names
    : [...names.slice(0, most - 3), `(${names.length - most + 1} more)`, ...names.slice(-2)];
}

export function describeOwners({ names, source }: Owners): string {
  return listSome(names) + (source === 'own' ? '' : ` (of its ${source})`);
}

/** A leak is made by the table that reads the label, and the label's own table is untouched. */
export function ownersToAsk({ rule, owners, edges = [], path }: Finding): Owners[] {
  const ofEdges = edges.filter(({ to }) => rule === 'leakage' && to !== path.at(-1));
  const all = ofEdges.length > 0 ? ofEdges.flatMap((edge) => edge.owners ?? []) : listOf(owners);
  return distinctBy(all, ({ urns }) => urns.join());
}

/** What the message and the fix have no room for: cutting one edge of two, or removing one input of five, fixes nothing. */
export function describeCuts({ rule, inputs = [], edges = [], path, waived }: Finding): string[] {
  if (waived) return [];
  const ofLineage = edges.filter(({ to }) => to !== path.at(-1));
  const isWorthListing = edges.length > 1 && (rule === 'leakage' ? ofLineage.length > 0 : ofLineage.length > 1);
  const cuts = edges.map(({ from, to, owners }) =>
    to === path.at(-1)
      ? `Cut: remove the input ${shortName(from)}`
      : `Cut: ${shortName(from)} → ${shortName(to)}${owners ? ` (ask ${listSome(owners.names)})` : ''}`,
  );
  return [
    ...(inputs.length > MAX_OF_A_KIND ? [`Inputs: ${listByTable(inputs, Infinity, Infinity)}`] : []),
    ...(isWorthListing ? cuts : []),
  ];
}

export function describeEvidence(finding: Finding): string {
  const { modelOwners, evidenceTime } = finding;
  const asked = ownersToAsk(finding);
  const isTold = modelOwners?.urns.every((urn) => asked.some(({ urns }) => urns.includes(urn))) ?? true;
  const ofModel = modelOwners && !isTold ? ` · The model's owner: ${listSome(modelOwners.names)}` : '';
  const owner = `Owner: ${asked.map(describeOwners).join('; ') || 'none'}${ofModel}`;
  return evidenceTime ? `${owner} · Evidence from ${formatInstant(Date.parse(evidenceTime))}` : owner;
}

export function nextStep({ waiver, expiredWaiver, fix }: Finding | Gap): string {
  if (waiver) return `Waived by ${waiver.by} until ${formatInstant(Date.parse(waiver.expires))}: ${waiver.reason}`;
  const lapse =
    expiredWaiver &&
    ` The waiver by ${expiredWaiver.by} expired at ${formatInstant(Date.parse(expiredWaiver.expires))}.`;
  return `Fix: ${fix}${lapse ?? ''}`;
}

export function describeReach(
  { models, versions = models.map((urn) => ({ urn })), isWordedPerModel }: SharedFinding,
  name: (urn: string) => string,
  escape?: (text: string) => string,
): string {
  return `${plural(versions.length, 'model')}: ${listSome(nameVersions(versions, name, escape))}${isWordedPerModel ? ' (told for the first; the details differ)' : ''}`;
}

/** By kind of gap, those that leave the most models unknown first, each with the places that hold up the most. */
export function describeCoverage({
  models,
  coverage,
}: CheckReport): { line: string; fix: string; isRequired: boolean }[] {
  const open = models.flatMap(({ urn, gaps }) =>
    withoutConsequences(gaps)
      .filter(({ waived }) => !waived)
      .map((gap) => ({ urn, gap })),
  );
  const countModels = (some: typeof open): number => new Set(some.map(({ urn }) => urn)).size;
  return [...groupBy(open, ({ gap }) => gap.kind)]
    .map(([kind, alike]) => {
      const subjects = new Set(alike.map(({ gap }) => gap.subject));
      const links = coverage.filter(
        (link) => link.kind === kind && (link.subject === null || subjects.has(link.subject)),
      );
      const places = links.flatMap(({ subject, models: count }) =>
        subject === null ? [] : `${shortName(subject)} (${count})`,
      );
      const [all, unknown] = [countModels(alike), countModels(alike.filter(({ gap }) => gap.required))];
      const effect =
        unknown === 0 ? '' : ` (${unknown < all ? `${unknown} of them` : 'which'} cannot be better than unknown)`;
      const line = `${kind}: ${plural(all, 'model')}${effect}${places.length > 0 ? `, at ${listSome(places, 2)}` : ''}`;
      return { line, fix: links[0]?.fix ?? '', isRequired: unknown > 0, all, unknown };
    })
    .sort((a, b) => b.unknown - a.unknown || b.all - a.all);
}

export function describeWaivers({ expired, unused }: WaiverReview): string[] {
  const nameOf = ({ rule, kind, subject, by, reason }: ListedWaiver): string =>
    `The waiver of ${rule}${kind ? `/${kind}` : ''}${subject ? ` on ${shortName(subject)}` : ''} by ${by} (${reason})`;
  return [
    ...expired.map((waiver) => `${nameOf(waiver)} expired at ${formatInstant(Date.parse(waiver.expires))}.`),
    ...unused.map((waiver) => `${nameOf(waiver)} is unused: no finding or gap rests on it.`),
  ];
}

export function listObstacles(obstacles: readonly Obstacle[]): string {
  return listSome(obstacles.map(({ rule, kind, subject }) => `${rule}/${kind} at ${shortName(subject)}`));
}

export function describeOverride({ model, status, by, reason, expires, uncovered }: CitedOverride): string {
  const [name, end] = [shortName(model), formatInstant(Date.parse(expires))];
  if (status === 'applied')
    return `${name} is overridden by ${by} until ${end}, and does not fail this check: ${reason}`;
  const extent = uncovered.some(({ items }) => items) ? 'all of ' : '';
  const why = status === 'expired' ? `it expired at ${end}` : `it does not cover ${extent}${listObstacles(uncovered)}`;
  return `The override of ${name} by ${by} (${reason}) does not count: ${why}.`;
}

export function policyNotes({ waivers, unmatchedDeclarations, unmatchedTeams = [] }: CheckReport): string[] {
  return [
    ...describeWaivers(waivers),
    ...unmatchedTeams.map(
      (team) => `The file of the team ${team} applies to no model: no group of that name owns one.`,
    ),
    ...unmatchedDeclarations.map(
      (match) => `The entry under models that matches ${JSON.stringify(match)} selects no model.`,
    ),
  ];
}

export function watcherNotes({ watcherDiffers = [] }: CheckReport): string[] {
  return watcherDiffers.map(({ message }) => message);
}

export function baselineNote({ baselinesConsulted }: CheckReport): string[] {
  return baselinesConsulted
    ? []
    : ["A watcher's old schemas and stored waivers were not consulted; to use them, pass --server or --state."];
}
