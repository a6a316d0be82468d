import { keyAspectOf } from '../facts/aspects.ts';
import type { Edge, EdgeKind } from '../facts/entity.ts';
import { MAX_RUNS } from '../lineage/writers.ts';
import { groupBy, sortedUnique } from '../support/collections.ts';
import { type Gms, MOST_EDGES, PAGE_SIZE } from './gms.ts';
import { isForbidden, readAround } from './refusals.ts';
import { entityTypeOf, isDataset, isDbt, isModel } from './urn.ts';

const OUTPUTS = ['Produces', 'DataProcessInstanceProduces'];

/** What an entity that the graph names, and that we may not read, is taken to be to the one it points at. */
const EDGE_KINDS: Partial<Record<string, EdgeKind>> = {
  dataJob: 'writers',
  dataProcessInstance: 'writers',
  dataset: 'siblings',
  assertion: 'assertions',
  incident: 'incidents',
};

/** The entities that the graph index says point at this one in a way that rules read. It lags, so they are only candidates. */
export async function sourcesOf(gms: Gms, urn: string, withIncidents: boolean): Promise<string[]> {
  const incidents = withIncidents ? ['IncidentOn'] : [];
  const others = [...(isDataset(urn) ? ['SiblingOf', 'Asserts'] : []), ...incidents];
  const all = [...(isDataset(urn) || isModel(urn) ? OUTPUTS : []), ...others];
  if (all.length === 0) return [];
  if (!isDataset(urn)) return gms.pointingAt(urn, all, MOST_EDGES);

  const sources = await gms.pointingAt(urn, all, PAGE_SIZE);
  if (sources.length < PAGE_SIZE) return sources.filter((source) => !(isDbt(urn) && isRun(source)));
  // Every run that ever wrote the table has an edge. Only the latest count, and none of a dbt node's is lineage.
  const more = await Promise.all([
    gms.pointingAt(urn, [...others, ...(isDbt(urn) ? [] : ['DataProcessInstanceProduces'])], MOST_EDGES),
    isDbt(urn) ? [] : gms.latestRunsInto(urn, 0, MAX_RUNS),
  ]);
  return sortedUnique([...sources.filter((source) => !isRun(source)), ...more.flat()]);
}

function isRun(urn: string): boolean {
  return entityTypeOf(urn) === 'dataProcessInstance';
}

export function assumedEdge(source: string, target: string): Edge | undefined {
  const kind = EDGE_KINDS[entityTypeOf(source)];
  return kind && [kind, target];
}

/** The links to these entities, each with whether we may not read its holder. */
export async function graphLinksTo(
  gms: Gms,
  urns: readonly string[],
  withIncidents: boolean,
): Promise<{ holder: string; edge: Edge; isForbidden: boolean }[]> {
  const linksTo = async (urn: string): Promise<{ holder: string; edge: Edge }[]> => {
    const sources = await sourcesOf(gms, urn, withIncidents);
    return sources.flatMap((holder) => [assumedEdge(holder, urn)].flatMap((edge) => (edge ? { holder, edge } : [])));
  };
  const links = (await Promise.all(urns.map(linksTo))).flat();
  const reads = [...groupBy(sortedUnique(links.map(({ holder }) => holder)), entityTypeOf)].map(([type, holders]) =>
    readAround(holders, isForbidden, (some) => gms.get(type, some, [keyAspectOf(type)])),
  );
  const forbidden = new Set((await Promise.all(reads)).flatMap(({ refused }) => [...refused.keys()]));
  return links.map((link) => ({ ...link, isForbidden: forbidden.has(link.holder) }));
}
