import { isTimeseries } from '../../core/facts/aspects.ts';
import { type Baselines, shapesOf } from '../../core/facts/baselines.ts';
import type { CatalogSource } from '../../core/facts/catalog.ts';
import {
  type Edge,
  type EdgeKind,
  type Entity,
  type StoredFact,
  assembleEntity,
  slotName,
} from '../../core/facts/entity.ts';
import { isOwnSlot } from '../../core/facts/own-facts.ts';
import { type FactUpdate, reverseEdges } from '../../core/facts/project.ts';
import { ASSERTION_RESULTS } from '../../core/facts/timeseries-facts.ts';
import { getOrCreate } from '../../core/support/collections.ts';
import { splitColumnUrn } from '../../core/urn/urn.ts';

/** What a metadata file does to the facts: first the removals, then the updates. */
export interface FactEdits {
  /** With no aspect, the whole entity. */
  removals: { urn: string; aspect?: string }[];
  updates: FactUpdate[];
}

export interface EditedEntity {
  before: Entity;
  after: Entity;
  /** Those whose fact differs. */
  slots: string[];
}

type Slots = Map<string, StoredFact>;

/** A catalog as it would be after some edits, all made at one instant. What lies under it is only read. */
export class Overlay implements CatalogSource {
  readonly baselines: Baselines;
  readonly #base: CatalogSource;
  readonly #now: number;
  readonly #drafts = new Map<string, { before: Entity; slots: Slots }>();
  /** By the entity pointed at, the edges that the edits make and those they take away. */
  #edges?: Map<string, { made: Edge[]; lost: Edge[] }>;
  #entities = new WeakMap<Entity, Entity>();

