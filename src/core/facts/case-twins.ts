import { gather, sortedUnique } from '../support/collections.ts';
import { foldPath } from '../urn/field-path.ts';
import { isDataset, platformOf } from '../urn/urn.ts';
import type { Catalog } from './catalog.ts';
import { type Entity, exists, isIngested, isRemoved } from './entity.ts';
import { inLowerCase } from './letter-case.ts';
import { reverseEdges } from './project.ts';

/** Here two names that differ only in case are one table, unless someone went out of their way to quote them. */
const IGNORE_CASE = new Set(
  'snowflake databricks hive glue athena trino presto redshift mssql oracle teradata vertica hana db2 duckdb'.split(
    ' ',
  ),
);

/** The URNs that name the same table in another letter case. Each connector chooses a case of its own. */
export function caseTwinsOf(catalog: Catalog, urn: string): string[] {
  const folded = inLowerCase(urn);
  const { spellings } = catalog.entity(folded).incoming;
  // MLflow's are names that people gave their inputs, and not those of tables.
  if ((!spellings && folded === urn) || platformOf(urn) === 'mlflow') return [];

  const spelledBy = (source: string): string[] =>
    isDataset(source) ? [source] : reverseEdges(source, catalog.entity(source).facts).map(([, target]) => target);
  const twins = sortedUnique([folded, ...gather(spellings ?? [], spelledBy)])
    .filter((each) => each !== urn && inLowerCase(each) === folded)
    .map((each) => catalog.entity(each))
    .filter((twin) => isInUse(twin, catalog.entity(urn)));
  return areSeveralTables([catalog.entity(urn), ...twins]) ? [] : twins.map((twin) => twin.urn);
}

/** Whether another of these spellings has the better claim to be the table's name. */
export function isLesserSpelling(entity: Entity, all: readonly Entity[]): boolean {
  const folded = inLowerCase(entity.urn);
  return all.some((other) => claimOf(other) > claimOf(entity) && inLowerCase(other.urn) === folded);
}

function claimOf(entity: Entity): number {
  if (hasColumns(entity)) return isRemoved(entity) ? 2 : 3;
  return Number(isIngested(entity));
}

/** A change of case in a recipe leaves the old spelling behind, deleted. That one matters only while something names it. */
function isInUse(twin: Entity, own: Entity): boolean {
  const { assertions, incidents, writers, columnWriters } = twin.incoming;
  if (assertions ?? incidents ?? writers ?? columnWriters) return true;
  return exists(twin) && (!isRemoved(twin) || claimOf(twin) > claimOf(own));
}

/** Only a connector that has seen a table gives it a schema, so two schemas may be two tables. */
function areSeveralTables(spellings: readonly Entity[]): boolean {
  const [first, ...others] = spellings.filter((each) => hasColumns(each) && !isRemoved(each));
  if (!first || others.length === 0) return false;
  const columns = new Set(first.facts.schemaMetadata?.map(({ path }) => foldPath(path)));
  const isAlike = ({ facts: { schemaMetadata: own = [] } }: Entity): boolean =>
    own.filter(({ path }) => columns.has(foldPath(path))).length > Math.min(own.length, columns.size) / 2;
  return !IGNORE_CASE.has(platformOf(first.urn) ?? '') || !others.every(isAlike);
}

export function hasColumns({ facts }: Entity): boolean {
  return (facts.schemaMetadata?.length ?? 0) > 0;
}
