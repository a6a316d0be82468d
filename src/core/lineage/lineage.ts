import type { Catalog, CatalogReader } from '../facts/catalog.ts';
import { groupsOf, linksOf } from '../facts/model-links.ts';
import { compareText, gather, getOrCreate, reachable, sortedUnique } from '../support/collections.ts';
import { type ColumnRef, isDataset, isModel, tableOrSelf } from '../urn/urn.ts';
import { ColumnWalk } from './column-walk.ts';
import { type Column, ColumnIndex } from './columns.ts';
import { type Declaration, type PolicyDeclaration, declarationOf } from './declarations.ts';
import { type Input, inputsOf, isFeature, isKnown } from './inputs.ts';
import { LabelTrace } from './label.ts';
import { type Table, TableGraph, hasSchema } from './tables.ts';
import { type Relink, type Walk, type WalkLimits, pathToModel, walkUpstream } from './walk.ts';

/** With `assumed`, that is taken for the model's declaration. */
export async function traceLineage(
  reader: CatalogReader,
  model: string,
  declaredByPolicy: (model: string) => PolicyDeclaration,
  limits: WalkLimits,
  assumed?: Declaration,
): Promise<Lineage> {
  const lookUp = (urn: string): Declaration => declarationOf(reader, urn, declaredByPolicy(urn));
  const own = assumed ?? (await reader.settle(() => lookUp(model)));
  const declared = (urn: string): Declaration => (urn === model ? own : lookUp(urn));
  const superseded = supersededRecords(own);
  const relink: Relink = (urn, recorded) => {
    if (isModel(urn)) return sortedUnique([...recorded, ...declaredUpstreams(reader, urn, declared(urn))]);
    return isDataset(urn) || superseded.length === 0 ? recorded : recorded.filter((each) => !superseded.includes(each));
  };
  const walk = await walkUpstream(reader, model, relink, limits);
  const labelWalk = own.label && (await walkUpstream(reader, own.label.dataset, relink, limits));
  return reader.settle(() => new Lineage(reader, walk, declared, labelWalk));
}

function declaredUpstreams(catalog: Catalog, model: string, { inputs, logged }: Declaration): string[] {
  const entity = catalog.entity(model);
  const { features, trainingJobs } = linksOf(entity);
  return [
    ...(inputs ?? logged?.reads ?? []).map(({ dataset }) => dataset),
    ...features,
    ...gather(groupsOf(entity), (group) => linksOf(catalog.entity(group)).features),
    ...trainingJobs,
  ];
}

/** DataHub's records of a run's inputs that add nothing: their table is known, or the model does not read them. */
function supersededRecords({ logged }: Declaration): string[] {
  if (!logged) return [];
  const { datasets, heldOut, isComplete } = logged;
  return [...heldOut, ...datasets.filter(({ table }) => table ?? isComplete).map(({ reference }) => reference)];
}

/** What a model depends on, as the rules see it. */
export class Lineage {
  readonly declaration: Declaration;
  readonly tables: TableGraph;
  readonly inputs: readonly Input[];
  /** The inputs, and those that today's schemas rule out. */
  readonly candidates: readonly Input[];
  readonly index: ColumnIndex;
  readonly columns: ColumnWalk;
  /** Absent while no label is declared. */
  readonly label?: LabelTrace;
  /** The whole table-level closure. */
  readonly datasets: readonly string[];
  /** The features, jobs and runs between the model and its data. */
  readonly links: readonly string[];
  /** The tables that the model reads itself. */
  readonly direct: readonly Table[];
  /** The tables that can affect the model: those on its column paths, and all upstream of where those are not known. */
  readonly covered: readonly Table[];
  readonly #opaque: ReadonlySet<Table>;
  readonly #consumers = new Map<Table, Table[]>();

