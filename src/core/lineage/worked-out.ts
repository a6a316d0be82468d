import type { LabelHint } from '../facts/label-hints.ts';
import { distinctBy, gather, sortedUnique } from '../support/collections.ts';
import { foldPath } from '../urn/field-path.ts';
import type { ColumnRef } from '../urn/urn.ts';
import type { LoggedData } from './logged-data.ts';
import type { NamedTables } from './named-tables.ts';
import { type Target, splitNames } from './written-names.ts';

// The inputs and label that follow from what a training run recorded. These are facts, and can block.

/** How an input came to be known. `possible` means only that the model reads its table. */
export const INPUT_ORIGINS = [
  'policy',
  'property',
  'group',
  'signature',
  'training-frame',
  'feature',
  'job',
  'name',
  'possible',
  'guess',
] as const;
export type InputOrigin = (typeof INPUT_ORIGINS)[number];

export interface ReadColumn extends Target {
  origin: InputOrigin;
}

type IsLabel = (name: string) => boolean;

/** A frame that holds the label was logged by a person, and does not list the inputs. A signature always does. */
export function inputNamesOf({ inputs }: LoggedData, isLabel: IsLabel): LoggedData['inputs'] {
  return inputs?.origin === 'training-frame' && inputs.names.some(isLabel) ? undefined : inputs;
}

/** An input that is no logged column was computed from some, so those stay possible unless every input is found. */
export function inputsFromRun(
  tables: NamedTables,
  data: LoggedData,
  isLabel: IsLabel,
): { reads: ReadColumn[]; isComplete: boolean } {
  const { names = [], origin = 'signature' } = inputNamesOf(data, isLabel) ?? {};
  const placed = gather(data.datasets, ({ table, columns }) => (table === undefined ? [] : { table, columns }));
  const known = gather(placed, ({ table, columns }) =>
    names
      .filter((name) => (columns?.some((each) => isSame(each, name)) ?? true) && tables.has(table, name))
      .map((column): ReadColumn => ({ dataset: table, column, origin })),
  );
  const isComplete = names.length > 0 && names.every((name) => known.some(({ column }) => column === name));
  const possible = gather(isComplete ? [] : placed, ({ table, columns }): ReadColumn[] =>
    columns?.every((column) => tables.has(table, column))
      ? columns
          .filter((column) => !isLabel(column) && !names.some((name) => isSame(name, column)))
          .map((column) => ({ dataset: table, column, origin: 'possible' }))
      : [{ dataset: table, origin: 'possible' }],
  );
  return { reads: distinctBy([...known, ...possible], ({ dataset, column }) => `${dataset} ${column}`), isComplete };
}

/**
 * What is declared for a group was written before this version was trained, and its signature knows better. A column
 * that it adds is an input too. One that it lacks is none, unless some input is computed and may come from it.
 */
export function forThisVersion(
  tables: NamedTables,
  declared: ReadColumn[],
  data: LoggedData,
  isLabel: IsLabel,
): { inputs: ReadColumn[]; leftOut?: Target[] } {
  const { names = [], origin = 'signature' } = inputNamesOf(data, isLabel) ?? {};
  const isNamed = ({ column }: Target): boolean => column !== undefined && names.some((name) => isSame(name, column));
  const isDeclared = ({ dataset, column = '' }: Target): boolean =>
    declared.some(
      (each) =>
        each.column !== undefined &&
        isSame(each.column, column) &&
        tables.distinct([each.dataset, dataset]).length <= 1,
    );
  const undeclared = names.filter(
    (name) => !declared.some(({ column }) => column !== undefined && isSame(column, name)),
  );
  const inDeclaredTables = gather(undeclared, (column) =>
    sortedUnique(declared.map(({ dataset }) => dataset))
      .filter((table) => tables.has(table, column))
      .map((dataset): ReadColumn => ({ dataset, column, origin })),
  );
  const inLoggedTables = inputsFromRun(tables, data, isLabel).reads.filter(
    (read) => read.origin !== 'possible' && !isDeclared(read),
  );
  const added = distinctBy([...inDeclaredTables, ...inLoggedTables], ({ dataset, column }) => `${dataset} ${column}`);
  const isNarrowed = names.length > 0 && undeclared.every((name) => added.some(({ column }) => column === name));
  if (!isNarrowed) return { inputs: [...declared, ...added] };
  const leftOut = declared.filter((target) => !isNamed(target) && target.column !== undefined);
  return { inputs: [...declared.filter(isNamed), ...added], leftOut };
}

/** The column that the run's parameters and tags name, if they agree on one of the tables that the model reads. */
export function labelFromRun(
  tables: NamedTables,
  hints: readonly LabelHint[],
  tablesRead: () => readonly string[],
): ColumnRef | undefined {
  const names = gather(hints, ([, value]) => splitNames(value) ?? []);
  const read = names.length > 0 ? tables.distinct(tablesRead()) : [];
  const found = gather(names, (column) =>
    read.filter((table) => tables.has(table, column)).map((dataset) => ({ dataset, column })),
  );
  const [label, other] = distinctBy(found, ({ dataset, column }) => `${dataset} ${foldPath(column)}`);
  return other ? undefined : label;
}

export function isSame(a: string, b: string): boolean {
  return foldPath(a) === foldPath(b);
}
