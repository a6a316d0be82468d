import type { Catalog } from '../facts/catalog.ts';
import { gather } from '../support/collections.ts';
import { foldPath } from '../urn/field-path.ts';
import type { ColumnWalk } from './column-walk.ts';
import type { Column } from './columns.ts';
import type { TableGraph } from './tables.ts';
import { jobLineageInto, ownLineageOf } from './walk.ts';

/** The sources whose values a column holds unchanged: those that lineage marks so, or its only source if that has its name. */
export function originalsOf(catalog: Catalog, tables: TableGraph, walk: ColumnWalk, column: Column): readonly Column[] {
  const sources = walk.upstreamsOf(column);
  const marks = marksOn(catalog, column);
  if (marks.includes('computed')) return [];
  return marks.includes('copy') ? sources : namesakeSourcesOf(tables, walk, column);
}

/** The sources that a column carries on under the same name: its only one, or those in tables that its own is a copy of. */
export function namesakeSourcesOf(tables: TableGraph, walk: ColumnWalk, column: Column): Column[] {
  const sources = new Set(walk.upstreamsOf(column));
  return [...sources].filter(
    (source) =>
      foldPath(source.name) === foldPath(column.name) &&
      (sources.size === 1 || tables.originalsOf(column.table).includes(source.table)),
  );
}

function marksOn(catalog: Catalog, { table, name }: Column): ('copy' | 'computed')[] {
  const isOwn = (dataset: string): boolean => table.members.some(({ urn }) => urn === dataset);
  const lineages = gather(table.members, (member) => [...ownLineageOf(member), ...jobLineageInto(catalog, member.urn)]);
  // The step between siblings is always a copy, and says nothing of how the column was made.
  return gather(lineages, ({ mark, from, columns }) =>
    mark && !from.every(isOwn) && columns.some((each) => foldPath(each) === foldPath(name)) ? mark : [],
  );
}
