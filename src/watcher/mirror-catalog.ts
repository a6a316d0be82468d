import type { Baselines, DatedSchema } from '../core/facts/baselines.ts';
import type { CatalogSource } from '../core/facts/catalog.ts';
import type { Entity } from '../core/facts/entity.ts';
import type { State } from '../store/state.ts';
import { type MirroredEntity, readEntities } from '../store/stored-entities.ts';
import type { EntityCache } from './entity-cache.ts';
import type { Fetcher } from './fetcher.ts';

const MOST_FETCHES = 5;

/** The mirror as a catalog, for one evaluation. It notes the stamp of each entity it hands out, for the commit to check. */
export class MirrorCatalog implements CatalogSource {
  readonly stamps = new Map<string, string>();
  readonly baselines: Baselines;
  readonly #state: State;
  readonly #fetcher: Pick<Fetcher, 'load'>;
  readonly #cache?: EntityCache;
  #atHand = new Map<string, MirroredEntity>();

  constructor(state: State, fetcher: Pick<Fetcher, 'load'>, baselines: Baselines, cache?: EntityCache) {
    this.#state = state;
    this.#fetcher = fetcher;
    this.#cache = cache;
    this.baselines = {
      async schemaAt(dataset, time) {
        const schema = await baselines.schemaAt(dataset, time);
        // It is stored now, and comes with the table's next reading.
        if (schema) cache?.forget(dataset);
        return schema;
      },
      firstSettings: (...question) => baselines.firstSettings(...question),
    };
  }

  /** Gets in one step what the evaluation will probably ask for. Returns whether all of it was still in that edition. */
  async prepare(urns: readonly string[], editions: readonly string[]): Promise<boolean> {
    this.#atHand = (await this.#cache?.get(urns, editions)) ?? this.#atHand;
    return this.#atHand.size === urns.length;
  }

  entityAtHand(urn: string): Entity | undefined {
    const stored = this.#atHand.get(urn);
    if (stored) this.stamps.set(urn, stored.stamp);
    return stored?.entity;
  }

  schemaAtHand(dataset: string, time: number): DatedSchema | undefined {
    return this.#atHand.get(dataset)?.schemaAt(time);
  }

  /** An entity that is not loaded is never handed out as absent. */
  async load(urns: readonly string[]): Promise<Entity[]> {
    const entities: Entity[] = [];
    let wanted = urns;
    for (let fetches = 0; ; fetches++) {
      const loaded = await (this.#cache?.read(wanted) ?? readEntities(this.#state, wanted));
      for (const stored of loaded) {
        this.#atHand.set(stored.entity.urn, stored);
        this.stamps.set(stored.entity.urn, stored.stamp);
        entities.push(stored.entity);
      }
      const found = new Set(loaded.map(({ entity }) => entity.urn));
      wanted = wanted.filter((urn) => !found.has(urn));
      if (wanted.length === 0) return entities;
      if (fetches === MOST_FETCHES) throw new Error(`${wanted[0]} kept changing while it was being loaded`);
      await this.#fetcher.load(wanted);
    }
  }
}
