import type { ColumnFact } from '../../core/facts/table-facts.ts';
import { compareText } from '../../core/support/collections.ts';
import { PathMatcher, foldPath, toV1Path } from '../../core/urn/field-path.ts';

/** DataHub's class for the native types that every warehouse agrees on. */
const TYPE_CLASSES: [RegExp, string][] = [
  [/^(n?(var)?char(acter)?2?|string|text)$/, 'string'],
  [/^((tiny|small|big)?int(eger)?|long|number|(big)?numeric|decimal|float|double|real)\d*$/, 'number'],
  [/^bool(ean)?$/, 'boolean'],
  [/^date$/, 'date'],
];

/** The paths of a column and of the fields inside it. */
function withFields(columns: readonly ColumnFact[], paths: readonly string[]): Set<string> {
  const schema = PathMatcher.of(columns);
  return new Set(
    [...schema.paths].filter((path) => [path, ...schema.structsAround(path)].some((each) => paths.includes(each))),
  );
}

export function dropped(columns: readonly ColumnFact[], paths: readonly string[]): ColumnFact[] {
  const gone = withFields(columns, paths);
  return columns.filter(({ path }) => !gone.has(path));
}

/** The v1 path that a column has under a new name. A field stays in its struct, whether or not `to` repeats that. */
export function newPathOf(columns: readonly ColumnFact[], path: string, to: string): string {
  const struct = PathMatcher.of(columns).structsAround(path).at(-1);
  const name = toV1Path(to);
  return struct === undefined || foldPath(name).startsWith(`${foldPath(struct)}.`)
    ? name
    : `${toV1Path(struct)}.${name}`;
}

export function renamed(columns: readonly ColumnFact[], paths: readonly string[], to: string): ColumnFact[] {
  const [first = ''] = paths;
  const [was, is] = [toV1Path(first), newPathOf(columns, first, to)];
  const [oldName, newName] = [was, is].map((path) => path.slice(was.lastIndexOf('.') + 1)) as [string, string];
  const moved = withFields(columns, paths);
  const pathOf = (path: string): string => {
    const v1 = is + toV1Path(path).slice(was.length);
    // A v2 path keeps its annotations, where they can be told from the name.
    const own = paths.find((each) => path.startsWith(each) && each.endsWith(oldName));
    const kept = own && own.slice(0, -oldName.length) + newName + path.slice(own.length);
    return kept && toV1Path(kept) === v1 ? kept : v1;
  };
  return columns
    .map((column) => (moved.has(column.path) ? { ...column, path: pathOf(column.path) } : column))
    .sort((a, b) => compareText(a.path, b.path));
}

export function retyped(columns: readonly ColumnFact[], paths: readonly string[], to: string): ColumnFact[] {
  const nameOf = (nativeType = ''): string => /^\w*/.exec(nativeType.toLowerCase())?.[0] ?? '';
  const typeClass = TYPE_CLASSES.find(([names]) => names.test(nameOf(to)))?.[1];
  const structs = columns.filter(({ path, nativeType }) => paths.includes(path) && nameOf(nativeType) !== nameOf(to));
  // What is no longer a struct has no fields.
  const gone = typeClass
    ? withFields(
        columns,
        structs.map(({ path }) => path),
      )
    : new Set<string>();
  return columns.flatMap((column) => {
    if (!paths.includes(column.path)) return gone.has(column.path) ? [] : column;
    return { ...column, type: nameOf(column.nativeType) === nameOf(to) ? column.type : typeClass, nativeType: to };
  });
}
