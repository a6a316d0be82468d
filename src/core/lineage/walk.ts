import type { Catalog, CatalogReader } from '../facts/catalog.ts';
import { type ColumnLineage, lineageByTarget, sourceTablesOf } from '../facts/column-lineage.ts';
import type { Entity } from '../facts/entity.ts';
import { memoised } from '../facts/memo.ts';
import type { Selector } from '../facts/selector.ts';
import { siblingsOf } from '../facts/siblings.ts';
import { gather, sortedUnique } from '../support/collections.ts';
import { tableOrSelf } from '../urn/urn.ts';
import { featureSourcesOf } from './feature-sources.ts';
import { jobInputsOf, runInputsOf } from './step-inputs.ts';
import { currentColumnWritersOf, currentWritersOf } from './writers.ts';

export interface WalkLimits {
  maxDepth: number;
  maxEntities: number;
  /** The tables where the policy says that data starts. */
  sources?: readonly Selector[];
}

/** Everything upstream of a model, at table level. */
export interface Walk {
  model: string;
  /** The edges of each entity reached, the model included. */
  upstreams: ReadonlyMap<string, readonly string[]>;
  /** For each entity, the next one on a shortest path to the model. */
  towardsModel: ReadonlyMap<string, string>;
  /** The entities with an upstream that a limit left out. */
  cut: ReadonlySet<string>;
  sources: readonly Selector[];
}

/** Corrects the upstreams that DataHub records for an entity, by what is declared or worked out for a model. */
export type Relink = (urn: string, recorded: readonly string[]) => readonly string[];

/** Breadth first, so that each level is one batch of reads. */
export async function walkUpstream(
  reader: CatalogReader,
  model: string,
  relink: Relink,
  { maxDepth, maxEntities, sources = [] }: WalkLimits,
): Promise<Walk> {
  const upstreams = new Map<string, readonly string[]>();
  const towardsModel = new Map<string, string>();
  const isReached = (urn: string): boolean => urn === model || towardsModel.has(urn);
  const cut = new Set<string>();

  for (let level = [model], depth = 0; level.length > 0; depth++) {
    const edges = await reader.settle(() => level.map((urn) => [urn, relink(urn, upstreamsOf(reader, urn))] as const));
    level = [];
    for (const [urn, neighbours] of edges) {
      for (const neighbour of neighbours) {
        if (isReached(neighbour)) continue;
        if (depth < maxDepth && towardsModel.size < maxEntities) {
          towardsModel.set(neighbour, urn);
          level.push(neighbour);
        } else cut.add(urn);
      }
      upstreams.set(urn, cut.has(urn) ? neighbours.filter(isReached) : neighbours);
    }
  }
  return { model, upstreams, towardsModel, cut, sources };
}

/** The edges that are strong evidence of data flowing into an entity. */
const upstreamsOf = memoised((catalog: Catalog, urn: string): readonly string[] => {
  const entity = catalog.entity(urn);
  const { facts } = entity;
  const feature = featureSourcesOf(catalog, urn);
  return sortedUnique([
    ...(facts.mlModelProperties?.features ?? []),
    ...(facts.mlModelProperties?.trainingJobs ?? []),
    ...(facts.mlModelTrainingData ?? []),
    ...feature.recorded.map(tableOrSelf),
    ...feature.named,
    ...runInputsOf(catalog, entity),
    ...jobInputsOf(catalog, entity),
    ...(facts.upstreamLineage?.upstreams ?? []),
    ...sourceTablesOf(facts.upstreamLineage?.columns),
    ...gather(jobLineageInto(catalog, urn), ({ from }) => from),
    ...currentWritersOf(catalog, urn),
    ...siblingsOf(catalog, urn),
  ]).filter((upstream) => upstream !== urn);
});

/** The column lineage into a table that is stored on the jobs that write it. */
export const jobLineageInto = memoised((catalog: Catalog, dataset: string): readonly ColumnLineage[] => {
  return gather(
    currentColumnWritersOf(catalog, dataset),
    (job) => lineageByTarget(catalog.entity(job).facts.dataJobInputOutput?.columns).get(dataset) ?? [],
  );
});

/** The column lineage into a table that is stored on the table itself, which may spell its URN in another case. */
export function ownLineageOf({ urn, facts }: Entity): ColumnLineage[] {
  return gather(lineageByTarget(facts.upstreamLineage?.columns), ([to, lineages]) =>
    to === urn || to.toLowerCase() === urn.toLowerCase() ? lineages : [],
  );
}

/** From an entity to the model, both included. */
export function pathToModel(walk: Walk, urn: string): string[] {
  const path: string[] = [];
  for (let at: string | undefined = urn; at !== undefined; at = walk.towardsModel.get(at)) path.push(at);
  return path;
}
