import type { Catalog } from '../facts/catalog.ts';
import { deploymentsOf } from '../facts/deployments.ts';
import type { Entity } from '../facts/entity.ts';
import { compareVersions, isInProductionStage, isLive, isServing } from '../facts/versions.ts';
import { matchesAny } from '../policy/selector.ts';

const NOT_SERVING = ['FAILED', 'OUT_OF_SERVICE', 'CREATING', 'DELETING'];

/**
 * The version that this one would replace, if it is newer than that. A version in production comes before one that
 * merely has an alias or is in staging, so that a challenger is held against the champion.
 */
export function olderServingVersion(catalog: Catalog, model: string, productionAliases: string[]): Entity | undefined {
  const isInProduction = (version: Entity): boolean =>
    isInProductionStage(version) ||
    (version.facts.versionProperties?.aliases ?? []).some((alias) => matchesAny(productionAliases, alias)) ||
    deploymentsOf(catalog, version.urn).some(
      ({ deployment }) =>
        !NOT_SERVING.includes(deployment?.facts.mlModelDeploymentProperties?.status?.toUpperCase() ?? ''),
    );
  const self = catalog.entity(model);
  // Asked first, so that a version in production need not read, and be woken by, all the others.
  if (isInProduction(self)) return undefined;

  const serving = (self.facts.mlModelProperties?.groups ?? [])
    .flatMap((group) => catalog.entity(group).incoming.members ?? [])
    .map((urn) => catalog.entity(urn))
    .filter((version) => isLive(version) && isServing(version))
    .sort(compareVersions);
  const current = serving.filter(isInProduction).at(-1) ?? serving.at(-1);
  return current && compareVersions(current, self) < 0 ? current : undefined;
}
