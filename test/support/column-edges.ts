import { type LineageEntries, lineageByTarget } from '../../src/core/facts/column-lineage.ts';

/** Each as the table and column that it leads into, and those that it comes from. */
export function columnEdgesOf(fact?: LineageEntries) {
  return [...lineageByTarget(fact)].flatMap(([table, lineages]) =>
    lineages.flatMap(({ columns, sources }) =>
      columns.flatMap((name) => sources.map(({ dataset, column }) => [table, name, dataset, column])),
    ),
  );
}
