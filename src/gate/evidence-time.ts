import { fieldEntityPaths } from '../datahub/field-path.ts';
import { splitColumnUrn } from '../datahub/urn.ts';
import type { Catalog } from '../facts/catalog.ts';
import { slotName } from '../facts/entity.ts';
import { siblingsOf } from '../facts/owners.ts';
import { greatest } from '../support/collections.ts';

/** When DataHub last recorded one of these aspects of a subject or, if it has none of them, any aspect. */
export function evidenceTimeOf(catalog: Catalog, subject: string, aspects: readonly string[] = []): number | undefined {
  const { dataset, column } = splitColumnUrn(subject);
  const paths = [undefined, ...(column === undefined ? [] : fieldEntityPaths(column))];
  const slots = aspects.flatMap((aspect) => paths.map((path) => slotName(aspect, path)));
  const stamps = [dataset, ...siblingsOf(catalog, dataset)].flatMap((urn) => [...catalog.entity(urn).recordedAt]);
  const latest = (counts: (slot: string) => boolean): number | undefined =>
    greatest(stamps.filter(([slot]) => counts(slot)).map(([, time]) => time));
  // Our own writes move the stamps of tags, and a table's writes say nothing of its metadata.
  return (
    latest((slot) => slots.includes(slot)) ?? latest((slot) => !['ownTags', 'globalTags', 'operation'].includes(slot))
  );
}
