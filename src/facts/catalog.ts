import { type Entity, assembleEntity } from './entity.ts';

/** Where facts come from: metadata files, a live GMS or the Redis mirror. */
export interface CatalogSource {
  /** One entity for every URN, known to DataHub or not. Rejects when it cannot tell: a failed read is not an absence. */
  load(urns: readonly string[]): Promise<Entity[]>;
}

/** What walks and rules read through. Asking for an entity, present or absent, subscribes the model to it. */
export interface Catalog {
  entity(urn: string): Entity;
}

/** Lets plain synchronous code read a remote catalog in batches, and remembers what it read. */
export class CatalogReader implements Catalog {
  readonly #source: CatalogSource;
  readonly #loaded = new Map<string, Entity>();
  readonly #missed = new Set<string>();

  constructor(source: CatalogSource) {
    this.#source = source;
  }

  get entitiesRead(): Entity[] {
    return [...this.#loaded.values()];
  }

  entity(urn: string): Entity {
    const entity = this.#loaded.get(urn);
    if (!entity) this.#missed.add(urn);
    return entity ?? assembleEntity(urn);
  }

  /**
   * Runs `compute` until it asks for nothing that is not loaded. A run that met a blank entity is thrown away,
   * so `compute` must keep nothing from one run to the next.
   */
  async settle<T>(compute: () => T): Promise<T> {
    for (;;) {
      const result = compute();
      if (this.#missed.size === 0) return result;
      const urns = [...this.#missed];
      this.#missed.clear();
      for (const entity of await this.#source.load(urns)) this.#loaded.set(entity.urn, entity);
      const omitted = urns.find((urn) => !this.#loaded.has(urn));
      if (omitted !== undefined) throw new Error(`The catalog source gave no answer for ${omitted}`);
    }
  }
}
