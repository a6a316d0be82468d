import { sourceTablesOf } from '../../facts/column-lineage.ts';
import type { ColumnWalk } from '../../lineage/column-walk.ts';
import type { LabelTrace } from '../../lineage/label.ts';
import type { Table } from '../../lineage/tables.ts';
import { gather } from '../../support/collections.ts';
import { listSome } from '../../support/text.ts';
import { shortName } from '../../urn/urn.ts';
import type { RuleContext, RuleFinding } from '../rule.ts';
import { cutAt } from './edges-to-cut.ts';

/**
 * The tables on an input's path that read a table with the label and take no column from it. Column lineage leaves out
 * joins and filters, so that is what such a read is, and the label may decide which rows a feature is computed from.
 */
export function labelJoins(
  context: RuleContext<object>,
  label: LabelTrace,
  walk: ColumnWalk,
): RuleFinding<'label-join'>[] {
  const { lineage } = context;
  const holdsLabel = ({ members }: Table): boolean => members.some(({ urn }) => label.isHeldBy(urn));
  // Where a column's lineage is missing, that column may be what was taken.
  const unmapped = new Set(walk.gaps.map(({ table }) => table));
  const onPaths = [...new Set(walk.columns.map(({ table }) => table))];

  return gather(
    onPaths.filter((table) => !unmapped.has(table) && !holdsLabel(table)),
    (table) => {
      const joined = lineage.tables
        .feedersOf(table)
        .filter((feeder) => holdsLabel(feeder) && isOnlyJoined(context, table, feeder));
      if (joined.length === 0) return [];
      const [name, names] = [shortName(table.urn), listSome(joined.map(({ urn }) => shortName(urn)))];
      const inputs = gather(
        walk.columns.filter((column) => column.table === table),
        (column) => walk.knownInputsFedBy(column),
      );
      return {
        kind: 'label-join' as const,
        subject: table.urn,
        path: lineage.pathFrom(table.urn),
        message: `${name} reads ${names}, which holds the label, and takes no column from it, so it joins or filters on it.`,
        fix: `Revert the change that makes ${name} read ${names}, or waive this finding if the outcome has no bearing on which rows it keeps.`,
        ...cutAt(
          context,
          inputs,
          joined.map(({ urn }) => ({ from: urn, to: table.urn })),
        ),
      };
    },
  );
}

function isOnlyJoined({ catalog, lineage }: RuleContext<object>, table: Table, feeder: Table): boolean {
  const { tables, index } = lineage;
  const isFeeder = (dataset?: string): boolean => feeder.members.some(({ urn }) => urn === dataset);
  if (tables.originalsOf(table).includes(feeder)) return false;
  if (table.members.some(({ urn }) => [...index.of(urn).mappedFrom].some(isFeeder))) return false;
  // A job that writes several tables may read the label's for another of them.
  const readsForNoColumn = (writer: string): boolean =>
    tables.datasetsReadBy(writer).some(isFeeder) &&
    !sourceTablesOf(catalog.entity(writer).facts.dataJobInputOutput?.columns).some(isFeeder);
  return (
    table.members.some(({ urn }) => tables.datasetsReadBy(urn).some(isFeeder)) ||
    tables.writersOf(table).some(readsForNoColumn)
  );
}
