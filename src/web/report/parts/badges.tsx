import type { JSX } from 'preact';
import type { Verdict } from '../../../core/gate/report.ts';
import type { Severity } from '../../../core/rules/rule.ts';

/** Each has a class `tone-…` in the base stylesheet, and a shape, so that colour is never the only sign. */
export type Tone = Verdict | Severity | 'skipped' | 'waived';

const OCTAGON = 'M3.6 0h4.8L12 3.6v4.8L8.4 12H3.6L0 8.4V3.6z';
const DISC = 'M6 0a6 6 0 1 0 0 12A6 6 0 0 0 6 0z';
const RING = `${DISC}M6 1.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9z`;
const TRIANGLE = 'M6 .3 12 11.3H0zM5.3 4.2h1.4v3.6H5.3zM5.3 8.7h1.4v1.4H5.3z';
const CROSS = 'M4 3 6 5l2-2 1 1-2 2 2 2-1 1-2-2-2 2-1-1 2-2-2-2z';

/** Paths in a box of 12 by 12, filled even-odd. */
export const SHAPES: Record<Tone, string> = {
  block: `${OCTAGON}M2.5 5h7v2h-7z`,
  unknown: `${DISC}M3.7 4.6a2.3 2.2 0 1 1 3.5 1.9c-.4.3-.5.4-.5 1H5.3c0-1.1.4-1.6 1.1-2.1a.9.9 0 1 0-1.3-.8zM5.3 8.3h1.4v1.4H5.3z`,
  warn: TRIANGLE,
  pass: `${DISC}M2.6 6.3l1-1 1.5 1.5 3.3-3.3 1 1-4.3 4.3z`,
  critical: OCTAGON + CROSS,
  high: 'M6 0l6 6-6 6-6-6zM5.3 3h1.4v3.8H5.3zM5.3 7.7h1.4v1.4H5.3z',
  medium: TRIANGLE,
  low: 'M.5 2h11L6 11.5z',
  skipped: `${RING}M3.5 5.3h5v1.4h-5z`,
  waived: `${RING}M3.4 7.6l4.2-4.2 1 1-4.2 4.2z`,
};

/** The shape alone. Put a word beside it. */
export function Mark({ tone }: { tone: Tone }): JSX.Element {
  return (
    <svg class={`mark tone-${tone}`} viewBox="0 0 12 12" aria-hidden="true">
      <path class="mark-shape" d={SHAPES[tone]} />
    </svg>
  );
}

/** The tone's own name is the word, unless another is given. */
export function Badge({ tone, word = tone }: { tone: Tone; word?: string }): JSX.Element {
  return (
    <span class={`badge tone-${tone}`}>
      <Mark tone={tone} />
      {word}
    </span>
  );
}

export function VerdictBadge({ verdict }: { verdict: Verdict }): JSX.Element {
  return <Badge tone={verdict} />;
}

export function SeverityBadge({ severity, waived = false }: { severity: Severity; waived?: boolean }): JSX.Element {
  return waived ? <Badge tone="waived" word={`${severity}, waived`} /> : <Badge tone={severity} />;
}
