import type { Catalog } from '../facts/catalog.ts';
import type { Entity } from '../facts/entity.ts';
import { Slot, cachedOn } from '../support/cache.ts';
import { compareText, gather, getOrCreate, isSameList, reachable } from '../support/collections.ts';
import { foldPath, toV1Path } from '../urn/field-path.ts';
import { type ColumnRef, columnUrn } from '../urn/urn.ts';
import { DatasetColumns } from './dataset-columns.ts';
import { type Table, type TableGraph, hasSchema } from './tables.ts';

/** One column, under all its spellings: a column and its namesake on a sibling are the same. */
export interface Column {
  /** Its URN on the warehouse's side, where it has one. */
  urn: string;
  name: string;
  table: Table;
  spellings: ColumnRef[];
  inSchema: boolean;
}

/** The columns that were resolved in a table, by dataset and then by path, for as long as its members' are these. */
const shared = new Slot<Table, { members: DatasetColumns[]; columns: Map<string, Map<string, Column>> }>();

const keyPathsOf = cachedOn(
  ({ facts }: Entity) => new Set(facts.schemaMetadata?.filter(({ isKey }) => isKey).map(({ path }) => path)),
);

const KEY_NAME = /(^|[._])id$/i;

/** The same for one column in two walks, even where no schema settles its spelling. */
export function identityOfColumn({ urn, table, name, inSchema }: Column): string {
  return inSchema ? urn : `${table.urn} ${foldPath(name)}`;
}

/** Resolves the names that lineage and people use to the columns of the tables in a walk. */
export class ColumnIndex {
  readonly #catalog: Catalog;
  readonly #tables: TableGraph;
  readonly #datasets = new Map<string, DatasetColumns>();
  /** By dataset, and then by path. */
  readonly #columns = new Map<string, Map<string, Column>>();

  constructor(catalog: Catalog, tables: TableGraph) {
    this.#catalog = catalog;
    this.#tables = tables;
  }

