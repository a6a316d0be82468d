import { styleText } from 'node:util';
import { shortName } from '../datahub/urn.ts';
import type { CheckReport } from '../gate/check-models.ts';
import type { ModelReport, Verdict } from '../gate/report.ts';
import { groupBy } from '../support/collections.ts';
import { listSome, plural, printable } from '../support/text.ts';
import {
  type Cause,
  type GapGroup,
  baselineNote,
  causesOf,
  describeEvidence,
  describeLink,
  describeModel,
  describeRules,
  foldCauses,
  foldGaps,
  nextStep,
  policyNotes,
  shortPath,
  tally,
  worstFirst,
} from './digest.ts';

type Style = Parameters<typeof styleText>[0];

interface View {
  /** Every piece of text passes through here, so none from the catalog can carry a terminal escape. */
  paint: (text: string, style?: Style) => string;
  full: boolean;
}

const COLOURS: Record<Verdict, Style> = { block: 'red', unknown: 'magenta', warn: 'yellow', pass: 'green' };

/** Past this many models, the report goes by root cause and no longer by model. */
const MOST_MODELS_IN_DETAIL = 3;
const MOST_OF_A_KIND = 3;
const MOST_HOPS = 6;
const MOST_LISTED = 8;

export function textReport(report: CheckReport, { colour, full }: { colour: boolean; full: boolean }): string {
  const paint: View['paint'] = (text, style) =>
    colour && style ? styleText(style, printable(text), { validateStream: false }) : printable(text);
  const view = { paint, full };
  const { models } = report;
  const isByModel = full || models.length <= MOST_MODELS_IN_DETAIL;
  const sections = [
    ...(isByModel ? worstFirst(models).flatMap((model) => modelSections(model, view)) : fleetSections(models, view)),
    models.length > 1 ? coverageLines(report, view) : [],
    limited(policyNotes(report), view).map((note) => paint(note, 'yellow')),
    [
      `${tally(models)}.${isByModel ? '' : ' Name one to see its report, or pass --full for all.'}`,
      ...baselineNote(report).map((note) => paint(note, 'dim')),
    ],
  ];
  return `${sections
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n')}\n`;
}

function modelSections(model: ModelReport, view: View): string[][] {
  const { paint, full } = view;
  const sources = listSome(model.assumedSources.map(shortName), full ? Infinity : MOST_OF_A_KIND);
  return [
    [
      `${paint(model.verdict.toUpperCase(), COLOURS[model.verdict])}  ${paint(shortName(model.urn), 'bold')}`,
      paint(`  ${describeModel(model)}`, 'dim'),
      paint(`  ${describeRules(model)}`, 'dim'),
    ],
    ...causeSections(causesOf([model]), view, false),
    foldGaps(model.gaps, full).flatMap((group) => gapLines(group, view)),
    sources ? [paint(`  Taken as sources, having no recorded upstream: ${sources}`, 'dim')] : [],
  ];
}

function fleetSections(models: readonly ModelReport[], view: View): string[][] {
  const byVerdict = [...groupBy(worstFirst(models), ({ verdict }) => verdict)].map(([verdict, alike]) => {
    const names = listSome(
      alike.map(({ urn }) => shortName(urn)),
      MOST_LISTED,
    );
    return `${view.paint(verdict.toUpperCase().padEnd(7), COLOURS[verdict])}  ${view.paint(names)}`;
  });
  return [byVerdict, ...causeSections(causesOf(models), view, true)];
}

function causeSections(causes: Cause[], view: View, withModels: boolean): string[][] {
  return foldCauses(causes, view.full ? Infinity : MOST_OF_A_KIND).flatMap(({ shown, rest }) => [
    ...shown.map((cause) => causeLines(cause, view, withModels)),
    rest.length > 0
      ? [view.paint(`  and ${rest.length} more like these (--full shows them): ${listSome(rest)}`, 'dim')]
      : [],
  ]);
}

function causeLines({ finding, models }: Cause, { paint, full }: View, withModels: boolean): string[] {
  const { severity, rule, kind, blocking, waived, path } = finding;
  const hops = path.length > 1 ? shortPath(path, full ? Infinity : MOST_HOPS) : [];
  return [
    `  ${paint(`${severity} ${rule}/${kind}`, waived ? 'dim' : blocking ? 'red' : 'yellow')}  ${paint(finding.message)}`,
    ...(withModels
      ? [paint(`    ${plural(models.length, 'model')}: ${listSome(models.map(shortName))}`)]
      : hops.map((hop, i) => paint(`      ${i === 0 ? ' ' : '→'} ${hop}`, 'dim'))),
    paint(`    ${describeEvidence(finding)}`),
    paint(`    ${nextStep(finding)}`),
  ];
}

function gapLines({ first, rules, isRequired, others }: GapGroup, { paint }: View): string[] {
  const label = paint(`not checked ${listSome(rules, 2, ',')}/${first.kind}`, isRequired ? 'magenta' : 'dim');
  return [
    `  ${label}  ${paint(first.message)}`,
    ...(others.length > 0 ? [paint(`    The same for ${listSome(others)}.`, 'dim')] : []),
    paint(`    ${nextStep(first)}`),
  ];
}

function coverageLines({ coverage }: CheckReport, { paint, full }: View): string[] {
  if (coverage.length === 0) return [];
  const shown = full ? coverage : coverage.slice(0, MOST_LISTED);
  return [
    paint('Missing links, by the models that they leave unchecked:', 'bold'),
    ...shown.flatMap((link, i) => [
      paint(`  ${describeLink(link)}`, link.unknown > 0 ? 'magenta' : undefined),
      ...(link.fix === shown[i + 1]?.fix ? [] : [paint(`    Fix: ${link.fix}`, 'dim')]),
    ]),
    ...(shown.length < coverage.length ? [paint(`  and ${coverage.length - shown.length} more`, 'dim')] : []),
  ];
}

function limited(lines: string[], { full }: View): string[] {
  if (full || lines.length <= MOST_LISTED) return lines;
  return [
    ...lines.slice(0, MOST_LISTED),
    `and ${lines.length - MOST_LISTED} more notes on the policy (--full shows them)`,
  ];
}
