import type { Catalog, CatalogReader } from '../facts/catalog.ts';
import type { Entity } from '../facts/entity.ts';
import { groupsOf } from '../facts/model-links.ts';
import { isSelected } from '../facts/selector.ts';
import { Versions, compareVersions } from '../facts/versions.ts';
import type { Policy } from './policy.ts';

/** While nothing says which version serves, this many of the newest are watched. */
export const WATCHED_WHILE_UNSETTLED = 10;

export function versionsUnder(catalog: Catalog, policy: Policy): Versions {
  return new Versions(catalog, policy.rules['performance']?.['productionAliases'] as string[] | undefined);
}

export async function isInScope(reader: CatalogReader, urn: string, policy: Policy): Promise<boolean> {
  const mayBeSelected = (): boolean => {
    if (isSelected(reader, policy.scope, urn)) return true;
    // What could never be read may be what the scope includes the model by.
    const model = reader.entity(urn);
    const isInDoubt = [model, ...groupsOf(model).map((group) => reader.entity(group))].some(
      ({ facts }) => facts.forbidden && !facts.key,
    );
    return isInDoubt && isSelected(reader, { ...policy.scope, include: [] }, urn);
  };
  return (await reader.settle(mayBeSelected)) && isWatchedVersion(reader, urn, policy);
}

/**
 * The marked versions and each group's newest; the ten newest while any may serve; models with no group.
 * Each step is settled before the next, since whatever a run asks for is subscribed to, even if the run is thrown away.
 */
export async function isWatchedVersion(reader: CatalogReader, urn: string, policy: Policy): Promise<boolean> {
  const versions = versionsUnder(reader, policy);
  const model = await reader.settle(() => reader.entity(urn));
  if (!(await reader.settle(() => versions.isLive(model)))) return false;
  if (policy.scope.versions === 'all' || groupsOf(model).length === 0) return true;
  if (await reader.settle(() => versions.isMarked(model))) return true;

  const newer = await countNewer(reader, versions, model, WATCHED_WHILE_UNSETTLED);
  return newer === 0 || (newer < WATCHED_WHILE_UNSETTLED && !(await reader.settle(() => versions.isSettled(model))));
}

/**
 * In the group where it has the fewest, and exact only below `enough`. It asks the likeliest few first, so that an old
 * version need not read, and be woken by, every other one.
 */
export async function countNewer(
  reader: CatalogReader,
  versions: Versions,
  model: Entity,
  enough: number,
): Promise<number> {
  const countAmong = (urns: readonly string[]): Promise<number> =>
    reader.settle(() => versions.liveAmong(urns).filter((other) => compareVersions(other, model) > 0).length);
  const counts: number[] = [];
  for (const group of groupsOf(model)) {
    const members = await reader.settle(() => versions.membersOf(group));
    // Among names that differ only in their number, the longest come last.
    const likeliest = await countAmong(members.toSorted((a, b) => a.length - b.length).slice(-enough - 2));
    counts.push(likeliest >= enough ? likeliest : await countAmong(members));
  }
  return Math.min(...counts);
}
