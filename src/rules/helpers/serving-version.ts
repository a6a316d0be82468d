import type { Catalog } from '../../facts/catalog.ts';
import { deploymentsOf } from '../../facts/deployments.ts';
import type { Entity } from '../../facts/entity.ts';
import { compareVersions, isInProductionStage, isLive, isServing } from '../../facts/versions.ts';
import { matchesAny } from '../../support/glob.ts';

const PRODUCTION_ALIASES = ['champion', 'production', 'prod', 'live', 'current', 'serving'];
const CANDIDATE_ALIASES = [
  'challenger*',
  'candidate*',
  'staging',
  'shadow',
  'canary',
  'latest*',
  'next',
  'dev',
  'test',
];
const NOT_SERVING = ['FAILED', 'OUT_OF_SERVICE', 'CREATING', 'DELETING'];

interface ServingVersion {
  urn: string;
  /** The newer version may be the one that serves: it lists the same endpoint, or has an alias that could mean that. */
  isUnsure: boolean;
}

/**
 * The version that this one would replace, if it is newer than that. A version in production comes before one that
 * merely has an alias or is in staging, so that a challenger is held against the champion.
 */
export function olderServingVersion(
  catalog: Catalog,
  model: string,
  moreAliases: string[],
): ServingVersion | undefined {
  const aliasesOf = ({ facts }: Entity): string[] => facts.versionProperties?.aliases ?? [];
  const isNamedForProduction = (version: Entity): boolean =>
    isInProductionStage(version) ||
    aliasesOf(version).some((alias) => matchesAny([...PRODUCTION_ALIASES, ...moreAliases], alias));
  const endpointsOf = ({ urn }: Entity): string[] =>
    deploymentsOf(catalog, urn).flatMap(({ deployment }) =>
      deployment && !NOT_SERVING.includes(deployment.facts.mlModelDeploymentProperties?.status ?? '')
        ? deployment.urn
        : [],
    );
  const self = catalog.entity(model);
  // Asked first, so that a version in production need not read, and be woken by, all the others.
  if (isNamedForProduction(self)) return undefined;

  const others = (self.facts.mlModelProperties?.groups ?? [])
    .flatMap((group) => catalog.entity(group).incoming.members ?? [])
    .map((urn) => catalog.entity(urn))
    .filter((version) => version !== self && isLive(version) && isServing(version))
    .sort(compareVersions);
  const own = endpointsOf(self);
  const rivals =
    own.length > 0
      ? others.filter((version) => endpointsOf(version).some((endpoint) => own.includes(endpoint)))
      : others;
  const inProduction = rivals
    .filter((version) => isNamedForProduction(version) || endpointsOf(version).length > 0)
    .at(-1);
  const current = inProduction ?? rivals.at(-1);
  if (!current || compareVersions(current, self) > 0) return undefined;

  const hasVagueAlias = aliasesOf(self).some((alias) => !matchesAny(CANDIDATE_ALIASES, alias));
  return { urn: current.urn, isUnsure: own.length > 0 || (!inProduction && hasVagueAlias) };
}
