import { isRecord, sortedUnique } from '../../core/support/collections.ts';
import { isUrn, tableOrSelf } from '../../core/urn/urn.ts';
import type { StoredEntity } from '../../datahub/gms/client.ts';
import type { Description } from './downstream.ts';

// How charts, dashboards and queries are read. No rule needs them, so they have no facts.

/** By entity type, the aspects that `describe` reads. */
export const DESCRIBING_ASPECTS: Record<string, string[] | undefined> = {
  chart: ['status', 'ownership', 'chartInfo'],
  dashboard: ['status', 'ownership', 'dashboardInfo'],
  query: ['status', 'queryProperties', 'querySubjects'],
};

/** The texts at a path, through any lists on the way. */
function textsAt(value: unknown, ...path: string[]): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => textsAt(item, ...path));
  const [key, ...rest] = path;
  if (key !== undefined) return isRecord(value) ? textsAt(value[key], ...rest) : [];
  // A union is written as `{ "string": "x" }`.
  const text = isRecord(value) ? value['string'] : value;
  return typeof text === 'string' ? [text] : [];
}

export function textsIn({ aspects }: StoredEntity, aspect: string, ...path: string[]): string[] {
  return textsAt(aspects.get(aspect)?.value, ...path);
}

export function describe(entity: StoredEntity): Description {
  const status = entity.aspects.get('status')?.value;
  const [name] = [
    ...textsIn(entity, 'chartInfo', 'title'),
    ...textsIn(entity, 'dashboardInfo', 'title'),
    ...textsIn(entity, 'queryProperties', 'name'),
  ];
  // A query has no owners, only the person who saved it.
  const owners = [
    ...textsIn(entity, 'ownership', 'owners', 'owner'),
    ...textsIn(entity, 'queryProperties', 'created', 'actor'),
  ];
  return {
    urn: entity.urn,
    name: name || undefined,
    owners: sortedUnique(owners.filter(isUrn)),
    isRemoved: isRecord(status) && status['removed'] === true,
  };
}

export function subjectsOf(query: StoredEntity): string[] {
  return sortedUnique(textsIn(query, 'querySubjects', 'subjects', 'entity').map(tableOrSelf));
}
