import DataLoader from 'dataloader';
import type { Baselines, DatedSchema } from '../core/facts/baselines.ts';
import type { CatalogSource } from '../core/facts/catalog.ts';
import type { Entity } from '../core/facts/entity.ts';
import { holderOfPoints } from '../core/facts/points.ts';
import { getOrCreate } from '../core/support/collections.ts';
import type { State } from '../store/state.ts';
import { type MirroredEntity, readEntities } from '../store/stored-entities.ts';
import type { EntityCache } from './entity-cache.ts';
import type { Fetcher } from './fetcher.ts';

const MAX_FETCHES = 5;

/** The mirror as a catalog, for one batch of models or one question. It gives each entity as it first read it. */
export class MirrorCatalog implements CatalogSource {
  readonly baselines: Baselines;
  readonly #fetcher: Pick<Fetcher, 'load'>;
  readonly #cache?: EntityCache;
  readonly #held = new Map<string, MirroredEntity>();
  /** What the models of a batch ask for side by side is one read. */
  readonly #reads: DataLoader<string, MirroredEntity | undefined>;
  readonly #loads = new Map<string, Promise<Entity>>();

  constructor(state: State, fetcher: Pick<Fetcher, 'load'>, baselines: Baselines, cache?: EntityCache) {
    this.#fetcher = fetcher;
    this.#cache = cache;
    this.#reads = new DataLoader(
      async (urns) => {
        const entities = await (cache?.read(urns) ?? readEntities(state, urns));
        const byUrn = new Map(entities.map((stored) => [stored.urn, stored]));
        return urns.map((urn) => byUrn.get(urn));
      },
      { cache: false },
    );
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

  /** Gets in one step what the evaluations will probably ask for. */
  async prefetch(urns: Iterable<string>): Promise<void> {
    const missing = [...urns].filter((urn) => !this.#cached(urn));
    for (const stored of (await this.#cache?.read(missing)) ?? []) this.#hold(stored);
  }

  /** The revision at which an entity that was handed out had last changed. */
  stampOf(urn: string): number | undefined {
    return this.#held.get(urn)?.stamp;
  }

  cachedEntity(urn: string): Entity | undefined {
    return this.#cached(urn)?.entity;
  }

  cachedSchema(dataset: string, time: number): DatedSchema | undefined {
    return this.#held.get(dataset)?.schemaAt(time);
  }

  /** An entity that is not loaded is never handed out as absent. */
  load(urns: readonly string[]): Promise<Entity[]> {
    return Promise.all(urns.map((urn) => getOrCreate(this.#loads, urn, () => this.#loadOne(urn))));
  }

  async #loadOne(urn: string): Promise<Entity> {
    const holder = holderOfPoints(urn);
    if (holder === undefined)
      return this.cachedEntity(urn) ?? this.#hold(await this.#readOrFetch(urn, () => true)).entity;
    // Fetching a loaded entity again reads all its points. That changes it, so a gate then starts afresh.
    const { entity } = await this.#readOrFetch(holder, ({ facts }) => !facts.partialPoints || facts.forbidden === true);
    return { ...entity, urn };
  }

  async #readOrFetch(urn: string, isEnough: (entity: Entity) => boolean): Promise<MirroredEntity> {
    for (let fetches = 0; ; fetches++) {
      const stored = await this.#reads.load(urn);
      if (stored && isEnough(stored.entity)) return stored;
      if (fetches === MAX_FETCHES) throw new Error(`${urn} kept changing while it was being loaded`);
      await this.#fetcher.load([urn]);
    }
  }

  #cached(urn: string): MirroredEntity | undefined {
    const held = this.#held.get(urn);
    if (held) return held;
    const cached = this.#cache?.get(urn);
    return cached && this.#hold(cached);
  }

  #hold(stored: MirroredEntity): MirroredEntity {
    return getOrCreate(this.#held, stored.urn, () => stored);
  }
}
