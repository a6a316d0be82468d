import type { Catalog } from '../facts/catalog.ts';
import type { ColumnLineage, LineageSource } from '../facts/column-lineage.ts';
import type { Entity } from '../facts/entity.ts';
import { Slot, cachedOn } from '../support/cache.ts';
import { compareText, gather, getOrCreate, isSameList } from '../support/collections.ts';
import { PathMatcher, toV1Path } from '../urn/field-path.ts';
import { jobLineageInto, ownLineageOf } from './walk.ts';

interface ColumnSource extends LineageSource {
  /** Where the lineage is that of a struct around the column: the rest of its path, from the dot. */
  field?: string;
}

export const matcherOf = cachedOn(({ facts }: Entity) => PathMatcher.of(facts.schemaMetadata ?? []));

const NO_STRAYS = new PathMatcher([]);

const shared = new Slot<Entity, DatasetColumns>();

/** The columns known under one dataset URN, with the lineage into each. */
export class DatasetColumns {
  readonly #schema: PathMatcher;
  /** Named by lineage or labelled in the UI, but missing from the schema. */
  readonly #strays: PathMatcher;
  /** The lists are those of the entries, which many columns may share. */
  readonly #sources = new Map<string, (readonly LineageSource[])[]>();
  #mappedFields?: Map<string, string[]>;
  /** The datasets that have column lineage into this one. */
  readonly mappedFrom = new Set<string>();

  readonly #byJobs: readonly ColumnLineage[];

  /** Entities never change, so all the models that are given the same ones share one of these. */
  static of(catalog: Catalog, dataset: string): DatasetColumns {
    const [entity, byJobs] = [catalog.entity(dataset), jobLineageInto(catalog, dataset)];
    const known = shared.get(entity);
    if (known && isSameList(known.#byJobs, byJobs)) return known;
    const columns = new DatasetColumns(entity, byJobs);
    shared.set(entity, columns);
    return columns;
  }

  private constructor(entity: Entity, byJobs: readonly ColumnLineage[]) {
    const { facts } = entity;
    const lineages = [...ownLineageOf(entity), ...byJobs];
    this.#byJobs = byJobs;

    this.#schema = matcherOf(entity);
    const named = [
      ...gather(lineages, ({ columns }) => columns),
      ...(facts.editableSchemaMetadata ?? []).map(({ path }) => path),
    ];
    const strays = named.filter((path) => this.#schema.match(path).length === 0);
    this.#strays = strays.length > 0 ? new PathMatcher(strays) : NO_STRAYS;

    for (const { from, columns, sources } of lineages) {
      for (const table of from) this.mappedFrom.add(table);
      for (const path of gather(columns, (column) => this.match(column)))
        getOrCreate(this.#sources, path, () => []).push(sources);
    }
    for (const path of this.#sources.keys()) {
      for (const struct of this.#schema.structsAround(path))
        getOrCreate((this.#mappedFields ??= new Map()), struct, () => []).push(path);
    }
  }

  get schemaPaths(): ReadonlySet<string> {
    return this.#schema.paths;
  }

  get strayPaths(): ReadonlySet<string> {
    return this.#strays.paths;
  }

  match(name: string): string[] {
    const inSchema = this.#schema.match(name);
    return inSchema.length > 0 ? inSchema : this.#strays.matchAllSpellings(name);
  }

  nestedWith(path: string): string[] {
    return [...this.#schema.structsAround(path), ...this.#schema.fieldsOf(path)];
  }

  /** The fields of a struct that have lineage of their own. */
  mappedFieldsOf(path: string): readonly string[] {
    return this.#mappedFields?.get(path) ?? [];
  }

  /** A field with no lineage of its own comes from where the nearest struct around it does. */
  sourcesOf(path: string): readonly ColumnSource[] {
    const own = this.#ownSourcesOf(path);
    const struct = own ? undefined : this.#schema.structsAround(path).findLast((each) => this.#sources.has(each));
    if (struct === undefined) return own ?? [];
    const field = toV1Path(path).slice(toV1Path(struct).length);
    return (this.#ownSourcesOf(struct) ?? []).map((source) => ({ ...source, field }));
  }

  #ownSourcesOf(path: string): readonly LineageSource[] | undefined {
    const lists = this.#sources.get(path);
    if (lists && lists.length > 1) {
      const byKey = new Map(
        gather(lists, (list) => list).map((source) => [`${source.dataset}\n${source.column ?? ''}`, source]),
      );
      lists.splice(
        0,
        lists.length,
        [...byKey].sort(([a], [b]) => compareText(a, b)).map(([, source]) => source),
      );
    }
    return lists?.[0];
  }
}
