import { cachedOn } from '../support/cache.ts';
import { compareText, getOrCreate, isRecord } from '../support/collections.ts';
import type { Facts } from './aspects.ts';
import { isOwnSlot } from './own-facts.ts';
import type { AssertionResult } from './timeseries-facts.ts';

/** Reverse edges, named for what they are to the entity pointed at. */
export type EdgeKind =
  | 'writers'
  | 'columnWriters'
  | 'formerWriters'
  | 'siblings'
  | 'assertions'
  | 'incidents'
  | 'endpoints'
  | 'members'
  | 'featureTables'
  | 'spellings'
  | 'classifiers'
  | 'namesakes';

/** A kind of edge and its other end. */
export type Edge = [EdgeKind, string];

/** All that is known of a URN. One that DataHub has never heard of has no facts, but may still be pointed at. */
export interface Entity {
  readonly urn: string;
  readonly facts: Facts;
  /** The facts of a table's schemaField entities, by field path. */
  readonly columnFacts: ReadonlyMap<string, Facts>;
  /** An assertion's latest result, by partition. */
  readonly assertionResults: ReadonlyMap<string, AssertionResult>;
  readonly incoming: { readonly [Kind in EdgeKind]?: readonly string[] };
  /** Aspects that exist but could not be read. */
  readonly unreadable: readonly string[];
  /** When DataHub recorded each fact, by slot, where it says. */
  readonly recordedAt: ReadonlyMap<string, number>;
  /** The watcher once saw this table with upstreams. */
  readonly hadUpstreams: boolean;
}

/** A fact's slot is its aspect's name, with the column or partition it is about, if any. */
export function slotName(name: string, qualifier?: string): string {
  return qualifier === undefined ? name : `${name}@${qualifier}`;
}

export type StoredFact = [slot: string, fact: unknown, recordedAt?: number];

const NONE: ReadonlyMap<string, never> = new Map<string, never>();

export function assembleEntity(
  urn: string,
  slots: Iterable<StoredFact> = [],
  incomingEdges: Iterable<Edge> = [],
  hadUpstreams = false,
): Entity {
  const facts: Record<string, unknown> = {};
  let columnFacts: Map<string, Record<string, unknown>> | undefined;
  let assertionResults: Map<string, AssertionResult> | undefined;
  const unreadable: string[] = [];
  const recordedAt = new Map<string, number>();

  for (const [slot, fact, time] of slots) {
    const at = slot.indexOf('@');
    const [name, qualifier] = at < 0 ? [slot] : [slot.slice(0, at), slot.slice(at + 1)];
    if (fact === undefined || isOwnSlot(slot)) continue;
    if (time !== undefined) recordedAt.set(slot, time);
    if (isRecord(fact) && fact['unreadable'] === true) unreadable.push(slot);
    else if (qualifier === undefined) facts[name] = fact;
    else if (name === 'assertionRunEvent') (assertionResults ??= new Map()).set(qualifier, fact as AssertionResult);
    else getOrCreate((columnFacts ??= new Map()), qualifier, (): Record<string, unknown> => ({}))[name] = fact;
  }

  const incoming: { [Kind in EdgeKind]?: string[] } = {};
  for (const [kind, source] of incomingEdges) (incoming[kind] ??= []).push(source);
  for (const sources of [...Object.values(incoming), unreadable]) sources.sort(compareText);

  return {
    urn,
    facts,
    columnFacts: columnFacts ?? NONE,
    assertionResults: assertionResults ?? NONE,
    incoming,
    unreadable,
    recordedAt,
    hadUpstreams,
  };
}

/** A key or a status alone proves nothing: DataHub creates those for any URN that is written to. */
export const isIngested = cachedOn(({ facts }: Entity): boolean => {
  // Operations have a topic of their own, so one can arrive after its table was erased.
  const proveNothing = ['key', 'status', 'hiddenSpelling', 'partialPoints', ...(facts.key ? [] : ['operation'])];
  return Object.keys(facts).some((name) => !proveNothing.includes(name));
});

export function exists(entity: Entity): boolean {
  return entity.facts.key === true || isIngested(entity);
}

export function isRemoved({ facts }: Entity): boolean {
  return facts.status === 'removed';
}

/** Some of its facts are withheld or malformed, so one that is absent proves nothing. */
export function isUnreadable({ facts, unreadable }: Entity): boolean {
  return facts.forbidden === true || facts.hiddenSpelling === true || unreadable.length > 0;
}
