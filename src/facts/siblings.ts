import { reachable, sortedUnique } from '../support/collections.ts';
import type { Catalog } from './catalog.ts';

/** A table's other URNs, whichever side records the link, and its aliases in the policy. */
export function siblingsOf(catalog: Catalog, urn: string): string[] {
  const { facts, incoming } = catalog.entity(urn);
  const aliases = catalog.aliasesOf(urn);
  if (!facts.siblings && !incoming.siblings && aliases.length === 0) return [];
  return sortedUnique([...(facts.siblings ?? []), ...(incoming.siblings ?? []), ...aliases.map((alias) => alias.urn)]);
}

/** The URN itself, its siblings, and theirs. */
export function allUrnsOf(catalog: Catalog, urn: string): Set<string> {
  return reachable([urn], (each) => siblingsOf(catalog, each));
}
