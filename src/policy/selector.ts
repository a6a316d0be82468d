import { z } from 'zod';
import { environmentOf, isUrn, nameOf, platformOf } from '../datahub/urn.ts';
import type { Catalog } from '../facts/catalog.ts';
import { domainsOf, labelsIn, namesOf } from '../facts/labels.ts';
import { getOrCreate } from '../support/collections.ts';
import { mapping, oneOrMany, word, writtenAs } from '../support/schemas.ts';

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

/** For holding one entity against many selectors. */
export function selectorTest(catalog: Catalog, urn: string): (wanted: Selector) => boolean {
  const { facts } = catalog.entity(urn);
  const named = (urns: readonly string[] = []): string[] => urns.flatMap((each) => [each, ...namesOf(catalog, each)]);
  const labels = (type: string): string[] =>
    labelsIn(catalog, facts).filter((label) => label.startsWith(`urn:li:${type}:`));
  const valuesOf: Record<keyof Selector, () => (string | undefined)[]> = {
    urn: () => [urn],
    name: () => [...namesOf(catalog, urn), `${platformOf(urn)}:${nameOf(urn)}`],
    platform: () => [platformOf(urn)],
    environment: () => [environmentOf(urn)],
    group: () => named(facts.mlModelProperties?.groups),
    tag: () => named(labels('tag')),
    term: () => named(labels('glossaryTerm')),
    domain: () => named(domainsOf(catalog, urn)),
    owner: () => (facts.ownership ?? []).flatMap((owner) => [owner, nameOf(owner)]),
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

/** `waive --all` writes long lists of URNs, and every model is held against each. */
const LONG_LIST = 8;
const longLists = new WeakMap<readonly string[], { exact: Set<string>; starred: string[] }>();

/** `*` stands for any run of characters, and letter case is ignored. */
export function matchesAny(globs: readonly string[], value: string): boolean {
  const text = value.toLowerCase();
  if (globs.length < LONG_LIST) return matchesOne(globs, text);
  let list = longLists.get(globs);
  if (!list) {
    const lowerCase = globs.map((glob) => glob.toLowerCase());
    list = { exact: new Set(lowerCase), starred: lowerCase.filter((glob) => glob.includes('*')) };
    longLists.set(globs, list);
  }
  return list.exact.has(text) || matchesOne(list.starred, text);
}

function matchesOne(globs: readonly string[], text: string): boolean {
  return globs.some((glob) => {
    if (!glob.includes('*')) return glob.toLowerCase() === text;
    const [first = '', ...rest] = glob.toLowerCase().split('*');
    const last = rest.pop() ?? '';
    let at = text.startsWith(first) ? first.length : -1;
    for (const part of rest) at = at < 0 || !text.includes(part, at) ? -1 : text.indexOf(part, at) + part.length;
    return at >= 0 && text.length - last.length >= at && text.endsWith(last);
  });
}
