import { getOrCreate, listOf } from '../../../core/support/collections.ts';
import { entityTypeOf, isDataset } from '../../../core/urn/urn.ts';
import { type Scene, type SceneNode, type Trail, wayToModel } from './scene.ts';

export const FOLD_LIMITS = {
  /** A lineage up to this size is drawn whole. */
  small: 16,
  /** Paths are added, gravest first, while the picture stays within this. */
  paths: 20,
  /** With few paths, the model's nearest neighbours fill the picture up to this. */
  context: 9,
  /** What opening a group adds. */
  step: 8,
  /** Beyond this no group opens, and the middle of a longer path stays folded. */
  most: 90,
};

/** The nodes that are not drawn, by the drawn one that they reach the model through. */
export interface Group {
  anchor: SceneNode;
  /** `between` holds the jobs that lines stand for, and `apart` what has no known way to the model. */
  side: 'upstream' | 'deployments' | 'between' | 'apart';
  /** Nearest first. */
  members: SceneNode[];
}

export interface Folded {
  shown: Set<SceneNode>;
  groups: Group[];
  /** The trails that are drawn, gravest first. */
  trails: Trail[];
  canOpen: boolean;
}

/** Decides what to draw. Every node is either shown or in exactly one group. `opened` holds URNs taken out of groups. */
export function fold(scene: Scene, chosen?: Trail, opened: readonly string[] = []): Folded {
  const { model, nodes, deployments, label } = scene;
  const shown = new Set([model]);
  const showIfWithin = (most: number, wanted: readonly SceneNode[]): boolean => {
    const added = new Set(wanted.filter((node) => !shown.has(node)));
    if (added.size > 0 && shown.size + added.size > most) return false;
    for (const node of added) shown.add(node);
    return true;
  };
  const withWay = (node: SceneNode): SceneNode[] => [node, ...wayToModel(node)];
  // A way to the label stops short of the model.
  const nodesOf = ({ ways }: Trail): SceneNode[] =>
    ways.flatMap((way) => way.flatMap(({ node }, i) => (i === way.length - 1 ? withWay(node) : node)));
  const showEnds = (most: number, trail: Trail): void => {
    const all = nodesOf(trail);
    if (!showIfWithin(most, all)) showIfWithin(Infinity, [...all.slice(0, 4), ...all.slice(-4)]);
  };

  showIfWithin(FOLD_LIMITS.small, nodes);
  showIfWithin(Infinity, deployments.slice(0, 3));
  const [gravest] = scene.trails;
  if (gravest) showEnds(FOLD_LIMITS.paths, gravest);
  // Once a path does not fit, no milder one takes its room.
  let unfitting: Trail | undefined;
  for (const trail of scene.trails) {
    if (unfitting && unfitting.tone !== trail.tone) break;
    if (!showIfWithin(FOLD_LIMITS.paths, nodesOf(trail))) unfitting = trail;
  }
  if (label) showIfWithin(FOLD_LIMITS.paths + 1, withWay(label.node));
  for (const node of nodes.slice(0, FOLD_LIMITS.context))
    if (!isPassage(node, shown)) showIfWithin(FOLD_LIMITS.context, withWay(node));
  // Last, so that choosing what is in the picture already moves nothing.
  if (chosen) showEnds(FOLD_LIMITS.most, chosen);
  const byUrn = new Map(nodes.map((node) => [node.urn, node]));
  for (const urn of opened) showIfWithin(FOLD_LIMITS.most, listOf(byUrn.get(urn)));

  const groups = groupsOf(scene, shown);
  // A group of one takes the room of its member, unless that would need a line from another group.
  for (const { side, members } of groups)
    if (side !== 'between' && members.length === 1 && isFedFrom(shown, members))
      showIfWithin(FOLD_LIMITS.most, members);
  return {
    shown,
    groups: groupsOf(scene, shown),
    trails: scene.trails.filter(
      (trail) => trail === gravest || trail === chosen || nodesOf(trail).every((node) => shown.has(node)),
    ),
    canOpen: shown.size < FOLD_LIMITS.most,
  };
}

/** A job with nothing to report, between drawn tables. Column paths pass it by, and drawn it would double their length. */
function isPassage({ urn, trails, feeders, towardsModel }: SceneNode, shown: ReadonlySet<SceneNode>): boolean {
  return (
    entityTypeOf(urn) === 'dataJob' &&
    trails.length === 0 &&
    feeders.size > 0 &&
    [...feeders, towardsModel].every((node) => node && isDataset(node.urn) && shown.has(node))
  );
}

function isFedFrom(shown: ReadonlySet<SceneNode>, nodes: readonly SceneNode[]): boolean {
  return nodes.every(({ feeders }) => [...feeders].every((feeder) => shown.has(feeder)));
}

function groupsOf({ model, nodes, deployments }: Scene, shown: ReadonlySet<SceneNode>): Group[] {
  const groups = new Map<string, Group>();
  const homes = new Map<SceneNode, Group>();
  const groupAt = (anchor: SceneNode, side: Group['side']): Group =>
    getOrCreate(groups, `${side} ${anchor.urn}`, () => ({ anchor, side, members: [] }));
  for (const node of nodes) {
    if (shown.has(node)) continue;
    const next = node.towardsModel;
    let home: Group;
    if (!next) home = groupAt(model, 'apart');
    else if (isPassage(node, shown)) home = groupAt(model, 'between');
    else home = homes.get(next) ?? groupAt(next, deployments.includes(node) ? 'deployments' : 'upstream');
    home.members.push(node);
    homes.set(node, home);
  }
  return [...groups.values()];
}
