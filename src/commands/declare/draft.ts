import type { Catalog } from '../../core/facts/catalog.ts';
import { isRemoved } from '../../core/facts/entity.ts';
import { stemOfName } from '../../core/facts/table-names.ts';
import { type Guesses, leftOverColumns, loggedLabel } from '../../core/lineage/guesses.ts';
import type { Lineage } from '../../core/lineage/lineage.ts';
import type { LoggedData } from '../../core/lineage/logged-data.ts';
import { NamedTables } from '../../core/lineage/named-tables.ts';
import { type InputOrigin, isSame } from '../../core/lineage/worked-out.ts';
import { type Target, splitNames, urnOf } from '../../core/lineage/written-names.ts';
import { gather, sortedUnique } from '../../core/support/collections.ts';
import { listSome } from '../../core/support/text.ts';
import { nameOf, shortName } from '../../core/urn/urn.ts';
import type { ColumnSearch } from '../common/column-search.ts';

// The best inputs and label for one version, with the reason, or the candidates where there is no best.

const MAX_CANDIDATES = 5;

export interface DraftPart {
  /** `known` is declared or recorded already. Nothing is chosen where it is `ambiguous` or `unknown`. */
  status: 'known' | 'guess' | 'ambiguous' | 'unknown';
  reason: string;
  /** Columns, or whole tables. */
  urns: string[];
  /** What could stand in the place of `urns`, the likeliest first. */
  candidates: string[][];
  /** No candidate is right as it stands: each lacks an input, or holds the label. */
  needsEditing?: true;
}

/** What the gate has for a version. */
export interface Evidence {
  model: string;
  lineage: Lineage;
  guesses: Guesses;
  data: LoggedData;
}

const KNOWN_BY: Partial<Record<InputOrigin | 'run', string>> = {
  policy: 'declared in the policy',
  property: 'declared on the version',
  group: 'declared on the registered model',
  signature: 'in the signature, and in the table that the run logged',
  'training-frame': "in autolog's training frame, and in the table that the run logged",
  run: 'named by a parameter or tag of the run',
};

/** The column names whose tables a draft may have to search for. */
export function namesToSearch({ lineage, data }: Evidence): string[] {
  const { inputs, logged, label } = lineage.declaration;
  if (label && (inputs ?? logged?.isComplete)) return [];
  return [...(data.inputs?.names ?? []), ...loggedColumns(data), ...hintedNames(data)];
}

export function draftOf(
  catalog: Catalog,
  evidence: Evidence,
  search: ColumnSearch,
): Record<'inputs' | 'label', DraftPart> {
  const drafter = new Drafter(catalog, evidence, search);
  const { part: inputs, targets } = drafter.inputs();
  return { inputs, label: drafter.label(targets) };
}

function loggedColumns({ datasets }: LoggedData): string[] {
  return [...new Set(gather(datasets, ({ columns = [] }) => columns))];
}

function hintedNames({ labelHints }: LoggedData): string[] {
  return sortedUnique(gather(labelHints, ([, value]) => splitNames(value) ?? []));
}

function chosen(status: 'known' | 'guess', reason: string, targets: readonly Target[]): DraftPart {
  return { status, reason, urns: [...new Set(targets.map(urnOf))], candidates: [] };
}

function open(reason: string, candidates: readonly (readonly Target[])[] = []): DraftPart {
  const some = candidates.slice(0, MAX_CANDIDATES).map((targets) => targets.map(urnOf));
  return { status: some.length > 0 ? 'ambiguous' : 'unknown', reason, urns: [], candidates: some };
}

class Drafter {
  readonly #catalog: Catalog;
  readonly #evidence: Evidence;
  readonly #search: ColumnSearch;
  readonly #tables: NamedTables;

  constructor(catalog: Catalog, evidence: Evidence, search: ColumnSearch) {
    this.#catalog = catalog;
    this.#evidence = evidence;
    this.#search = search;
    this.#tables = new NamedTables(catalog, evidence.model);
  }

