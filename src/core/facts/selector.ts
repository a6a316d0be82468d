import { z } from 'zod';
import { getOrCreate } from '../support/collections.ts';
import { matchesAny } from '../support/glob.ts';
import { mapping, oneOrMany, word, writtenAs } from '../support/schemas.ts';
import { environmentOf, isUrn, nameOf, platformOf, shortName } from '../urn/urn.ts';
import type { Catalog } from './catalog.ts';
import type { Entity } from './entity.ts';
import { domainsOf, labelsIn, namesOf } from './labels.ts';
import { groupsOf } from './model-links.ts';

const patterns = oneOrMany(word).optional();

const selectorFields = mapping({
  urn: patterns,
  name: patterns,
  platform: patterns,
  environment: patterns,
  group: patterns,
  tag: patterns,
  term: patterns,
  domain: patterns,
  owner: patterns,
});

/** Every field must match, each by any one of its patterns. */
export type Selector = z.output<typeof selectorFields>;

/** A bare string is short for `urn` or `name`. An empty selector is refused, since it would match everything. */
export const selector: z.ZodType<Selector> = writtenAs(
  z.preprocess(
    (value) => (typeof value === 'string' ? { [isUrn(value) ? 'urn' : 'name']: value } : value),
    selectorFields.refine(
      (fields) => Object.keys(fields).length > 0,
      'a selector needs a field; use name: "*" for all',
    ),
  ),
  () => z.union([selectorFields, z.string()]),
);

export function selects(catalog: Catalog, wanted: Selector, urn: string): boolean {
  return selectorTest(catalog, urn)(wanted);
}

/** For holding one entity against many selectors. A version has its group's labels, domains and owners too. */
export function selectorTest(catalog: Catalog, urn: string): (wanted: Selector) => boolean {
  const groups = groupsOf(catalog.entity(urn));
  const named = (urns: readonly string[]): string[] => urns.flatMap((each) => [each, ...namesOf(catalog, each)]);
  const withGroups = (valuesOn: (entity: Entity) => readonly string[]): string[] =>
    [urn, ...groups].flatMap((each) => valuesOn(catalog.entity(each)));
  const labels = (type: string): string[] =>
    withGroups(({ facts }) => labelsIn(catalog, facts)).filter((label) => label.startsWith(`urn:li:${type}:`));

  const valuesOf: Record<keyof Selector, () => (string | undefined)[]> = {
    urn: () => [urn, ...groups],
    name: () => [...namesOf(catalog, urn), `${platformOf(urn)}:${nameOf(urn)}`],
    platform: () => [platformOf(urn)],
    environment: () => [environmentOf(urn)],
    group: () => [...named(groups), ...groups.map(shortName)],
    tag: () => named(labels('tag')),
    term: () => named(labels('glossaryTerm')),
    domain: () => named(withGroups((entity) => domainsOf(catalog, entity.urn))),
    owner: () => withGroups(({ facts }) => facts.ownership ?? []).flatMap((owner) => [owner, nameOf(owner)]),
  };
  const values = new Map<string, (string | undefined)[]>();
  return (wanted) =>
    Object.entries(wanted).every(([field, globs]) =>
      getOrCreate(values, field, valuesOf[field as keyof Selector]).some(
        (value) => value !== undefined && matchesAny(globs, value),
      ),
    );
}

/** With no `include`, everything is included. */
export function isSelected(
  catalog: Catalog,
  { include, exclude }: Record<'include' | 'exclude', Selector[]>,
  urn: string,
): boolean {
  const matches = (each: Selector): boolean => selects(catalog, each, urn);
  return !exclude.some(matches) && (include.length === 0 || include.some(matches));
}
