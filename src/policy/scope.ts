import type { Catalog, CatalogReader } from '../facts/catalog.ts';
import type { Entity } from '../facts/entity.ts';
import { isSelected } from '../facts/selector.ts';
import { compareVersions, isLive, isServing } from '../facts/versions.ts';
import type { Policy } from './policy.ts';

/** The serving versions, each group's newest and models with no group; never deleted or archived ones. */
export async function isInScope(reader: CatalogReader, urn: string, policy: Policy): Promise<boolean> {
  const answer = await reader.settle(() => scopeOf(reader, urn, policy));
  if (typeof answer === 'boolean') return answer;
  for (const group of answer.ifNewestOf) if (await isNewestOf(reader, group, reader.entity(urn))) return true;
  return false;
}

function scopeOf(catalog: Catalog, urn: string, { scope }: Policy): boolean | { ifNewestOf: string[] } {
  const model = catalog.entity(urn);
  if (!isLive(model) || !isSelected(catalog, scope, urn)) return false;
  const groups = model.facts.mlModelProperties?.groups ?? [];
  if (scope.versions === 'all' || groups.length === 0 || isServing(model)) return true;
  return { ifNewestOf: groups };
}

/** Asks the likeliest few first, so that an old version need not read, and be woken by, every other one. */
async function isNewestOf(reader: CatalogReader, group: string, model: Entity): Promise<boolean> {
  const members = await reader.settle(() => reader.entity(group).incoming.members ?? []);
  const isNewer = (other: Entity): boolean => isLive(other) && compareVersions(other, model) > 0;
  // Among names that differ only in their number, the longest come last.
  const likeliest = members.toSorted((a, b) => a.length - b.length).slice(-3);
  for (const candidates of [likeliest, members]) {
    if (await reader.settle(() => candidates.map((urn) => reader.entity(urn)).some(isNewer))) return false;
  }
  return true;
}
