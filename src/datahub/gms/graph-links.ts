import { keyAspectOf } from '../../core/facts/aspects.ts';
import type { Edge, EdgeKind } from '../../core/facts/entity.ts';
import { isOwnId } from '../../core/facts/own-writes.ts';
import { MAX_RUNS } from '../../core/lineage/writers.ts';
import { groupBy, sortedUnique } from '../../core/support/collections.ts';
import { entityTypeOf, isDataset, isDbt, isModel } from '../../core/urn/urn.ts';
import { type Gms, MAX_EDGES, PAGE_SIZE } from './client.ts';
import { bisect, isForbidden } from './refusals.ts';

const RUN = 'dataProcessInstance';
const OUTPUTS = ['Produces', 'DataProcessInstanceProduces'];

/** What an entity that the graph names, and that we may not read, is taken to be to the one it points at. */
const EDGE_KINDS: Partial<Record<string, EdgeKind>> = {
  dataJob: 'writers',
  dataProcessInstance: 'writers',
  dataset: 'siblings',
  assertion: 'assertions',
  incident: 'incidents',
  mlModel: 'members',
  mlFeatureTable: 'featureTables',
};

/** The edges of types that are listed in full, which the graph is asked for only while some of the type are hidden. */
const LISTED_EDGES: { from: string; relationship: string; to?: string }[] = [
  { from: 'incident', relationship: 'IncidentOn' },
  { from: 'assertion', relationship: 'Asserts', to: 'dataset' },
  { from: 'mlModel', relationship: 'MemberOf', to: 'mlModelGroup' },
  { from: 'mlFeatureTable', relationship: 'Contains', to: 'mlFeature' },
  { from: 'mlFeatureTable', relationship: 'KeyedBy', to: 'mlPrimaryKey' },
];

export interface GraphQuestion {
  /** The types of which a listing withheld some. */
  hiddenTypes: readonly string[];
  /** No rule reads an incident of our own, so one that is forbidden is no gap. */
  prefix: string;
  /** False if the catalog has no runs at all, which leaves only jobs to write a model. */
  hasRuns?: boolean;
}

interface GraphSources {
  sources: string[];
  /** The types that have more edges to the entity than the graph serves. Only a listing finds the rest. */
  cutShort: string[];
}

/** The entities that the graph index says point at this one in a way that rules read. It lags, so they are only candidates. */
export async function sourcesOf(
  gms: Gms,
  urn: string,
  { hiddenTypes, prefix, hasRuns = true }: GraphQuestion,
): Promise<GraphSources> {
  const type = entityTypeOf(urn);
  const all = [
    ...(isDataset(urn) || (isModel(urn) && (hasRuns || hiddenTypes.includes('dataJob'))) ? OUTPUTS : []),
    ...(isDataset(urn) ? ['SiblingOf'] : []),
    ...LISTED_EDGES.filter(({ from, to = type }) => to === type && hiddenTypes.includes(from)).map(
      (each) => each.relationship,
    ),
  ];
  const counts = (source: string): boolean => !isOwnId(source, prefix) && !(isDbt(urn) && isRun(source));
  const first = all.length > 0 ? await gms.pointingAt(urn, all, PAGE_SIZE) : [];
  if (first.length < PAGE_SIZE) return { sources: first.filter(counts), cutShort: [] };

  // Every run that ever wrote a table has an edge. Only the latest count, and none of a dbt node's is lineage.
  const isSpared = (relationship: string): boolean =>
    isDbt(urn) ? OUTPUTS.includes(relationship) : isDataset(urn) && relationship === 'Produces';
  const [latest, ...byRelationship] = await Promise.all([
    isDataset(urn) && !isDbt(urn) ? gms.latestRunsInto([urn], 0, MAX_RUNS) : [],
    // One at a time, so that no relationship crowds out another.
    ...all.filter((each) => !isSpared(each)).map((relationship) => gms.pointingAt(urn, [relationship])),
  ]);
  return {
    sources: sortedUnique([...first.filter((source) => !isRun(source)), ...latest, ...byRelationship.flat()]).filter(
      counts,
    ),
    cutShort: sortedUnique(
      byRelationship
        .filter(({ length }) => length >= MAX_EDGES)
        .flat()
        .map(entityTypeOf),
    ),
  };
}

function isRun(urn: string): boolean {
  return entityTypeOf(urn) === RUN;
}

export function assumedEdge(source: string, target: string): Edge | undefined {
  const kind = EDGE_KINDS[entityTypeOf(source)];
  return kind && [kind, target];
}

/** The links to these entities, each with whether we may not read its holder. */
export async function graphLinksTo(
  gms: Gms,
  urns: readonly string[],
  question: GraphQuestion,
): Promise<{ holder: string; edge: Edge; isForbidden: boolean }[]> {
  const linksTo = async (urn: string): Promise<{ holder: string; edge: Edge }[]> => {
    const { sources } = await sourcesOf(gms, urn, question);
    return sources.flatMap((holder) => [assumedEdge(holder, urn)].flatMap((edge) => (edge ? { holder, edge } : [])));
  };
  const links = (await Promise.all(urns.map(linksTo))).flat();
  const reads = [...groupBy(sortedUnique(links.map(({ holder }) => holder)), entityTypeOf)].map(([type, holders]) =>
    bisect(holders, isForbidden, (some) => gms.get(type, some, [keyAspectOf(type)])),
  );
  const forbidden = new Set((await Promise.all(reads)).flatMap(({ refused }) => [...refused.keys()]));
  return links.map((link) => ({ ...link, isForbidden: forbidden.has(link.holder) }));
}
