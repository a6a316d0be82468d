import type { Catalog } from '../facts/catalog.ts';
import { isRemoved } from '../facts/entity.ts';
import { groupsOf } from '../facts/model-links.ts';
import { compareVersions } from '../facts/versions.ts';
import { byNumbersInName, gather, sortedUnique } from '../support/collections.ts';
import { listSome } from '../support/text.ts';
import { type ColumnRef, listByTable, shortName } from '../urn/urn.ts';
import type { Declaration } from './declarations.ts';
import type { LoggedData } from './logged-data.ts';
import { NamedTables } from './named-tables.ts';
import { type ReadColumn, forThisVersion, isSame, labelFromRun } from './worked-out.ts';
import { type Target, urnOf } from './written-names.ts';

// What is likely where nothing is declared or recorded. A guess can warn, and neither blocks nor passes.

/** So that a group's old versions cost nothing. */
const MAX_EARLIER_VERSIONS = 10;

export interface Guesses {
  /** `reason` completes "This is a guess: ...". */
  inputs?: { targets: Target[]; reason: string };
  label?: ColumnRef & { reason: string };
}

interface Known {
  declaration: Declaration;
  /** From any source, features and jobs included. */
  inputsInTables: readonly ReadColumn[];
}

/** Reads only what a name leads to, so that the watcher and a check from scratch guess alike. */
export function guessesFor(
  catalog: Catalog,
  model: string,
  { declaration, inputsInTables: all }: Known,
  declared: (model: string) => Declaration,
  data: LoggedData,
): Guesses {
  const tables = new NamedTables(catalog, model);
  const known = all.filter(({ origin }) => origin !== 'possible');
  const fromEarlier = <T>(pick: (earlier: Declaration) => T | undefined): { found: T; reason: string } | undefined => {
    for (const urn of earlierVersionsOf(catalog, model)) {
      const found = pick(declared(urn));
      if (found) return { found, reason: `the earlier version ${shortName(urn)} declares it` };
    }
    return undefined;
  };
  const earlierInputs = (): Guesses['inputs'] => {
    const earlier = fromEarlier(({ inputs }) => inputs);
    return (
      earlier && { targets: forThisVersion(tables, earlier.found, data, () => false).inputs, reason: earlier.reason }
    );
  };
  const earlierLabel = (): Guesses['label'] => {
    const earlier = fromEarlier(({ label, labelOrigin }) => (labelOrigin === 'run' ? undefined : label));
    return earlier && { ...earlier.found, reason: earlier.reason };
  };

  const inputs = known.length > 0 ? undefined : (inputsOfQuery(tables, data) ?? earlierInputs());
  const read = inputs?.targets ?? known;
  if (declaration.label || (read.length === 0 && all.length === 0)) return { inputs };
  return { inputs, label: loggedLabel(tables, data, read) ?? earlierLabel() };
}

/** A query can rename and compute columns, so the same name in one of its tables proves nothing. */
function inputsOfQuery(tables: NamedTables, data: LoggedData): Guesses['inputs'] {
  const joined = tablesOfQuery(tables, data);
  const names = data.inputs?.names ?? [];
  const targets = gather(names, (column) =>
    joined.filter((table) => tables.has(table, column)).map((dataset) => ({ dataset, column })),
  );
  const isComplete = names.length > 0 && names.every((name) => targets.some(({ column }) => column === name));
  const reason = `the logged query reads ${listSome(joined.map(shortName))}, and each input is named like a column there`;
  return isComplete ? { targets, reason } : undefined;
}

/** Those that the sources name, where a source names several and each name has one meaning. */
export function tablesOfQuery(tables: NamedTables, { datasets }: LoggedData): string[] {
  const names = gather(datasets, ({ table, sources }) => (table === undefined && sources.length > 1 ? sources : []));
  const meanings = names.map((name) => tables.likeliest(tables.named(name)));
  return sortedUnique(meanings.filter((some) => some.length === 1).flat());
}

/** What the run's parameters name in a table that is itself a guess, else the one logged column that is left over. */
export function loggedLabel(tables: NamedTables, data: LoggedData, inputs: readonly Target[]): Guesses['label'] {
  const read = tables.distinct([
    ...inputs.map(({ dataset }) => dataset),
    ...gather(data.datasets, ({ table }) => table ?? []),
    ...tablesOfQuery(tables, data),
  ]);
  const named = labelFromRun(tables, data.labelHints, () => read);
  if (named) return { ...named, reason: `the run's ${data.labelHints[0]?.[0]} names a column of that name` };

  const [column, ...others] = leftOverColumns(tables, data, inputs, read);
  const [dataset, ...more] = column === undefined ? [] : read.filter((table) => tables.has(table, column));
  if (column === undefined || dataset === undefined || others.length + more.length > 0) return undefined;
  return { dataset, column, reason: 'it is the one logged column that is neither an input nor a key' };
}

/** The logged columns that are neither inputs nor keys. None while the inputs are not known column by column. */
export function leftOverColumns(
  tables: NamedTables,
  data: LoggedData,
  inputs: readonly Target[],
  read: readonly string[],
): string[] {
  const names = data.inputs?.names ?? gather(inputs, ({ column }) => column ?? []);
  if (names.length === 0) return [];
  return sortedUnique(gather(data.datasets, ({ columns = [] }) => columns)).filter(
    (column) => !names.some((name) => isSame(name, column)) && !read.some((table) => tables.isKey(table, column)),
  );
}

/** Nearest first. An archived version, or one that MLflow has deleted, declared no less for that. */
function earlierVersionsOf(catalog: Catalog, model: string): string[] {
  const self = catalog.entity(model);
  const members = gather(groupsOf(self), (group) => catalog.entity(group).incoming.members ?? []).sort(byNumbersInName);
  const nearby =
    members.length <= MAX_EARLIER_VERSIONS
      ? members
      : members.slice(0, members.indexOf(model)).slice(-MAX_EARLIER_VERSIONS);
  return nearby
    .map((urn) => catalog.entity(urn))
    .filter((other) => !isRemoved(other) && compareVersions(other, self) < 0)
    .sort((a, b) => compareVersions(b, a))
    .map(({ urn }) => urn);
}

/** The declaration as it would be if the guesses were right. */
export function withGuesses(declaration: Declaration, { inputs, label }: Guesses): Declaration {
  const guessed = [...(inputs?.targets ?? []), ...(declaration.leftOut ?? [])].map(
    ({ dataset, column }): ReadColumn => ({ dataset, column, origin: 'guess' }),
  );
  return {
    ...declaration,
    ...(guessed.length > 0 && { inputs: [...(declaration.inputs ?? []), ...guessed], logged: undefined }),
    ...(label && { label: { dataset: label.dataset, column: label.column }, labelOrigin: 'guess' }),
  };
}

export function describeTargets(targets: readonly Target[]): string {
  return listByTable(targets.map(urnOf));
}
