import { type ZoomTransform, zoomIdentity } from 'd3-zoom';
import { LEAST_LEGIBLE_SCALE } from '../graph/frame.tsx';
import { type Drawing, SIZES } from '../graph/layout.ts';

const LEAST_FITTED_SCALE = 0.6;

export function wholeView({ width, height }: Drawing, { clientWidth, clientHeight }: Element): ZoomTransform {
  const scale = Math.max(0.01, Math.min(1, clientWidth / width, clientHeight / height));
  return zoomIdentity.translate((clientWidth - width * scale) / 2, (clientHeight - height * scale) / 2).scale(scale);
}

/** Whoever asks for the whole picture may have it smaller than is comfortable, but not with names that are specks. */
export function fittedView(drawing: Drawing, frame: Element): ZoomTransform {
  const whole = wholeView(drawing, frame);
  return whole.k >= LEAST_FITTED_SCALE ? whole : openingView(drawing, frame);
}

/** All of it if that can be read. Otherwise what matters most, from its root cause on. */
export function openingView(drawing: Drawing, frame: Element): ZoomTransform {
  const whole = wholeView(drawing, frame);
  if (whole.k >= LEAST_LEGIBLE_SCALE) return whole;
  const { margin } = SIZES;
  const places = drawing.focus;
  const [x, y] = [Math.min(...places.map((at) => at.x)) - margin, Math.min(...places.map((at) => at.y)) - margin];
  const width = Math.max(...places.map((at) => at.x + at.width)) + margin - x;
  const height = Math.max(...places.map((at) => at.y + at.height)) + margin - y;
  const k = LEAST_LEGIBLE_SCALE;
  const [first = { x, y, width, height }] = places;
  /** Along one axis: the focus if it fits, else its first box, and no empty room while something is cut off. */
  const offset = (room: number, size: number, area: [number, number], box: [number, number]): number => {
    if (size * k <= room) return (room - size * k) / 2;
    const centred = ([start, length]: [number, number]): number => room / 2 - (start + length / 2) * k;
    const within = (value: number, [start, length]: [number, number]): number =>
      Math.min(-start * k, Math.max(room - (start + length) * k, value));
    return within(area[1] * k <= room ? centred(area) : within(centred(box), area), [0, size]);
  };
  return zoomIdentity
    .translate(
      offset(frame.clientWidth, drawing.width, [x, width], [first.x, first.width]),
      offset(frame.clientHeight, drawing.height, [y, height], [first.y, first.height]),
    )
    .scale(k);
}

/** How far to pan so that the node whose group was opened stays where it is on the screen. */
export function shiftAfterOpening(before: Drawing, after: Drawing): { x: number; y: number } | undefined {
  const places = new Map(after.boxes.map(({ id, at }) => [id, at]));
  for (const box of before.boxes) {
    if (box.kind !== 'group' || !box.group.members.some(({ urn }) => places.has(urn))) continue;
    const { urn } = box.group.anchor;
    const [from, to] = [before.boxes.find(({ id }) => id === urn)?.at, places.get(urn)];
    if (from && to) return { x: from.x - to.x, y: from.y - to.y };
  }
  return undefined;
}