  constructor(base: CatalogSource, now: number) {
    this.#base = base;
    this.#now = now;
    this.baselines = {
      schemaAt: async (dataset, time) => {
        const columns = this.#drafts
          .get(dataset)
          ?.slots.get('schemaMetadata')?.[1] as Entity['facts']['schemaMetadata'];
        const isNew = columns?.length && !isSame(columns, this.#drafts.get(dataset)?.before.facts.schemaMetadata);
        const drafted = isNew ? { since: now, columns: shapesOf(columns) } : undefined;
        return time >= now && drafted ? drafted : ((await base.baselines.schemaAt(dataset, time)) ?? drafted);
      },
      // Given the current settings, a watcher's baselines would keep them.
      firstSettings: (model, deployment) => base.baselines.firstSettings(model, deployment),
    };
  }

  async load(urns: readonly string[]): Promise<Entity[]> {
    return (await this.#base.load(urns)).map((entity) => this.#over(entity));
  }

  async set(holder: string, slot: string, fact: unknown): Promise<void> {
    await this.apply({ removals: [], updates: [{ holder, slot, fact, edges: [] }] });
  }

  async apply({ removals, updates }: FactEdits): Promise<void> {
    const holders = new Set([
      ...removals.map(({ urn }) => splitColumnUrn(urn).dataset),
      ...updates.map(({ holder }) => holder),
    ]);
    for (const before of await this.#base.load([...holders].filter((urn) => !this.#drafts.has(urn))))
      this.#drafts.set(before.urn, { before, slots: slotsOf(before) });

    for (const { urn, aspect } of removals) {
      const { dataset: holder, column } = splitColumnUrn(urn);
      const slots = this.#drafts.get(holder)?.slots;
      for (const slot of slots?.keys() ?? []) {
        const { name, column: ofColumn } = partsOf(slot);
        // What we may not read is still not known to us afterwards.
        if (name !== 'forbidden' && ofColumn === column && (aspect ?? name) === name) slots?.delete(slot);
      }
    }
    for (const { holder, slot, fact, rank, recordedAt = this.#now } of updates) {
      const slots = this.#drafts.get(holder)?.slots;
      const stored = slots?.get(slot);
      if (
        isOwnSlot(slot) ||
        (rank === undefined ? isSame(stored?.[1], fact) : !isLater([slot, fact, recordedAt], stored))
      )
        continue;
      slots?.set(slot, [slot, fact, recordedAt]);
    }
    this.#edges = undefined;
    this.#entities = new WeakMap();
  }

  /** The entities with a fact that is no longer what it was. */
  edited(): EditedEntity[] {
    return [...this.#drafts.values()].flatMap(({ before, slots }) => {
      const earlier = slotsOf(before);
      const differing = [...new Set([...earlier.keys(), ...slots.keys()])].filter(
        (slot) => !isSame(earlier.get(slot)?.[1], slots.get(slot)?.[1]),
      );
      return differing.length > 0 ? [{ before, after: this.#over(before), slots: differing }] : [];
    });
  }

  /** Every URN that may now read differently. A model that read none of them has the verdict it had. */
  touched(): Set<string> {
    return new Set([...this.edited().map(({ before }) => before.urn), ...this.#edgeChanges().keys()]);
  }

  #over(entity: Entity): Entity {
    const { urn, incoming, hadUpstreams } = entity;
    const [draft, edges] = [this.#drafts.get(urn), this.#edgeChanges().get(urn)];
    if (!draft && !edges) return entity;
    const known = this.#entities.get(entity);
    if (known) return known;

    const { made = [], lost = [] } = edges ?? {};
    const stored = Object.entries(incoming).flatMap(([kind, sources]) =>
      sources.map((source): Edge => [kind as EdgeKind, source]),
    );
    const slots = draft?.slots ?? slotsOf(entity);
    const overlaid = assembleEntity(
      urn,
      slots.values(),
      [...without(stored, [...made, ...lost]), ...made],
      hadUpstreams,
    );
    this.#entities.set(entity, overlaid);
    return overlaid;
  }

  #edgeChanges(): Map<string, { made: Edge[]; lost: Edge[] }> {
    if (this.#edges) return this.#edges;
    const changes = new Map<string, { made: Edge[]; lost: Edge[] }>();
    for (const [urn, { before, slots }] of this.#drafts) {
      const [earlier, later] = [
        reverseEdges(urn, before.facts),
        reverseEdges(urn, assembleEntity(urn, slots.values()).facts),
      ];
      for (const [side, edges] of [
        ['made', without(later, earlier)],
        ['lost', without(earlier, later)],
      ] as const) {
        for (const [kind, target] of edges)
          getOrCreate(changes, target, () => ({ made: [], lost: [] }))[side].push([kind, urn]);
      }
    }
    return (this.#edges = changes);
  }
}

/** A slot's aspect, and the column whose schemaField entity has it, if any. */
export function partsOf(slot: string): { name: string; column?: string } {
  const at = slot.indexOf('@');
  const name = at < 0 ? slot : slot.slice(0, at);
  return { name, column: at < 0 || isTimeseries(name) ? undefined : slot.slice(at + 1) };
}

/** Facts are projected with their keys and lists in order, so equal ones print alike. */
export function isSame(a: unknown, b: unknown): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}

/** The reverse of `assembleEntity`. */
function slotsOf({ facts, columnFacts, assertionResults, unreadable, recordedAt }: Entity): Slots {
  const all: (readonly [string, unknown])[] = [
    ...Object.entries(facts),
    ...[...columnFacts].flatMap(([column, own]) =>
      Object.entries(own).map(([name, fact]) => [slotName(name, column), fact] as const),
    ),
    ...[...assertionResults].map(([partition, result]) => [slotName('assertionRunEvent', partition), result] as const),
    ...unreadable.map((slot) => [slot, { unreadable: true }] as const),
  ];
  return new Map(all.map(([slot, fact]) => [slot, [slot, fact, recordedAt.get(slot)]]));
}

/** Of two points the later stays, and of two results at one instant the worse. */
function isLater(point: StoredFact, stored: StoredFact | undefined): boolean {
  if (!stored) return true;
  const timeOf = ([, fact, time = 0]: StoredFact): number => (typeof fact === 'number' ? fact : time);
  const gravityOf = ([, fact]: StoredFact): number => ASSERTION_RESULTS.findIndex((result) => result === fact);
  return (timeOf(point) - timeOf(stored) || gravityOf(point) - gravityOf(stored)) > 0;
}

function without(edges: readonly Edge[], others: readonly Edge[]): Edge[] {
  const unwanted = new Set(others.map((edge) => edge.join(' ')));
  return edges.filter((edge) => !unwanted.has(edge.join(' ')));
}
