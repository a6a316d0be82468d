import type { Catalog } from './catalog.ts';
import type { Entity } from './entity.ts';
import { lookupUrn, parseLookup } from './lookups.ts';

// A batch of entities comes with the newest point of each timeseries, and any more takes a request for each entity. Where
// that one point is good news, the entity gets the fact `partialPoints`, and a rule asks for the rest only before it complains.

/** The entity with all the points that bear on a verdict. */
export function withAllPoints(catalog: Catalog, entity: Entity): Entity {
  if (!entity.facts.partialPoints) return entity;
  const whole = catalog.entity(lookupUrn('points', entity.urn));
  return whole.facts.key ? { ...whole, urn: entity.urn } : entity;
}

/** The entity that such a lookup is about. A source answers with that one, complete, under the lookup's URN. */
export function holderOfPoints(urn: string): string | undefined {
  const lookup = parseLookup(urn);
  return lookup?.kind === 'points' ? lookup.key : undefined;
}
