import type { ComponentChildren, JSX } from 'preact';
import { type Drawing, USUAL_WIDTH } from './layout.ts';

/** Below this, names cannot be read. */
export const LEAST_LEGIBLE_SCALE = 0.72;

export interface FrameProps {
  drawing: Drawing;
  /** What the picture shows, in a sentence. */
  label: string;
  children: ComponentChildren;
}

/** The graph with no script: plain SVG, which scrolls if it is large. */
export function StillFrame({ drawing: { width, height }, label, children }: FrameProps): JSX.Element {
  const scale = Math.max(LEAST_LEGIBLE_SCALE, Math.min(1, USUAL_WIDTH / width));
  return (
    <div class="graph-still" role="img" aria-label={label} tabIndex={0}>
      <svg viewBox={`0 0 ${width} ${height}`} width={Math.round(width * scale)} height={Math.round(height * scale)}>
        {children}
      </svg>
    </div>
  );
}
