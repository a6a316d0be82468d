import { Slot } from '../support/cache.ts';
import { isSameList } from '../support/collections.ts';
import type { Alias } from './aliases.ts';
import type { Catalog } from './catalog.ts';
import type { Entity } from './entity.ts';

interface Memo<T> {
  value: T;
  /** Besides the entity itself. */
  reads: (Entity | { urn: string; aliases: Alias[] })[];
}

/**
 * Shares what is worked out about one entity between all the models that ask. Entities never change, so a result holds
 * for any catalog that gives the same ones again. Asking for them also subscribes the model, as computing would have.
 * `compute` may use entities and aliases, and no baseline.
 */
export function memoised<T>(compute: (catalog: Catalog, urn: string) => T): (catalog: Catalog, urn: string) => T {
  const memos = new Slot<Entity, Memo<T>>();
  return (catalog, urn) => {
    const entity = catalog.entity(urn);
    const known = memos.get(entity);
    if (known && holdsIn(catalog, known)) return known.value;

    const reads: Memo<T>['reads'] = [];
    const value = compute(
      {
        entity(other) {
          if (other === urn) return entity;
          const read = catalog.entity(other);
          if (reads.at(-1) !== read) reads.push(read);
          return read;
        },
        aliasesOf(other) {
          const found = catalog.aliasesOf(other);
          reads.push({ urn: other, aliases: found });
          return found;
        },
        schemaAt: noBaseline,
        firstSettings: noBaseline,
      },
      urn,
    );
    memos.set(entity, { value, reads });
    return value;
  };
}

/** In the order of the computation, so that nothing is asked for that it would no longer read. */
function holdsIn(catalog: Catalog, { reads }: Memo<unknown>): boolean {
  for (const read of reads) {
    const isSame =
      'facts' in read
        ? catalog.entity(read.urn) === read
        : isSameList(read.aliases, catalog.aliasesOf(read.urn), isSameAlias);
    if (!isSame) return false;
  }
  return true;
}

function isSameAlias(a: Alias, b: Alias): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}

function noBaseline(): never {
  throw new Error('a memoised computation asked for a baseline');
}
