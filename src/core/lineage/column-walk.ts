import { gather, getOrCreate, reachable } from '../support/collections.ts';
import { toV1Path } from '../urn/field-path.ts';
import { type ColumnRef, columnUrn } from '../urn/urn.ts';
import { isBookkeeping } from './bookkeeping-columns.ts';
import type { Column, ColumnIndex } from './columns.ts';
import { type Input, isKnown } from './inputs.ts';
import { type Table, type TableGraph, hasSchema, isDerived } from './tables.ts';
import { pathToModel } from './walk.ts';

export type ColumnGapKind = 'no-schema' | 'missing-column' | 'no-column-lineage' | 'missing-sibling' | 'limit';

export interface ColumnGap {
  kind: ColumnGapKind;
  table: Table;
  columns: Column[];
  /** Other columns of the table do have lineage. */
  isPartlyMapped: boolean;
}

/** An edge as the catalog spells it, between columns or from a column to the model's side. */
type Step = { from: ColumnRef } & ({ to: ColumnRef; next: Column } | { input: Input });

/** Every column that a model's inputs descend from, and each place where the trail goes cold. */
export class ColumnWalk {
  readonly #tables: TableGraph;
  readonly #index: ColumnIndex;
  readonly #steps = new Map<Column, Step>();
  readonly #downstreams = new Map<Column, Column[]>();
  readonly #upstreams = new Map<Column, Column[]>();
  readonly #inputs = new Set<Column>();
  readonly #knownInputs = new Set<Column>();
  readonly #ends = new Set<Column>();
  readonly #otherNames = new Map<Column, Set<string>>();
  readonly #gaps = new Map<string, ColumnGap>();
  readonly #unmappedWriters = new Map<Table, boolean>();

