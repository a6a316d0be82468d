import type { Facts } from '../facts/aspects.ts';
import { type FactUpdate, reverseEdges } from '../facts/project.ts';
import { partsOfName } from '../facts/table-names.ts';
import { sortedUnique } from '../support/collections.ts';
import { isDataset, isDbt, nameOf } from './urn.ts';

// A file from dbt's connector has no siblings, because a hook in GMS derives them from the lineage as it arrives.

type Pair = [table: string, upstream: string];

/**
 * The hook pairs a dbt source with its one upstream, and any other table with its one upstream in dbt. It thereby
 * also pairs a table with a node that it merely reads, which is left out here: a node has the name of its own table.
 */
export function pairOf(urn: string, { upstreamLineage, subTypes }: Facts): Pair | undefined {
  const upstreams = upstreamLineage?.upstreams ?? [];
  const [only, ...more] = isDbt(urn) ? upstreams : upstreams.filter(isDbt);
  if (only === undefined || more.length > 0 || !isDataset(only)) return undefined;
  const isPair = isDbt(urn)
    ? subTypes?.includes('source') && !isDbt(only)
    : partsOfName(nameOf(urn)).at(-1) === partsOfName(nameOf(only)).at(-1);
  return isPair ? [urn, only] : undefined;
}

/** The facts that the hook would write. It creates a source's table, so that dbt can be ingested alone. */
export function siblingUpdates(pairs: readonly (Pair | undefined)[], factsOf: (urn: string) => Facts): FactUpdate[] {
  const lists = new Map<string, string[]>();
  const listOf = (urn: string): string[] => lists.get(urn) ?? factsOf(urn).siblings ?? [];
  for (const [table, upstream] of pairs.filter((pair) => pair !== undefined)) {
    if (listOf(table).includes(upstream) || listOf(upstream).includes(table)) continue;
    lists.set(table, sortedUnique([...listOf(table), upstream]));
    // A dbt node that is only named must stay a gap.
    if (!isDbt(upstream) || factsOf(upstream).key) lists.set(upstream, sortedUnique([...listOf(upstream), table]));
  }
  return [...lists].flatMap(([holder, siblings]) => [
    { holder, slot: 'key', fact: true, edges: [] },
    { holder, slot: 'siblings', fact: siblings, edges: reverseEdges(holder, { siblings }) },
  ]);
}
