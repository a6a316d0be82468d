import { z } from 'zod';
import { list, optional, text } from '../../core/facts/aspect-shapes.ts';
import type { Proposal } from '../../core/gate/audit.ts';
import type { StoredEntity } from '../gms/client.ts';
import { proposal, replacement } from './change.ts';

/** An aspect that holds a list, and the field by which DataHub addresses its items. */
export interface KeyedList {
  aspect: string;
  field: string;
  key: string;
  /** A read shows every item, so the list can be written whole. The values of a soft-deleted property are hidden. */
  isFullyShown?: true;
}

export interface Item {
  key: string;
  /** People and tools can each attach their own copy of one tag or property. */
  source: string;
  fields: Record<string, unknown>;
}

const item = z.looseObject({ attribution: optional(z.looseObject({ source: text })) });
const [anyAspect, itemList] = [optional(z.record(z.string(), z.unknown())), list(item)];

export function itemsOf(entity: StoredEntity, { aspect, field, key }: KeyedList): Item[] {
  const items = itemList.parse(anyAspect.parse(entity.aspects.get(aspect)?.value)?.[field]);
  return items.map((fields) => ({ key: String(fields[key]), source: fields.attribution?.source ?? '', fields }));
}

/** A PATCH touches only the items that it names, so a person's edit at the same moment survives. */
export function listPatch(
  entity: StoredEntity,
  keyed: KeyedList,
  add: Record<string, unknown>[],
  remove: string[],
): Proposal {
  const items = itemsOf(entity, keyed);
  // The plain patch works on every release, but merges copies of one item, other people's too.
  const hasCopies = new Set(items.map(({ key }) => key)).size < items.length;
  if (hasCopies && keyed.isFullyShown) {
    const kept = items.filter(({ key }) => !remove.includes(key)).map(({ fields }) => fields);
    return replacement(entity, keyed.aspect, { [keyed.field]: [...kept, ...add] });
  }
  // Only a server that can address each copy by its source stores a property twice.
  const pathOf = ({ source, key }: Omit<Item, 'fields'>): string =>
    [
      '',
      keyed.field,
      ...(hasCopies ? [source, key] : [key]).map((part) => part.replaceAll('~', '~0').replaceAll('/', '~1')),
    ].join('/');
  const copiesOf = (key: string): Omit<Item, 'fields'>[] =>
    hasCopies ? items.filter((each) => each.key === key) : [{ key, source: '' }];

  const patch = [
    ...add.map((value) => ({ op: 'add', path: pathOf({ key: String(value[keyed.key]), source: '' }), value })),
    ...remove.flatMap(copiesOf).map((copy) => ({ op: 'remove', path: pathOf(copy) })),
  ];
  if (hasCopies) {
    return proposal('PATCH', entity.urn, keyed.aspect, {
      arrayPrimaryKeys: { [keyed.field]: ['attribution\u241fsource', keyed.key] },
      patch,
    });
  }
  // The version is there to fail the write if the entity has been erased meanwhile.
  const version = entity.aspects.get(keyed.aspect)?.version;
  return {
    ...proposal('PATCH', entity.urn, keyed.aspect, patch),
    ...(version && { headers: { 'If-Version-Match': version } }),
  };
}
