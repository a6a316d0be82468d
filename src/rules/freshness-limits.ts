import type { z } from 'zod';
import type { Table } from '../lineage/tables.ts';
import { reachable } from '../support/collections.ts';
import { DAY, duration } from '../support/duration.ts';
import type { RuleContext } from './rule.ts';

export const limitOptions = {
  maxAge: duration('never').optional(),
  withoutLimit: duration('never', 'gap').default(35 * DAY),
  grace: duration().default(DAY),
};

type LimitOptions = z.output<z.ZodObject<typeof limitOptions>>;

export interface Limit {
  limit: number | 'never' | 'gap';
  /** Nobody set a limit for this table. */
  isFallback: boolean;
  grace: number;
}

/** How old each table may be. The tables under a view are judged in its place, and by its override if they have none. */
export function limitFinder({ lineage, options, overridesFor }: RuleContext<LimitOptions>): (table: Table) => Limit {
  const { tables } = lineage;
  // A view stores nothing, and its `lastModified` dates its definition.
  const isPlainView = (table: Table): boolean =>
    table.members[0]?.facts.subTypes?.includes('view') === true &&
    !table.members.some(({ facts }) => facts.viewProperties?.materialized) &&
    tables.feedersOf(table).length > 0;
  const direct = reachable(lineage.direct, (table) => (isPlainView(table) ? tables.feedersOf(table) : []));

  return (table) => {
    const withViewsAbove = reachable([table], (each) => lineage.consumersOf(each).filter(isPlainView));
    const nearestLast = [...withViewsAbove].map(({ urn }) => overridesFor(urn)).reverse();
    const { maxAge, withoutLimit, grace }: LimitOptions = Object.assign({ ...options }, ...nearestLast);
    if (isPlainView(table)) return { limit: 'never', isFallback: false, grace };
    if (maxAge !== undefined) return { limit: maxAge, isFallback: false, grace };
    return { limit: direct.has(table) || withoutLimit === 'gap' ? withoutLimit : 'never', isFallback: true, grace };
  };
}
