import { Fragment, type JSX } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Matrix, MatrixCell, MatrixHeading } from '../../../commands/matrix/build-matrix.ts';
import { MATRIX_MARKS, MATRIX_RESULTS, type MatrixResult } from '../../../commands/matrix/outcome.ts';
import { printable } from '../../../core/support/text.ts';
import { tellApart } from '../../report/parts/namesakes.ts';
import { reveal } from '../../report/parts/reveal.ts';
import { PAGE_SIZE, Pager, offsetIn, pagingByOffset } from '../parts/listing.tsx';
import { Blank } from '../parts/states.tsx';
import { ModelLink, Name, figure, nameFor } from '../parts/words.tsx';
import { type ViewProps, amended, navigate } from '../state/router.ts';
import { gridOf, modelsWith, searched } from './matrix-grid.ts';

const MAX_LABELS = 40;

const MEANINGS: Record<MatrixResult, string> = {
  direct: 'The input is the label, or descends from it.',
  forbidden: 'The input is, or descends from, something that is known only after the outcome.',
  'label-source': 'The label is computed from the input.',
  'shared-ancestor': 'Both descend from one column that is no key.',
  unknown: 'Their lineage has a gap, so this could not be checked.',
  'none-found': 'Lineage shows no link. Rows, values and training code are not looked at.',
};

const STEPS: Record<string, [rows: number, columns: number] | undefined> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};

