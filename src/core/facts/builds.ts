import { gather, nonEmpty } from '../support/collections.ts';
import { isDbt } from '../urn/urn.ts';
import type { FactUpdate } from './project.ts';

// dbt's connector adds a run for each node at each build. The run repeats the node's upstreams of that day, so it is
// no lineage, but its success is a write. Two aspects say so between them: one names the node and one has the result.
// Neither part is kept on the run. They are joined into the node's `operation`, so old builds cost nothing.

const NODES = 'builtNodes';
export const RUN_EVENT = 'dataProcessInstanceRunEvent';

/** Splits a run's outputs into the part that names the dbt nodes it built, and the rest. */
export function splitOutputs(run: string, outputs: readonly string[]): { others?: string[]; parts: FactUpdate[] } {
  const nodes = outputs.filter(isDbt);
  return {
    others: nonEmpty(outputs.filter((output) => !isDbt(output))),
    parts: nodes.length > 0 ? [{ holder: run, slot: NODES, fact: nodes, edges: [] }] : [],
  };
}

export function isBuildPart({ slot }: FactUpdate): boolean {
  return slot === NODES || slot === RUN_EVENT;
}

export function writeAt(node: string, time: number): FactUpdate {
  return { holder: node, slot: 'operation', fact: time, edges: [], rank: time, recordedAt: time };
}

/** The same updates, with a write for each successful build in place of its parts. */
export function withBuildsAsWrites(updates: readonly FactUpdate[]): FactUpdate[] {
  const nodesByRun = nodesByRunIn(updates);
  return gather(updates, (update) => {
    if (!isBuildPart(update)) return update;
    const nodes = update.slot === RUN_EVENT ? nodesByRun.get(update.holder) : undefined;
    return (nodes ?? []).map((node) => writeAt(node, update.fact as number));
  });
}

export function nodesByRunIn(updates: readonly FactUpdate[]): Map<string, string[]> {
  return new Map(updates.filter(({ slot }) => slot === NODES).map(({ holder, fact }) => [holder, fact as string[]]));
}
