import { getOrCreate, groupBy } from '../support/collections.ts';

/** `[version=2.0].[type=struct].address.[type=string].zip` is `address.zip`. A v1 path stays as it is. */
export function toV1Path(path: string): string {
  if (!path.startsWith('[version=')) return path;
  return path.replace(/\[(?:version|type|key)=[^[\]]*(?:\[[^[\]]*\][^[\]]*)*\]\.?/g, '').replace(/\.$/, '');
}

export function foldPath(path: string): string {
  return toV1Path(path).toLowerCase();
}

/** The paths under which a column's schemaField entity may stand: its own, its v1 path, or that lower-cased by lineage. */
export function fieldEntityPaths(path: string): string[] {
  const folded = foldPath(path);
  return folded === path ? [path] : [...new Set([path, toV1Path(path), folded])];
}

const PLAIN_TYPES = ['string', 'number', 'boolean', 'date', 'time', 'enum'];
/** Some connectors class these as text, and still list the fields inside them. */
const NESTED_NATIVE_TYPE = /json|variant|struct|record|object|nested|tuple|row|map|array|super/i;

/** Finds a name among column paths: exactly, else by v1 path, else case-folded. Every equally good match is returned. */
export class PathMatcher {
  readonly paths: ReadonlySet<string>;
  #folded?: Map<string, string[]>;
  /** How many parts the known paths have. */
  #depths?: Set<number>;
  #fields?: Map<string, string[]>;
  /** The columns whose type can hold no fields. */
  readonly #plain?: ReadonlySet<string>;

  constructor(paths: Iterable<string>, plain?: Iterable<string>) {
    this.paths = new Set(paths);
    this.#plain = plain && new Set(plain);
  }

  /** For a schema, whose types tell a struct from a plain column that shares the start of another's name. */
  static of(columns: readonly { path: string; type?: string; nativeType?: string }[]): PathMatcher {
    const paths = columns.map(({ path }) => path);
    if (!paths.some((path) => path.includes('.'))) return new PathMatcher(paths);
    const plain = columns.filter(
      ({ type = '', nativeType = '' }) => PLAIN_TYPES.includes(type) && !NESTED_NATIVE_TYPE.test(nativeType),
    );
    return new PathMatcher(
      paths,
      plain.map(({ path }) => path),
    );
  }

  /** Most names match exactly, and never need it. */
  get #byFolded(): Map<string, string[]> {
    return (this.#folded ??= groupBy(this.paths, foldPath));
  }

  match(name: string): string[] {
    if (this.paths.has(name)) return [name];
    const folded = this.matchAllSpellings(name);
    const sameCase = folded.filter((path) => toV1Path(path) === toV1Path(name));
    return sameCase.length > 0 ? sameCase : folded;
  }

  /** The structs that a field is in. A dot alone is no proof of nesting: the outer name must be known, and not as a plain column. */
  structsAround(path: string): string[] {
    if (!path.includes('.')) return [];
    const parts = toV1Path(path).split('.');
    if (parts.length === 1) return [];
    // Trying every prefix would take quadratic time on a long name.
    const depths = (this.#depths ??= new Set([...this.#byFolded.keys()].map((known) => known.split('.').length)));
    return parts
      .slice(1)
      .flatMap((_, i) => (depths.has(i + 1) ? this.match(parts.slice(0, i + 1).join('.')) : []))
      .filter((outer) => !this.#plain?.has(outer));
  }

  /** The fields that a struct holds, at any depth. */
  fieldsOf(struct: string): readonly string[] {
    if (!this.#fields) {
      this.#fields = new Map();
      for (const path of this.paths)
        for (const outer of this.structsAround(path)) getOrCreate(this.#fields, outer, () => []).push(path);
    }
    return this.#fields.get(struct) ?? [];
  }

  /** For paths that no schema vouches for, where an exact match does not show that the others are different columns. */
  matchAllSpellings(name: string): string[] {
    return this.#byFolded.get(foldPath(name)) ?? [];
  }
}
