import { type Facts, keyAspectOf } from '../../core/facts/aspects.ts';
import { type FactUpdate, reverseEdges } from '../../core/facts/project.ts';
import { haveSameName } from '../../core/facts/siblings.ts';
import { getOrCreate, isRecord, sortedUnique } from '../../core/support/collections.ts';
import { isDataset, isDbt } from '../../core/urn/urn.ts';

/** The aspects on whose arrival GMS pairs siblings. */
export const PAIRING_ASPECTS = ['upstreamLineage', 'subTypes'];

/** A file from dbt's connector has no siblings, because a hook in GMS derives them. This does the same for records. */
export class SiblingHook {
  readonly #links = new Map<string, Set<string>>();

  /** Every dataset on either side of a link. */
  get datasets(): string[] {
    return sortedUnique([...this.#links].flatMap(([urn, others]) => [urn, ...others]));
  }

  /** Told of each aspect that is written or deleted. `aspectOf` gives the dataset's aspects as they are afterwards. */
  note(urn: string, aspectName: string, aspectOf: (name: string) => unknown): void {
    const isErased = aspectName === keyAspectOf('dataset') && aspectOf(aspectName) === undefined;
    if (isErased || aspectName === 'siblings') this.#links.delete(urn);
    const other = PAIRING_ASPECTS.includes(aspectName) ? siblingOf(urn, aspectOf) : undefined;
    if (other === undefined) return;
    getOrCreate(this.#links, urn, () => new Set()).add(other);
    getOrCreate(this.#links, other, () => new Set()).add(urn);
  }

  /** What the links add to these facts. */
  updates(factsOf: (urn: string) => Facts): FactUpdate[] {
    return [...this.#links].flatMap(([holder, others]) => {
      const { key, siblings: listed = [] } = factsOf(holder);
      // A source's table is created, so that dbt can be ingested alone. Any other missing sibling must stay a gap.
      const isMissing = (other: string): boolean =>
        !key && (isDbt(holder) || (factsOf(other).siblings ?? []).includes(holder));
      const siblings = sortedUnique([...listed, ...[...others].filter((other) => !isMissing(other))]);
      if (siblings.length === listed.length) return [];
      return [
        { holder, slot: 'key', fact: true, edges: [] },
        { holder, slot: 'siblings', fact: siblings, edges: reverseEdges(holder, { siblings }) },
      ];
    });
  }
}

/**
 * GMS pairs a dbt source with its one upstream, and any other table with its one upstream in dbt. It thereby also
 * pairs a table with a node that it merely reads, which is left out here: a node has the name of its own table.
 */
function siblingOf(urn: string, aspectOf: (name: string) => unknown): string | undefined {
  const upstreams = listIn(aspectOf('upstreamLineage'), 'upstreams').map((each) =>
    String(isRecord(each) && each['dataset']),
  );
  const [only, ...more] = new Set(isDbt(urn) ? upstreams : upstreams.filter(isDbt));
  if (only === undefined || more.length > 0 || !isDataset(only)) return undefined;
  const isPair = isDbt(urn)
    ? !isDbt(only) && listIn(aspectOf('subTypes'), 'typeNames').some((name) => name === 'Source' || name === 'source')
    : haveSameName(urn, only);
  return isPair ? only : undefined;
}

function listIn(aspect: unknown, field: string): unknown[] {
  const list = isRecord(aspect) ? aspect[field] : undefined;
  return Array.isArray(list) ? list : [];
}
