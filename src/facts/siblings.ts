import { reachable, sortedUnique } from '../support/collections.ts';
import { caseTwinsOf } from './case-twins.ts';
import type { Catalog } from './catalog.ts';

/** A table's other URNs, whichever side records the link, its aliases in the policy, and its name in other letter cases. */
export function siblingsOf(catalog: Catalog, urn: string): string[] {
  const { facts, incoming } = catalog.entity(urn);
  const aliases = catalog.aliasesOf(urn);
  const twins = caseTwinsOf(catalog, urn);
  if (!facts.siblings && !incoming.siblings && aliases.length === 0) return twins;
  return sortedUnique([
    ...(facts.siblings ?? []),
    ...(incoming.siblings ?? []),
    ...aliases.map((alias) => alias.urn),
    ...twins,
  ]);
}

/** The URN itself, its siblings, and theirs. */
export function allUrnsOf(catalog: Catalog, urn: string): Set<string> {
  return reachable([urn], (each) => siblingsOf(catalog, each));
}
