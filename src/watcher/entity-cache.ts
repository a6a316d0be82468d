import { LRUCache } from 'lru-cache';
import { gather } from '../core/support/collections.ts';
import type { State } from '../store/state.ts';
import { type MirroredEntity, readEntities } from '../store/stored-entities.ts';

/** In characters of JSON. With all that is derived from them, the entities take about five times as many bytes. */
const MOST_KEPT = 12_000_000;
/** What an entity costs however little it says. */
const OVERHEAD = 200;

/**
 * The entities that were read last, for the models that share them. It is never told of a change: whoever asks names the
 * edition that Redis has now, so any number of processes can keep one.
 */
export class EntityCache {
  readonly #state: State;
  readonly #kept = new LRUCache<string, MirroredEntity>({
    maxSize: MOST_KEPT,
    sizeCalculation: ({ size }) => size + OVERHEAD,
  });
  readonly #reading = new Map<string, Promise<Map<string, MirroredEntity>>>();

  constructor(state: State) {
    this.#state = state;
  }

  /** Each entity in exactly that edition. One that has changed again meanwhile, or is not loaded, is left out. */
  async get(urns: readonly string[], editions: readonly string[]): Promise<Map<string, MirroredEntity>> {
    const found = new Map<string, MirroredEntity>();
    const missing = new Map<string, string>();
    for (const [i, urn] of urns.entries()) {
      const [kept, edition] = [this.#kept.get(urn), editions[i]];
      if (kept && kept.edition === edition) found.set(urn, kept);
      else if (edition) missing.set(urn, edition);
    }
    if (missing.size === 0) return found;

    // Models that share tables come due together.
    const unasked = [...missing.keys()].filter((urn) => !this.#reading.has(urn));
    if (unasked.length > 0) this.#startReading(unasked);
    const readings = await Promise.all(new Set(gather(missing.keys(), (urn) => this.#reading.get(urn) ?? [])));
    for (const [urn, edition] of missing) {
      const stored = readings.find((reading) => reading.has(urn))?.get(urn);
      if (stored?.edition === edition) found.set(urn, stored);
    }
    return found;
  }

  /** Those that are loaded, as Redis has them now. */
  async read(urns: readonly string[]): Promise<MirroredEntity[]> {
    const entities = await readEntities(this.#state, urns);
    for (const stored of entities) this.#kept.set(stored.entity.urn, stored);
    return entities;
  }

  forget(urn: string): void {
    this.#kept.delete(urn);
  }

  #startReading(urns: readonly string[]): void {
    const reading = this.read(urns)
      .then((entities) => new Map(entities.map((stored) => [stored.entity.urn, stored])))
      .finally(() => {
        for (const urn of urns) this.#reading.delete(urn);
      });
    for (const urn of urns) this.#reading.set(urn, reading);
  }
}
