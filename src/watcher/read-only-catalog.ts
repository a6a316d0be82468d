import { setImmediate as nextTurn } from 'node:timers/promises';
import DataLoader from 'dataloader';
import { type Baselines, NO_HISTORY } from '../core/facts/baselines.ts';
import type { CatalogSource } from '../core/facts/catalog.ts';
import type { Entity } from '../core/facts/entity.ts';
import type { History } from '../datahub/gms/aspect-history.ts';
import type { State } from '../store/state.ts';
import { StoredBaselines } from '../store/stored-baselines.ts';
import type { Fetcher } from './fetcher.ts';
import { MirrorCatalog } from './mirror-catalog.ts';

const MAX_TURN_MS = 10;

/**
 * The mirror as a catalog for one question. It gives each entity as it first read it, stores no baseline, and lets the
 * event loop turn between reads, since the gate and the health checks may share the process. After the signal, reads fail.
 */
export class ReadOnlyCatalog implements CatalogSource {
  readonly baselines: Baselines;
  readonly #entities: DataLoader<string, Entity>;
  readonly #signal: AbortSignal;
  #turnedAt = performance.now();
  #turns: Promise<void> = Promise.resolve();

  constructor(state: State, fetcher: Pick<Fetcher, 'load'>, history: History, signal: AbortSignal) {
    const stored = new StoredBaselines(state, NO_HISTORY);
    this.baselines = {
      schemaAt: async (dataset, time) => (await stored.schemaAt(dataset, time)) ?? history.schemaAt(dataset, time),
      firstSettings: async (model, deployment, current) =>
        (await stored.firstSettings(model, deployment)) ??
        (await history.firstSettings(model, deployment))?.settings ??
        current,
    };
    const mirror = new MirrorCatalog(state, fetcher, this.baselines);
    this.#entities = new DataLoader(
      async (urns) => {
        const byUrn = new Map((await mirror.load(urns)).map((entity) => [entity.urn, entity]));
        return urns.map((urn) => byUrn.get(urn) ?? new Error(`The mirror gave no answer for ${urn}`));
      },
      { maxBatchSize: 500 },
    );
    this.#signal = signal;
  }

  async load(urns: readonly string[]): Promise<Entity[]> {
    this.#signal.throwIfAborted();
    const entities = await Promise.all(urns.map((urn) => this.#entities.load(urn)));
    // One reader at a time, or all that a batch releases would compute in the same turn.
    await (this.#turns = this.#turns.then(() => this.#turnIfLate()));
    return entities;
  }

  async #turnIfLate(): Promise<void> {
    if (performance.now() - this.#turnedAt < MAX_TURN_MS) return;
    await nextTurn();
    this.#turnedAt = performance.now();
  }
}
