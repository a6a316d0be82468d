import type { JSX } from 'preact';
import { Mark } from '../parts/badges.tsx';
import { wordOf } from '../parts/remarks.ts';
import type { Drawing } from './layout.ts';
import type { Line } from './picture.ts';

const TONES = ['critical', 'high', 'medium', 'low', 'unknown', 'waived'] as const;
const LINES: [Line['style'], string][] = [
  ['plain', 'lineage'],
  ['path', 'path to the model'],
  ['broken', 'gap in lineage'],
  ['label', 'label'],
];

/** Explains only what the drawing has. */
export function Legend({ drawing: { boxes, lines } }: { drawing: Drawing }): JSX.Element {
  const tones = new Set([...boxes.map(({ trail }) => trail?.tone), ...lines.map(({ tone }) => tone)]);
  return (
    <ul class="graph-legend" aria-hidden="true">
      {TONES.filter((tone) => tones.has(tone)).map((tone) => (
        <li>
          <Mark tone={tone} /> {wordOf(tone)}
        </li>
      ))}
      {LINES.filter(([style]) => lines.some((line) => line.style === style)).map(([style, words]) => (
        <li>
          <svg class={`line line-${style} tone-${style === 'broken' ? 'unknown' : 'low'}`} width="24" height="8">
            <path class="line-course" d="M0 4h24" />
          </svg>
          {words}
        </li>
      ))}
      {boxes.some((box) => box.kind === 'node' && box.node.isSource) && <li>source: no upstream is recorded</li>}
    </ul>
  );
}
