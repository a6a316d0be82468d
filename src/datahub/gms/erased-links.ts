import type { Entity } from '../../core/facts/entity.ts';
import type { FactStore } from '../../core/facts/fact-store.ts';
import { lineageFacts } from '../../core/facts/lineage-facts.ts';
import { nameLookupOf } from '../../core/facts/table-names.ts';
import { MAX_RUNS } from '../../core/lineage/writers.ts';
import { chunks, sortedUnique } from '../../core/support/collections.ts';
import { isDbt } from '../../core/urn/urn.ts';
import { type Gms, TABLES_PER_SEARCH } from './client.ts';
import { bisect, isForbidden } from './refusals.ts';

// Erasing a table takes the edges that point at it out of the graph. They do not return when it is created again,
// although the aspects that assert them still stand.

/** The entities that point at these tables and may have no edge to show for it. */
export async function sourcesLostByErasure(
  gms: Gms,
  store: FactStore,
  datasets: readonly string[],
  hasRuns: boolean,
): Promise<string[]> {
  const tables = datasets.map((urn) => store.entity(urn)).filter(({ facts }) => !facts.forbidden);
  const found = await Promise.all([
    siblingsOfUnpaired(
      gms,
      store,
      tables.filter(({ facts, incoming }) => !facts.siblings && !incoming.siblings),
    ),
    ...chunks(
      tables.map(({ urn }) => urn).filter((urn) => hasRuns && !isDbt(urn)),
      TABLES_PER_SEARCH,
    ).map((some) => runsInto(gms, some)),
  ]);
  return found.flat();
}

/** A dbt node has the name of its table. */
async function siblingsOfUnpaired(gms: Gms, store: FactStore, tables: readonly Entity[]): Promise<string[]> {
  const namesakes = tables.flatMap(({ urn }) =>
    (store.entity(nameLookupOf(urn)).incoming.namesakes ?? []).filter((other) => isDbt(other) !== isDbt(urn)),
  );
  const { results } = await bisect(sortedUnique(namesakes), isForbidden, (some) =>
    gms.get('dataset', some, ['siblings']),
  );
  const namesATable = (value: unknown): boolean =>
    lineageFacts.siblings.safeParse(value).data?.some((sibling) => tables.some(({ urn }) => urn === sibling)) ?? false;
  return results.filter(({ aspects }) => namesATable(aspects.get('siblings')?.value)).map(({ urn }) => urn);
}

/** Search still has a run's outputs. There usually are few, which one request shows for all the tables. */
async function runsInto(gms: Gms, tables: readonly string[]): Promise<string[]> {
  const search = async (some: readonly string[]): Promise<string[]> => {
    const runs = await gms.latestRunsInto(some, 0, MAX_RUNS);
    if (runs.length < MAX_RUNS || some.length === 1) return runs;
    return (await Promise.all(some.map((table) => search([table])))).flat();
  };
  return (await bisect(tables, isForbidden, search)).results;
}
