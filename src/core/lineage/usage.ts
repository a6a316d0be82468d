import type { Catalog } from '../facts/catalog.ts';
import type { ColumnShape } from '../facts/table-facts.ts';
import { gather, reachable } from '../support/collections.ts';
import { PathMatcher } from '../urn/field-path.ts';
import { type ColumnRef, columnUrn, nameOf, tableOrSelf } from '../urn/urn.ts';
import type { ColumnWalk } from './column-walk.ts';
import { type Column, identityOfColumn } from './columns.ts';
import { signatureOf } from './declarations.ts';
import { type Input, isFeature, isKnown } from './inputs.ts';
import type { Lineage } from './lineage.ts';
import type { Table } from './tables.ts';
import { pathToModel } from './walk.ts';

/** A column that the model is known to use, with the way from there to the model; or one that it may use. */
export type Use = { column: Column; subject: string; way: string[] } | 'possible';

/** Which columns of an earlier schema some inputs use. A dropped column is in no schema now, so walks alone cannot say. */
export class Usage {
  readonly known: ColumnWalk;
  /** Every real table that can affect the inputs. */
  readonly tables: readonly Table[];
  readonly #lineage: Lineage;
  readonly #signature: string[];
  readonly #all: ColumnWalk;
  /** The inputs that stand for a whole table, or for a column that it no longer has. */
  readonly #looseReads = new Map<Table, Input[]>();
  readonly #upstreamOfAGap: Set<Table>;
  /** The columns that no schema has any more, as the first of the siblings to lose each named it. */
  readonly #gone = new Map<string, Column>();

  constructor(catalog: Catalog, lineage: Lineage, candidates: readonly Input[]) {
    const { tables } = lineage;
    const inputs = candidates.filter(({ isRuledOut }) => !isRuledOut);
    const all = lineage.columnsFrom(inputs);
    this.known = inputs.every(isKnown) ? all : lineage.columnsFrom(inputs.filter(isKnown));
    this.#lineage = lineage;
    this.#signature = signatureOf(catalog, tables.walk.model);
    this.#all = all;
    for (const input of candidates.filter(({ column, isRuledOut }) => column === undefined || isRuledOut)) {
      const read = tables.tableOf(input.dataset);
      // A logged input with a schema of its own lists the columns that were read, and the walk follows those.
      if (tables.isReference(read) && read.members.some(({ facts }) => facts.schemaMetadata?.length)) continue;
      for (const table of tables.behindReferences(read))
        this.#looseReads.set(table, [...(this.#looseReads.get(table) ?? []), input]);
    }
    const feedersOf = (table: Table): Table[] => tables.feedersOf(table);
    this.#upstreamOfAGap = reachable(
      gather(all.gaps, ({ table }) => feedersOf(table)),
      feedersOf,
    );
    this.tables = [
      ...new Set([...this.#looseReads.keys(), ...all.columns.map(({ table }) => table), ...this.#upstreamOfAGap]),
    ].filter((table) => !tables.isReference(table));
  }

  /** How each of the columns that a dataset once had is used, if at all. */
  of(dataset: string, earlier: readonly ColumnShape[]): (path: string, isGone: boolean) => Use | undefined {
    const table = this.#lineage.tables.tableOf(dataset);
    const schema = PathMatcher.of(earlier);
    const byPath = (walk: ColumnWalk): Map<string, Column> => {
      const pathsOf = (column: Column): string[] => gather(walk.namesOf(column), (name) => schema.match(name));
      const columns = walk.columns.filter((column) => column.table === table);
      return new Map(gather(columns, (column) => pathsOf(column).map((path) => [path, column])));
    };
    const [known, possible] = [byPath(this.known), byPath(this.#all)];
    const reads = this.#looseReads.get(table) ?? [];

    return (path, isGone) => {
      const withStructs = [path, ...schema.structsAround(path)];
      const [walked] = gather(withStructs, (each) => known.get(each) ?? []);
      if (walked) return this.#useOf({ dataset, column: path }, isGone, this.known.trace(walked).path, walked);
      const named = reads.find((input) => this.#names(input, { dataset, column: path }, schema));
      if (named)
        return this.#useOf({ dataset, column: path }, isGone, [
          columnUrn({ dataset: named.dataset, column: path }),
          ...pathToModel(this.#lineage.tables.walk, named.reader),
        ]);
      const mayBeUsed = reads.some((input) => !isKnown(input)) || this.#upstreamOfAGap.has(table);
      return mayBeUsed || withStructs.some((each) => possible.has(each)) ? 'possible' : undefined;
    };
  }

  /** A declared table meant every column but the label. A feature or signature was matched by name while the column was there. */
  #names(input: Input, ref: ColumnRef, schema: PathMatcher): boolean {
    if (input.column !== undefined) return schema.match(input.column).includes(ref.column);
    if (isKnown(input)) return !this.#lineage.index.resolve(ref).some((column) => this.#lineage.isLabel(column));
    const names = isFeature(input.reader) ? [nameOf(input.reader), ...this.#signature] : this.#signature;
    return names.some((name) => schema.match(name).includes(ref.column));
  }

  #useOf(ref: ColumnRef, isGone: boolean, onwards: string[], walked?: Column): Use {
    const [named] = this.#lineage.index.resolve(ref) as [Column];
    const { table } = named;
    const column = named.inSchema ? named : this.#sameOnEverySibling(named, ref.dataset, walked);
    // A dropped column's name may now lead only to its namesake on a sibling, or to a column in another case.
    const goesByOldName = ref.dataset === table.urn || (!column.inSchema && tableOrSelf(column.urn) !== table.urn);
    const subject = isGone && goesByOldName ? columnUrn({ dataset: table.urn, column: ref.column }) : column.urn;
    return { column, subject, way: [subject, ...onwards.slice(onwards.indexOf(subject) + 1)] };
  }

  /** With no schema left to join them, each sibling's name for a column resolves to a column of its own. */
  #sameOnEverySibling(column: Column, dataset: string, walked?: Column): Column {
    const identity = identityOfColumn(column);
    const earlier = dataset === column.table.urn ? undefined : this.#gone.get(identity);
    const same = earlier ?? (walked && identityOfColumn(walked) === identity ? walked : column);
    this.#gone.set(identity, same);
    return same;
  }
}
