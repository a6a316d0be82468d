import type { Facts } from '../facts/aspects.ts';
import type { Catalog } from '../facts/catalog.ts';
import type { Entity } from '../facts/entity.ts';
import { labelsIn } from '../facts/labels.ts';
import { cachedOn } from '../support/cache.ts';
import { gather, getOrCreate, groupBy } from '../support/collections.ts';
import { PathMatcher, fieldEntityPaths, foldPath } from '../urn/field-path.ts';
import { type ColumnRef, columnUrn, parseColumnUrn } from '../urn/urn.ts';
import type { Column } from './columns.ts';
import { matcherOf } from './dataset-columns.ts';
import { hasSchema } from './tables.ts';

export function schemaPathsOf(table: Entity): ReadonlySet<string> {
  return matcherOf(table).paths;
}

const otherPathsOf = cachedOn(({ facts }: Entity) => groupBy(facts.otherFieldPaths ?? [], foldPath));

/** The facts of a column's schemaField entities, those under an earlier spelling of its path included. */
export function fieldEntitiesOf(table: Entity, path: string): Facts[] {
  const { columnFacts } = table;
  if (columnFacts.size === 0) return [];
  const isAnotherColumn = (other: string): boolean => other !== path && schemaPathsOf(table).has(other);
  const others = otherPathsOf(table);
  // Where two columns differ in case alone, an entity belongs to the one that it matches best.
  const respelled = (others.get(foldPath(path)) ?? []).filter(
    (other) => !schemaPathsOf(table).has(path) || matcherOf(table).match(other).includes(path),
  );
  return gather(new Set([...fieldEntityPaths(path), ...respelled]), (each) =>
    columnFacts.has(each) && !isAnotherColumn(each) ? (columnFacts.get(each) ?? []) : [],
  );
}

/** The siblings with no schema of their own, which hold a column on the word of one that has. */
export function schemalessHolders({ table, inSchema }: Column): Entity[] {
  return inSchema ? table.members.filter(({ facts }) => !facts.schemaMetadata?.length) : [];
}

/** Gathers a column's labels from every place where DataHub keeps them. */
export class ColumnLabels {
  readonly #catalog: Catalog;
  readonly #direct = new Map<string, Map<string, string[]>>();
  readonly #inherited = new Map<string, Map<string, string[]>>();

  constructor(catalog: Catalog) {
    this.#catalog = catalog;
  }

  of(held: Column): string[] {
    const { spellings, name, table } = held;
    const unlisted = gather(this.#unlistedEntitiesOf(held), (facts) => labelsIn(this.#catalog, facts));
    // Most tables have no labelled column, and this is asked of every column for every model.
    if (!table.members.some(mayLabelColumns)) return unlisted;
    return [
      ...unlisted,
      ...gather(spellings, ({ dataset, column }) => this.inTable(dataset).get(column) ?? []),
      ...gather(
        gather(schemalessHolders(held), (member) => fieldEntitiesOf(member, name)),
        (facts) => labelsIn(this.#catalog, facts),
      ),
    ];
  }

  /** The labels of each labelled column, with those of its logical parent and of the fields it is nested with. */
  inTable(dataset: string): ReadonlyMap<string, string[]> {
    return getOrCreate(this.#inherited, dataset, () => {
      if (!mayLabelColumns(this.#catalog.entity(dataset))) return new Map();
      const labels = new Map([...this.#directIn(dataset)].map(([path, own]) => [path, [...own]]));
      const { facts, columnFacts } = this.#catalog.entity(dataset);
      const mayHaveParents = facts.logicalParent !== undefined || columnFacts.size > 0;
      for (const path of mayHaveParents ? this.#matcher(dataset).paths : []) {
        add(
          labels,
          path,
          gather(
            this.#logicalParentsOf({ dataset, column: path }),
            (parent) => this.#directIn(parent.dataset).get(parent.column) ?? [],
          ),
        );
      }
      return withNesting(labels, this.#matcher(dataset));
    });
  }

  /** With no schema to name them, a table's schemaField entities were not read with it, and are asked for one by one. */
  #unlistedEntitiesOf({ table, spellings, name }: Column): Facts[] {
    if (hasSchema(table) || table.platform === 'mlflow') return [];
    const names = [name, ...spellings.map(({ column }) => column)];
    const paths = new Set(gather(names, (each) => [...fieldEntityPaths(each), foldPath(each).toUpperCase()]));
    return gather(table.members, (member) => [
      ...fieldEntitiesOf(member, name),
      ...[...paths].map((column) => this.#catalog.entity(columnUrn({ dataset: member.urn, column })).facts),
    ]);
  }

  #directIn(dataset: string): Map<string, string[]> {
    return getOrCreate(this.#direct, dataset, () => {
      const table = this.#catalog.entity(dataset);
      const labels = new Map<string, string[]>();
      for (const { path, labels: ingested = [] } of table.facts.schemaMetadata ?? []) {
        add(labels, path, [
          ...ingested,
          ...gather(fieldEntitiesOf(table, path), (facts) => labelsIn(this.#catalog, facts)),
        ]);
      }
      for (const { path, labels: edited = [] } of table.facts.editableSchemaMetadata ?? []) {
        const matches = this.#matcher(dataset).match(path);
        for (const match of matches.length > 0 ? matches : [path]) add(labels, match, edited);
      }
      return labels;
    });
  }

  #logicalParentsOf({ dataset, column }: ColumnRef): ColumnRef[] {
    const table = this.#catalog.entity(dataset);
    const named = gather(fieldEntitiesOf(table, column), (facts) => parseColumnUrn(facts.logicalParent ?? '') ?? []);
    const namesake = table.facts.logicalParent ? [{ dataset: table.facts.logicalParent, column }] : [];
    return gather(named.length > 0 ? named : namesake, (parent) =>
      this.#matcher(parent.dataset)
        .match(parent.column)
        .map((path) => ({ dataset: parent.dataset, column: path })),
    );
  }

  #matcher(dataset: string): PathMatcher {
    return matcherOf(this.#catalog.entity(dataset));
  }
}

const mayLabelColumns = cachedOn(
  ({ facts, columnFacts }: Entity) =>
    facts.editableSchemaMetadata !== undefined ||
    facts.logicalParent !== undefined ||
    columnFacts.size > 0 ||
    (facts.schemaMetadata?.some(({ labels }) => labels) ?? false),
);

function add(labels: Map<string, string[]>, path: string, more: readonly string[]): void {
  if (more.length > 0) getOrCreate(labels, path, () => []).push(...more);
}

/** A struct holds its fields' data, so a label on either counts for both. */
function withNesting(labels: Map<string, string[]>, schema: PathMatcher): Map<string, string[]> {
  if (labels.size === 0) return labels;
  const nested = new Map([...labels].map(([path, own]) => [path, [...own]]));
  for (const path of schema.paths) {
    for (const outer of schema.structsAround(path)) {
      add(nested, outer, labels.get(path) ?? []);
      add(nested, path, labels.get(outer) ?? []);
    }
  }
  return nested;
}
