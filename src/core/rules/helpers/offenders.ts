import type { ColumnWalk } from '../../lineage/column-walk.ts';
import type { Column } from '../../lineage/columns.ts';
import { rootCauses } from '../../lineage/root-causes.ts';
import type { Table } from '../../lineage/tables.ts';
import { groupBy } from '../../support/collections.ts';
import { type RuleContext, type RuleFinding, SEVERITIES } from '../rule.ts';

type Judge = Pick<RuleContext<object>, 'isWaived' | 'severityOf'>;

/** A table's fault, before it is known whether the table is a root cause. */
export interface TableOffence<Kind extends string> extends Omit<RuleFinding<Kind>, 'subject' | 'path'> {
  table: Table;
}

/** How much a finding would count. */
export function weigh({ isWaived, severityOf }: Judge, kind: string, subject: string): string {
  return `${kind} ${isWaived(kind, subject) ? 'waived' : severityOf(kind, subject)}`;
}

/**
 * Root causes for faults that each asset has on its own account. One that is waived or counts for less must not hide
 * another downstream, so each weight is reduced apart.
 */
export function independentRootCauses<T>(
  offenders: readonly T[],
  downstreamsOf: (node: T) => Iterable<T>,
  weightOf: (offender: T) => string,
): T[] {
  return [...groupBy(offenders, weightOf).values()].flatMap((alike) => rootCauses(alike, downstreamsOf));
}

export function furthestUpstream<Kind extends string>(
  context: Judge & Pick<RuleContext<object>, 'lineage'>,
  offences: readonly TableOffence<Kind>[],
): RuleFinding<Kind>[] {
  const { lineage } = context;
  return [...groupBy(offences, ({ kind, table }) => weigh(context, kind, table.urn)).values()].flatMap((alike) => {
    const roots = rootCauses(
      alike.map(({ table }) => table),
      (table) => lineage.consumersOf(table),
    );
    return alike
      .filter(({ table }) => roots.includes(table))
      .map(({ table, ...offence }) => ({ ...offence, subject: table.urn, path: lineage.pathFrom(table.urn) }));
  });
}

/** The furthest labelled columns upstream, and any further down that count for more than those above them. */
export function rootColumns(
  judge: Judge,
  walk: ColumnWalk,
  labelled: Column[],
  kindOf: (column: Column) => string,
): Column[] {
  const isWaived = (column: Column): boolean => judge.isWaived(kindOf(column), column.urn);
  const rankOf = (column: Column): number => SEVERITIES.indexOf(judge.severityOf(kindOf(column), column.urn));
  const higherRanks = [...new Set(labelled.map(rankOf))].sort((a, b) => a - b).slice(1);
  const worse = higherRanks.flatMap((rank) => {
    const candidates = labelled.filter((column) => rankOf(column) >= rank || isWaived(column));
    return furthestColumns(walk, candidates, isWaived).filter((column) => !isWaived(column));
  });
  return [...new Set([...furthestColumns(walk, labelled, isWaived), ...worse])];
}

/** A waiver of a column covers its copies, but not a column that mixes in other data. */
function furthestColumns(walk: ColumnWalk, labelled: Column[], isWaived: (column: Column) => boolean): Column[] {
  const downstreamsOf = (column: Column): readonly Column[] => walk.downstreamsOf(column);
  const roots = rootCauses(labelled, downstreamsOf);
  const waived = roots.filter(isWaived);
  if (waived.length === 0) return roots;

  const covered = new Set(waived);
  for (const column of covered) {
    for (const next of downstreamsOf(column))
      if (walk.upstreamsOf(next).every((source) => covered.has(source))) covered.add(next);
  }
  const others = labelled.filter((column) => !covered.has(column));
  return [...waived, ...furthestColumns(walk, others, isWaived)];
}
