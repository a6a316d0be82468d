import { nameOf } from '../datahub/urn.ts';
import { compareText } from '../support/collections.ts';
import { type Entity, exists, isRemoved } from './entity.ts';

const PRODUCTION_STAGE = 'urn:li:tag:mlflow_production';
const STAGING_STAGE = 'urn:li:tag:mlflow_staging';
const NO_STAGE = 'urn:li:tag:mlflow_none';
const ARCHIVED_STAGE = 'urn:li:tag:mlflow_archived';
/** As Python prints it, or JSON-quoted by Unity Catalog's connector. */
const TRUE = /^"?true"?$/i;

const byNumbersInName = new Intl.Collator('en', { numeric: true }).compare;

export function isLive(model: Entity): boolean {
  return exists(model) && !isRemoved(model) && !model.facts.globalTags?.includes(ARCHIVED_STAGE);
}

/** MLflow has deprecated stages, and its aliases do not reach DataHub, so a version tag can say it too. */
export function isMarkedAsProduction({ facts }: Entity): boolean {
  const declared = facts.mlModelProperties?.properties?.['regate.serving'] ?? '';
  return TRUE.test(declared) || (facts.globalTags?.includes(PRODUCTION_STAGE) ?? false);
}

/** DataHub's MLflow connector wrote it. That lists versions by a search, whose answers leave their aliases out. */
export function mayHaveUnseenAliases({ facts }: Entity): boolean {
  return facts.globalTags?.includes(NO_STAGE) ?? false;
}

/** It has an alias, a stage tag, a deployment or `regate.serving`. */
export function isServing(model: Entity): boolean {
  const { versionProperties, mlModelProperties, globalTags } = model.facts;
  return (
    (versionProperties?.aliases.length ?? 0) > 0 ||
    (mlModelProperties?.deployments.length ?? 0) > 0 ||
    isMarkedAsProduction(model) ||
    (globalTags?.includes(STAGING_STAGE) ?? false)
  );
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
