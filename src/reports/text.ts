import type { CheckReport } from '../core/gate/check-models.ts';
import { describeHidden } from '../core/gate/hidden.ts';
import type { ModelReport, Verdict } from '../core/gate/report.ts';
import { groupBy } from '../core/support/collections.ts';
import { listSome } from '../core/support/text.ts';
import { shortName } from '../core/urn/urn.ts';
import {
  type SharedFinding,
  type GapGroup,
  baselineNote,
  causesOf,
  describeCoverage,
  describeModel,
  describeOverride,
  describeReach,
  describeRest,
  describeRules,
  foldCauses,
  foldGaps,
  nextStep,
  policyNotes,
  shortPath,
  tally,
  watcherNotes,
  worstFirst,
} from './digest.ts';
import { type Paint, type Style, findingLines, joinSections, painter } from './terminal.ts';
import { foldAlikeReports, nameVersions } from './versions.ts';

interface View {
  paint: Paint;
  full: boolean;
}

const COLOURS: Record<Verdict, Style> = { block: 'red', unknown: 'magenta', warn: 'yellow', pass: 'green' };

/** Past this many models, the report goes by root cause and no longer by model. */
const MAX_MODELS_IN_DETAIL = 3;
const MAX_HOPS = 5;
const MAX_LISTED = 8;

export function textReport(report: CheckReport, { colour, full }: { colour: boolean; full: boolean }): string {
  const paint = painter(colour);
  const view = { paint, full };
  const { models } = report;
  const sorted = worstFirst(models);
  const folded = full ? sorted.map((model) => ({ model, alike: [] })) : foldAlikeReports(sorted);
  const isByModel = full || folded.length <= MAX_MODELS_IN_DETAIL;
  const sections = [
    ...(isByModel
      ? folded.flatMap(({ model, alike }) => modelSections(model, alike, view))
      : fleetSections(models, view)),
    folded.length > MAX_MODELS_IN_DETAIL ? coverageLines(report, view) : [],
    limited(policyNotes(report), view).map((note) => paint(note, 'yellow')),
    report.hidden.map((each) =>
      each.required
        ? `${paint('UNKNOWN', COLOURS.unknown)}  ${paint(describeHidden(each))}`
        : paint(describeHidden(each), 'yellow'),
    ),
    limited(watcherNotes(report), view).map((note) => paint(note, 'yellow')),
    report.overrides.map((override) => paint(describeOverride(override), 'bold')),
    [
      `${tally(models)}.${isByModel ? '' : ' Name one to see its report.'}${full ? '' : ' --full shows every finding, path and gap.'}`,
      ...baselineNote(report).map((note) => paint(note, 'dim')),
    ],
  ];
  return joinSections(sections);
}

function modelSections(model: ModelReport, alike: readonly ModelReport[], view: View): string[][] {
  const { paint, full } = view;
  const sources = listSome(model.assumedSources.map(shortName), full ? Infinity : 2);
  const findings = causeSections(causesOf([model]), view, false);
  const gaps = foldGaps(model.gaps, full).flatMap((group) => gapLines(group, view));
  return [
    [
      `${paint(model.verdict.toUpperCase(), COLOURS[model.verdict])}  ${paint(shortName(model.urn), 'bold')}`,
      paint(`  ${describeModel(model)}`, 'dim'),
      paint(`  ${describeRules(model, full)}`, 'dim'),
      ...nameVersions(alike).map((names) => paint(`  The same for ${names}.`)),
    ],
    // What decides the verdict comes first.
    ...(model.verdict === 'unknown' ? [gaps, ...findings] : [...findings, gaps]),
    sources ? [paint(`  Taken as sources, having no recorded upstream: ${sources}`, 'dim')] : [],
  ];
}

function fleetSections(models: readonly ModelReport[], view: View): string[][] {
  const byVerdict = [...groupBy(worstFirst(models), ({ verdict }) => verdict)].map(([verdict, alike]) => {
    const names = listSome(nameVersions(alike), MAX_LISTED);
    return `${view.paint(verdict.toUpperCase().padEnd(7), COLOURS[verdict])}  ${view.paint(names)}`;
  });
  return [byVerdict, ...causeSections(causesOf(models), view, true)];
}

function causeSections(causes: SharedFinding[], view: View, withModels: boolean): string[][] {
  return foldCauses(causes, view.full).flatMap(({ shown, rest }) => {
    const more = rest.length > 0 ? [view.paint(`    And ${describeRest(rest, !withModels)}.`)] : [];
    return shown.map((cause) => [...causeLines(cause, view, withModels), ...more]);
  });
}

function causeLines(cause: SharedFinding, { paint, full }: View, withModels: boolean): string[] {
  // Removing the inputs, as the fix says, clears personal data too, so those edges can wait for --full.
  const finding = full || cause.finding.rule === 'leakage' ? cause.finding : { ...cause.finding, edges: undefined };
  if (withModels) return findingLines(finding, paint, [], describeReach(cause, shortName));
  const { blocking, path } = finding;
  const hops = path.length > 1 && (blocking || full) ? shortPath(path, full ? Infinity : MAX_HOPS) : [];
  return findingLines(finding, paint, hops);
}

function gapLines({ first, isRequired, others }: GapGroup, { paint }: View): string[] {
  const label = paint(
    `not checked ${isRequired ? '(required) ' : ''}${first.rule}/${first.kind}`,
    isRequired ? 'magenta' : 'dim',
  );
  return [
    `  ${label}  ${paint(first.message)}`,
    ...(others.length > 0 ? [paint(`    The same for ${listSome(others, 2)}.`, 'dim')] : []),
    paint(`    ${nextStep(first)}`),
  ];
}

function coverageLines(report: CheckReport, { paint }: View): string[] {
  const lines = describeCoverage(report).flatMap(({ line, fix, isRequired }) => [
    paint(`  ${line}`, isRequired ? 'magenta' : undefined),
    paint(`    Fix: ${fix}`, 'dim'),
  ]);
  return lines.length > 0 ? [paint('Missing links, by the models that they leave unchecked:', 'bold'), ...lines] : [];
}

function limited(lines: string[], { full }: View): string[] {
  if (full || lines.length <= MAX_LISTED) return lines;
  return [
    ...lines.slice(0, MAX_LISTED),
    `and ${lines.length - MAX_LISTED} more notes on the policy (--full shows them)`,
  ];
}
