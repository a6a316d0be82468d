import { reachable, sortedUnique } from '../support/collections.ts';
import { isDbt, nameOf } from '../urn/urn.ts';
import { caseTwinsOf } from './case-twins.ts';
import type { Catalog } from './catalog.ts';
import type { Entity } from './entity.ts';
import { memoised } from './memo.ts';
import { partsOfName } from './table-names.ts';

/** A table's other URNs, whichever side records the link, its aliases in the policy, and its name in other letter cases. */
export const siblingsOf = memoised((catalog: Catalog, urn: string): readonly string[] => {
  const entity = catalog.entity(urn);
  const aliases = catalog.aliasesOf(urn);
  const twins = caseTwinsOf(catalog, urn);
  if (!entity.facts.siblings && !entity.incoming.siblings && aliases.length === 0) return twins;
  const linked = linksOf(entity).filter((other) => !isMispaired(catalog, urn, other));
  return sortedUnique([...linked, ...aliases.map((alias) => alias.urn), ...twins]);
});

/** The URN itself, its siblings, and theirs. */
export function allUrnsOf(catalog: Catalog, urn: string): Set<string> {
  return reachable([urn], (each) => siblingsOf(catalog, each));
}

/** A dbt node has the name of its table, though a platform instance may put something else in front. */
export function haveSameName(one: string, other: string): boolean {
  const [a, b] = [nameOf(one), nameOf(other)];
  return a === b || partsOfName(a).at(-1) === partsOfName(b).at(-1);
}

function linksOf({ facts, incoming }: Entity): string[] {
  return [...(facts.siblings ?? []), ...(incoming.siblings ?? [])];
}

/** GMS's hook also pairs a dbt node with tables that are merely next to it in the lineage, and never parts a pair. */
function isMispaired(catalog: Catalog, one: string, other: string): boolean {
  if (isDbt(one) === isDbt(other) || haveSameName(one, other)) return false;
  const node = isDbt(one) ? one : other;
  return linksOf(catalog.entity(node)).some((table) => !isDbt(table) && haveSameName(node, table));
}
