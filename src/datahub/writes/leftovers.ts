import { isOwnId, isOwnTag, ownTag } from '../../core/facts/own-writes.ts';
import { WRITABLE_TYPES } from '../../core/policy/write-limits.ts';
import { BUILT_IN_RULES } from '../../core/rules/built-in/index.ts';
import { sortedUnique } from '../../core/support/collections.ts';
import { entityTypeOf } from '../../core/urn/urn.ts';
import type { Gms } from '../gms/client.ts';

// Finds what was written earlier by asking DataHub, for when nothing else remembers it.

export function definedTags(gms: Gms, prefix: string): Promise<string[]> {
  return gms.urnsOf('tag', (urn) => isOwnTag(urn, prefix));
}

/** From the graph index, which lags a little. A tag can be in use with no definition. */
export async function taggedEntities(gms: Gms, prefix: string): Promise<string[]> {
  const tags = sortedUnique([
    ...(await definedTags(gms, prefix)),
    ...BUILT_IN_RULES.map(({ id }) => ownTag(`risk:${id}`, prefix)),
  ]);
  const tagged = await Promise.all(tags.map((tag) => gms.pointingAt(tag, ['TaggedWith'])));
  return sortedUnique(tagged.flat()).filter((urn) => WRITABLE_TYPES.some((type) => type === entityTypeOf(urn)));
}

export function ownIncidents(gms: Gms, prefix: string): Promise<string[]> {
  return gms.urnsOf('incident', (urn) => isOwnId(urn, prefix));
}
