import { sortedUnique } from '../support/collections.ts';
import { isDataset } from '../urn/urn.ts';
import type { Facts } from './aspects.ts';
import { sourceTablesOf, targetTablesOf } from './column-lineage.ts';
import type { Edge } from './entity.ts';
import type { FactUpdate } from './project.ts';

// A table with no upstreams looks like a source. Where its lineage, or that of the job that wrote it, was overwritten
// with nothing, only the aspect's earlier versions tell. What they named becomes the fact `formerUpstreams`.

export const FORMER_UPSTREAMS = 'formerUpstreams';

type LineageFact = Partial<NonNullable<Facts['upstreamLineage']> & NonNullable<Facts['dataJobInputOutput']>>;

export function holdsLineage(slot: string): boolean {
  return slot === 'upstreamLineage' || slot === 'dataJobInputOutput';
}

/** Whether it is the lineage of a table or job, and names no table that flows into it. */
export function isEmptyLineage(update: FactUpdate): boolean {
  return holdsLineage(update.slot) && update.fact !== undefined && tablesReadIn(update).length === 0;
}

/** What an earlier version of a lineage that is empty now gives. Undefined if that was empty too. */
export function formerUpstreamsIn(earlier: FactUpdate): FactUpdate | undefined {
  const upstreams = tablesReadIn(earlier);
  if (upstreams.length === 0) return undefined;
  const { outputs, columns } = earlier.fact as LineageFact;
  const written = outputs ? sortedUnique([...outputs, ...targetTablesOf(columns)]) : [];
  const edges = written.map((table): Edge => ['formerWriters', table]);
  return { holder: earlier.holder, slot: FORMER_UPSTREAMS, fact: upstreams, edges };
}

function tablesReadIn({ holder, fact = {} }: FactUpdate): string[] {
  const { upstreams = [], inputs = [], columns } = fact as LineageFact;
  return sortedUnique([...upstreams, ...inputs, ...sourceTablesOf(columns)]).filter(
    (urn) => isDataset(urn) && urn !== holder,
  );
}
