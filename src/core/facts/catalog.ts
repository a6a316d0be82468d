import { type Alias, type AliasRule, aliasesIn } from './aliases.ts';
import type { Baselines, DatedSchema } from './baselines.ts';
import type { Settings } from './deployment-settings.ts';
import { type Entity, assembleEntity, isUnreadable } from './entity.ts';

/** Where facts come from: metadata files, a live GMS or the Redis mirror. */
export interface CatalogSource {
  /** One entity for every URN, known to DataHub or not. Rejects when it cannot tell: a failed read is not an absence. */
  load(urns: readonly string[]): Promise<Entity[]>;
  readonly baselines: Baselines;
  /** What `load` and the baselines would give, where that needs no waiting. It saves running a computation twice. */
  cachedEntity?(urn: string): Entity | undefined;
  cachedSchema?(dataset: string, time: number): DatedSchema | undefined;
}

/** What walks and rules read through. Asking for an entity, present or absent, subscribes the model to it. */
export interface Catalog {
  entity(urn: string): Entity;
  /** The other names that the policy gives a table. */
  aliasesOf(urn: string): Alias[];
  schemaAt(dataset: string, time: number): DatedSchema | undefined;
  firstSettings(model: string, deployment: string, current?: Settings): Settings | undefined;
}

/** Lets plain synchronous code read a remote catalog in batches, and remembers what it read. */
export class CatalogReader implements Catalog {
  readonly #source: CatalogSource;
  readonly #aliases: readonly AliasRule[];
  readonly #loaded = new Map<string, Entity>();
  readonly #knownAliases = new Map<string, Alias[]>();
  readonly #missed = new Set<string>();
  readonly #answers = new Map<string, unknown>();
  readonly #questions = new Map<string, () => Promise<unknown>>();
  readonly #unreadable: Entity[] = [];
  #blanks = 0;

  constructor(source: CatalogSource, aliases: readonly AliasRule[] = []) {
    this.#source = source;
    this.#aliases = aliases;
  }

  get entitiesRead(): Entity[] {
    return [...this.#loaded.values()];
  }

  /** Those that are forbidden or malformed, unless only a run that was thrown away asked for them. */
  get unreadableEntities(): Entity[] {
    return [...new Set(this.#unreadable)];
  }

  entity(urn: string): Entity {
    const entity = this.#loaded.get(urn) ?? this.#takeCached(urn);
    if (entity && isUnreadable(entity)) this.#unreadable.push(entity);
    if (entity) return entity;
    this.#blanks++;
    this.#missed.add(urn);
    return assembleEntity(urn);
  }

  aliasesOf(urn: string): Alias[] {
    if (this.#aliases.length === 0) return [];
    const [blanksBefore, unreadableBefore] = [this.#blanks, this.#unreadable.length];
    const aliases = this.#knownAliases.get(urn) ?? aliasesIn(this.#aliases, urn, (each) => this.entity(each));
    if (this.#blanks === blanksBefore && this.#unreadable.length === unreadableBefore)
      this.#knownAliases.set(urn, aliases);
    return aliases;
  }

  schemaAt(dataset: string, time: number): DatedSchema | undefined {
    return (
      this.#source.cachedSchema?.(dataset, time) ??
      this.#ask(`${time} ${dataset}`, () => this.#source.baselines.schemaAt(dataset, time))
    );
  }

  firstSettings(model: string, deployment: string, current?: Settings): Settings | undefined {
    return this.#ask(`${model} ${deployment}`, () => this.#source.baselines.firstSettings(model, deployment, current));
  }

  /**
   * Runs `compute` until it asks for nothing that is not loaded. A run that met a blank entity is thrown away,
   * so `compute` must keep nothing from one run to the next.
   */
  async settle<T>(compute: () => T): Promise<T> {
    const [result] = await this.settleAll([compute]);
    return result as T;
  }

  /** The same for several computations, which share their reads. Only those that met a blank are run again. */
  async settleAll<T>(computations: readonly (() => T)[]): Promise<T[]> {
    const results: T[] = [];
    const unsettled = new Map(computations.entries());
    while (unsettled.size > 0) {
      this.#questions.clear();
      for (const [i, compute] of unsettled) {
        const [blanksBefore, unreadableBefore] = [this.#blanks, this.#unreadable.length];
        results[i] = compute();
        if (this.#blanks === blanksBefore) unsettled.delete(i);
        else this.#unreadable.length = unreadableBefore;
      }
      if (unsettled.size === 0) break;
      // Entities first: asking for a baseline may store one, which a run that met blanks must not do.
      if (this.#missed.size > 0) await this.#loadMissed();
      else await Promise.all([...this.#questions].map(async ([key, ask]) => this.#answers.set(key, await ask())));
    }
    return results;
  }

  #takeCached(urn: string): Entity | undefined {
    const entity = this.#source.cachedEntity?.(urn);
    if (entity) this.#loaded.set(urn, entity);
    return entity;
  }

  #ask<T>(key: string, ask: () => Promise<T>): T | undefined {
    if (this.#answers.has(key)) return this.#answers.get(key) as T;
    this.#blanks++;
    this.#questions.set(key, ask);
    return undefined;
  }

  async #loadMissed(): Promise<void> {
    const urns = [...this.#missed];
    this.#missed.clear();
    for (const entity of await this.#source.load(urns)) this.#loaded.set(entity.urn, entity);
    const omitted = urns.find((urn) => !this.#loaded.has(urn));
    if (omitted !== undefined) throw new Error(`The catalog source gave no answer for ${omitted}`);
  }
}
