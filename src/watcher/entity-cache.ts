import { LRUCache } from 'lru-cache';
import type { Revisions } from '../store/batches.ts';
import type { State } from '../store/state.ts';
import { type MirroredEntity, readEntities } from '../store/stored-entities.ts';

/** In characters as stored. With all that is derived from them, the entities take about fifteen times as many bytes. */
const MAX_SIZE = 2_000_000;
/** What an entity costs however little it says. */
const OVERHEAD = 100;
/** How many of the entities that found no room are remembered by name. */
const MAX_CANDIDATES = 1000;

/** The entities that were read last, for the models that share them. It is as current as the revisions that it was last given. */
export class EntityCache {
  readonly #state: State;
  readonly #cached = new LRUCache<string, MirroredEntity>({
    maxSize: MAX_SIZE,
    sizeCalculation: ({ size }) => size + OVERHEAD,
  });
  readonly #candidates = new LRUCache<string, true>({ max: MAX_CANDIDATES });
  #revision?: number;

  constructor(state: State) {
    this.#state = state;
  }

  /** Undefined until it has been given any. */
  get revision(): number | undefined {
    return this.#revision;
  }

  /** They must start no later than `revision`. */
  evict({ upTo, changed, refreshed }: Revisions): void {
    if (!changed) this.#cached.clear();
    for (const [urn, revision] of changed ?? []) {
      if ((this.#cached.peek(urn)?.readAt ?? Infinity) < revision) this.#cached.delete(urn);
    }
    for (const urn of refreshed) this.#cached.delete(urn);
    this.#revision = Math.max(this.#revision ?? 0, upTo);
  }

  get(urn: string): MirroredEntity | undefined {
    return this.#cached.get(urn);
  }

  /** Those that are loaded, as Redis has them now. */
  async read(urns: readonly string[]): Promise<MirroredEntity[]> {
    const entities = await readEntities(this.#state, urns);
    // A reading that an eviction has overtaken would never be evicted.
    for (const stored of entities)
      if (stored.readAt >= (this.#revision ?? 0) && this.#admits(stored)) this.#cached.set(stored.urn, stored);
    return entities;
  }

  forget(urn: string): void {
    this.#cached.delete(urn);
  }

  /**
   * Once the cache is full, an entity must be read twice in a short time. In a large estate most are not, and one that
   * is kept until the next pushes it out costs the garbage collector more than reading it again would.
   */
  #admits({ urn, size }: MirroredEntity): boolean {
    if (this.#cached.calculatedSize + size + OVERHEAD <= MAX_SIZE || this.#candidates.delete(urn)) return true;
    this.#candidates.set(urn, true);
    return false;
  }
}
