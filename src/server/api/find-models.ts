import type { CatalogSource } from '../../facts/catalog.ts';
import { findModel } from '../../gate/find-model.ts';

/** One after the other, so that the event loop turns: each name is held against the whole fleet. */
export async function findModels(
  catalog: CatalogSource,
  known: readonly string[],
  names: readonly string[],
): Promise<Set<string>> {
  const urns = new Set<string>();
  for (const name of names) urns.add(await findModel(catalog, known, name));
  return urns;
}
