import { CatalogReader } from '../facts/catalog.ts';
import { type Owners, ownersOf } from '../facts/owners.ts';
import type { Lineage } from '../lineage/lineage.ts';
import type { TableGraph } from '../lineage/tables.ts';
import { getOrCreate, nonEmpty } from '../support/collections.ts';
import { isDataset } from '../urn/urn.ts';
import type { Gating } from './obstacles.ts';
import type { ModelReport } from './report.ts';
import { traceGuesses, traceModel } from './trace-model.ts';

/** Each costs reads that the gate may not have made. */
const MAX_GAPS_WITH_OWNERS = 50;

export interface LineageNode {
  urn: string;
  /** The other URNs of a table. Paths and gaps may name any of them. */
  siblings?: string[];
}

/** What flows into a model and its label. Its report adds the deployments, the paths, the gaps and the assumed sources. */
export interface LineageGraph {
  /** The model, then its tables, features, jobs and runs. */
  nodes: LineageNode[];
  /** Positions in `nodes`, in the direction that data flows. */
  edges: [from: number, to: number][];
  /** By URN, of the model and of the subjects of its gaps. Findings carry their own. */
  owners: Record<string, Owners | undefined>;
}

/** Walks as the gate does. It is made on request, since verdicts are many and few are ever looked at. */
export async function lineageGraphOf(
  { catalog, policy }: Gating,
  { urn: model, gaps }: Pick<ModelReport, 'urn' | 'gaps'>,
): Promise<LineageGraph> {
  const reader = new CatalogReader(catalog, policy.aliases);
  const known = await traceModel(reader, model, policy);
  const lineage = (await traceGuesses(reader, known, policy))?.lineage ?? known;
  const gravestFirst = gaps.toSorted((a, b) => Number(b.required) - Number(a.required));
  const subjects = [...new Set([model, ...gravestFirst.map(({ subject }) => subject)])];
  return reader.settle(() => ({
    ...nodesAndEdges(lineage),
    owners: Object.fromEntries(subjects.slice(0, MAX_GAPS_WITH_OWNERS + 1).map((urn) => [urn, ownersOf(reader, urn)])),
  }));
}

function nodesAndEdges({ tables, label }: Lineage): Pick<LineageGraph, 'nodes' | 'edges'> {
  const nodes: LineageNode[] = [];
  const positions = new Map<string, number>();
  const edges = new Map<string, [number, number]>();

  const place = (among: TableGraph, urn: string): number =>
    getOrCreate(positions, urn, () => {
      const [own = urn, ...siblings] = isDataset(urn) ? among.tableOf(urn).members.map((member) => member.urn) : [];
      for (const each of [own, ...siblings]) positions.set(each, nodes.length);
      return nodes.push({ urn: own, siblings: nonEmpty(siblings) }) - 1;
    });
  const join = (from: number, to: number): void => {
    if (from !== to) edges.set(`${from} ${to}`, [from, to]);
  };

  for (const [urn, upstreams] of tables.walk.upstreams) {
    const to = place(tables, urn);
    for (const upstream of upstreams) join(place(tables, upstream), to);
  }
  if (label) {
    // The rest of what feeds the label's table has no bearing on the model.
    const behindLabel = new Set(label.tablesOnPaths.filter(({ urn }) => !positions.has(urn)));
    const onPaths = new Set(label.tablesOnPaths);
    for (const table of behindLabel) {
      const to = place(label.tables, table.urn);
      for (const feeder of label.tables.feedersOf(table))
        if (onPaths.has(feeder)) join(place(label.tables, feeder.urn), to);
    }
  }
  return { nodes, edges: [...edges.values()] };
}