  /** `isLabel` says which columns a declared table does not stand for. */
  constructor(tables: TableGraph, index: ColumnIndex, inputs: readonly Input[], isLabel?: (column: Column) => boolean) {
    this.#tables = tables;
    this.#index = index;
    // Known inputs first, so that a column that both kinds reach counts as known.
    this.#walk(inputs.filter(isKnown), isLabel);
    this.#walk(inputs.filter((input) => !isKnown(input)));

    // Columns that only feed each other never reach a source, and so would escape both a clean end and a gap.
    const grounded = reachable(this.#ends, (column) => this.downstreamsOf(column));
    for (const column of this.columns)
      if (!grounded.has(column)) this.#addGap('no-column-lineage', column.table, column);
  }

  get columns(): Column[] {
    return [...this.#steps.keys()];
  }

  /** The columns that the inputs stand for, known or possible. */
  get inputs(): Column[] {
    return [...this.#inputs];
  }

  /** The columns that the known inputs stand for. */
  get knownInputs(): Column[] {
    return [...this.#knownInputs];
  }

  get gaps(): ColumnGap[] {
    return [...this.#gaps.values()];
  }

  has(column: Column): boolean {
    return this.#steps.has(column);
  }

  /** Its spellings, and the names that were taken to mean it. One of those may once have been a column of its own. */
  namesOf(column: Column): string[] {
    return [...column.spellings.map((each) => each.column), ...(this.#otherNames.get(column) ?? [])];
  }

  downstreamsOf(column: Column): readonly Column[] {
    return this.#downstreams.get(column) ?? [];
  }

  upstreamsOf(column: Column): readonly Column[] {
    return this.#upstreams.get(column) ?? [];
  }

  /** Every known input that a column is or flows into, nearest first. */
  knownInputsFedBy(column: Column): Column[] {
    return [...reachable([column], (each) => this.downstreamsOf(each))].filter((each) => this.#knownInputs.has(each));
  }

  /** The input that a column flows into, and the way from the column to the model. */
  trace(column: Column): { input: Input; path: string[] } {
    const path = [column.urn];
    const visit = (ref: ColumnRef): void => {
      if (path.at(-1) !== columnUrn(ref)) path.push(columnUrn(ref));
    };
    for (let step = this.#steps.get(column); step; step = this.#steps.get(step.next)) {
      visit(step.from);
      if ('input' in step)
        return { input: step.input, path: [...path, ...pathToModel(this.#tables.walk, step.input.reader)] };
      visit(step.to);
    }
    throw new Error(`${column.urn} is not on the walk`);
  }

  #walk(inputs: readonly Input[], isLabel?: (column: Column) => boolean): void {
    const queue: Column[] = [];
    const reach = (column: Column, step: Step): void => {
      if (this.#steps.has(column)) return;
      this.#steps.set(column, step);
      queue.push(column);
    };

    for (const input of inputs) {
      for (const column of this.#columnsOf(input, isLabel)) {
        this.#inputs.add(column);
        if (isKnown(input)) this.#knownInputs.add(column);
        reach(column, { from: spelledOn(input.dataset, column), input });
      }
    }
    for (const column of queue) {
      for (const { source, from, to } of this.#sourcesOf(column)) {
        getOrCreate(this.#downstreams, source, () => []).push(column);
        getOrCreate(this.#upstreams, column, () => []).push(source);
        reach(source, { from, to, next: column });
      }
    }
  }

  #resolve(ref: ColumnRef): Column[] {
    const columns = this.#index.resolve(ref);
    for (const column of columns)
      if (column.name !== ref.column) getOrCreate(this.#otherNames, column, () => new Set()).add(ref.column);
    return columns;
  }

  #columnsOf({ dataset, column }: Input, isLabel?: (column: Column) => boolean): Column[] {
    if (column !== undefined) return this.#resolve({ dataset, column });
    const table = this.#tables.tableOf(dataset);
    // Without a schema there may be columns that nobody names, here or in the table that a reference stands for.
    for (const each of this.#tables.behindReferences(table)) if (!hasSchema(each)) this.#addGap('no-schema', each);
    return this.#index.columnsOf(table).filter((each) => !isLabel?.(each));
  }

  /** Also records the column's gaps. */
  #sourcesOf(column: Column): { source: Column; from: ColumnRef; to: ColumnRef }[] {
    const { table } = column;
    const sources: { source: Column; from: ColumnRef; to: ColumnRef }[] = [];
    const follow = (ref: ColumnRef, to: ColumnRef): void => {
      for (const source of this.#resolve(ref)) {
        if (source !== column) sources.push({ source, from: spelledOn(ref.dataset, source), to });
      }
    };

    for (const to of column.spellings) {
      for (const { dataset, column: name, field } of this.#index.of(to.dataset).sourcesOf(to.column)) {
        if (dataset === undefined) this.#ends.add(column);
        else if (!this.#tables.has(dataset)) this.#stop('limit', column);
        else if (name === undefined) this.#stop('no-column-lineage', column);
        else if (field && this.#index.knows({ dataset, column: toV1Path(name) + field }))
          follow({ dataset, column: toV1Path(name) + field }, to);
        else follow({ dataset, column: name }, to);
      }
    }
    for (const member of table.members) {
      for (const original of this.#tables.copiedBy(member)) {
        if (this.#index.of(member.urn).mappedFrom.has(original)) continue;
        const to = spelledOn(member.urn, column);
        follow({ dataset: original, column: to.column }, to);
      }
    }

    const isUnlisted = !column.inSchema && !this.#tables.isReference(table);
    if (isUnlisted) this.#addGap(hasSchema(table) ? 'missing-column' : 'no-schema', table, column);
    // With a sibling go the labels and the lineage that only it held.
    if (hasSchema(table) && this.#tables.neverIngestedIn(table).length > 0)
      this.#addGap('missing-sibling', table, column);
    if (sources.length > 0 && this.#hasUnmappedWriter(table)) this.#addGap('no-column-lineage', table, column);
    if (sources.length === 0 && !this.#ends.has(column)) {
      if (this.#tables.wasCutAt(table)) this.#stop('limit', column);
      // No lineage is to be expected for a column that its table does not have.
      else if (isUnlisted && hasSchema(table)) this.#ends.add(column);
      else if (isBookkeeping(column)) this.#ends.add(column);
      else if (this.#tables.feedersOf(table).length > 0 || isDerived(table)) this.#stop('no-column-lineage', column);
      else this.#ends.add(column);
    }
    // Last, because lineage for some of a struct's fields does not account for the struct.
    for (const to of column.spellings) {
      for (const field of this.#index.of(to.dataset).mappedFieldsOf(to.column)) follow({ ...to, column: field }, to);
    }
    return sources;
  }

  /** A job with no column lineage may fill any column from its inputs, whatever another writer says about its own. */
  #hasUnmappedWriter(table: Table): boolean {
    if (this.#tables.writersOf(table).length === 0) return false;
    return getOrCreate(this.#unmappedWriters, table, () => {
      const mapped = gather(table.members, ({ urn }) => [...this.#index.of(urn).mappedFrom])
        .filter((dataset) => this.#tables.has(dataset))
        .map((dataset) => this.#tables.tableOf(dataset));
      return gather(
        this.#tables
          .writersOf(table)
          .filter((writer) => !table.members.some(({ incoming }) => incoming.columnWriters?.includes(writer))),
        (writer) => this.#tables.datasetsReadBy(writer),
      )
        .map((dataset) => this.#tables.tableOf(dataset))
        .some((input) => this.#tables.feedersOf(table).includes(input) && !mapped.includes(input));
    });
  }

  #stop(kind: ColumnGapKind, column: Column): void {
    this.#ends.add(column);
    this.#addGap(kind, column.table, column);
  }

  #addGap(kind: ColumnGapKind, table: Table, column?: Column): void {
    const gap = getOrCreate(this.#gaps, kind + table.urn, () => ({
      kind,
      table,
      columns: [],
      isPartlyMapped: table.members.some(({ urn }) => this.#index.of(urn).mappedFrom.size > 0),
    }));
    if (column && gap.columns.at(-1) !== column) gap.columns.push(column);
  }
}

function spelledOn(dataset: string, column: Column): ColumnRef {
  return column.spellings.find((spelling) => spelling.dataset === dataset) ?? { dataset, column: column.name };
}
