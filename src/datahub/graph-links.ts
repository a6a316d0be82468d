import { keyAspectOf } from '../facts/aspects.ts';
import type { Edge, EdgeKind } from '../facts/entity.ts';
import { groupBy, sortedUnique } from '../support/collections.ts';
import { type Gms, MOST_EDGES } from './gms.ts';
import { isForbidden, readAround } from './refusals.ts';
import { entityTypeOf, isDbt } from './urn.ts';

const RELATIONSHIPS: Partial<Record<string, string[]>> = {
  dataset: ['Produces', 'DataProcessInstanceProduces', 'SiblingOf', 'Asserts'],
  mlModel: ['Produces', 'DataProcessInstanceProduces'],
};

/** What an entity that the graph names, and that we may not read, is taken to be to the one it points at. */
const EDGE_KINDS: Partial<Record<string, EdgeKind>> = {
  dataJob: 'writers',
  dataProcessInstance: 'writers',
  dataset: 'siblings',
  assertion: 'assertions',
  incident: 'incidents',
};

/** The entities that the graph index says point at this one in a way that rules read. It lags, so they are only candidates. */
export async function sourcesOf(gms: Gms, urn: string, withIncidents: boolean, most?: number): Promise<string[]> {
  const relationships = [...(RELATIONSHIPS[entityTypeOf(urn)] ?? []), ...(withIncidents ? ['IncidentOn'] : [])];
  const sources = relationships.length > 0 ? await gms.pointingAt(urn, relationships, most) : [];
  // A dbt node has a run for each build, and none of them is lineage.
  return isDbt(urn) ? sources.filter((source) => entityTypeOf(source) !== 'dataProcessInstance') : sources;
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
    const sources = await sourcesOf(gms, urn, withIncidents, MOST_EDGES);
    return sources.flatMap((holder) => [assumedEdge(holder, urn)].flatMap((edge) => (edge ? { holder, edge } : [])));
  };
  const links = (await Promise.all(urns.map(linksTo))).flat();
  const reads = [...groupBy(sortedUnique(links.map(({ holder }) => holder)), entityTypeOf)].map(([type, holders]) =>
    readAround(holders, isForbidden, (some) => gms.get(type, some, [keyAspectOf(type)])),
  );
  const forbidden = new Set((await Promise.all(reads)).flatMap(({ refused }) => [...refused.keys()]));
  return links.map((link) => ({ ...link, isForbidden: forbidden.has(link.holder) }));
}
