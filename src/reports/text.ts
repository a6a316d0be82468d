import { styleText } from 'node:util';
import { shortName } from '../datahub/urn.ts';
import { type Finding, type Gap, type ModelReport, VERDICTS, type Verdict } from '../gate/report.ts';
import { groupBy } from '../support/collections.ts';
import { listSome, plural, printable } from '../support/text.ts';
import type { CheckResult } from './json.ts';

type Style = Parameters<typeof styleText>[0];
type Paint = (style: Style, text: string) => string;

const COLOURS: Record<Verdict, Style> = { block: 'red', unknown: 'magenta', warn: 'yellow', pass: 'green' };

/** Of findings or gaps of one kind, this many are spelled out. */
const MOST_OF_A_KIND = 3;

export function textReport({ models }: CheckResult, { colour, full }: { colour: boolean; full: boolean }): string {
  // Every piece of text passes through here, so none from the catalog can carry a terminal escape.
  const paint: Paint = (style, text) =>
    colour ? styleText(style, printable(text), { validateStream: false }) : printable(text);
  const worstFirst = models.toSorted((a, b) => VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict));
  const counts = [...groupBy(worstFirst, (model) => model.verdict)].map(([verdict, all]) => `${all.length} ${verdict}`);
  return [
    ...worstFirst.flatMap((model) => [...modelLines(model, paint, full ? Infinity : MOST_OF_A_KIND), '']),
    `${plural(models.length, 'model')}: ${counts.join(', ')}.`,
    paint(
      'dim',
      "The watcher's baselines were not consulted: a table that has lost its upstreams looks like a source.",
    ),
    '',
  ].join('\n');
}

function modelLines(model: ModelReport, paint: Paint, most: number): string[] {
  const rules = Object.entries(model.rules).map(([rule, status]) => `${rule} ${status}`);
  // Every rule about data repeats that there is none; once is enough.
  const gaps = model.gaps.filter(
    (gap) => gap.kind !== 'no-data' || gap === model.gaps.find(({ kind }) => kind === 'no-data'),
  );
  const sources = model.assumedSources.map(shortName);
  return [
    `${paint(COLOURS[model.verdict], model.verdict.toUpperCase())}  ${paint('bold', shortName(model.urn))}`,
    paint('dim', `  ${plural(model.upstreamDatasets.length, 'upstream dataset')} · ${rules.join(' · ')}`),
    ...folded(model.findings, most, paint, (finding) => findingLines(finding, paint)),
    ...folded(gaps, most, paint, (gap) => gapLines(gap, paint)),
    ...(sources.length > 0
      ? ['', paint('dim', `  Taken as sources, having no recorded upstream: ${listSome(sources, most)}`)]
      : []),
  ];
}

function folded<T extends Finding | Gap>(
  items: T[],
  most: number,
  paint: Paint,
  linesOf: (item: T) => string[],
): string[] {
  return [...groupBy(items, ({ rule, kind, waived }) => `${rule} ${kind} ${waived}`).values()].flatMap((ofKind) => {
    const rest = ofKind.slice(most).map(({ subject }) => shortName(subject));
    const more = paint('dim', `  and ${rest.length} more like these (--full shows them): ${listSome(rest)}`);
    return [...ofKind.slice(0, most).flatMap((item) => ['', ...linesOf(item)]), ...(rest.length > 0 ? ['', more] : [])];
  });
}

function findingLines(finding: Finding, paint: Paint): string[] {
  const { severity, rule, kind, blocking, waived, path, owners } = finding;
  const via = owners && owners.source !== 'own' ? ` (of its ${owners.source})` : '';
  return [
    `  ${paint(waived ? 'dim' : blocking ? 'red' : 'yellow', `${severity} ${rule}/${kind}`)}  ${printable(finding.message)}`,
    ...(path.length > 1 ? path.map((urn, i) => paint('dim', `      ${i === 0 ? ' ' : '→'} ${shortName(urn)}`)) : []),
    ...(owners ? [printable(`    Owner: ${listSome(owners.urns.map(shortName))}${via}`)] : []),
    nextStep(finding),
  ];
}

function gapLines(gap: Gap, paint: Paint): string[] {
  const label = paint(gap.required && !gap.waived ? 'magenta' : 'dim', `not checked ${gap.rule}/${gap.kind}`);
  return [`  ${label}  ${printable(gap.message)}`, nextStep(gap)];
}

function nextStep({ waiver, fix }: Finding | Gap): string {
  return printable(waiver ? `    Waived by ${waiver.by} until ${waiver.expires}: ${waiver.reason}` : `    Fix: ${fix}`);
}
