import type { JSX } from 'preact';
import type { CoverageShare } from '../../../core/gate/column-level.ts';
import { printable } from '../../../core/support/text.ts';
import { formatInstant } from '../../../core/support/time.ts';
import type { CoverageAnswer } from '../../../server/api/routes/causes.ts';
import type { CoveragePoint } from '../../../store/coverage-trend.ts';
import { GapLink, counted, figure } from '../parts/words.tsx';

const CHART = { width: 300, height: 60 };

export function ColumnLevel({ serving, checked, trend, nextStep }: CoverageAnswer['columnLevel']): JSX.Element | null {
  if (serving === 0) return null;
  return (
    <div class="column-level">
      <section class="cause-panel card">
        <h2>Checked at column level</h2>
        <p class="cause-figure">{percentOf({ serving, checked })}%</p>
        <p class="muted">
          {figure(checked)} of {counted(serving, 'version')} that may be serving
        </p>
      </section>
      <section class="cause-panel card">
        <h2>Trend</h2>
        <Trend
          points={[...trend, { time: new Date().toISOString(), serving, checked }].filter((point) => point.serving > 0)}
        />
      </section>
      <section class="cause-panel card">
        <h2>Next step</h2>
        {nextStep ? (
          <>
            <p>
              {nextStep.subject !== null && (
                <>
                  <GapLink {...nextStep} />.{' '}
                </>
              )}
              {printable(nextStep.fix)}
            </p>
            <p class="muted">
              {nextStep.gain > 0
                ? `That would bring up to ${counted(nextStep.gain, 'more version')} to column level, or ${percentOf({ serving, checked: checked + nextStep.gain })}% in all.`
                : `No single step completes a version. This one is needed by ${figure(nextStep.models)}.`}
            </p>
          </>
        ) : (
          <p class="muted">None is known.</p>
        )}
      </section>
    </div>
  );
}

/** Rounded down, so that only all of them are 100%. */
function percentOf({ serving, checked }: CoverageShare): number {
  return Math.floor((100 * checked) / serving);
}

function Trend({ points }: { points: readonly CoveragePoint[] }): JSX.Element {
  const [first, last] = [points[0], points.at(-1)];
  if (!first || !last || points.length < 2) return <p class="muted">Nothing is on record yet.</p>;
  const start = Date.parse(first.time);
  const span = Math.max(Date.parse(last.time) - start, 1);
  const yOf = (point: CoveragePoint): number => CHART.height * (1 - percentOf(point) / 100);
  const steps = points.map(
    (point) => `H${Math.min((CHART.width * (Date.parse(point.time) - start)) / span, CHART.width)}V${yOf(point)}`,
  );
  const line = `M0 ${yOf(first)}${steps.join('')}`;
  const change = percentOf(last) - percentOf(first);
  return (
    <>
      <svg class="trend" viewBox={`0 0 ${CHART.width} ${CHART.height}`} preserveAspectRatio="none" aria-hidden="true">
        <path class="trend-area" d={`${line}V${CHART.height}H0z`} />
        <path class="trend-line" d={line} />
      </svg>
      <p class="muted">
        {change === 0 ? 'The same as' : `${change > 0 ? 'Up' : 'Down'} from ${percentOf(first)}%`} on{' '}
        {formatInstant(start)}
      </p>
    </>
  );
}
