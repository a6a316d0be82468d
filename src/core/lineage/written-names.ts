import type { Catalog } from '../facts/catalog.ts';
import { isIngested } from '../facts/entity.ts';
import { parsePythonLiteral } from '../support/python-literal.ts';
import { listSome, parseJson } from '../support/text.ts';
import { type Reference, candidateUrns, parseReference } from '../urn/reference.ts';
import { columnUrn, environmentOf, shortName } from '../urn/urn.ts';
import { NamedTables } from './named-tables.ts';

/** A table, or one of its columns. */
export interface Target {
  dataset: string;
  column?: string;
}

export function urnOf({ dataset, column }: Target): string {
  return column === undefined ? dataset : columnUrn({ dataset, column });
}

/** A name in a declaration. `partial` leaves out its platform, its table's leading parts or its whole table. */
export type WrittenName = Reference | { partial: string };

export const NAME_FORMS = 'a column or table, such as platform:name#column, name#column or a URN';

export function parseName(written: string): WrittenName | undefined {
  const text = written.trim();
  const isPartial = /^[^:#,;[\]{}'"\n]*(#[^#\n]+)?$/.test(text) && /[\p{L}\d]/u.test(text);
  return parseReference(text) ?? (isPartial ? { partial: text } : undefined);
}

/** Unity Catalog's connector JSON-quotes every tag. */
export function unquoted(written: string): string {
  const value = written.startsWith('"') ? parseJson(written) : undefined;
  return typeof value === 'string' ? value : written;
}

/** One name, names with commas between, or a list in JSON or as Python prints it. Undefined for a broken list. */
export function splitNames(written: string): string[] | undefined {
  // A tuple, a set and a pandas index print much as a list does.
  const text = unquoted(written.trim())
    .trim()
    .replace(/^Index\((\[.*\]),\s*dtype=.*\)$/s, '$1')
    .replace(/^[({](\s*['"][^]*)[)}]$/, '[$1]');
  const list = parsePythonLiteral(text);
  if (Array.isArray(list) && list.every((item) => typeof item === 'string')) return list;

  const inner = text.startsWith('[') ? /^\[([^[\]]*)\]$/.exec(text)?.[1] : text;
  // The commas inside a URN's parentheses part nothing.
  const names = inner?.match(/(?:\((?:[^()]|\([^()]*\))*\)|[^,;\r\n])+/g) ?? [];
  const trimmed = names.map((name) => name.trim().replace(/^['"‘“](.*)['"’”]$/s, '$1')).filter(Boolean);
  return trimmed.length > 0 ? trimmed : undefined;
}

export function resolveReference(catalog: Catalog, reference: Reference, environment = 'PROD'): Target {
  const candidates = candidateUrns(reference, environment);
  const isKnown = (urn: string): boolean => isIngested(catalog.entity(urn)) || catalog.aliasesOf(urn).length > 0;
  const dataset = candidates.find(isKnown) ?? candidates[0] ?? '';
  return { dataset, column: reference.column };
}

/** Works out what the names in one model's declaration mean. Each result is a target, or why there is none. */
export class NameResolver {
  readonly #catalog: Catalog;
  readonly #model: string;
  readonly #tables: NamedTables;
  readonly #tablesRead: () => readonly string[];
  /** The tables of the names so far, the latest last. */
  readonly #named: string[] = [];

  /** `tablesRead` are those in which a column is looked for when the declaration names no table that has it. */
  constructor(catalog: Catalog, model: string, tablesRead: () => readonly string[]) {
    this.#catalog = catalog;
    this.#model = model;
    this.#tables = new NamedTables(catalog, model);
    this.#tablesRead = tablesRead;
  }

  input(name: WrittenName): Target | string {
    const target = this.#resolve(name, false);
    if (typeof target !== 'string') this.#named.push(target.dataset);
    return target;
  }

  /** To be asked after the inputs. */
  label(name: WrittenName): Required<Target> | string {
    const target = this.#resolve(name, true);
    if (typeof target === 'string') return target;
    const { dataset, column } = target;
    return column === undefined ? `${shortName(dataset)} is a table, and a label is a column` : { dataset, column };
  }

  #resolve(name: WrittenName, isLabel: boolean): Target | string {
    if (!('partial' in name)) return resolveReference(this.#catalog, name, environmentOf(this.#model));
    const { partial } = name;
    const [table = '', column] = partial.split('#').map((part) => part.trim());
    if (column !== undefined && table !== '') return this.#inTableNamed(table, column) ?? `there is no table ${table}`;

    const dot = table.lastIndexOf('.');
    const found =
      this.#inTablesRead(column ?? table, isLabel) ??
      (column === undefined && !isLabel ? this.#inTableNamed(table) : undefined) ??
      (dot > 0 ? this.#inTableNamed(table.slice(0, dot), table.slice(dot + 1)) : undefined);
    return (
      found ?? `${partial} is ${isLabel ? '' : 'no table, and '}no column of a table that the model is known to read`
    );
  }

  #inTablesRead(column: string, isLabel: boolean): Target | string | undefined {
    const holding = (tables: readonly string[]): string[] =>
      this.#tables.distinct(tables).filter((table) => this.#tables.has(table, column));
    // `orders#total, tax` is how reports list the columns of one table.
    const [latest] = isLabel ? [] : holding(this.#named.slice(-1));
    if (latest) return { dataset: latest, column };
    const declared = holding(this.#named);
    return oneOf(declared.length > 0 ? declared : holding(this.#tablesRead()), column, column);
  }

  #inTableNamed(name: string, column?: string): Target | string | undefined {
    const named = this.#tables.named(name);
    const holding = named.filter((table) => column !== undefined && this.#tables.has(table, column));
    return oneOf(this.#tables.likeliest(holding.length > 0 ? holding : named), name, column);
  }
}

function oneOf(tables: readonly string[], written: string, column?: string): Target | string | undefined {
  if (tables.length > 1)
    return `${written} could be ${column === written ? 'in ' : ''}${listSome(tables.map(shortName), 5, ' or ')}`;
  return tables[0] === undefined ? undefined : { dataset: tables[0], column };
}
