import { gather } from '../support/collections.ts';
import { entityTypeOf, flowOf, tableOrSelf } from '../urn/urn.ts';
import type { Catalog } from './catalog.ts';
import { type Entity, isRemoved } from './entity.ts';
import { containersOf, domainsOf, namesOf } from './labels.ts';
import { siblingsOf } from './siblings.ts';

export type OwnerSource = 'own' | 'sibling' | 'group' | 'job' | 'container' | 'domain';

export interface Owners {
  urns: string[];
  /** Their display names, in the same order. */
  names: string[];
  source: OwnerSource;
}

/** The active owners of an asset, else those of the nearest thing around it. DataHub itself inherits none. */
export function ownersOf(catalog: Catalog, asset: string): Owners | undefined {
  const urn = tableOrSelf(asset);
  const own = activeOwnersOn(catalog, catalog.entity(urn), 'own');
  if (own) return own;
  const { facts, incoming } = catalog.entity(urn);
  const siblings = siblingsOf(catalog, urn);
  const groups = [...(facts.mlModelProperties?.groups ?? []), ...(incoming.featureTables ?? [])];
  const related = [urn, ...siblings, ...groups];
  const jobs = [urn, ...gather([urn, ...siblings], (each) => catalog.entity(each).incoming.writers ?? [])].filter(
    (each) => entityTypeOf(each) === 'dataJob',
  );

  // Lazy, so that a model is not subscribed to fallbacks that it did not need.
  const fallbacks: [OwnerSource, () => readonly string[]][] = [
    ['sibling', () => siblings],
    ['group', () => groups],
    ['job', () => [...jobs, ...jobs.map(flowOf)]],
    ['container', () => gather(related, (each) => containersOf(catalog, each))],
    ['domain', () => gather(related, (each) => domainsOf(catalog, each))],
  ];
  for (const [source, candidates] of fallbacks) {
    for (const candidate of candidates()) {
      const entity = catalog.entity(candidate);
      const owners = activeOwnersOn(catalog, entity, source);
      if (owners && !isRemoved(entity)) return owners;
    }
  }
  return undefined;
}

function activeOwnersOn(catalog: Catalog, { facts }: Entity, source: OwnerSource): Owners | undefined {
  const urns = (facts.ownership ?? []).filter((owner) => isActive(catalog, owner));
  return urns.length > 0
    ? { urns, names: gather(urns, (owner) => namesOf(catalog, owner).slice(-1)), source }
    : undefined;
}

/** Connectors name owners that have no entity of their own, so only evidence of departure counts against one. */
export function isActive(catalog: Catalog, owner: string): boolean {
  const entity = catalog.entity(owner);
  return (
    !isRemoved(entity) && entity.facts.corpUserInfo?.active !== false && entity.facts.corpUserStatus !== 'SUSPENDED'
  );
}
