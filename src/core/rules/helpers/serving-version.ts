import type { Catalog } from '../../facts/catalog.ts';
import { Versions, compareVersions } from '../../facts/versions.ts';

export interface ServingVersion {
  urn: string;
  /** The newer version may be the one that serves: it lists the same endpoint, or has an alias that could mean that. */
  isUnsure: boolean;
}

export interface Rivals {
  serving?: ServingVersion;
  /** Where no version is known to serve and any older one may: those, newest first. */
  suspects?: string[];
}

/**
 * The version that this one would replace, if it is newer than that. A version in production comes before one that
 * merely has an alias or is in staging, so that a challenger is held against the champion.
 */
export function rivalsOf(catalog: Catalog, model: string, moreAliases: string[]): Rivals {
  const versions = new Versions(catalog, moreAliases);
  const self = catalog.entity(model);
  // Asked first, so that a version in production need not read, and be woken by, all the others.
  if (versions.isNamedForProduction(self)) return {};
  const all = versions.besides(self);
  const others = all.filter((version) => versions.isMarked(version));
  if (others.length === 0 && !versions.isMarked(self) && versions.mayHaveUnseenAliases(self)) {
    const older = all.filter((version) => compareVersions(version, self) < 0);
    return { suspects: older.map(({ urn }) => urn).reverse() };
  }

  const own = versions.endpointsOf(self);
  const rivals =
    own.length > 0
      ? others.filter((version) => versions.endpointsOf(version).some((endpoint) => own.includes(endpoint)))
      : others;
  const inProduction = rivals
    .filter((version) => versions.isNamedForProduction(version) || versions.endpointsOf(version).length > 0)
    .at(-1);
  const current = inProduction ?? rivals.at(-1);
  if (!current || compareVersions(current, self) > 0) return {};
  const hasVagueAlias = versions.aliasesOf(self).some((alias) => versions.roleOf(alias) !== 'candidate');
  return { serving: { urn: current.urn, isUnsure: own.length > 0 || (!inProduction && hasVagueAlias) } };
}
