import type { Edge } from '../core/facts/entity.ts';
import { type VersionedUpdate, forbiddenFact } from '../datahub/gms/snapshots.ts';
import { expand } from './abbreviations.ts';
import { encodeUpdate } from './changes.ts';
import type { Phase } from './log-position.ts';
import type { State } from './state.ts';
import { readMarks } from './stored-entities.ts';

export const ASK_AGAIN_AFTER_MS = 60_000;
/** Far beyond any lag of DataHub's timeseries index. */
const INDEXED_WITHIN_MS = 3_600_000;

/** What to ask GMS of one entity. */
export interface FetchPlan {
  holder: string;
  /** The answer is dropped if this has moved when it comes. */
  touched: number;
  /** Some model reads it. Otherwise only what is mirrored everywhere is asked for. */
  isWhole: boolean;
  /** It has not been loaded before. */
  isFirst: boolean;
  /** The table has only gained these columns since it was loaded. */
  newColumns?: string[];
}

export interface Snapshot extends FetchPlan {
  /** Its type has a timeseries aspect, and that was asked for. */
  hasPoints: boolean;
  updates: readonly VersionedUpdate[];
}

/** Some of the entities that wait to be fetched again. */
export async function sampleInvalidated(state: State, count: number): Promise<{ urns: string[]; phase?: Phase }> {
  const [urns, phase] = await state.run<[string[], Phase | null]>([
    ['HRANDFIELD', state.key('refetch'), count],
    ['HGET', state.key('meta'), 'phase'],
  ]);
  return { urns, phase: phase ?? undefined };
}

export async function invalidatedUrns(state: State): Promise<string[]> {
  const [urns] = await state.run<[string[]]>([['HKEYS', state.key('refetch')]]);
  return urns;
}

/** Comes before the first request for them, so that an event arriving in between is not dropped as unwatched. */
export async function markLoading(state: State, urns: readonly string[]): Promise<void> {
  await state.script('mark-loading', urns);
}

export async function planFetches(state: State, urns: readonly string[]): Promise<FetchPlan[]> {
  return (await readMarks(state, urns)).map(([load, , touched, paths], i) => ({
    holder: urns[i] as string,
    touched,
    isWhole: load !== '',
    isFirst: load === 'loading',
    newColumns: paths.length > 0 && load === 'loaded' ? paths.map(expand) : undefined,
  }));
}

/** Returns the entities that a resync repaired. */
export async function storeSnapshots(
  state: State,
  snapshots: readonly Snapshot[],
  { isResync = false } = {},
): Promise<string[]> {
  return (await state.script('store-snapshots', {
    now: `${Date.now()}`,
    indexedWithinMs: INDEXED_WITHIN_MS,
    isResync,
    snapshots: snapshots.map(({ newColumns, updates, ...snapshot }) => ({
      ...snapshot,
      isNewColumns: newColumns !== undefined,
      updates: updates.map(encodeUpdate),
    })),
  })) as string[];
}

/** They are asked about again later. Meanwhile one that we may not read is a gap; a failure changes no verdict. */
export async function postponeRefused(
  state: State,
  refused: readonly { holder: string; isForbidden: boolean }[],
): Promise<void> {
  if (refused.length === 0) return;
  await state.script('postpone-refused', {
    ...retryTimes(),
    refused: refused.map(({ holder, isForbidden }) => ({
      holder,
      mark: isForbidden ? encodeUpdate(forbiddenFact(holder)) : undefined,
    })),
  });
}

/** Stores what the graph index says points at these targets, as far as its holders are forbidden. */
export async function storeForbiddenLinks(
  state: State,
  targets: readonly string[],
  links: readonly { holder: string; edge: Edge; isForbidden: boolean }[],
): Promise<void> {
  await state.script('link-forbidden', { ...retryTimes(), targets, links });
}

function retryTimes(): { now: string; askAgainAt: string } {
  const now = Date.now();
  return { now: `${now}`, askAgainAt: `${now + ASK_AGAIN_AFTER_MS}` };
}
