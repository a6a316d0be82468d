import { nameOf } from '../datahub/urn.ts';
import type { Catalog, CatalogReader } from '../facts/catalog.ts';
import { type Entity, exists, isRemoved } from '../facts/entity.ts';
import { compareText } from '../support/collections.ts';
import type { Policy } from './policy.ts';
import { selects } from './selector.ts';

const SERVING_STAGES = ['urn:li:tag:mlflow_production', 'urn:li:tag:mlflow_staging'];
const ARCHIVED_STAGE = 'urn:li:tag:mlflow_archived';

const byNumbersInName = new Intl.Collator('en', { numeric: true }).compare;

/** The serving versions, each group's newest and models with no group; never deleted or archived ones. */
export async function isInScope(reader: CatalogReader, urn: string, policy: Policy): Promise<boolean> {
  const answer = await reader.settle(() => scopeOf(reader, urn, policy));
  if (typeof answer === 'boolean') return answer;
  for (const group of answer.ifNewestOf) if (await isNewestOf(reader, group, reader.entity(urn))) return true;
  return false;
}

function scopeOf(catalog: Catalog, urn: string, { scope }: Policy): boolean | { ifNewestOf: string[] } {
  const model = catalog.entity(urn);
  if (!isLive(model)) return false;
  if (scope.exclude.some((each) => selects(catalog, each, urn))) return false;
  if (scope.include.length > 0 && !scope.include.some((each) => selects(catalog, each, urn))) return false;
  const groups = model.facts.mlModelProperties?.groups ?? [];
  if (scope.versions === 'all' || groups.length === 0 || isServing(model)) return true;
  return { ifNewestOf: groups };
}

function isLive(model: Entity): boolean {
  return exists(model) && !isRemoved(model) && !model.facts.globalTags?.includes(ARCHIVED_STAGE);
}

function isServing({ facts }: Entity): boolean {
  return (
    (facts.versionProperties?.aliases.length ?? 0) > 0 ||
    (facts.mlModelProperties?.deployments.length ?? 0) > 0 ||
    SERVING_STAGES.some((stage) => facts.globalTags?.includes(stage))
  );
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

/** One order for all, whichever parts are recorded: with none, some version must still come out newest. */
function compareVersions(a: Entity, b: Entity): number {
  return (
    compareText(a.facts.versionProperties?.sortId ?? '', b.facts.versionProperties?.sortId ?? '') ||
    (a.facts.mlModelProperties?.created ?? 0) - (b.facts.mlModelProperties?.created ?? 0) ||
    byNumbersInName(nameOf(a.urn), nameOf(b.urn)) ||
    compareText(a.urn, b.urn)
  );
}