export function HeatMap({ query, matrix }: ViewProps & { matrix: Matrix }): JSX.Element {
  const grid = useMemo(() => gridOf(matrix), [matrix]);
  const marks = useMemo(
    () =>
      tellApart(
        [...grid.features, ...grid.labels].map(({ urn }) => urn),
        (urn) => tailOf(urn).join(''),
      ),
    [grid],
  );
  const found = searched(grid, query.get('column') ?? '');
  const offset = offsetIn(query);
  const features = found.features.slice(offset, offset + PAGE_SIZE);
  const labels = found.labels.slice(0, MAX_LABELS);
  const feature = grid.features.find(({ urn }) => urn === query.get('feature'));
  const label = grid.labels.find(({ urn }) => urn === query.get('label'));

  // On a narrow screen the answer stands below the whole grid. The keyboard stays with its cell, and hears the answer.
  const answer = useRef<HTMLElement>(null);
  useEffect(() => {
    if (feature && label && !document.querySelector('.heat:focus-visible')) reveal(answer.current);
  }, [feature?.urn, label?.urn]);

  // One stop for Tab, and the arrows within.
  const [[lastRow, lastColumn], setStop] = useState<[number, number]>([0, 0]);
  const isStop = (row: number, column: number): boolean =>
    row === Math.min(lastRow, features.length - 1) && column === Math.min(lastColumn, labels.length - 1);
  const move = (event: KeyboardEvent, row: number, column: number): void => {
    const step = STEPS[event.key];
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    const rows = (event.target as Element).closest('tbody')?.rows;
    rows?.[row + step[0]]?.querySelectorAll('button')[column + step[1]]?.focus();
  };

  const square = (input: MatrixHeading, target: MatrixHeading, row: number, column: number): JSX.Element => {
    const result = grid.cellAt(input.urn, target.urn)?.result;
    const isInUse = modelsWith(input, target).length > 0;
    return (
      <td key={target.urn}>
        <button
          type="button"
          class={`heat heat-${result ?? 'left-out'}${isInUse ? ' heat-in-use' : ''}`}
          aria-label={`${result ?? 'left out'}${isInUse ? ', in use' : ''}`}
          title={`${nameFor(input.urn)}\nfor ${nameFor(target.urn)}`}
          aria-pressed={input === feature && target === label}
          tabIndex={isStop(row, column) ? 0 : -1}
          onFocus={() => setStop([row, column])}
          onKeyDown={(event) => move(event, row, column)}
          onClick={() => navigate(amended({ feature: input.urn, label: target.urn }), 'replace')}
        >
          {result && MATRIX_MARKS[result]}
        </button>
      </td>
    );
  };

  if (labels.length === 0) return <Blank title="No column matches">Among the inputs and labels of these models.</Blank>;
  return (
    <div class="heat-layout">
      <section class="heat-map card" aria-label="Inputs by label" tabIndex={-1}>
        <div class="heat-scroll">
          <table role="grid" aria-label="Inputs in rows, labels in columns">
            <thead>
              <tr>
                <th scope="col" class="heat-corner muted">
                  Inputs ↓ · Labels →
                </th>
                {labels.map(({ urn }) => (
                  <th key={urn} scope="col" title={nameFor(urn)}>
                    <Tail urn={urn} mark={marks.get(urn)} />
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {features.map((input, row) => (
                <tr key={input.urn}>
                  <th scope="row" title={nameFor(input.urn)}>
                    <Tail urn={input.urn} mark={marks.get(input.urn)} />
                  </th>
                  {labels.map((target, column) => square(input, target, row, column))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
        <Pager {...pagingByOffset({ query }, found.features.length, 'input')} />
      </section>
      <div class="heat-side stack">
        <section ref={answer} class="cause-panel card" aria-live="polite">
          <h2>Chosen cell</h2>
          {feature && label ? (
            <Detail feature={feature} label={label} cell={grid.cellAt(feature.urn, label.urn)} />
          ) : (
            <p class="muted">Choose a cell to see what ties the two together. The arrow keys move between cells.</p>
          )}
        </section>
        <Key matrix={matrix} />
      </div>
    </div>
  );
}

/** The table's last name and the column, which is all that fits a heading. */
function tailOf(urn: string): [table: string, column?: string] {
  const name = nameFor(urn);
  const [, table = name, column] = /^(?:[^#]*[.:])?([^#]*)(#.*)$/s.exec(name) ?? [];
  return [table, column];
}

/** The table's name is the part to be cut. */
function Tail({ urn, mark }: { urn: string; mark?: string }): JSX.Element {
  const [table, column] = tailOf(urn);
  return (
    <span class="heat-heading">
      {mark && <span class="heat-mark muted">{printable(mark)} · </span>}
      <span class={column && 'muted'}>{table}</span>
      {column && <span>{column}</span>}
    </span>
  );
}

function Swatch({ result }: { result: MatrixResult }): JSX.Element {
  return (
    <span class={`heat heat-${result}`} aria-hidden="true">
      {MATRIX_MARKS[result]}
    </span>
  );
}

function Key({ matrix: { counts, omitted, labels } }: { matrix: Matrix }): JSX.Element {
  return (
    <section class="cause-panel card">
      <h2>Results, worst first</h2>
      <ul class="heat-key">
        {MATRIX_RESULTS.map((result) => (
          <li key={result}>
            <Swatch result={result} />
            <p>
              <b>{result}</b> · {figure(counts[result])}
              <span class="muted small">{MEANINGS[result]}</span>
            </p>
          </li>
        ))}
        <li>
          <span class="heat heat-in-use" />
          <p>One model has both this input and this label.</p>
        </li>
      </ul>
      {omitted > 0 && <p class="muted">The {figure(omitted)} mildest cells are left out, and drawn empty.</p>}
      {labels.length > MAX_LABELS && (
        <p class="muted">
          Of {figure(labels.length)} labels, the {MAX_LABELS} with the worst results are drawn.{' '}
          <code>regate matrix --format csv</code> lists all.
        </p>
      )}
    </section>
  );
}

function Detail({
  feature,
  label,
  cell,
}: {
  feature: MatrixHeading;
  label: MatrixHeading;
  cell?: MatrixCell;
}): JSX.Element {
  const assets = (urns: string[] = []): JSX.Element[] => urns.map((urn, i) => <Name key={i} urn={urn} />);
  const models = (urns: string[]): JSX.Element[] => [
    ...urns.slice(0, 5).map((urn) => <ModelLink key={urn} urn={urn} />),
    ...(urns.length > 5 ? [<span key="">and {figure(urns.length - 5)} more</span>] : []),
  ];
  const facts = {
    Input: assets([feature.urn]),
    Label: assets([label.urn]),
    'Evidence ends at': assets(cell?.result === 'unknown' && cell.subject ? [cell.subject] : []),
    'Path to the input': assets((cell?.path?.length ?? 0) > 1 ? cell?.path : []),
    'Path to the label': assets((cell?.labelPath?.length ?? 0) > 1 ? cell?.labelPath : []),
    'Read by': models(feature.models),
    'Predicted by': models(label.models),
  };
  return (
    <>
      <p>
        {cell ? (
          <>
            <b>{cell.result}.</b> {MEANINGS[cell.result]}
          </>
        ) : (
          'The answer left this cell out. Choose fewer models to see it.'
        )}
      </p>
      <dl class="heat-facts">
        {Object.entries(facts).map(
          ([term, values]) =>
            values.length > 0 && (
              <Fragment key={term}>
                <dt class="muted small">{term}</dt>
                <dd>{values}</dd>
              </Fragment>
            ),
        )}
      </dl>
    </>
  );
}
