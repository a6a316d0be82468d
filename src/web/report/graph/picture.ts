import { type Verdict, breaksLineage } from '../../../core/gate/report.ts';
import { getOrCreate } from '../../../core/support/collections.ts';
import type { Tone } from '../parts/badges.tsx';
import type { Folded, Group } from './fold.ts';
import type { Hop, Scene, SceneNode, Trail } from './scene.ts';

const MAX_ROWS = 6;

export interface Row {
  id: string;
  name: string;
  isLabel: boolean;
  /** The gravest that passes through it, or the chosen one. */
  trail?: Trail;
  isLit: boolean;
}

export type Box = { id: string; isLit: boolean } & (
  | { kind: 'node'; node: SceneNode; rows: Row[]; moreRows: number; trail?: Trail; verdict?: Verdict }
  | { kind: 'group'; group: Group; trail?: Trail }
  /** What is not known to be upstream of a node. */
  | { kind: 'gap'; node: SceneNode; trail: Trail; kinds: string[] }
);

export interface Port {
  box: Box;
  /** The header if absent. */
  row?: number;
}

export interface Line {
  from: Port;
  to: Port;
  style: 'plain' | 'label' | 'path' | 'broken';
  tone?: Tone;
  isLit: boolean;
}

/** What to draw, not yet placed. The lines that matter most come first. */
export interface Picture {
  boxes: Box[];
  lines: Line[];
  /** Where to look first: along the chosen or the gravest trail from its subject, or at the model. */
  focus: Box[];
  /** Of the chosen trail. */
  light?: Tone;
}

