import { type ColumnShape, knownType } from '../../facts/table-facts.ts';
import { groupBy, isSameList, sortedUnique } from '../../support/collections.ts';
import { PathMatcher, toV1Path } from '../../urn/field-path.ts';
import { holdsEveryValue } from './native-types.ts';

export type ChangeKind = 'dropped' | 'renamed' | 'retyped' | 'nullable' | 'untyped';

export interface SchemaChange {
  kind: ChangeKind;
  /** As the earlier schema spells it. */
  path: string;
  /** What happened to it, as a predicate: "was dropped". */
  words: string;
}

/** What became of each earlier column. An added column is no change, and neither is a new spelling of a path. */
export function schemaChanges(before: readonly ColumnShape[], after: readonly ColumnShape[]): SchemaChange[] {
  if (isSameList(before, after, isSameShape)) return [];
  const earlier = new Set(before.map(({ path }) => path));
  const later = groupBy(after, ({ path }) => path);
  // A column that is there under its old name cannot also stand in for one that differs from it in case.
  const unexplained = new PathMatcher([...later.keys()].filter((path) => !earlier.has(path)));
  const successorsOf = ({ path }: ColumnShape): ColumnShape[] =>
    later.get(path) ?? unexplained.match(path).flatMap((each) => later.get(each) ?? []);

  const gone = before.filter((column) => successorsOf(column).length === 0);
  const continued = new Set(before.flatMap(successorsOf));
  const addedByType = groupBy(
    after.filter((column) => !continued.has(column)),
    typeOf,
  );
  const goneByType = groupBy(gone, typeOf);
  const matcher = PathMatcher.of(before);
  // A struct's native type lists its fields, which are columns of their own.
  const structs = new Set(before.flatMap(({ path }) => matcher.structsAround(path)));

  return before.flatMap((column): SchemaChange[] => {
    const { path } = column;
    const successors = successorsOf(column);
    if (successors.length === 0) {
      // A schema records no renames. One column gone and one come, both of one type, is all there is to see of one.
      const twins = addedByType.get(typeOf(column)) ?? [];
      const [twin] = twins.length === 1 && goneByType.get(typeOf(column))?.length === 1 ? twins : [];
      return [
        twin
          ? { kind: 'renamed', path, words: `was dropped, or renamed to ${toV1Path(twin.path)}` }
          : { kind: 'dropped', path, words: 'was dropped' },
      ];
    }
    if (isTyped(column) && !successors.some(isTyped))
      return [{ kind: 'untyped', path, words: 'has no recorded type any more' }];
    const alike = successors.filter((each) =>
      keepsType(structs.has(path) ? { ...column, nativeType: undefined } : column, each),
    );
    if (alike.length === 0) return [{ kind: 'retyped', path, words: describeRetyping(column, successors) }];
    const isLoosened = !column.nullable && alike.every(({ nullable }) => nullable);
    return isLoosened ? [{ kind: 'nullable', path, words: 'became nullable' }] : [];
  });
}

function isSameShape(a: ColumnShape, b: ColumnShape): boolean {
  return a.path === b.path && a.type === b.type && a.nativeType === b.nativeType && a.nullable === b.nullable;
}

function isTyped({ type, nativeType }: ColumnShape): boolean {
  return type !== undefined || knownType(nativeType) !== undefined;
}

function typeOf({ type, nativeType }: ColumnShape): string {
  return `${type} ${nativeType?.toLowerCase()}`;
}

/** A part of a type that a connector did not record cannot be seen to change. */
export function keepsType(before: ColumnShape, after: ColumnShape): boolean {
  // A stored baseline may hold a connector's placeholder.
  const [was, is] = [knownType(before.nativeType), knownType(after.nativeType)];
  if (was && is && was !== is) return holdsEveryValue(was, is);
  return !before.type || !after.type || before.type === after.type;
}

function describeRetyping(before: ColumnShape, after: ColumnShape[]): string {
  const differsNatively =
    before.nativeType && after.every(({ nativeType }) => nativeType && nativeType !== before.nativeType);
  const nameOf = ({ type, nativeType }: ColumnShape): string => (differsNatively ? nativeType : type) ?? 'unknown';
  return `changed type from ${nameOf(before)} to ${sortedUnique(after.map(nameOf)).join(' or ')}`;
}
