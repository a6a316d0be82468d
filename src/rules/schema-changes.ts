import { PathMatcher, toV1Path } from '../datahub/field-path.ts';
import type { ColumnShape } from '../facts/table-facts.ts';
import { groupBy, sortedUnique } from '../support/collections.ts';

export type ChangeKind = 'dropped' | 'renamed' | 'retyped' | 'nullable';

export interface SchemaChange {
  kind: ChangeKind;
  /** As the earlier schema spells it. */
  path: string;
  /** What happened to it, as a predicate: "was dropped". */
  words: string;
}

/** What became of each earlier column. An added column is no change, and neither is a new spelling of a path. */
export function schemaChanges(before: readonly ColumnShape[], after: readonly ColumnShape[]): SchemaChange[] {
  const earlier = new Set(before.map(({ path }) => path));
  const later = groupBy(after, ({ path }) => path);
  // A column that is there under its old name cannot also stand in for one that differs from it in case.
  const unexplained = new PathMatcher([...later.keys()].filter((path) => !earlier.has(path)));
  const successorsOf = ({ path }: ColumnShape): ColumnShape[] =>
    later.get(path) ?? unexplained.match(path).flatMap((each) => later.get(each) ?? []);

  const gone = before.filter((column) => successorsOf(column).length === 0);
  const continued = new Set(before.flatMap(successorsOf));
  const added = after.filter((column) => !continued.has(column));

  return before.flatMap((column): SchemaChange[] => {
    const { path } = column;
    const successors = successorsOf(column);
    if (successors.length === 0) {
      const twin = onlyTwinOf(column, gone, added);
      return [
        twin
          ? { kind: 'renamed', path, words: `was dropped, or renamed to ${toV1Path(twin.path)}` }
          : { kind: 'dropped', path, words: 'was dropped' },
      ];
    }
    const alike = successors.filter((each) => keepsType(column, each));
    if (alike.length === 0) return [{ kind: 'retyped', path, words: describeRetyping(column, successors) }];
    const isLoosened = !column.nullable && alike.every(({ nullable }) => nullable);
    return isLoosened ? [{ kind: 'nullable', path, words: 'became nullable' }] : [];
  });
}

/** A schema records no renames. One column gone and one come, both of one type, is all there is to see of one. */
function onlyTwinOf(column: ColumnShape, gone: ColumnShape[], added: ColumnShape[]): ColumnShape | undefined {
  const [twin, ...others] = added.filter((each) => keepsType(column, each));
  return twin && others.length === 0 && gone.filter((each) => keepsType(each, twin)).length === 1 ? twin : undefined;
}

/** A type that a connector did not record cannot be seen to change. */
function keepsType(before: ColumnShape, after: ColumnShape): boolean {
  if (before.type && after.type && before.type !== after.type) return false;
  // A struct's native type lists its fields, which are columns of their own.
  if (!before.nativeType || !after.nativeType || before.type === 'record') return true;
  const [was, is] = [partsOf(before.nativeType), partsOf(after.nativeType)];
  return was.rest === is.rest && was.size <= is.size;
}

/** `VARCHAR(50)` to `VARCHAR(100)` changes no value; `NUMBER(10,0)` to `NUMBER(10,2)` may. */
function partsOf(nativeType: string): { size: number; rest: string } {
  const plain = nativeType.toLowerCase().replace(/\s+/g, '');
  const [, name, size, more] = /^(\w+)\((\d+)(,\d+)?\)$/.exec(plain) ?? [];
  return size === undefined ? { size: 0, rest: plain } : { size: Number(size), rest: `${name}(${more ?? ''})` };
}

function describeRetyping(before: ColumnShape, after: ColumnShape[]): string {
  const differsNatively =
    before.nativeType && after.every(({ nativeType }) => nativeType && nativeType !== before.nativeType);
  const nameOf = ({ type, nativeType }: ColumnShape): string => (differsNatively ? nativeType : type) ?? 'unknown';
  return `changed type from ${nameOf(before)} to ${sortedUnique(after.map(nameOf)).join(' or ')}`;
}
