import type { Catalog } from '../facts/catalog.ts';
import { type Entity, isIngested, isRemoved } from '../facts/entity.ts';
import { allUrnsOf } from '../facts/siblings.ts';
import { nameLookup, partsOfName } from '../facts/table-names.ts';
import { cachedOn } from '../support/cache.ts';
import { compareText, gather, sortedUnique } from '../support/collections.ts';
import { foldPath } from '../urn/field-path.ts';
import { environmentOf, isDbt, nameOf, platformOf } from '../urn/urn.ts';
import { trainingTimeOf } from './training-time.ts';

/** Finds the tables that a partial name means, and their columns, as one model knew them. */
export class NamedTables {
  readonly #catalog: Catalog;
  readonly #model: string;

  constructor(catalog: Catalog, model: string) {
    this.#catalog = catalog;
    this.#model = model;
  }

  /** The tables whose name is this one in any letter case, or ends in it. */
  named(name: string): string[] {
    const wanted = partsOfName(name);
    if (wanted.length === 0) return [];
    const fits = (urn: string): boolean => partsOfName(nameOf(urn)).slice(-wanted.length).join() === wanted.join();
    return this.distinct((this.#catalog.entity(nameLookup(name)).incoming.namesakes ?? []).filter(fits));
  }

  /** One URN for each real table among these datasets, the warehouse's where there is one. */
  distinct(datasets: readonly string[]): string[] {
    const real = datasets.filter((urn) => platformOf(urn) !== 'mlflow' && isIngested(this.#catalog.entity(urn)));
    const tables = sortedUnique(real.map((urn) => this.#mainUrnOf(urn)));
    // DataHub links a dbt node to its table a moment after it stores the node.
    const inWarehouse = new Set(tables.filter((urn) => !isDbt(urn)).map((urn) => nameOf(urn).toLowerCase()));
    return tables.filter((urn) => !isDbt(urn) || !inWarehouse.has(nameOf(urn).toLowerCase()));
  }

  /** A table in another environment, or a deleted one, is meant only if no other fits. */
  likeliest(tables: readonly string[]): string[] {
    const environment = environmentOf(this.#model) ?? 'PROD';
    const rankOf = (urn: string): number =>
      2 * Number(environmentOf(urn) !== environment) + Number(isRemoved(this.#catalog.entity(urn)));
    const best = Math.min(...tables.map(rankOf));
    return tables.filter((urn) => rankOf(urn) === best);
  }

  hasAll(table: string, columns: readonly string[]): boolean {
    return columns.every((column) => this.has(table, column));
  }

  /** Now, or when the model was trained: a column that has been dropped since must not hide its table. */
  has(table: string, column: string): boolean {
    const members = this.#membersOf(table);
    const folded = foldPath(column);
    return (
      members.some((member) => foldedPathsOf(member).has(folded)) ||
      gather(members, (member) => this.#pathsAtTraining(member)).some((path) => foldPath(path) === folded)
    );
  }

  /** It is a key by its schema or by its name, and so is there to join on. */
  isKey(table: string, column: string): boolean {
    const isThis = (path: string): boolean => foldPath(path) === foldPath(column);
    return (
      /(^|[._])(id|key|uuid)$/i.test(column) ||
      this.#membersOf(table).some(({ facts }) => facts.schemaMetadata?.some(({ path, isKey }) => isKey && isThis(path)))
    );
  }

  #membersOf(table: string): Entity[] {
    return [...allUrnsOf(this.#catalog, table)].map((urn) => this.#catalog.entity(urn));
  }

  #mainUrnOf(dataset: string): string {
    const rankOf = (member: Entity): number => Number(isDbt(member.urn)) + 2 * Number(!isIngested(member));
    const [main] = this.#membersOf(dataset).sort((a, b) => rankOf(a) - rankOf(b) || compareText(a.urn, b.urn));
    return main?.urn ?? dataset;
  }

  #pathsAtTraining({ urn, recordedAt }: Entity): string[] {
    const trainedAt = trainingTimeOf(this.#catalog, this.#model, Infinity)?.time ?? Infinity;
    if (trainedAt >= (recordedAt.get('schemaMetadata') ?? 0)) return [];
    return this.#catalog.schemaAt(urn, trainedAt)?.columns.map(({ path }) => path) ?? [];
  }
}

const foldedPathsOf = cachedOn(({ facts }: Entity) => new Set(facts.schemaMetadata?.map(({ path }) => foldPath(path))));
