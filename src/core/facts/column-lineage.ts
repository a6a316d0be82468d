import { z } from 'zod';
import { cachedOn } from '../support/cache.ts';
import { gather, getOrCreate, groupBy, sortedUnique } from '../support/collections.ts';
import { isDataset, parseColumnUrn } from '../urn/urn.ts';
import { list, strings, symbol, text } from './aspect-shapes.ts';

/** A table, by its place in `tables`, and columns of it. `null` is the table as a whole. */
type Columns = [table: number, ...columns: (string | null)[]];
type Mark = 'copy' | 'computed';

/**
 * The column lineage of one aspect. Each entry says that all of `to` come from all of `from`, or from nothing if that
 * is empty. Entries are kept as they are written, since their edges number the product of the two sides.
 */
export interface LineageEntries {
  tables: string[];
  entries: [to: Columns[], from: Columns[], mark?: Mark][];
}

/** Where a column comes from. No `column`: the whole table. No `dataset` either: lineage says it has no source. */
export interface LineageSource {
  dataset?: string;
  column?: string;
}

/** What one entry says of one table: each of `columns` comes from all of `sources`. */
export interface ColumnLineage {
  columns: readonly string[];
  sources: readonly LineageSource[];
  /** The tables among the sources. */
  from: readonly string[];
  /** Lineage says that the columns are unchanged copies, or gives a formula for them. */
  mark?: Mark;
}

/** DataHub's SQL parser writes `COPY: x` or `SQL: x`, and OpenLineage's kinds begin with `DIRECT:`. */
const COPY_OPERATION = /^(COPY|IDENTITY|DIRECT:IDENTITY)(:|$)/i;
const COMPUTING_OPERATION = /^(SQL: (?!(TRY_|SAFE_)?CAST\([^()]*(\([^()]*\))?\)( AS \S+)?$)|DIRECT:AGGREGATION)/i;

interface Place {
  dataset: string;
  column?: string;
}

export const fineGrainedLineages = list(
  z.object({ upstreamType: symbol, upstreams: strings, downstreams: strings, transformOperation: text }),
).transform((written): LineageEntries | undefined => {
  const parsed = gather(written, ({ upstreamType, upstreams, downstreams, transformOperation = '' }) => {
    const to = gather(downstreams, (urn): Place | [] => parseColumnUrn(urn) ?? []);
    const from = gather(
      upstreams,
      (urn): Place | [] => parseColumnUrn(urn) ?? (isDataset(urn) ? { dataset: urn } : []),
    );
    const hasNoSource = upstreams.length === 0 && upstreamType === 'NONE';
    return to.length > 0 && (from.length > 0 || hasNoSource) ? { to, from, mark: markOf(transformOperation) } : [];
  });
  if (parsed.length === 0) return undefined;

  const tables = sortedUnique(gather(parsed, ({ to, from }) => [...to, ...from].map(({ dataset }) => dataset)));
  const positions = new Map(tables.map((table, i) => [table, i]));
  const byTable = (places: Place[]): Columns[] =>
    [...groupBy(places, ({ dataset }) => dataset)].map(([table, alike]) => [
      positions.get(table) as number,
      ...alike.map(({ column }) => column ?? null),
    ]);
  // Connectors reorder lineage freely; sorted, the same entries give an equal fact.
  const entries = new Map<string, LineageEntries['entries'][number]>();
  for (const { to, from, mark } of parsed) {
    const entry: LineageEntries['entries'][number] = mark
      ? [byTable(to), byTable(from), mark]
      : [byTable(to), byTable(from)];
    entries.set(JSON.stringify(entry), entry);
  }
  return {
    tables,
    entries: [...entries.keys()].sort().map((key) => entries.get(key) as LineageEntries['entries'][number]),
  };
});

function markOf(operation: string): Mark | undefined {
  if (COPY_OPERATION.test(operation)) return 'copy';
  return COMPUTING_OPERATION.test(operation) ? 'computed' : undefined;
}

const NONE: ReadonlyMap<string, readonly ColumnLineage[]> = new Map();

/** By the table that it leads into. The tables of one entry share its sources, so this is no larger than the fact. */
export function lineageByTarget(fact: LineageEntries | undefined): ReadonlyMap<string, readonly ColumnLineage[]> {
  return fact ? viewOf(fact) : NONE;
}

const viewOf = cachedOn((fact: LineageEntries) => {
  const tableAt = ([position]: Columns): string => fact.tables[position] as string;
  const byTarget = new Map<string, ColumnLineage[]>();
  for (const [targets, origins, mark] of fact.entries) {
    const named = gather(origins, (origin) =>
      (origin.slice(1) as (string | null)[]).map((column) => ({
        dataset: tableAt(origin),
        column: column ?? undefined,
      })),
    );
    const [sources, from] = [named.length > 0 ? named : [{}], origins.map(tableAt)];
    for (const target of targets)
      getOrCreate(byTarget, tableAt(target), () => []).push({
        columns: target.slice(1) as string[],
        sources,
        from,
        mark,
      });
  }
  return byTarget;
});

export function targetTablesOf(fact: LineageEntries | undefined): string[] {
  return tablesOn(0, fact);
}

export function sourceTablesOf(fact: LineageEntries | undefined): string[] {
  return tablesOn(1, fact);
}

function tablesOn(side: 0 | 1, fact: LineageEntries | undefined): string[] {
  if (!fact) return [];
  const positions = new Set<number>();
  for (const entry of fact.entries) for (const [position] of entry[side]) positions.add(position);
  return fact.tables.filter((_, i) => positions.has(i));
}
