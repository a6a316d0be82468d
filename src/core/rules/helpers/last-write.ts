import type { Catalog } from '../../facts/catalog.ts';
import type { Entity } from '../../facts/entity.ts';
import { withAllPoints } from '../../facts/points.ts';
import { isBelievable } from '../../facts/timeseries-facts.ts';
import type { Table, TableGraph } from '../../lineage/tables.ts';
import { gather, greatest } from '../../support/collections.ts';
import { isDbt } from '../../urn/urn.ts';

const FILE_STORES = new Set([
  's3',
  'gcs',
  'abs',
  'adlsGen1',
  'adlsGen2',
  'hdfs',
  'file',
  'delta-lake',
  'iceberg',
  'hudi',
]);
/** These only describe files. A warehouse that names files as its upstream may instead have loaded them once. */
const METASTORES = new Set(['glue', 'hive', 'hive-metastore', 'athena', 'presto-on-hive']);

/**
 * When a table's rows last changed or, if that was at or after `freshSince`, any such write. Those of an external table
 * change whenever its files do.
 */
export function lastWriteOf(
  catalog: Catalog,
  tables: TableGraph,
  table: Table,
  now: number,
  freshSince: number,
): number | undefined {
  const holders = [table, ...filesUnder(tables, table)];
  const known = greatest(holders.map((each) => ownLastWriteOf(each, now)));
  if (known !== undefined && known >= freshSince) return known;
  const whole = (each: Table): Table => ({
    ...each,
    members: each.members.map((member) => withAllPoints(catalog, member)),
  });
  return greatest(holders.map((each) => ownLastWriteOf(whole(each), now)));
}

/** The entities whose writes count for a table. */
export function writeHoldersOf(tables: TableGraph, table: Table): Entity[] {
  return gather([table, ...filesUnder(tables, table)], ({ members }) => members);
}

/** Whether the table is a query over others, so that building it or changing its definition writes nothing. */
export function storesNothing({ members }: Table): boolean {
  if (members.some(({ facts }) => facts.viewProperties?.materialized)) return false;
  // The warehouse knows best, and dbt speaks for a table that no other connector has described.
  const kinds = members[0] && !isDbt(members[0].urn) ? members[0].facts.subTypes : undefined;
  if (kinds?.length) return kinds.includes('view');
  return members.some(
    ({ urn, facts }) =>
      isDbt(urn) && [facts.datasetProperties?.dbtMaterialization, ...(facts.subTypes ?? [])].some(isViewInDbt),
  );
}

function isViewInDbt(kind?: string): boolean {
  return kind === 'view' || kind === 'semantic_view' || kind === 'ephemeral';
}

/** The warehouse refreshes these by itself, and a build only applies their definition. */
function refreshesItself({ members, platform }: Table): boolean {
  return members.some(({ facts }) => {
    const kind = facts.datasetProperties?.dbtMaterialization;
    return (
      kind === 'dynamic_table' ||
      (kind === 'materialized_view' && (platform === 'bigquery' || platform === 'clickhouse'))
    );
  });
}

/**
 * `lastModified` also moves when a definition does, so it counts only where the warehouse reports no writes. dbt's
 * builds do not rule it out, since many projects ingest the results of only some of their runs.
 */
function ownLastWriteOf(table: Table, now: number): number | undefined {
  const latest = (times: (number | undefined)[]): number | undefined =>
    greatest(times.filter((time) => time !== undefined && isBelievable(time, now)));
  const operations = (ofDbt: boolean): (number | undefined)[] =>
    table.members.filter(({ urn }) => isDbt(urn) === ofDbt).map(({ facts }) => facts.operation);
  const reported =
    latest(operations(false)) ?? latest(table.members.map(({ facts }) => facts.datasetProperties?.lastModified));
  return latest([reported, ...(storesNothing(table) || refreshesItself(table) ? [] : operations(true))]);
}

function filesUnder(tables: TableGraph, table: Table): Table[] {
  const isMarked = table.members.some(
    ({ facts }) => facts.datasetProperties?.isExternal || facts.subTypes?.some((kind) => /\bexternal\b/.test(kind)),
  );
  if (!isMarked && !METASTORES.has(table.platform ?? '')) return [];
  // Connectors link a table to its own location as a copy. Any other upstream is merely read by what writes it.
  return tables.originalsOf(table).filter(({ platform = '' }) => FILE_STORES.has(platform));
}
