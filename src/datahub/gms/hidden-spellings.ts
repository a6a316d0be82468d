import type { FactUpdate } from '../../core/facts/project.ts';
import { chunks } from '../../core/support/collections.ts';
import { type Gms, TABLES_PER_SEARCH } from './client.ts';
import { GmsError } from './http.ts';
import { bisect, isForbidden } from './refusals.ts';

/**
 * The fact `hiddenSpelling` of each readable table that has a forbidden twin in another letter case. No listing names
 * such a twin, but a search that would find it is refused.
 */
export async function hiddenSpellings(gms: Gms, tables: readonly string[]): Promise<FactUpdate[]> {
  if (tables.length === 0 || !(await canSearch(gms))) return [];
  const searches = chunks(tables, TABLES_PER_SEARCH).map((batch) =>
    bisect(batch, isForbidden, (some) => gms.spellingsOf(some)),
  );
  return (await Promise.all(searches)).flatMap(({ refused }) =>
    [...refused.keys()].map((holder) => ({ holder, slot: 'hiddenSpelling', fact: true, edges: [] })),
  );
}

/** A search that finds nothing fails only if the token may not search, or the release cannot ignore case. */
async function canSearch(gms: Gms): Promise<boolean> {
  try {
    await gms.spellingsOf(['urn:li:dataset:none']);
    return true;
  } catch (error) {
    if (error instanceof GmsError && !error.isTransient) return false;
    throw error;
  }
}
