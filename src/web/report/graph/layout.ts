import { Graph, layout } from '@dagrejs/dagre';
import type { Box, Line, Picture, Port } from './picture.ts';

export const SIZES = { width: 184, header: 44, row: 20, footer: 4, stub: 30, rankGap: 44, boxGap: 22, margin: 20 };
/** Of the graph on a laptop's screen. */
export const USUAL_WIDTH = 1320;
const MAX_SPREAD = 64;
/** dagre's time grows with the ranks that its edges span. Further lines are drawn between boxes that the first have placed. */
const MAX_SPANS = 400;

export interface Point {
  x: number;
  y: number;
}
export interface Rectangle extends Point {
  width: number;
  height: number;
}

export interface PlacedLine extends Line {
  /** An SVG path. */
  course: string;
  end: Point;
  /** It arrives from the right, as in a cycle. */
  isBackward: boolean;
}

export interface Drawing {
  width: number;
  height: number;
  boxes: (Box & { at: Rectangle })[];
  lines: PlacedLine[];
  focus: Rectangle[];
  light?: Picture['light'];
}

function heightOf(box: Box): number {
  if (box.kind !== 'node') return box.kind === 'gap' ? SIZES.stub : SIZES.header;
  const rows = box.rows.length + Number(box.moreRows > 0);
  return SIZES.header + (rows > 0 ? rows * SIZES.row + SIZES.footer : 0);
}

export function layOut({ boxes, lines, focus, light }: Picture): Drawing {
  // Numbers for names, since graphlib keeps them as keys of objects and joins them with a control character.
  const names = new Map(boxes.map((box, i) => [box, String(i)]));
  const nameOf = ({ box }: Port): string => names.get(box) as string;
  const graph = new Graph();
  const { width, rankGap, boxGap, margin } = SIZES;
  graph.setGraph({ rankdir: 'LR', ranksep: rankGap, nodesep: boxGap, edgesep: 10, marginx: margin, marginy: margin });
  for (const box of boxes) graph.setNode(nameOf({ box }), { width, height: heightOf(box) });
  const pairs = lines.map(({ from, to }) => [Number(nameOf(from)), Number(nameOf(to))] as const);
  for (const [from, to] of affordable(pairs, boxes.length)) graph.setEdge(String(from), String(to), {});
  layout(graph);

  const size = graph.graph() as Rectangle;
  const gaps = Math.round((size.width - 2 * margin - width) / (width + rankGap));
  // A drawing with few columns spreads them, so that the lines between them can be told apart.
  const room = USUAL_WIDTH - size.width;
  const spread = gaps > 0 ? Math.max(0, Math.min(MAX_SPREAD, Math.floor(room / gaps))) : 0;
  /** From one of dagre's centres to the left end of its column. Upside down, since dagre puts the first edges lowest. */
  const leftOf = ({ x, y }: Point): Point => {
    const column = Math.round((x - margin - width / 2) / (width + rankGap));
    return { x: margin + column * (width + rankGap + spread), y: Math.round(size.height - y) };
  };
  const placeOf = (box: Box): Rectangle => {
    const [{ x, y }, height] = [leftOf(graph.node(nameOf({ box })) as Point), heightOf(box)];
    return { x, y: y - height / 2, width, height };
  };
  const levelOf = ({ box, row }: Port): number => {
    const { y, height } = placeOf(box);
    return y + (row === undefined ? Math.min(height, SIZES.header) / 2 : SIZES.header + (row + 0.5) * SIZES.row);
  };
  const place = (line: Line): PlacedLine => {
    const [from, to] = [placeOf(line.from.box), placeOf(line.to.box)];
    const [startY, endY] = [levelOf(line.from), levelOf(line.to)];
    if (from.x === to.x) {
      const x = from.x + width;
      return {
        ...line,
        course: `M${x} ${startY}C${x + 28} ${startY} ${x + 28} ${endY} ${x} ${endY}`,
        end: { x, y: endY },
        isBackward: true,
      };
    }
    const isBackward = to.x < from.x;
    // Lower, so that the two edges of a cycle do not hide each other.
    const [near, far, drop] = isBackward ? [width, 0, 7] : [0, width, 0];
    // Of dagre's points, every second lies in a column of boxes, which the line is to cross straight.
    const { points = [] } = (graph.edge(nameOf(line.from), nameOf(line.to)) ?? {}) as { points?: Point[] };
    const crossings = points.slice(1, -1).filter((_, i) => i % 2 === 1);
    const end = { x: to.x + near, y: endY + drop };
    let at = { x: from.x + far, y: startY + drop };
    let course = `M${at.x} ${at.y}`;
    for (const crossing of crossings) {
      const { x: left, y } = leftOf(crossing);
      course += `${curve(at, { x: left + near, y })}H${left + far}`;
      at = { x: left + far, y };
    }
    return { ...line, course: course + curve(at, end), end, isBackward };
  };

  return {
    width: Math.ceil(size.width) + gaps * spread,
    height: Math.ceil(size.height),
    boxes: boxes.map((box) => ({ ...box, at: placeOf(box) })),
    lines: lines.map(place),
    focus: focus.map(placeOf),
    light,
  };
}

function curve(from: Point, to: Point): string {
  const middle = Math.round((from.x + to.x) / 2);
  return `C${middle} ${from.y} ${middle} ${to.y} ${to.x} ${to.y}`;
}

/** The edges for dagre: each box's first way out, and the others while the ranks that all span stay few. */
function affordable(pairs: readonly (readonly [number, number])[], boxes: number): (readonly [number, number])[] {
  const distinct = [...new Map(pairs.filter(([from, to]) => from !== to).map((pair) => [pair.join(), pair])).values()];
  const onward = Array.from({ length: boxes }, (): number[] => []);
  for (const [from, to] of distinct) onward[from]?.push(to);
  const depths = new Map<number, number>();
  const depthOf = (box: number): number => {
    if (!depths.has(box)) {
      // Set first, so that a cycle ends.
      depths.set(box, 0);
      depths.set(box, Math.max(0, ...(onward[box] ?? []).map((next) => depthOf(next) + 1)));
    }
    return depths.get(box) as number;
  };
  let spans = 0;
  return distinct.filter(
    ([from, to]) => (spans += Math.abs(depthOf(from) - depthOf(to))) <= MAX_SPANS || onward[from]?.[0] === to,
  );
}