  inputs(): { part: DraftPart; targets: readonly Target[] } {
    const { lineage, guesses, data } = this.#evidence;
    const pick = (
      status: 'known' | 'guess',
      reason: string,
      targets: readonly Target[],
    ): ReturnType<Drafter['inputs']> => ({
      part: chosen(status, reason, targets),
      targets,
    });
    const { inputs } = lineage;
    const origins = [...new Set(inputs.map(({ origin }) => origin))];
    if (inputs.length > 0 && inputs.length === lineage.inputsInTables.length && !origins.includes('possible')) {
      const reasons = origins.map((origin) => KNOWN_BY[origin]);
      // A declaration would take the place of features and jobs, which stay current by themselves.
      return reasons.includes(undefined)
        ? { part: chosen('known', 'its features, job or signature say what it reads', []), targets: inputs }
        : pick('known', reasons.join('; '), inputs);
    }
    if (guesses.inputs) return pick('guess', guesses.inputs.reason, guesses.inputs.targets);

    const names = data.inputs?.names;
    const columns = names ?? loggedColumns(data);
    if (columns.length === 0) {
      const read = lineage.direct.filter((table) => !lineage.tables.isUnresolvedReference(table));
      const whole = read.map(({ urn }) => ({ dataset: urn }));
      return { part: open('nothing names the columns that it reads', whole.length > 0 ? [whole] : []), targets: [] };
    }

    const { tables, reason } = this.#tablesWith(columns, names ? 'the inputs' : 'the logged columns');
    const [table] = tables;
    const inputsIn = (dataset: string): Target[] =>
      columns
        .filter((column) => names ?? !(this.#tables.isKey(dataset, column) || this.#isLabel(column)))
        .filter((column) => this.#tables.has(dataset, column))
        .map((column) => ({ dataset, column }));
    if (table === undefined)
      return { part: { ...this.#withoutTable(columns, inputsIn), needsEditing: true }, targets: [] };
    const needsEditing = (!names && !columns.some((column) => this.#isLabel(column))) || undefined;
    if (tables.length > 1) return { part: { ...open(reason, tables.map(inputsIn)), needsEditing }, targets: [] };
    if (names) return pick('guess', reason, inputsIn(table));
    // The label is among the logged columns, and as an input it would be a leak.
    return !needsEditing
      ? pick(
          'guess',
          `it has no signature; these are the logged columns but for keys and the label, and ${reason}`,
          inputsIn(table),
        )
      : {
          part: {
            ...open('it has no signature, so take the label out of these logged columns', [inputsIn(table)]),
            needsEditing: true,
          },
          targets: [],
        };
  }

  label(inputs: readonly Target[]): DraftPart {
    const { lineage, guesses, data } = this.#evidence;
    const { label, labelOrigin = 'run' } = lineage.declaration;
    if (label) return chosen('known', KNOWN_BY[labelOrigin] ?? '', [label]);
    const guess = loggedLabel(this.#tables, data, inputs) ?? guesses.label;
    if (guess) return chosen('guess', guess.reason, [guess]);

    const read = this.#tables.distinct(inputs.map(({ dataset }) => dataset));
    const hinted = hintedNames(data);
    const names = hinted.length > 0 ? hinted : leftOverColumns(this.#tables, data, inputs, read);
    const found = gather(names, (column) => {
      const holding = read.filter((table) => this.#tables.has(table, column));
      return (holding.length > 0 ? holding : this.#live(this.#search.withAll([column]))).map((dataset) => ({
        dataset,
        column,
      }));
    });
    const source =
      hinted.length > 0
        ? `the run's ${data.labelHints[0]?.[0]} is`
        : 'neither an input nor a key, of the logged columns, is';
    if (names.length === 1 && found.length === 1)
      return chosen('guess', `${source} ${names[0]}, and only this table has such a column`, found);
    return names.length === 0
      ? open('nothing names it; log it as the run parameter target')
      : open(
          `${source} ${listSome(names)}, which ${found.length > 0 ? 'could be any of these' : 'no table has'}`,
          found.map((each) => [each]),
        );
  }

  #isLabel(column: string): boolean {
    const { lineage, data } = this.#evidence;
    return [lineage.declaration.label?.column, ...hintedNames(data)].some(
      (name) => name !== undefined && isSame(name, column),
    );
  }

  /** Each further piece of evidence is used only to choose among the tables that are left. */
  #tablesWith(columns: readonly string[], what: string): { tables: string[]; reason: string } {
    const { data, lineage } = this.#evidence;
    const stems = gather(data.datasets, ({ name, sources }) => [name, ...sources]).map(stemOfName);
    const logged = loggedColumns(data);
    const tieBreakers: [string, (table: string) => boolean][] = [
      [
        'is linked to the model',
        (table) => lineage.direct.some(({ members }) => members.some(({ urn }) => urn === table)),
      ],
      ['has every logged column', (table) => this.#tables.hasAll(table, logged)],
      ['is named like the logged data', (table) => stems.includes(stemOfName(nameOf(table)))],
    ];
    let tables = this.#live(this.#search.withAll(columns));
    let more = '';
    for (const [words, holds] of tieBreakers) {
      const fewer = tables.filter(holds);
      if (fewer.length > 0 && fewer.length < tables.length) [tables, more] = [fewer, `${more} and ${words}`];
    }
    const subject = tables.length === 1 ? `only ${shortName(tables[0] ?? '')} has` : `${tables.length} tables have`;
    return { tables, reason: `${subject} all ${what}${tables.length === 1 ? more : ''}` };
  }

  /** A part of the inputs is no declaration, since what is left out would never be checked. */
  #withoutTable(columns: readonly string[], inputsIn: (table: string) => Target[]): DraftPart {
    const nearest = this.#search
      .ranked(columns)
      .slice(0, 4 * MAX_CANDIDATES)
      .map(({ urn }) => urn);
    const tables = [...new Set(gather(nearest, (urn) => this.#live([urn])))];
    const [best] = tables;
    if (best === undefined) return open(`no table has ${listSome(columns, 5)}`);
    const lacking = columns.filter((column) => !this.#tables.has(best, column));
    const reason = `no table has all its columns: the nearest lacks ${listSome(lacking, 5)}; add what those come from`;
    return open(
      reason,
      tables
        .slice(0, 3)
        .map(inputsIn)
        .filter((targets) => targets.length > 0),
    );
  }

  #live(datasets: readonly string[]): string[] {
    const tables = this.#tables.distinct(datasets).filter((urn) => !isRemoved(this.#catalog.entity(urn)));
    return this.#tables.likeliest(tables);
  }
}