export function pictureOf(scene: Scene, folded: Folded, chosen?: Trail): Picture {
  const lit = new Set(chosen?.ways.flat().map(({ node }) => node));
  const leading = (trails: readonly Trail[]): Trail | undefined => trails.find((each) => each === chosen) ?? trails[0];
  const rows = rowsOf(scene, folded, chosen);
  const boxes: Box[] = [];
  const boxOf = new Map<SceneNode, Box>();

  for (const node of scene.nodes.filter((each) => folded.shown.has(each))) {
    const all = [...(rows.get(node)?.values() ?? [])];
    const kept = all.filter((row, i) => i < MAX_ROWS || all.length === MAX_ROWS + 1 || row.isLit);
    const box: Box = {
      id: node.urn,
      kind: 'node',
      node,
      rows: kept,
      moreRows: all.length - kept.length,
      // A gap in lineage has a box of its own.
      trail: leading(node.trails.filter(({ remark }) => !breaksLineage(remark))),
      verdict: node === scene.model ? scene.verdict : undefined,
      isLit: lit.has(node),
    };
    boxes.push(box);
    boxOf.set(node, box);
  }
  const passages = new Set(folded.groups.find(({ side }) => side === 'between')?.members);
  for (const group of folded.groups.filter(({ side }) => side !== 'between')) {
    const members = new Set(group.members);
    const box: Box = {
      id: `${group.side} ${group.anchor.urn}`,
      kind: 'group',
      group,
      trail: scene.trails.find(({ ways }) => ways[0]?.[0] && members.has(ways[0][0].node)),
      isLit: group.members.some((member) => lit.has(member)),
    };
    boxes.push(box);
    for (const member of members) boxOf.set(member, box);
  }

  const drawable = (way: Hop[]): Hop[] => way.filter(({ node }) => !passages.has(node));
  const lines = new Map<string, Line>();
  const joined = new Set<string>();
  const portOf = ({ node, column }: Hop): Port => {
    const box = boxOf.get(node) as Box;
    if (box.kind !== 'node' || !column) return { box };
    const row = box.rows.findIndex(({ id }) => id === column.id);
    return { box, row: row >= 0 ? row : box.moreRows > 0 ? box.rows.length : undefined };
  };
  const draw = (line: Line): void => {
    const { from, to } = line;
    if (from.box === to.box && from.row === to.row) return;
    const key = [from.box.id, from.row, to.box.id, to.row].join('\n');
    // A lit line keeps the position of the one that it replaces, so that choosing does not change the layout.
    if (line.isLit || !lines.has(key)) lines.set(key, line);
    joined.add(`${from.box.id}\n${to.box.id}`);
  };
  const drawPlain = (from: Box, to: Box): void => {
    if (!joined.has(`${from.id}\n${to.id}`))
      draw({ from: { box: from }, to: { box: to }, style: 'plain', isLit: false });
  };

  const drawTrail = (trail: Trail): void => {
    for (const way of trail.ways.map(drawable)) {
      way.slice(1).forEach((hop, i) => {
        const previous = way[i] as Hop;
        const [from, to] = scene.deployments.includes(previous.node) ? [hop, previous] : [previous, hop];
        draw({ from: portOf(from), to: portOf(to), style: 'path', tone: trail.tone, isLit: trail === chosen });
      });
    }
  };

  for (const trail of folded.trails) if ('path' in trail.remark) drawTrail(trail);
  for (const node of folded.shown) {
    const breaks = node.trails.filter(({ remark }) => breaksLineage(remark));
    const trail = leading(breaks);
    if (!trail) continue;
    const kinds = [...new Set([trail, ...breaks].map(({ remark }) => remark.kind))];
    const box: Box = { id: `gap ${node.urn}`, kind: 'gap', node, trail, kinds, isLit: trail === chosen };
    boxes.push(box);
    draw({ from: { box }, to: portOf({ node }), style: 'broken', tone: trail.tone, isLit: box.isLit });
  }
  for (const box of boxes) {
    if (box.kind !== 'group' || box.group.side === 'apart') continue;
    const anchor = boxOf.get(box.group.anchor) as Box;
    if (box.group.side === 'upstream') drawPlain(box, anchor);
    else drawPlain(anchor, box);
  }
  for (const node of folded.shown) {
    const [own, next] = [boxOf.get(node) as Box, node.towardsModel];
    const hiddenNext = next && !folded.shown.has(next) && boxOf.get(next);
    if (hiddenNext && !feedsAny(node, folded.shown)) drawPlain(own, hiddenNext);
    for (const feeder of [...node.feeders].flatMap((each) => (passages.has(each) ? [...each.feeders] : each)))
      if (folded.shown.has(feeder)) drawPlain(boxOf.get(feeder) as Box, own);
  }
  // What feeds a node may be folded behind another, and with no line in it would pass for a source.
  const fed = new Set(
    [...lines.values()].flatMap(({ from, to }) => (from.box.kind === 'gap' || from.box === to.box ? [] : to.box)),
  );
  for (const node of folded.shown) {
    const own = boxOf.get(node) as Box;
    const [feeding] = [...node.feeders].flatMap((feeder) => boxOf.get(feeder) ?? []);
    if (feeding && !fed.has(own)) drawPlain(feeding, own);
  }
  if (scene.label && folded.shown.has(scene.label.node)) {
    const isLit = chosen?.remark.rule === 'leakage' && lit.has(scene.label.node);
    draw({ from: portOf(scene.label), to: portOf({ node: scene.model }), style: 'label', isLit });
  }
  // A gap's way to the model is only the shortest, and is shown on request.
  if (chosen && !('path' in chosen.remark)) drawTrail(chosen);
  const focus = ((chosen ?? scene.trails[0])?.ways.flatMap(drawable) ?? [{ node: scene.model }]).map(
    (hop) => portOf(hop).box,
  );
  const cause = boxes.filter((box) => box.kind === 'gap' && box.trail === (chosen ?? scene.trails[0]));
  return { boxes, lines: [...lines.values()], focus: [...cause, ...focus], light: chosen?.tone };
}

function feedsAny(node: SceneNode, others: ReadonlySet<SceneNode>): boolean {
  return [...others].some(({ feeders }) => feeders.has(node));
}

/** The columns that the drawn trails pass, in the order of the trails, so that lines seldom cross. */
function rowsOf({ label }: Scene, { trails }: Folded, chosen?: Trail): Map<SceneNode, Map<string, Row>> {
  const rows = new Map<SceneNode, Map<string, Row>>();
  const rowOf = ({ node, column }: Hop): Row | undefined =>
    column &&
    getOrCreate(
      getOrCreate(rows, node, () => new Map<string, Row>()),
      column.id,
      () => ({ ...column, isLabel: false, isLit: false }),
    );
  const labelRow = label && rowOf(label);
  if (labelRow) labelRow.isLabel = true;
  for (const trail of trails) {
    for (const row of trail.ways.flat().map(rowOf)) {
      if (row && trail === chosen) Object.assign(row, { trail, isLit: true });
      else if (row) row.trail ??= trail;
    }
  }
  return rows;
}
