import { compareText, getOrCreate } from '../support/collections.ts';
import { isDataset, isModel } from '../urn/urn.ts';
import type { Baselines } from './baselines.ts';
import type { CatalogSource } from './catalog.ts';
import { type Edge, type Entity, assembleEntity } from './entity.ts';
import { nameEdgesOf } from './letter-case.ts';
import type { FactUpdate } from './project.ts';

/** Facts in memory, with their reverse edges. */
export class FactStore implements CatalogSource {
  readonly baselines: Baselines;
  readonly #slots = new Map<string, Map<string, FactUpdate>>();
  readonly #incoming = new Map<string, Map<string, Edge>>();
  readonly #assembled = new Map<string, Entity>();

  constructor(baselines: Baselines) {
    this.baselines = baselines;
  }

  put(update: FactUpdate): void {
    const slots = getOrCreate(this.#slots, update.holder, () => new Map<string, FactUpdate>());
    const stored = slots.get(update.slot);
    if (update.rank !== undefined && update.rank <= (stored?.rank ?? -Infinity)) return;
    for (const [kind, target] of stored?.edges ?? []) this.#incoming.get(target)?.delete(kind + update.holder);
    for (const [kind, target] of update.edges) {
      getOrCreate(this.#incoming, target, () => new Map()).set(kind + update.holder, [kind, update.holder]);
    }
    if (update.slot === 'key' && isDataset(update.holder)) this.indexName(update.holder);
    slots.set(update.slot, update);
    this.#assembled.delete(update.holder);
    for (const [, target] of [...(stored?.edges ?? []), ...update.edges]) this.#assembled.delete(target);
  }

  /** Lets a dataset be found by its name. */
  indexName(dataset: string): void {
    for (const [kind, target] of nameEdgesOf(dataset)) {
      getOrCreate(this.#incoming, target, () => new Map()).set(kind + dataset, [kind, dataset]);
      this.#assembled.delete(target);
    }
  }

  entity(urn: string): Entity {
    return getOrCreate(this.#assembled, urn, () => this.#assemble(urn));
  }

  /** Also one of our own, which no entity shows. */
  factIn(urn: string, slot: string): unknown {
    return this.#slots.get(urn)?.get(slot)?.fact;
  }

  #assemble(urn: string): Entity {
    const slots = [...(this.#slots.get(urn)?.values() ?? [])];
    return assembleEntity(
      urn,
      slots.map(({ slot, fact, recordedAt }) => [slot, fact, recordedAt]),
      this.#incoming.get(urn)?.values(),
    );
  }

  load(urns: readonly string[]): Promise<Entity[]> {
    return Promise.resolve(urns.map((urn) => this.entity(urn)));
  }

  datasets(): string[] {
    return [...this.#slots.keys()].filter(isDataset).sort(compareText);
  }

  models(): string[] {
    return [...this.#slots.keys()].filter(isModel).sort(compareText);
  }
}
