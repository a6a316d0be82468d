import { isDataset, tableOrSelf } from '../datahub/urn.ts';
import type { Catalog, CatalogReader } from '../facts/catalog.ts';
import { isIngested } from '../facts/entity.ts';
import { compareText, getOrCreate, reachable, sortedUnique } from '../support/collections.ts';
import { ColumnWalk } from './column-walk.ts';
import { ColumnIndex } from './columns.ts';
import { type Declaration, type PolicyDeclaration, declarationOf } from './declarations.ts';
import { type Input, inputsOf, isFeature } from './inputs.ts';
import { type Table, TableGraph, isDerived } from './tables.ts';
import { type Walk, type WalkLimits, pathToModel, walkUpstream } from './walk.ts';

export async function traceLineage(
  reader: CatalogReader,
  model: string,
  declaredByPolicy: (model: string) => PolicyDeclaration,
  limits: WalkLimits,
): Promise<Lineage> {
  const declared = (urn: string): Declaration => declarationOf(reader, urn, declaredByPolicy(urn));
  const tablesOf = (urn: string): string[] => declared(urn).inputs?.targets.map((target) => target.dataset) ?? [];
  const walk = await walkUpstream(reader, model, tablesOf, limits);
  return reader.settle(() => new Lineage(reader, walk, declared));
}

/** What a model depends on, as the rules see it. */
export class Lineage {
  readonly declaration: Declaration;
  readonly tables: TableGraph;
  readonly inputs: readonly Input[];
  readonly columns: ColumnWalk;
  /** The whole table-level closure. */
  readonly datasets: readonly string[];
  /** The features, jobs and runs between the model and its data. */
  readonly links: readonly string[];
  /** The tables that the model reads itself. */
  readonly direct: readonly Table[];
  /** The tables that can affect the model: those on its column paths, and all upstream of where those are not known. */
  readonly covered: readonly Table[];
  readonly #consumers = new Map<Table, Table[]>();

  constructor(catalog: Catalog, walk: Walk, declared: (model: string) => Declaration) {
    const tables = new TableGraph(catalog, walk);
    const index = new ColumnIndex(catalog, tables);
    this.declaration = declared(walk.model);
    this.tables = tables;
    this.inputs = inputsOf(catalog, tables, index, declared);
    this.columns = new ColumnWalk(tables, index, this.inputs, this.declaration.label);
    this.datasets = sortedUnique([...walk.upstreams.keys()].filter(isDataset));
    this.links = tables.linksFrom(walk.model).slice(1);

    const tablesOf = (inputs: readonly Input[]): Table[] => inputs.map(({ dataset }) => tables.tableOf(dataset));
    const opaque = [
      ...tablesOf(this.inputs.filter(({ origin }) => origin === 'possible')),
      ...this.columns.gaps.map((gap) => gap.table),
    ];
    this.direct = inUrnOrder(tablesOf(this.inputs).flatMap((table) => tables.behindReferences(table)));
    this.covered = inUrnOrder([
      ...tablesOf(this.inputs),
      ...this.direct,
      ...this.columns.columns.map((column) => column.table),
      ...reachable(opaque, (table) => tables.feedersOf(table)),
    ]);
    for (const table of this.covered) {
      for (const feeder of tables.feedersOf(table)) getOrCreate(this.#consumers, feeder, () => []).push(table);
    }
  }

  get features(): string[] {
    return this.links.filter(isFeature);
  }

  /** Tables with no recorded upstream. One whose lineage was never recorded looks the same, so reports name them. */
  get assumedSources(): Table[] {
    const { tables } = this;
    return this.covered.filter(
      (table) =>
        tables.feedersOf(table).length === 0 &&
        !isDerived(table) &&
        table.members.some(isIngested) &&
        !tables.wasCutAt(table),
    );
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
}

function inUrnOrder(tables: Table[]): Table[] {
  return [...new Set(tables)].sort((a, b) => compareText(a.urn, b.urn));
}
