import type { ColumnGap, ColumnGapKind } from '../../lineage/column-walk.ts';
import type { Table, TableGraph } from '../../lineage/tables.ts';
import { distinctBy, groupBy } from '../../support/collections.ts';
import { listSome } from '../../support/text.ts';
import { shortName } from '../../urn/urn.ts';
import type { RuleGap } from '../rule.ts';

export const COLUMN_GAPS = ['no-column-lineage', 'no-schema', 'missing-column', 'missing-sibling', 'limit'] as const;

export const INGEST_SCHEMA = 'Ingest it with the connector of its own platform, which reads its schema.';

/** Words for the places where column walks lost the trail. Two walks that lose it at one table share a gap. */
export function describeColumnGaps(gaps: readonly ColumnGap[]): RuleGap<ColumnGapKind>[] {
  return [...groupBy(gaps, ({ kind, table }) => `${kind} ${table.urn}`).values()].flatMap((alike) => {
    const columns = alike.flatMap((gap) => gap.columns);
    return describe({ ...alike[0], columns: distinctBy(columns, ({ urn }) => urn) });
  });
}

function describe({ kind, table, columns, isPartlyMapped }: ColumnGap): RuleGap<ColumnGapKind>[] {
  const name = shortName(table.urn);
  const names = columns.map((column) => column.name);
  const onTable = (message: string, fix: string): RuleGap<ColumnGapKind>[] => [
    { kind, subject: table.urn, message, fix, columns: names },
  ];
  switch (kind) {
    case 'no-schema':
      return onTable(`${name} has no schema, so the labels of its columns cannot be read.`, INGEST_SCHEMA);
    case 'no-column-lineage':
      return onTable(
        `Column lineage does not say where ${listSome(names)} of ${name} ${columns.length === 1 ? 'comes' : 'come'} from.`,
        isPartlyMapped
          ? 'Record the rest of its column lineage, or waive this gap for a constant, a load time or a count(*).'
          : 'Switch on column-level lineage in the connector or job that writes this table.',
      );
    case 'missing-sibling':
      return onTable(
        `One of the URNs of ${name} was never ingested, so the labels and lineage on it cannot be read.`,
        'Ingest the sibling, or remove the link to it.',
      );
    case 'limit':
      return onTable(`A limit cut the walk at ${name}.`, 'Raise limits.maxDepth or limits.maxEntities in the policy.');
    case 'missing-column':
      return columns.map((column) => ({
        kind,
        subject: column.urn,
        message: `${shortName(column.urn)} is used but missing from its table's schema, so its labels cannot be read.`,
        fix: 'Ingest the schema again, or correct the lineage or declaration that names this column.',
        columns: [column.name],
      }));
  }
}

export function lostUpstreamsGaps(tables: TableGraph, among: readonly Table[]): RuleGap<'lost-upstreams'>[] {
  return among
    .filter((table) => tables.hasLostUpstreams(table))
    .map((table) => {
      const [name, former] = [shortName(table.urn), tables.formerUpstreamsOf(table)];
      const message = !former
        ? `${name} had upstream tables and now has none.`
        : former.length > 0
          ? `${name} came from ${listSome(former.map(shortName))} and now has no upstream.`
          : `The lineage of ${name} was overwritten with an empty one, and DataHub has not kept what it was.`;
      const fix =
        'Restore its lineage, which another connector may have overwritten. If it is a source now, add it to rules.lineage.sources in the policy.';
      return { kind: 'lost-upstreams', subject: table.urn, message, fix };
    });
}
