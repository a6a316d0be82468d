import type { ChangeLog } from '../model/records.ts';
import { referencesIn } from '../model/relationships.ts';
import { deletesEntity } from './search.ts';

export interface Edge {
  source: string;
  relationship: string;
  destination: string;
  /** The aspect of the source that declares it. */
  aspect: string;
}

/** Edges between entities. A soft delete leaves them alone. */
export class GraphIndex {
  readonly #edgesByEnd = new Map<string, Set<Edge>>();

  apply(event: ChangeLog): void {
    const { entityUrn: source, aspectName: aspect } = event;
    // A hard delete takes incoming edges too, although the aspects that declared them still stand.
    const stale = deletesEntity(event)
      ? this.#touching(source)
      : this.edges(source, 'source').filter((edge) => edge.aspect === aspect);
    for (const edge of stale) {
      for (const end of [edge.source, edge.destination]) this.#edgesByEnd.get(end)?.delete(edge);
    }
    for (const { relationship, destination } of referencesIn(aspect, event.aspect)) {
      const edge = { source, relationship, destination, aspect };
      for (const end of [source, destination])
        this.#edgesByEnd.set(end, (this.#edgesByEnd.get(end) ?? new Set<Edge>()).add(edge));
    }
  }

  edges(urn: string, end: 'source' | 'destination'): Edge[] {
    return this.#touching(urn).filter((edge) => edge[end] === urn);
  }

  #touching(urn: string): Edge[] {
    return [...(this.#edgesByEnd.get(urn) ?? [])];
  }
}
