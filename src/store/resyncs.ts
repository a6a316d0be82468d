import { DAY } from '../core/support/duration.ts';
import { entityTypeOf } from '../core/urn/urn.ts';
import { slotsMirroredEverywhere } from './changes.ts';
import type { State } from './state.ts';

/** Twice what the change log keeps by default. */
const REPLAYS_END_AFTER_MS = 14 * DAY;

/** When the mirror was last compared with GMS, or loaded, and whether a resync has been asked for since. Undefined while it loads. */
export async function lastResync(state: State): Promise<{ at: number; isWanted: boolean } | undefined> {
  const {
    phase,
    readyAt,
    resyncedAt,
    resyncWanted = 0,
  } = await state.fields('meta', ['phase', 'readyAt', 'resyncedAt', 'resyncWanted']);
  if (phase !== 'ready') return undefined;
  const isWanted = Number(resyncWanted) > Number(resyncedAt ?? 0);
  return { at: Number(resyncedAt ?? (isWanted ? 0 : readyAt)), isWanted };
}

export async function noteResync(state: State, startedAt: number): Promise<void> {
  await state.run([
    ['HSET', state.key('meta'), 'resyncedAt', startedAt],
    ['HINCRBY', state.key('counters'), 'resyncs', 1],
  ]);
}

export async function countRepairs(state: State, count: number): Promise<void> {
  await state.run([['HINCRBY', state.key('counters'), 'repairs', count]]);
}

/** Forgets those of these entities that no model reads. Returns the ones that still have facts to compare with GMS. */
export async function evictUnread(state: State, urns: readonly string[]): Promise<string[]> {
  // The last resync listed every dataset after it began, and no name is dropped before there has been one.
  const { resyncedAt = 0 } = await state.fields('meta', ['resyncedAt']);
  const forgetBefore = Date.now() - REPLAYS_END_AFTER_MS;
  return (await state.script('evict-unread', {
    now: `${Date.now()}`,
    namesSeenSince: `${Math.min(Number(resyncedAt), forgetBefore)}`,
    forgetBefore: `${forgetBefore}`,
    entities: urns.map(withSlots),
  })) as string[];
}

/** Those that are neither known models nor have a fact that is mirrored everywhere. */
export async function unknownAmong(state: State, urns: readonly string[]): Promise<string[]> {
  const known = (await state.script('find-known', urns.map(withSlots))) as number[];
  return urns.filter((_, i) => known[i] === 0);
}

function withSlots(holder: string): { holder: string; everywhere: string[] } {
  return { holder, everywhere: slotsMirroredEverywhere(entityTypeOf(holder)) };
}
