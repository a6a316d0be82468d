import type { Catalog } from '../../facts/catalog.ts';
import { deploymentsOf } from '../../facts/deployments.ts';
import type { Entity } from '../../facts/entity.ts';
import {
  compareVersions,
  isLive,
  isMarkedAsProduction,
  isServing,
  mayHaveUnseenAliases,
} from '../../facts/versions.ts';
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
  const aliasesOf = ({ facts }: Entity): string[] => facts.versionProperties?.aliases ?? [];
  const isNamedForProduction = (version: Entity): boolean =>
    isMarkedAsProduction(version) ||
    aliasesOf(version).some((alias) => matchesAny([...PRODUCTION_ALIASES, ...moreAliases], alias));
  const endpointsOf = ({ urn }: Entity): string[] =>
    deploymentsOf(catalog, urn).flatMap(({ deployment }) =>
      deployment && !NOT_SERVING.includes(deployment.facts.mlModelDeploymentProperties?.status ?? '')
        ? deployment.urn
        : [],
    );
  const self = catalog.entity(model);
  // Asked first, so that a version in production need not read, and be woken by, all the others.
  if (isNamedForProduction(self)) return {};

  const versions = (self.facts.mlModelProperties?.groups ?? [])
    .flatMap((group) => catalog.entity(group).incoming.members ?? [])
    .map((urn) => catalog.entity(urn))
    .filter((version) => version !== self && isLive(version))
    .sort(compareVersions);
  const others = versions.filter(isServing);
  if (others.length === 0 && !isServing(self) && mayHaveUnseenAliases(self)) {
    const older = versions.filter((version) => compareVersions(version, self) < 0);
    return { suspects: older.map(({ urn }) => urn).reverse() };
  }
  const own = endpointsOf(self);
  const rivals =
    own.length > 0
      ? others.filter((version) => endpointsOf(version).some((endpoint) => own.includes(endpoint)))
      : others;
  const inProduction = rivals
    .filter((version) => isNamedForProduction(version) || endpointsOf(version).length > 0)
    .at(-1);
  const current = inProduction ?? rivals.at(-1);
  if (!current || compareVersions(current, self) > 0) return {};

  const hasVagueAlias = aliasesOf(self).some((alias) => !matchesAny(CANDIDATE_ALIASES, alias));
  return { serving: { urn: current.urn, isUnsure: own.length > 0 || (!inProduction && hasVagueAlias) } };
}
