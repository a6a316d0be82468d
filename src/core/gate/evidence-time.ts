import type { Catalog } from '../facts/catalog.ts';
import { slotName } from '../facts/entity.ts';
import { siblingsOf } from '../facts/siblings.ts';
import { greatest } from '../support/collections.ts';
import { fieldEntityPaths } from '../urn/field-path.ts';
import { splitColumnUrn } from '../urn/urn.ts';

/** Our own writes move the stamps of the first three, and a table's writes say nothing of its metadata. */
const MOVED_BY_OTHER_THINGS = ['globalTags', 'structuredProperties', 'editableMlModelProperties', 'operation'];

/** When DataHub last recorded one of these aspects of a subject or, if it has none of them, any aspect. */
export function evidenceTimeOf(catalog: Catalog, subject: string, aspects: readonly string[] = []): number | undefined {
  const { dataset, column } = splitColumnUrn(subject);
  const paths = [undefined, ...(column === undefined ? [] : fieldEntityPaths(column))];
  const slots = aspects
    .flatMap((aspect) => paths.map((path) => slotName(aspect, path)))
    .filter((slot) => column === undefined || slot !== 'globalTags');
  const stamps = [dataset, ...siblingsOf(catalog, dataset)].flatMap((urn) => [...catalog.entity(urn).recordedAt]);
  const latest = (counts: (slot: string) => boolean): number | undefined =>
    greatest(stamps.filter(([slot]) => counts(slot)).map(([, time]) => time));
  return latest((slot) => slots.includes(slot)) ?? latest((slot) => !MOVED_BY_OTHER_THINGS.includes(slot));
}
