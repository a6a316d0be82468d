import { PathMatcher, toV1Path } from '../datahub/field-path.ts';
import type { Catalog } from '../facts/catalog.ts';
import { getOrCreate } from '../support/collections.ts';
import { jobLineageInto } from './walk.ts';

/** Where a column comes from. No `column`: the whole table. No `dataset` either: lineage says it has no source. */
export interface ColumnSource {
  dataset?: string;
  column?: string;
  /** Where the lineage is that of a struct around the column: the rest of its path, from the dot. */
  field?: string;
}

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

  constructor(catalog: Catalog, dataset: string) {
    const { facts } = catalog.entity(dataset);
    const lineages = [
      // A table's own lineage may spell its URN in another case.
      ...(facts.upstreamLineage?.columns ?? []).filter(({ to }) => to.toLowerCase() === dataset.toLowerCase()),
      ...jobLineageInto(catalog, dataset),
    ];

    this.#schema = new PathMatcher((facts.schemaMetadata ?? []).map(({ path }) => path));
    this.keyPaths = new Set(facts.schemaMetadata?.filter(({ isKey }) => isKey).map(({ path }) => path));
    const named = [
      ...lineages.flatMap(({ pairs }) => pairs.map(([column]) => column)),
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
    const inside = [...this.#schema.paths].filter((each) => this.#schema.structsAround(each).includes(path));
    return [...this.#schema.structsAround(path), ...inside];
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
