import type { FactUpdate } from '../../core/facts/project.ts';
import { type ColumnFact, tableFacts } from '../../core/facts/table-facts.ts';
import { sortedUnique } from '../../core/support/collections.ts';
import { fieldEntityPaths, foldPath } from '../../core/urn/field-path.ts';
import type { Gms } from './client.ts';

/** GMS keeps this many versions of an aspect unless told otherwise, the current one among them. */
const KEPT_VERSIONS = 20;

interface History {
  dataset: string;
  /** The current schema's paths. */
  paths: string[];
  /** Its earlier versions, oldest first. */
  versions: number[];
}

/**
 * The fact `otherFieldPaths` of each table whose columns were once spelled another way. A label on a schemaField entity
 * stays under the old path when a connector changes its style or letter case, and GMS cannot list a table's entities.
 */
export async function respelledColumns(
  gms: Gms,
  facts: readonly (FactUpdate & { version?: string })[],
): Promise<FactUpdate[]> {
  const histories = facts.flatMap(({ holder, slot, fact, version }): History[] => {
    const newest = Number(version);
    if (slot !== 'schemaMetadata' || !Array.isArray(fact) || !(newest > 1)) return [];
    const count = Math.min(newest, KEPT_VERSIONS) - 1;
    const versions = Array.from({ length: count }, (_, i) => newest - count + i);
    return [{ dataset: holder, paths: (fact as ColumnFact[]).map(({ path }) => path), versions }];
  });
  const found = new Map<string, string[]>();
  // A change of style shows in the oldest version, so only a table that had one is read any further.
  for (let round = 0, open = histories; open.length > 0; round++) {
    const wanted = new Map(open.map(({ dataset, versions }) => [dataset, versions[round] as number]));
    const stored = await gms.getVersions('dataset', 'schemaMetadata', wanted);
    const earlier = new Map(stored.map(({ urn, aspects }) => [urn, aspects.get('schemaMetadata')?.value]));
    for (const { dataset, paths } of open) {
      const others = otherSpellings(paths, tableFacts.schemaMetadata.safeParse(earlier.get(dataset)).data ?? []);
      if (others.length > 0) found.set(dataset, [...(found.get(dataset) ?? []), ...others]);
    }
    open = open.filter(({ dataset, versions }) => found.has(dataset) && round + 1 < versions.length);
  }
  return [...found].map(([holder, paths]) => otherFieldPaths(holder, paths));
}

export function otherFieldPaths(holder: string, paths: readonly string[]): FactUpdate {
  return { holder, slot: 'otherFieldPaths', fact: sortedUnique(paths), edges: [] };
}

function otherSpellings(paths: readonly string[], earlier: readonly ColumnFact[]): string[] {
  const [usual, folded] = [new Set(paths.flatMap(fieldEntityPaths)), new Set(paths.map(foldPath))];
  return earlier
    .flatMap(({ path }) => fieldEntityPaths(path))
    .filter((path) => !usual.has(path) && folded.has(foldPath(path)));
}
