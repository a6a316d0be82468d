import { listOf, reachable } from '../support/collections.ts';
import { entityTypeOf, nameOf } from '../urn/urn.ts';
import type { Facts } from './aspects.ts';
import type { Catalog } from './catalog.ts';
import { RISK_TAG_MARK } from './own-writes.ts';
import { isPropertyLabel, propertyLabel, textOfPropertyLabel } from './property-labels.ts';

/** The UI gives what it creates a UUID, and only a display name says what that is. */
export function isOpaqueId(id: string): boolean {
  return /^[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}$/i.test(id);
}

/** The tags and glossary terms that sit on an entity or a schemaField, as URNs, and its properties that may classify it. */
export function labelsIn(catalog: Catalog, facts: Facts): string[] {
  const attribute = facts.businessAttributes && catalog.entity(facts.businessAttributes).facts.businessAttributeInfo;
  return [
    // Another installation's `trial:risk:pii` is its opinion, and no label.
    ...(facts.globalTags ?? []).filter(
      (tag) => !tag.includes(RISK_TAG_MARK) || !catalog.entity(tag).facts.tagProperties?.isAVerdict,
    ),
    ...(facts.glossaryTerms ?? []),
    ...(facts.datasetProperties?.tags ?? []).map((name) => `urn:li:tag:${name}`),
    ...(attribute || []),
    ...(facts.datasetProperties?.labels ?? []),
    ...(facts.structuredProperties ?? []).flatMap(({ name, values }) => {
      const definition = isOpaqueId(name) ? catalog.entity(`urn:li:structuredProperty:${name}`) : undefined;
      return values.map((value) => propertyLabel(definition?.facts.propertyDefinition?.name ?? name, value));
    }),
  ];
}

/** What an entity answers to: its id, which may be opaque, and its display name. */
export function namesOf(catalog: Catalog, urn: string): string[] {
  if (isPropertyLabel(urn)) return [textOfPropertyLabel(urn)];
  const { facts } = catalog.entity(urn);
  const { name } =
    facts.tagProperties ??
    facts.glossaryTermInfo ??
    facts.glossaryNodeInfo ??
    facts.domainProperties ??
    facts.corpUserInfo ??
    facts.corpGroupInfo ??
    facts.mlModelGroupProperties ??
    facts.mlModelProperties ??
    {};
  return name ? [nameOf(urn), name] : [nameOf(urn)];
}

/** A label and those it is a kind of: a term's is-a terms and the glossary nodes above it. */
export function withAncestors(catalog: Catalog, label: string): string[] {
  if (entityTypeOf(label) === 'tag' || isPropertyLabel(label)) return [label];
  return [
    ...reachable([label], (urn) => {
      const { facts } = catalog.entity(urn);
      const node = (facts.glossaryTermInfo ?? facts.glossaryNodeInfo)?.parentNode;
      return [...(facts.glossaryRelatedTerms ?? []), ...(node ? [node] : [])];
    }),
  ];
}

/** The containers around an entity, innermost first. */
export function containersOf(catalog: Catalog, urn: string): string[] {
  const containers: string[] = [];
  let { container } = catalog.entity(urn).facts;
  while (container !== undefined && !containers.includes(container)) {
    containers.push(container);
    container = catalog.entity(container).facts.container;
  }
  return containers;
}

/** An entity's domains, then their parents. */
export function domainsOf(catalog: Catalog, urn: string): string[] {
  const parentOf = (domain: string): string[] => listOf(catalog.entity(domain).facts.domainProperties?.parentDomain);
  return [...reachable(catalog.entity(urn).facts.domains ?? [], parentOf)];
}
