import { groupBy } from '../../core/support/collections.ts';
import { listSome, plural, printable, printableLines } from '../../core/support/text.ts';
import { shortName } from '../../core/urn/urn.ts';
import type { Matrix, MatrixCell, MatrixHeading } from './build-matrix.ts';
import { MATRIX_MARKS, MATRIX_RESULTS, isLeak } from './outcome.ts';

export const MATRIX_FORMATS = ['text', 'json', 'csv'] as const;
export type MatrixFormat = (typeof MATRIX_FORMATS)[number];

const MAX_GRID_LABELS = 20;
const MAX_GRID_ROWS = 100;
const MAX_LISTED = 40;

/** The models that both read a cell's input and predict its label. */
type OwnModels = (cell: MatrixCell) => string[];

export function formatMatrix(matrix: Matrix, format: MatrixFormat): string {
  if (format === 'json') return `${JSON.stringify(matrix, null, 2)}\n`;
  return format === 'csv' ? matrixCsv(matrix) : matrixText(matrix);
}

function matrixCsv(matrix: Matrix): string {
  const ownModels = ownModelsIn(matrix);
  const rows = matrix.cells.map((cell) => [
    shortName(cell.feature),
    shortName(cell.label),
    cell.result,
    cell.subject === undefined ? '' : shortName(cell.subject),
    ownModels(cell).map(shortName).join('; '),
    cell.feature,
    cell.label,
  ]);
  const header = ['feature', 'label', 'result', 'subject', 'models', 'feature_urn', 'label_urn'];
  return [header, ...rows].map((row) => `${row.map(csvField).join(',')}\r\n`).join('');
}

/** A spreadsheet runs what starts like a formula, and some split at a semicolon whatever the quotes say. */
function csvField(text: string): string {
  const inert = printable(text).replace(/(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g, "$1'");
  return `"${inert.replaceAll('"', '""')}"`;
}

function matrixText(matrix: Matrix): string {
  const { features, labels, counts, withoutLabel, withoutInputs } = matrix;
  const tally = MATRIX_RESULTS.filter((result) => counts[result] > 0).map((result) => `${counts[result]} ${result}`);
  const naming = (models: string[], what: string): string[] =>
    models.length > 0 ? [`${what}: ${listSome(models.map(shortName), 5)}.`] : [];
  const sections = [
    [
      `${plural(features.length, 'input')} against ${plural(labels.length, 'label')}: ${tally.join(', ') || 'no cells'}.`,
    ],
    gridLines(matrix),
    leakLines(matrix),
    unknownLines(matrix),
    [
      ...naming(withoutLabel, 'No label is declared for'),
      ...naming(withoutInputs, 'No input is known for'),
      ...(withoutLabel.length + withoutInputs.length > 0 ? ['regate declare MODEL --suggest lists candidates.'] : []),
    ],
    counts['none-found'] > 0
      ? ['none-found means only that lineage shows no link. Rows, values and training code are not looked at.']
      : [],
  ];
  return sections
    .filter((lines) => lines.length > 0)
    .map(printableLines)
    .join('\n');
}

function gridLines(matrix: Matrix): string[] {
  const { features, labels, cells, omitted } = matrix;
  if (cells.length === 0) return [];
  if (omitted > 0 || labels.length > MAX_GRID_LABELS || features.length > MAX_GRID_ROWS) {
    return [
      `The grid is drawn for up to ${MAX_GRID_ROWS} inputs and ${MAX_GRID_LABELS} labels, with no cell left out. Use --format csv, or name a model.`,
    ];
  }
  const ownModels = ownModelsIn(matrix);
  const markOf = (cell: MatrixCell): string =>
    ownModels(cell).length > 0 ? `[${MATRIX_MARKS[cell.result]}]` : ` ${MATRIX_MARKS[cell.result]} `;
  // Names come last, so that neither a long one nor a wide character shifts the columns.
  return [
    ...labels.map(({ urn, models }, i) => `Label ${i + 1}: ${shortName(urn)} (${listSome(models.map(shortName))})`),
    '',
    labels
      .map((_, i) => `${i + 1}`.padStart(2).padEnd(4))
      .join('')
      .trimEnd(),
    ...[...groupBy(cells, ({ feature }) => feature)].map(
      ([urn, row]) => `${row.map(markOf).join(' ')} ${shortName(urn)}`,
    ),
    '',
    MATRIX_RESULTS.map((result) => `${MATRIX_MARKS[result]} ${result}`).join('   '),
    '[ ] one model has both this input and this label',
  ];
}

/** Pairs that a model has today come before those that are only a warning for the future. */
function leakLines(matrix: Matrix): string[] {
  const ownModels = ownModelsIn(matrix);
  const leaks = matrix.cells
    .filter(({ result }) => isLeak(result))
    .map((cell) => ({ ...cell, own: ownModels(cell) }))
    .sort(
      (a, b) =>
        Number(b.own.length > 0) - Number(a.own.length > 0) ||
        MATRIX_RESULTS.indexOf(a.result) - MATRIX_RESULTS.indexOf(b.result),
    );
  const lines = [...groupBy(leaks, ({ feature, result, subject }) => `${feature} ${result} ${subject}`).values()].map(
    (alike) => {
      const [{ feature, result, subject = feature }] = alike;
      const labels = alike.map(({ label }) => label);
      const against = result === 'forbidden' ? 'any label' : listSome(labels.map(shortName));
      const via = [feature, ...labels].includes(subject) ? '' : `, through ${shortName(subject)}`;
      const own = alike.flatMap((cell) => cell.own).map(shortName);
      const use = own.length > 0 ? ` (in use by ${listSome(own)})` : '';
      return `  ${result.padEnd(15)} ${shortName(feature)} for ${against}${via}${use}`;
    },
  );
  return listed('May give a label away', lines);
}

function unknownLines({ cells }: Matrix): string[] {
  const unknown = cells.filter(({ result }) => result === 'unknown');
  const lines = [...groupBy(unknown, ({ subject = '' }) => subject)]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([subject, alike]) => `  ${shortName(subject)} (${plural(alike.length, 'cell')})`);
  return listed('Unknown, since the evidence ends at these tables (regate check says why)', lines);
}

function listed(title: string, lines: string[]): string[] {
  const rest = lines.length > MAX_LISTED ? [`  and ${lines.length - MAX_LISTED} more, which --format csv lists`] : [];
  return lines.length === 0 ? [] : [`${title}:`, ...lines.slice(0, MAX_LISTED), ...rest];
}

function ownModelsIn({ features, labels }: Matrix): OwnModels {
  const byUrn = (headings: MatrixHeading[]): Map<string, Set<string>> =>
    new Map(headings.map(({ urn, models }) => [urn, new Set(models)]));
  const [readers, predictors] = [byUrn(features), byUrn(labels)];
  return ({ feature, label }) => [...(predictors.get(label) ?? [])].filter((model) => readers.get(feature)?.has(model));
}
