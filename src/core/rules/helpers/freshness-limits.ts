import type { z } from 'zod';
import type { Table } from '../../lineage/tables.ts';
import { reachable } from '../../support/collections.ts';
import { DAY, duration } from '../../support/duration.ts';
import type { RuleContext } from '../rule.ts';
import { storesNothing } from './last-write.ts';

export const limitOptions = {
  maxAge: duration('never').optional(),
  withoutLimit: duration('never', 'gap').default(35 * DAY),
  grace: duration().default(DAY),
};

type LimitOptions = z.output<z.ZodObject<typeof limitOptions>>;

interface Limit {
  limit: number | 'never' | 'gap';
  /** Nobody set a limit for this table. */
  isFallback: boolean;
  grace: number;
}

/** How old each table may be. The tables under a view are judged in its place, and by its override if they have none. */
export function limitFinder({ lineage, options, overridesFor }: RuleContext<LimitOptions>): (table: Table) => Limit {
  const { tables } = lineage;
  // A view stores nothing, and its `lastModified` dates its definition.
  const isPlainView = (table: Table): boolean => storesNothing(table) && tables.feedersOf(table).length > 0;
  const direct = reachable(lineage.direct, (table) => (isPlainView(table) ? tables.feedersOf(table) : []));

  const viewsOver = (table: Table): Table[] => lineage.consumersOf(table).filter(isPlainView);
  const ownLimitOf = (table: Table): LimitOptions['maxAge'] => overridesFor(table.urn).maxAge;
  const isReadAsItIs = (table: Table): boolean =>
    lineage.direct.includes(table) ||
    viewsOver(table).length === 0 ||
    viewsOver(table).length < lineage.consumersOf(table).length;

  return (table) => {
    const { maxAge, withoutLimit, grace } = { ...options, ...overridesFor(table.urn) };
    if (isPlainView(table)) return { limit: 'never', isFallback: false, grace };
    const usual: Limit =
      maxAge === undefined
        ? { limit: direct.has(table) || withoutLimit === 'gap' ? withoutLimit : 'never', isFallback: true, grace }
        : { limit: maxAge, isFallback: false, grace };
    // A table may be read by several ways, and the strictest of them counts.
    const ways = [...reachable([table], (each) => (ownLimitOf(each) === undefined ? viewsOver(each) : []))].flatMap(
      (each): Limit[] => {
        const limit = ownLimitOf(each);
        if (limit !== undefined) return [{ limit, isFallback: false, grace: overridesFor(each.urn).grace ?? grace }];
        return isReadAsItIs(each) ? [usual] : [];
      },
    );
    return ways.sort((a, b) => strictnessOf(a) - strictnessOf(b))[0] ?? usual;
  };
}

function strictnessOf({ limit, grace }: Limit): number {
  return typeof limit === 'number' ? limit + grace : Number.MAX_SAFE_INTEGER - Number(limit === 'gap');
}
