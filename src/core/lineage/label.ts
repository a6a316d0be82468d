import type { Catalog } from '../facts/catalog.ts';
import { gather, reachable } from '../support/collections.ts';
import type { ColumnRef } from '../urn/urn.ts';
import { ColumnWalk } from './column-walk.ts';
import { type Column, ColumnIndex, identityOfColumn } from './columns.ts';
import { originalsOf } from './copies.ts';
import { type Table, TableGraph } from './tables.ts';
import type { Walk } from './walk.ts';

/** The label and all that it is computed from. A walk of its own, since a model need not read its label's table. */
export class LabelTrace {
  readonly declared: ColumnRef;
  readonly tables: TableGraph;
  readonly columns: ColumnWalk;
  readonly #itself: ReadonlySet<string>;
  readonly #originals: ReadonlySet<string>;
  readonly #holders: ReadonlySet<string>;
  readonly #ancestors: ReadonlyMap<string, Column>;

  constructor(catalog: Catalog, walk: Walk, label: ColumnRef) {
    this.declared = label;
    this.tables = new TableGraph(catalog, walk);
    const index = new ColumnIndex(catalog, this.tables);
    this.columns = new ColumnWalk(this.tables, index, [{ ...label, origin: 'property', reader: label.dataset }]);
    const named = gather(index.resolve(label), (column) => [column, ...index.behindReferences(column)]);
    this.#itself = new Set([...named, ...gather(named, (column) => index.nestedWith(column))].map(identityOfColumn));
    const originals = [...reachable(named, (column) => originalsOf(catalog, this.tables, this.columns, column))];
    this.#originals = new Set(originals.map(identityOfColumn));
    this.#holders = new Set(gather(originals, ({ table }) => table.members.map(({ urn }) => urn)));
    this.#ancestors = new Map(this.columns.columns.map((column) => [identityOfColumn(column), column]));
  }

  get tablesOnPaths(): Table[] {
    return [...new Set(this.columns.columns.map((column) => column.table))];
  }

  get assumedSources(): Table[] {
    return this.tablesOnPaths.filter((table) => this.tables.isAssumedSource(table));
  }

  /** Takes a column of any walk. A struct and its fields hold the same data, so they count as one. */
  is(column: Column): boolean {
    return this.#itself.has(identityOfColumn(column));
  }

  /** Whether a column has the label's values: it is the label, or reaches it only by being copied. */
  isSameAs(column: Column): boolean {
    return this.is(column) || this.#originals.has(identityOfColumn(column));
  }

  /** Whether a dataset has the label, or a column that the label is a copy of. */
  isHeldBy(dataset: string): boolean {
    return this.#holders.has(dataset);
  }

  descendsFrom(column: Column): boolean {
    return this.#ancestors.has(identityOfColumn(column));
  }

  /** The way to the label from a column that it descends from. */
  pathFrom(column: Column): string[] | undefined {
    const ancestor = this.#ancestors.get(identityOfColumn(column));
    return ancestor && this.columns.trace(ancestor).path.slice(0, -1);
  }
}
