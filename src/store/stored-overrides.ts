import { type Override, type WrittenOverride, override } from '../core/policy/break-glass.ts';
import { compareText } from '../core/support/collections.ts';
import { type GrantEvent, announcing } from './grant-events.ts';
import { type Grant, type GrantStatus, isInForce, readGrants, requesting, rewriting, statusOf } from './grants.ts';
import type { State } from './state.ts';

// An override changes no verdict, so nothing here has a model gated again.

export type StoredOverride = Override & GrantStatus;

/** Oldest first, expired and revoked ones too. */
export async function listOverrides(state: State): Promise<StoredOverride[]> {
  const grants = await readGrants<WrittenOverride>(state, 'overrides');
  return grants.map(listedOverride).sort((a, b) => compareText(a.granted, b.granted));
}

/** Those that are neither revoked nor pending, for `applyOverrides`, which also takes the policy's `breakGlass`. */
export async function storedOverrides(state: State): Promise<Override[]> {
  const grants = await readGrants<WrittenOverride>(state, 'overrides');
  return grants.filter(isInForce).map(({ id, written }) => ({ id, ...written }));
}

export function listedOverride(grant: Grant<WrittenOverride>): StoredOverride {
  return { id: grant.id, ...grant.written, ...statusOf(grant, Date.parse(grant.written.expires)) };
}

/** With its id, and its times in the form that is stored. */
export function overrideGrant(given: WrittenOverride): Grant<WrittenOverride> {
  const { id, ...written } = override.parse(given);
  return { id, written };
}

/** Returns how many are new. */
export async function storeOverrides(
  state: State,
  grants: readonly Grant<WrittenOverride>[],
  event?: GrantEvent,
): Promise<number> {
  const replies = await state.run<number[]>([
    ...grants.map(({ id, written }) => ['HSETNX', state.key('overrides'), id, JSON.stringify(written)]),
    ...requesting(state, grants),
    ...grants.flatMap(({ written }) => rewriting(state, written)),
    ...(await announcing(state, event)),
  ]);
  return replies.slice(0, grants.length).filter(Boolean).length;
}
