import type { z } from 'zod';
import type { Catalog } from '../facts/catalog.ts';
import type { Lineage } from '../lineage/lineage.ts';
import type { Table } from '../lineage/tables.ts';
import { selector, selects } from '../policy/selector.ts';
import { reachable } from '../support/collections.ts';
import { DAY, duration } from '../support/duration.ts';
import { mapping, oneOrMany } from '../support/schemas.ts';

export const limitOptions = {
  maxAge: duration('never').optional(),
  overrides: oneOrMany(mapping({ match: selector, maxAge: duration('never') })).default([]),
  withoutLimit: duration('never', 'gap').default(35 * DAY),
  grace: duration().default(DAY),
};

export interface Limit {
  limit: number | 'never' | 'gap';
  /** Nobody set a limit for this table. */
  isFallback: boolean;
}

/** How old each table may be. The tables under a view are judged in its place, and by its override if they have none. */
export function limitFinder(
  catalog: Catalog,
  lineage: Lineage,
  options: z.output<z.ZodObject<typeof limitOptions>>,
): (table: Table) => Limit {
  const { tables } = lineage;
  // A view stores nothing, and its `lastModified` dates its definition.
  const isPlainView = (table: Table): boolean =>
    table.members[0]?.facts.subTypes?.includes('view') === true &&
    !table.members.some(({ facts }) => facts.viewProperties?.materialized) &&
    tables.feedersOf(table).length > 0;
  const direct = reachable(lineage.direct, (table) => (isPlainView(table) ? tables.feedersOf(table) : []));
  const overrideOf = (table: Table): number | 'never' | undefined =>
    options.overrides.find(({ match }) => table.members.some(({ urn }) => selects(catalog, match, urn)))?.maxAge;

  return (table) => {
    if (isPlainView(table)) return { limit: 'never', isFallback: false };
    const withViewsAbove = reachable([table], (each) => lineage.consumersOf(each).filter(isPlainView));
    const limit = [...withViewsAbove].map(overrideOf).find((each) => each !== undefined) ?? options.maxAge;
    if (limit !== undefined) return { limit, isFallback: false };
    return {
      limit: direct.has(table) || options.withoutLimit === 'gap' ? options.withoutLimit : 'never',
      isFallback: true,
    };
  };
}