  constructor(catalog: Catalog, walk: Walk, declared: (model: string) => Declaration, labelWalk?: Walk) {
    const tables = new TableGraph(catalog, walk);
    const index = new ColumnIndex(catalog, tables);
    this.declaration = declared(walk.model);
    this.tables = tables;
    this.candidates = inputsOf(catalog, tables, index, declared);
    this.inputs = this.candidates.filter(({ isRuledOut }) => !isRuledOut);
    this.index = index;
    this.label = labelWalk && this.declaration.label && new LabelTrace(catalog, labelWalk, this.declaration.label);
    this.columns = this.#walk(this.inputs);
    this.datasets = sortedUnique([...walk.upstreams.keys()].filter(isDataset));
    this.links = tables.linksFrom(walk.model).slice(1);

    const tablesOf = (inputs: readonly Input[]): Table[] => inputs.map(({ dataset }) => tables.tableOf(dataset));
    const feedersOf = (table: Table): Table[] => tables.feedersOf(table);
    const unsure = this.columns.gaps.map((gap) => gap.table);
    this.#opaque = reachable(
      [
        ...tablesOf(this.inputs.filter((input) => !isKnown(input))),
        ...gather(unsure, feedersOf),
        ...unsure.filter((table) => !hasSchema(table)),
      ],
      feedersOf,
    );
    this.direct = inUrnOrder(gather(tablesOf(this.inputs), (table) => tables.behindReferences(table)));
    this.covered = inUrnOrder([
      ...tablesOf(this.inputs),
      ...this.direct,
      ...this.columns.columns.map((column) => column.table),
      ...this.#opaque,
    ]);
    for (const table of this.covered) {
      for (const feeder of tables.feedersOf(table)) getOrCreate(this.#consumers, feeder, () => []).push(table);
    }
  }

  /** The inputs but for those in a logged dataset that is tied to no table, which lead nowhere. */
  get inputsInTables(): Input[] {
    return this.inputs.filter(({ dataset }) => !this.tables.isUnresolvedReference(this.tables.tableOf(dataset)));
  }

  get features(): string[] {
    return this.links.filter(isFeature);
  }

  /** Where the walks of the inputs and of the label end. */
  get assumedSources(): Table[] {
    const ends = [
      ...this.covered.filter((table) => this.tables.isAssumedSource(table)),
      ...(this.label?.assumedSources ?? []),
    ];
    return inUrnOrder([...new Map(ends.map((table) => [table.urn, table])).values()]);
  }

  /** The column walk from some of the inputs alone. */
  columnsFrom(inputs: readonly Input[]): ColumnWalk {
    return inputs.length === this.inputs.length ? this.columns : this.#walk(inputs);
  }

  /** Whether a column is on a path to the model, or in a table whose used columns are not known. */
  mayUse(ref: ColumnRef): boolean {
    const columns = gather(this.index.resolve(ref), (column) => [column, ...this.index.nestedWith(column)]);
    return this.#opaque.has(this.tables.tableOf(ref.dataset)) || columns.some((column) => this.columns.has(column));
  }

  /** Whether a column is the label, holds it, or is a part of it. */
  isLabel(column: Column): boolean {
    const { label } = this;
    return label !== undefined && [column, ...this.index.behindReferences(column)].some((each) => label.is(each));
  }

  /** The covered tables that a table flows straight into. */
  consumersOf(table: Table): readonly Table[] {
    return this.#consumers.get(table) ?? [];
  }

  /** To the model. For a table on a column path it follows that path, since a shorter one may carry no used column. */
  pathFrom(urn: string): string[] {
    const shortest = pathToModel(this.tables.walk, urn);
    const column = this.columns.columns.find(({ table, urn: own }) => table.urn === urn && tableOrSelf(own) === urn);
    if (!column) return shortest;
    const byColumn = this.columns
      .trace(column)
      .path.map(tableOrSelf)
      .filter((hop, i, hops) => hop !== hops[i - 1]);
    // Where both pass the same tables, the table walk's path is the fuller one: it names the jobs too.
    return shortest.filter(isDataset).join() === byColumn.filter(isDataset).join() ? shortest : byColumn;
  }

  #walk(inputs: readonly Input[]): ColumnWalk {
    return new ColumnWalk(this.tables, this.index, inputs, (column) => this.isLabel(column));
  }
}

function inUrnOrder(tables: Table[]): Table[] {
  return [...new Set(tables)].sort((a, b) => compareText(a.urn, b.urn));
}
