import type { LineageGraph } from '../../../core/gate/lineage-graph.ts';
import type { Finding, Gap, ModelReport, Verdict } from '../../../core/gate/report.ts';
import { getOrCreate, listOf } from '../../../core/support/collections.ts';
import { foldPath, toV1Path } from '../../../core/urn/field-path.ts';
import { splitColumnUrn } from '../../../core/urn/urn.ts';
import type { Tone } from '../parts/badges.tsx';
import { gravestFirst, remarkKey, toneOf } from '../parts/remarks.ts';

export interface SceneNode {
  urn: string;
  /** Taken as a source, having no recorded upstream. */
  isSource: boolean;
  feeders: Set<SceneNode>;
  /** The next node on a shortest way to the model, or the model for a deployment. */
  towardsModel?: SceneNode;
  /** Those that start here, gravest first. */
  trails: Trail[];
}

export interface Hop {
  node: SceneNode;
  /** Siblings spell one column differently, and share its `id`. */
  column?: { id: string; name: string };
}

/** A finding or a gap, as it runs through the graph. */
export interface Trail {
  key: string;
  remark: Finding | Gap;
  tone: Tone;
  /** To the model and, for leakage, to the label. Each starts at the subject. */
  ways: Hop[][];
}

/** A model's whole lineage with its report laid over it. */
export interface Scene {
  model: SceneNode;
  verdict: Verdict;
  /** Nearest to the model first. */
  nodes: SceneNode[];
  deployments: SceneNode[];
  label?: Hop;
  /** Gravest first. */
  trails: Trail[];
}

/** The graph may be absent, or of another moment than the report, so whatever the report names is added to it. */
export function sceneOf(report: ModelReport, graph?: LineageGraph): Scene {
  const byUrn = new Map<string, SceneNode>();
  const nodeOf = (urn: string): SceneNode =>
    getOrCreate(byUrn, urn, () => ({ urn, isSource: false, feeders: new Set(), trails: [] }));
  const hopOf = (urn: string): Hop => {
    const { dataset, column } = splitColumnUrn(urn);
    const node = nodeOf(dataset);
    return column === undefined ? { node } : { node, column: { id: foldPath(column), name: toV1Path(column) } };
  };
  const join = (from?: SceneNode, to?: SceneNode): void => {
    if (from && from !== to) to?.feeders.add(from);
  };

  const model = nodeOf(report.urn);
  const listed = (graph?.nodes ?? []).map(({ urn, siblings = [] }) => {
    for (const sibling of siblings) byUrn.set(sibling, nodeOf(urn));
    return nodeOf(urn);
  });
  for (const [from, to] of graph?.edges ?? []) join(listed[from], listed[to]);
  const deployments = report.deployments.map(nodeOf);
  for (const deployment of deployments) {
    join(model, deployment);
    deployment.towardsModel = model;
  }

  const remarks = gravestFirst(report);
  const waysOf = (remark: Finding | Gap): Hop[][] =>
    'path' in remark
      ? [remark.path.length > 0 ? remark.path : [remark.subject], ...listOf(remark.labelPath)].map((way) =>
          withoutRepeats(way.map(hopOf)).map((hop, i, hops) => {
            const [from, to] = [hops[i - 1]?.node, hop.node];
            // A path runs to the model even from a deployment, which is drawn after it.
            if (from?.towardsModel !== to) join(from, to);
            return hop;
          }),
        )
      : [[hopOf(remark.subject)]];
  const trails = remarks.map((remark) => ({
    key: remarkKey(remark),
    remark,
    tone: toneOf(remark),
    ways: waysOf(remark),
  }));
  const label = report.label === undefined ? undefined : hopOf(report.label);
  for (const urn of report.assumedSources) {
    const node = byUrn.get(urn);
    if (node) node.isSource = true;
  }

  const reached = new Set([model, ...deployments]);
  const spread = (start: SceneNode): void => {
    const queue = [start];
    for (const node of queue) {
      for (const feeder of node.feeders) {
        if (reached.has(feeder)) continue;
        reached.add(feeder);
        feeder.towardsModel = node;
        queue.push(feeder);
      }
    }
  };
  spread(model);
  if (label && !reached.has(label.node)) {
    reached.add(label.node);
    label.node.towardsModel = model;
    spread(label.node);
  }

  for (const trail of trails) {
    const subject = trail.ways[0]?.[0];
    subject?.node.trails.push(trail);
    if (subject && !('path' in trail.remark))
      trail.ways = [[subject, ...wayToModel(subject.node).map((node) => ({ node }))]];
  }
  return {
    model,
    verdict: report.verdict,
    nodes: [...new Set([...reached, ...byUrn.values()])],
    deployments,
    label,
    trails,
  };
}

/** Without the node itself. Empty where no way is known. */
export function wayToModel(node: SceneNode): SceneNode[] {
  const way: SceneNode[] = [];
  for (let at = node.towardsModel; at; at = at.towardsModel) way.push(at);
  return way;
}

/** A step from a column to its namesake on a sibling goes nowhere. */
function withoutRepeats(hops: Hop[]): Hop[] {
  return hops.filter(({ node, column }, i) => node !== hops[i - 1]?.node || column?.id !== hops[i - 1]?.column?.id);
}
