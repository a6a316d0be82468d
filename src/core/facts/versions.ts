import { byNumbersInName, compareText, gather } from '../support/collections.ts';
import { matchesAny } from '../support/glob.ts';
import { wordsOf } from '../support/text.ts';
import { nameOf } from '../urn/urn.ts';
import type { Catalog } from './catalog.ts';
import { deploymentsOf } from './deployments.ts';
import { type Entity, exists, isRemoved } from './entity.ts';
import { groupsOf, linksOf } from './model-links.ts';
import { isDeletedInMlflow, registeredModelOf, registeredVersionOf } from './registry.ts';

const PRODUCTION_STAGE = 'urn:li:tag:mlflow_production';
const STAGING_STAGE = 'urn:li:tag:mlflow_staging';
const NO_STAGE = 'urn:li:tag:mlflow_none';
const ARCHIVED_STAGE = 'urn:li:tag:mlflow_archived';
/** As Python prints it, or JSON-quoted by Unity Catalog's connector. */
const TRUE = /^"?true"?$/i;

const PRODUCTION_WORDS = ['champion', 'production', 'prod', 'prd', 'live', 'current', 'serving'];
/** These outweigh the others, as in `pre-prod` or `previous_champion`. */
const CANDIDATE_WORDS = (
  'challenger candidate staging stage shadow canary latest next dev test qa uat ' +
  'pre preprod non previous prev former last old ex rollback archived'
).split(' ');
const NOT_SERVING = ['FAILED', 'OUT_OF_SERVICE', 'CREATING', 'DELETING'];

/** Tells which versions of a registered model exist and which of them serve. */
export class Versions {
  readonly #catalog: Catalog;
  readonly #productionAliases: readonly string[];

  /** `productionAliases` are the policy's, besides the usual ones. */
  constructor(catalog: Catalog, productionAliases: readonly string[] = []) {
    this.#catalog = catalog;
    this.#productionAliases = productionAliases;
  }

  roleOf(alias: string): 'production' | 'candidate' | 'unclear' {
    if (matchesAny(this.#productionAliases, alias)) return 'production';
    const words = wordsOf(alias);
    if (words.some((word) => CANDIDATE_WORDS.includes(word))) return 'candidate';
    return words.some((word) => PRODUCTION_WORDS.includes(word)) ? 'production' : 'unclear';
  }

  /** MLflow's own where it has the version, since those in DataHub are as old as the last ingestion. */
  aliasesOf(version: Entity): readonly string[] {
    const registered = registeredVersionOf(this.#catalog, version);
    return registered && !registered.missing ? registered.aliases : (version.facts.versionProperties?.aliases ?? []);
  }

  /** It is neither deleted nor archived. MLflow serves an archived version all the same if an alias points at it. */
  isLive(version: Entity): boolean {
    if (!exists(version) || isRemoved(version) || isDeletedInMlflow(this.#catalog, version)) return false;
    return (
      !hasTag(version, ARCHIVED_STAGE) ||
      (!!registeredVersionOf(this.#catalog, version) && this.#hasProductionAlias(version))
    );
  }

  /** The live versions in the same groups, this one too, oldest first. */
  allWith(version: Entity): Entity[] {
    return this.liveAmong(gather(groupsOf(version), (group) => this.membersOf(group)));
  }

  besides(version: Entity): Entity[] {
    return this.allWith(version).filter(({ urn }) => urn !== version.urn);
  }

  membersOf(group: string): readonly string[] {
    return this.#catalog.entity(group).incoming.members ?? [];
  }

  /** Oldest first. */
  liveAmong(urns: readonly string[]): Entity[] {
    return [...new Set(urns)]
      .map((urn) => this.#catalog.entity(urn))
      .filter((version) => this.isLive(version))
      .sort(compareVersions);
  }

  /** By an alias, a stage or the tag `regate.serving`. People forget to move the tag, so an alias elsewhere wins over it. */
  isNamedForProduction(version: Entity): boolean {
    if (this.#hasProductionAlias(version) || hasTag(version, PRODUCTION_STAGE)) return true;
    const isTagged = TRUE.test(version.facts.mlModelProperties?.properties?.['regate.serving']?.trim() ?? '');
    return isTagged && !this.#hasGroupAProductionAlias(version);
  }

  /** Its deployments that take requests. */
  endpointsOf({ urn }: Entity): string[] {
    return deploymentsOf(this.#catalog, urn).flatMap(({ deployment }) =>
      deployment && !NOT_SERVING.includes(deployment.facts.mlModelDeploymentProperties?.status ?? '')
        ? deployment.urn
        : [],
    );
  }

  /** Someone has singled it out, for production or on the way there. */
  isMarked(version: Entity): boolean {
    return (
      this.aliasesOf(version).length > 0 ||
      linksOf(version).deployments.length > 0 ||
      hasTag(version, STAGING_STAGE) ||
      this.isNamedForProduction(version)
    );
  }

  /** Something says which version of its group serves. */
  isSettled(version: Entity): boolean {
    if (this.#serves(version)) return true;
    return this.#hasGroupAProductionAlias(version) || this.allWith(version).some((each) => this.#serves(each));
  }

  /** Null where nothing says. */
  serving(version: Entity): boolean | null {
    if (this.#serves(version)) return true;
    const mayServe = this.aliasesOf(version).some((alias) => this.roleOf(alias) === 'unclear');
    return mayServe || !this.isSettled(version) ? null : false;
  }

  /** DataHub's MLflow connector wrote it, which leaves aliases out, and regate has not had them from MLflow. */
  mayHaveUnseenAliases(version: Entity): boolean {
    return hasTag(version, NO_STAGE) && !registeredModelOf(this.#catalog, version);
  }

  /** A deployment that nothing describes is taken to be up. */
  #serves(version: Entity): boolean {
    return (
      this.isNamedForProduction(version) ||
      this.endpointsOf(version).length > 0 ||
      deploymentsOf(this.#catalog, version.urn).some(({ deployment }) => !deployment)
    );
  }

  #hasProductionAlias(version: Entity): boolean {
    return this.aliasesOf(version).some((alias) => this.roleOf(alias) === 'production');
  }

  /** MLflow's answer spares reading every version. */
  #hasGroupAProductionAlias(version: Entity): boolean {
    const registered = registeredModelOf(this.#catalog, version);
    if (registered) return registered.aliases.some(([alias]) => this.roleOf(alias) === 'production');
    return this.allWith(version).some((each) => this.#hasProductionAlias(each));
  }
}

function hasTag({ facts }: Entity, tag: string): boolean {
  return facts.globalTags?.includes(tag) ?? false;
}

/** One order for all, whichever parts are recorded: with none, some version must still come out newest. */
export function compareVersions(a: Entity, b: Entity): number {
  const createdOf = ({ facts: { mlModelProperties: model } }: Entity): number => model?.created ?? model?.date ?? 0;
  return (
    compareText(a.facts.versionProperties?.sortId ?? '', b.facts.versionProperties?.sortId ?? '') ||
    createdOf(a) - createdOf(b) ||
    byNumbersInName(nameOf(a.urn), nameOf(b.urn)) ||
    compareText(a.urn, b.urn)
  );
}
