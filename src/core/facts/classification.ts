import { entityTypeOf, nameOf } from '../urn/urn.ts';
import type { Facts } from './aspects.ts';
import { piiClaimOf } from './label-names.ts';
import { lookupUrn } from './lookups.ts';
import { RISK_TAG_MARK } from './own-writes.ts';

/** The types of entity that define labels, each with the aspect that holds the display name. */
export const LABEL_DEFINITIONS = {
  tag: 'tagProperties',
  glossaryTerm: 'glossaryTermInfo',
  glossaryNode: 'glossaryNodeInfo',
  structuredProperty: 'propertyDefinition',
} as const;

/** Its `classifiers` are the definitions of labels that say what is or is not personal data. */
export const CLASSIFICATION = lookupUrn('classification', 'pii');

export function definesLabels(entityType: string): boolean {
  return Object.hasOwn(LABEL_DEFINITIONS, entityType);
}

/**
 * Whether these facts make an entity one of the `classifiers`. Connectors create most tags with a key alone, so the key
 * counts where the id tells, and the display name only where it does not: two facts must not assert one edge.
 */
export function isClassifier(urn: string, facts: Facts): boolean {
  const type = entityTypeOf(urn);
  // The tag `regate:risk:pii` is a verdict, under any installation's prefix.
  if (!definesLabels(type) || urn.includes(RISK_TAG_MARK)) return false;
  // The id of a structured property is the key of a key-value tag.
  const tells = (name: string): boolean =>
    piiClaimOf(type === 'structuredProperty' ? `${name}:true` : name) !== undefined;
  if (tells(nameOf(urn))) return facts.key === true;
  const name = facts[LABEL_DEFINITIONS[type as keyof typeof LABEL_DEFINITIONS]]?.name;
  return name !== undefined && tells(name);
}
