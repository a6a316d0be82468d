import { FORMER_UPSTREAMS, formerUpstreamsIn, isEmptyLineage } from '../../core/facts/emptied-lineage.ts';
import { type FactUpdate, type Projection, factIfReadable } from '../../core/facts/project.ts';
import type { Gms } from './client.ts';

/** As many as GMS keeps unless told otherwise. */
const EARLIER_VERSIONS = 19;
const HISTORIES = [
  { type: 'dataset', aspect: 'upstreamLineage' },
  { type: 'dataJob', aspect: 'dataJobInputOutput' },
];

/**
 * The fact `formerUpstreams` of each table or job among these whose lineage was emptied. GMS makes no new version of
 * an unchanged aspect, so only an empty lineage that was once something else costs a request, which a hundred share.
 */
export async function formerLineage(
  gms: Gms,
  facts: readonly (FactUpdate & { version?: string })[],
  projection: Projection,
): Promise<FactUpdate[]> {
  const emptied = facts.filter((update) => Number(update.version) > 1 && isEmptyLineage(update));
  const found: FactUpdate[] = [];
  for (const { type, aspect } of HISTORIES) {
    let open = emptied.filter(({ slot }) => slot === aspect);
    for (let back = 1; back <= EARLIER_VERSIONS && open.length > 0; back++) {
      const stored = await gms.getVersions(
        type,
        aspect,
        new Map(open.map(({ holder, version }) => [holder, Number(version) - back])),
      );
      const earlier = new Map(stored.map(({ urn, aspects }) => [urn, aspects.get(aspect)?.value]));
      open = open.filter(({ holder, version }) => {
        const before = factIfReadable(holder, aspect, earlier.get(holder), projection);
        // GMS kept nothing, but a table's lineage holds little else that could have changed. A job's also has outputs.
        if (!before && back === 1 && type === 'dataset')
          found.push({ holder, slot: FORMER_UPSTREAMS, fact: [], edges: [] });
        const former = before && formerUpstreamsIn(before);
        if (former) found.push(former);
        return before && !former && Number(version) - back > 1;
      });
    }
  }
  return found;
}
