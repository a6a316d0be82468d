import { type ColumnShape, tableFacts } from '../../core/facts/table-facts.ts';
import { compareText, getOrCreate } from '../../core/support/collections.ts';
import { foldPath } from '../../core/urn/field-path.ts';
import { platformOf } from '../../core/urn/urn.ts';
import { Gms } from '../../datahub/gms/client.ts';

/** Every dataset's column names, a table at a time. */
export type Schemas = () => AsyncIterable<{ urn: string; paths: readonly string[] }>;

/** Which tables have some columns. It reads every schema once, and keeps only the names that were asked for. */
export class ColumnSearch {
  readonly #tablesByColumn = new Map<string, Set<string>>();

  static async open(schemas: Schemas, names: readonly string[]): Promise<ColumnSearch> {
    const search = new ColumnSearch();
    const wanted = new Set(names.map(foldPath));
    if (wanted.size === 0) return search;
    for await (const { urn, paths } of schemas()) {
      if (platformOf(urn) === 'mlflow') continue;
      for (const name of paths.map(foldPath).filter((path) => wanted.has(path)))
        getOrCreate(search.#tablesByColumn, name, () => new Set()).add(urn);
    }
    return search;
  }

  /** The tables that have any of the names, those with the most first. */
  ranked(names: readonly string[]): { urn: string; count: number }[] {
    const counts = new Map<string, number>();
    for (const name of names)
      for (const urn of this.#tablesByColumn.get(foldPath(name)) ?? []) counts.set(urn, (counts.get(urn) ?? 0) + 1);
    return [...counts]
      .map(([urn, count]) => ({ urn, count }))
      .sort((a, b) => b.count - a.count || compareText(a.urn, b.urn));
  }

  withAll(names: readonly string[]): string[] {
    return this.ranked(names).flatMap(({ urn, count }) => (count === names.length ? urn : []));
  }
}

export async function* schemasIn(gms: Gms): ReturnType<Schemas> {
  for await (const { entities } of gms.list('dataset', 'schemaMetadata'))
    for (const { urn, aspects } of entities)
      yield { urn, paths: pathsIn(tableFacts.schemaMetadata.safeParse(aspects.get('schemaMetadata')?.value).data) };
}

export function pathsIn(columns: readonly ColumnShape[] = []): string[] {
  return columns.map(({ path }) => path);
}
