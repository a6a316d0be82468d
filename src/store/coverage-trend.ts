import { type CoverageShare, mayServe } from '../core/gate/column-level.ts';
import { DAY } from '../core/support/duration.ts';
import type { State } from './state.ts';
import { readSummaries } from './summaries.ts';

const KEPT = { latest: 30, days: 400 };

export interface CoveragePoint extends CoverageShare {
  time: string;
}

/** Oldest first. Each holds until the next. */
export async function readCoverageTrend(state: State): Promise<CoveragePoint[]> {
  const [json] = await state.run<[string | null]>([['GET', state.key('coverage-trend')]]);
  return JSON.parse(json ?? '[]') as CoveragePoint[];
}

/** Adds a point if the share has changed. */
export async function noteCoverage(state: State): Promise<void> {
  const serving = [...(await readSummaries(state)).values()].filter(mayServe);
  const share = { serving: serving.length, checked: serving.filter(({ coverage }) => coverage === 'columns').length };
  const points = await readCoverageTrend(state);
  const last = points.at(-1) ?? { serving: 0, checked: 0 };
  if (last.serving === share.serving && last.checked === share.checked) return;
  const kept = thinned([...points, { time: new Date().toISOString(), ...share }]);
  await state.run([['SET', state.key('coverage-trend'), JSON.stringify(kept)]]);
}

/** The first, the latest few, and the last of each day between. */
export function thinned(points: readonly CoveragePoint[]): CoveragePoint[] {
  const dayOf = (point?: CoveragePoint): number => Math.floor(Date.parse(point?.time ?? '') / DAY);
  return points
    .filter((point, i) => i === 0 || i >= points.length - KEPT.latest || dayOf(point) !== dayOf(points[i + 1]))
    .slice(-KEPT.latest - KEPT.days);
}
