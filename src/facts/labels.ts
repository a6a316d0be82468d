import { entityTypeOf, nameOf } from '../datahub/urn.ts';
import { listOf, reachable } from '../support/collections.ts';
import type { Facts } from './aspects.ts';
import type { Catalog } from './catalog.ts';

/** The tags and glossary terms that sit on an entity or a schemaField, as URNs. */
export function labelsIn(catalog: Catalog, facts: Facts): string[] {
  const attribute = facts.businessAttributes && catalog.entity(facts.businessAttributes).facts.businessAttributeInfo;
  return [
    // Another installation's `trial:risk:pii` is its opinion, and no label.
    ...(facts.globalTags ?? []).filter(
      (tag) => !tag.includes(':risk:') || !catalog.entity(tag).facts.tagProperties?.isAVerdict,
    ),
    ...(facts.glossaryTerms ?? []),
    ...(facts.datasetProperties?.tags ?? []).map((name) => `urn:li:tag:${name}`),
    ...(attribute || []),
  ];
}

/** What an entity answers to: its id, which may be opaque, and its display name. */
export function namesOf(catalog: Catalog, urn: string): string[] {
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
  if (entityTypeOf(label) === 'tag') return [label];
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