  of(dataset: string): DatasetColumns {
    return getOrCreate(this.#datasets, dataset, () => DatasetColumns.of(this.#catalog, dataset));
  }

  /** The columns that a name may mean. One that nobody knows is still a column, missing from its schema. */
  resolve({ dataset, column }: ColumnRef): Column[] {
    if (this.of(dataset).schemaPaths.has(column)) return [this.#column({ dataset, column })];
    for (const urn of [dataset, ...this.#tables.tableOf(dataset).members.map((member) => member.urn)]) {
      const paths = this.of(urn).match(column);
      if (paths.length > 0) return [...new Set(paths.map((path) => this.#column({ dataset: urn, column: path })))];
    }
    return [this.#column({ dataset, column })];
  }

  /** Whether a schema has the name, its own or that of a table it copies. With no schema, whether lineage has it. */
  knows({ dataset, column }: ColumnRef): boolean {
    if (this.of(dataset).schemaPaths.has(column)) return true;
    const tables = this.#withOriginals(this.#tables.tableOf(dataset));
    if (!tables.some(hasSchema))
      return tables.some(({ members }) => members.some(({ urn }) => this.of(urn).match(column).length > 0));
    return tables.some((table) => this.resolve({ dataset: table.urn, column }).some((each) => each.inSchema));
  }

  /** A table with no schema to go by is never ruled out. */
  mayHold(ref: ColumnRef): boolean {
    return this.knows(ref) || !this.#withOriginals(this.#tables.tableOf(ref.dataset)).some(hasSchema);
  }

  /** Every column of a table. Without a schema, those that lineage or a table it copies names. */
  columnsOf(table: Table): Column[] {
    const columns = gather(this.#withOriginals(table), (each) =>
      gather(each.members, ({ urn }) => {
        const paths = hasSchema(each) ? this.of(urn).schemaPaths : this.of(urn).strayPaths;
        return gather([...paths], (column) => this.resolve({ dataset: each === table ? urn : table.urn, column }));
      }),
    );
    return [...new Set(columns)];
  }

  /** The structs that a column is in, and the fields that it holds. */
  nestedWith({ spellings }: Column): Column[] {
    return gather(spellings, ({ dataset, column }) =>
      gather(this.of(dataset).nestedWith(column), (path) => this.resolve({ dataset, column: path })),
    );
  }

  /** The column itself or, on MLflow's record of a logged input, its namesakes in the real tables. */
  behindReferences(column: Column): Column[] {
    return gather(this.#tables.behindReferences(column.table), (table) =>
      table === column.table ? column : this.resolve({ dataset: table.urn, column: column.name }),
    );
  }

  isKey({ name, spellings }: Column): boolean {
    return (
      KEY_NAME.test(toV1Path(name)) ||
      spellings.some(({ dataset, column }) => keyPathsOf(this.#catalog.entity(dataset)).has(column))
    );
  }

  #withOriginals(table: Table): Table[] {
    if (hasSchema(table)) return [table];
    const originalsOf = (each: Table): Table[] => (hasSchema(each) ? [] : this.#tables.originalsOf(each));
    return [...reachable([table], originalsOf)];
  }

  #column(start: ColumnRef): Column {
    const known = (this.#columns.get(start.dataset) ?? this.#adopt(start.dataset)).get(start.column);
    if (known) return known;
    const table = this.#tables.tableOf(start.dataset);
    const isAlone = table.members.length === 1 && this.of(start.dataset).schemaPaths.has(start.column);
    const column = isAlone
      ? { urn: columnUrn(start), name: start.column, table, spellings: [start], inSchema: true }
      : this.#joined(start, table);
    for (const { dataset, column: path } of column.spellings) this.#columns.get(dataset)?.set(path, column);
    return column;
  }

  /** Takes over the columns that other models have resolved in the same table. */
  #adopt(dataset: string): Map<string, Column> {
    const table = this.#tables.tableOf(dataset);
    const members = table.members.map(({ urn }) => this.of(urn));
    let known = shared.get(table);
    if (!known || !isSameList(known.members, members))
      shared.set(table, (known = { members, columns: new Map(table.members.map(({ urn }) => [urn, new Map()])) }));
    for (const [urn, columns] of known.columns) this.#columns.set(urn, columns);
    return this.#columns.get(dataset) ?? new Map();
  }

  /** With all its namesakes. */
  #joined(start: ColumnRef, table: Table): Column {
    const found = new Map([[columnUrn(start), start]]);
    for (const spelling of found.values()) {
      for (const namesake of this.#namesakes(spelling, table)) found.set(columnUrn(namesake), namesake);
    }
    const rank = ({ dataset }: ColumnRef): number => table.members.findIndex((member) => member.urn === dataset);
    const isInSchema = ({ dataset, column }: ColumnRef): boolean => this.of(dataset).schemaPaths.has(column);
    const spellings = [...found.values()].sort(
      (a, b) => rank(a) - rank(b) || Number(isInSchema(b)) - Number(isInSchema(a)) || compareText(a.column, b.column),
    );
    const [first = start] = spellings;
    // A warehouse table with no schema of its own has the columns of its sibling.
    const dataset = this.of(table.urn).schemaPaths.size === 0 ? table.urn : first.dataset;
    return {
      urn: columnUrn({ dataset, column: first.column }),
      name: first.column,
      table,
      spellings,
      inSchema: spellings.some(isInSchema),
    };
  }

  /** Only a match that holds both ways counts, so that `Email` and `email` in one table stay two columns. */
  #namesakes(spelling: ColumnRef, table: Table): ColumnRef[] {
    return gather(table.members, ({ urn: dataset }) =>
      this.of(dataset)
        .match(spelling.column)
        .filter((path) => this.of(spelling.dataset).match(path).includes(spelling.column))
        .map((column) => ({ dataset, column })),
    );
  }
}
