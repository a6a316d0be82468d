import { PathMatcher, toV1Path } from '../datahub/field-path.ts';
import type { Catalog } from '../facts/catalog.ts';
import type { Entity } from '../facts/entity.ts';
import type { ColumnLineage } from '../facts/lineage-facts.ts';
import { gather, getOrCreate, isSameList } from '../support/collections.ts';
import { jobLineageInto } from './walk.ts';

/** Where a column comes from. No `column`: the whole table. No `dataset` either: lineage says it has no source. */
interface ColumnSource {
  dataset?: string;
  column?: string;
  /** Where the lineage is that of a struct around the column: the rest of its path, from the dot. */
  field?: string;
}

const shared = new WeakMap<Entity, DatasetColumns>();

/** The columns known under one dataset URN, with the lineage into each. */
export class DatasetColumns {
  readonly #schema: PathMatcher;
  /** Named by lineage or labelled in the UI, but missing from the schema. */
  readonly #strays: PathMatcher;
  readonly #sources = new Map<string, ColumnSource[]>();
  readonly #mappedFields = new Map<string, string[]>();
  /** The datasets that have column lineage into this one. */
  readonly mappedFrom = new Set<string>();
  readonly keyPaths: ReadonlySet<string>;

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

  private constructor({ urn: dataset, facts }: Entity, byJobs: readonly ColumnLineage[]) {
    // A table's own lineage may spell its URN in another case.
    const isOwn = ({ to }: ColumnLineage): boolean => to === dataset || to.toLowerCase() === dataset.toLowerCase();
    const lineages = [...(facts.upstreamLineage?.columns ?? []).filter(isOwn), ...byJobs];
    this.#byJobs = byJobs;

    this.#schema = PathMatcher.of(facts.schemaMetadata ?? []);
    this.keyPaths = new Set(facts.schemaMetadata?.filter(({ isKey }) => isKey).map(({ path }) => path));
    const named = [
      ...gather(lineages, ({ pairs }) => pairs.map(([column]) => column)),
      ...(facts.editableSchemaMetadata ?? []).map(({ path }) => path),
    ];
    this.#strays = new PathMatcher(named.filter((path) => this.#schema.match(path).length === 0));

    for (const { from, pairs } of lineages) {
      if (from) this.mappedFrom.add(from);
      for (const [to, column] of pairs) {
        for (const path of this.match(to)) getOrCreate(this.#sources, path, () => []).push({ dataset: from, column });
      }
    }
    for (const path of this.#sources.keys()) {
      for (const struct of this.#schema.structsAround(path))
        getOrCreate(this.#mappedFields, struct, () => []).push(path);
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
    return this.#mappedFields.get(path) ?? [];
  }

  /** A field with no lineage of its own comes from where the nearest struct around it does. */
  sourcesOf(path: string): readonly ColumnSource[] {
    const own = this.#sources.get(path);
    const struct = own ? undefined : this.#schema.structsAround(path).findLast((each) => this.#sources.has(each));
    if (struct === undefined) return own ?? [];
    const field = toV1Path(path).slice(toV1Path(struct).length);
    return (this.#sources.get(struct) ?? []).map((source) => ({ ...source, field }));
  }
}
