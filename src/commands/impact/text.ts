import { SetupError } from '../../core/support/errors.ts';
import { listSome } from '../../core/support/text.ts';
import { formatInstant } from '../../core/support/time.ts';
import { shortName } from '../../core/urn/urn.ts';
import { describeReach, shortPath } from '../../reports/digest.ts';
import { REPORT_FORMATS, type ReportFormat } from '../../reports/format.ts';
import { asCode, asMarkdown } from '../../reports/markdown-text.ts';
import { causeItem } from '../../reports/markdown.ts';
import { type Style, findingLines, joinSections, painter } from '../../reports/terminal.ts';
import { type Decision, type Evidence, type ImpactReport, isIncomplete } from './report.ts';
import {
  adviceOf,
  describeChange,
  describeRisk,
  memoryNote,
  movesOf,
  newCauses,
  otherNews,
  radiusOf,
  reasonFor,
  verdictsTitle,
} from './words.ts';

const COLOURS: Record<Decision, Style> = { stop: 'red', review: 'yellow', proceed: 'green' };
const SIGNS: Record<Decision, string> = { stop: '⛔', review: '⚠️', proceed: '✅' };
const MAX_LISTED = 10;
const MAX_HOPS = 8;
/** GitHub refuses a comment of more than 65,536 characters, and there are at most nine lists. */
const MAX_LIST = 7000;

/** As `impact --format` prints it. `full` shortens no list, and `colour` is for a terminal. */
export function formatImpact(
  report: ImpactReport,
  format: ReportFormat,
  { full = false, colour = false } = {},
): string {
  const most = full ? Infinity : MAX_LISTED;
  switch (format) {
    case 'json':
      return `${JSON.stringify(report, null, 2)}\n`;
    case 'markdown':
      return `${markdownBlocks(report, most).join('\n\n')}\n`;
    case 'text':
      return joinSections(textSections(report, most, colour));
    default:
      throw new SetupError(`There is no format ${String(format)}; expected one of ${REPORT_FORMATS.join(', ')}.`);
  }
}

const more = (count: number): string[] => (count > 0 ? [`and ${count} more, which --full shows`] : []);

function incompleteFirst(evidence: readonly Evidence[]): Evidence[] {
  return evidence.toSorted((a, b) => Number(isIncomplete(b)) - Number(isIncomplete(a)));
}

function textSections(report: ImpactReport, most: number, colour: boolean): string[][] {
  const paint = painter(colour);
  const indented = (lines: string[]): string[] =>
    [...lines.slice(0, most), ...more(lines.length - most)].map((line) => paint(`  ${line}`));
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [paint(title, 'bold'), ...lines] : [];
  const causes = newCauses(report.models);

  return [
    [
      `${paint(report.decision.toUpperCase(), COLOURS[report.decision])}  ${paint(reasonFor(report))}`,
      ...indented(describeChange(report)),
    ],
    [
      paint(verdictsTitle(report), 'bold'),
      ...movesOf(report.models).map(({ move, names }) => paint(`  ${move}: ${listSome(names, most)}`)),
    ],
    ...causes.slice(0, most).map((cause) => {
      const { path } = cause.finding;
      const hops = path.length > 1 ? shortPath(path, Math.max(MAX_HOPS, most)) : [];
      return findingLines(
        cause.finding,
        paint,
        hops,
        report.models.length > 1 ? describeReach(cause, shortName) : undefined,
      );
    }),
    [...indented(more(causes.length - most)), ...indented(otherNews(report.models))],
    section(
      'Blast radius',
      radiusOf(report).map(({ title, names }) => paint(`  ${title}: ${listSome(names, most)}`)),
    ),
    section(
      'Evidence',
      indented(
        incompleteFirst(report.evidence).map(
          ({ status, about, message }) => `${status.padEnd(9)}  ${about.padEnd(10)}  ${message}`,
        ),
      ),
    ),
    [paint(describeRisk(report))],
    section(
      'Suggested steps (advice, not facts)',
      adviceOf(report).flatMap(({ title, steps }) => [`  ${title}`, ...indented(steps.map((step) => `- ${step}`))]),
    ),
    memoryNote(report).map((note) => paint(note, 'dim')),
  ];
}

function markdownBlocks(report: ImpactReport, most: number): string[] {
  const list = (items: string[]): string[] => {
    let length = 0;
    const shown = items.slice(0, most).filter((item) => (length += item.length + 3) <= MAX_LIST || most === Infinity);
    const rest = more(items.length - shown.length).map((line) => asMarkdown(line));
    return items.length > 0 ? [[...shown, ...rest].map((item) => `- ${item}`).join('\n')] : [];
  };
  const words = (lines: string[]): string[] => list(lines.map((line) => asMarkdown(line)));
  const named = (title: string, names: string[]): string => `**${title}**: ${listSome(names.map(asCode), most)}`;
  const open = (title: string, blocks: string[]): string[] => (blocks.length > 0 ? [`### ${title}`, ...blocks] : []);
  const folded = (title: string, blocks: string[]): string[] =>
    blocks.length > 0 ? [`<details><summary>${title}</summary>`, ...blocks, '</details>'] : [];
  const evidence = incompleteFirst(report.evidence).map(
    ({ status, about, message }) => `**${status}** ${about}: ${asMarkdown(message)}`,
  );
  const footer = `Assessed at ${formatInstant(Date.parse(report.checkedAt))} under policy ${asCode(report.policyHash)}.`;

  return [
    `## ${SIGNS[report.decision]} regate impact: ${report.decision}`,
    reasonFor(report),
    ...words(describeChange(report)),
    `### ${verdictsTitle(report)}`,
    ...list(movesOf(report.models).map(({ move, names }) => named(move, names))),
    ...open('New findings', list(newCauses(report.models).map((cause) => causeItem(cause, report.models.length > 1)))),
    ...open('What else would differ', words(otherNews(report.models))),
    ...open('Blast radius', list(radiusOf(report).map(({ title, names }) => named(title, names)))),
    ...(report.evidence.some(isIncomplete) ? open : folded)('Evidence', list(evidence)),
    asMarkdown(describeRisk(report)),
    ...folded(
      'Suggested steps (advice, not facts)',
      adviceOf(report).flatMap(({ title, steps }) => [`**${title}**`, ...words(steps)]),
    ),
    `<sub>${[footer, ...memoryNote(report)].join(' ')}</sub>`,
  ];
}
