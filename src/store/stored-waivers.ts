import type { Policy } from '../core/policy/policy.ts';
import { type Waiver, type WrittenWaiver, waiver } from '../core/policy/waivers.ts';
import { compareText } from '../core/support/collections.ts';
import { digestOf } from '../core/support/digest.ts';
import { parseInstant } from '../core/support/parse-instant.ts';
import { announcing } from './grant-events.ts';
import { type Grant, type GrantStatus, isInForce, readGrants, regating, requesting, statusOf } from './grants.ts';
import type { State } from './state.ts';

/** A waiver that is not in the policy's file. */
export interface KeptWaiver extends WrittenWaiver {
  /** Tells it from an earlier one that said the same and was revoked. */
  granted?: string;
}

/** `id` is the one that reports cite. */
export type StoredWaiver = { id: string } & KeptWaiver & GrantStatus;

/** Oldest first, expired and revoked ones too. */
export async function listWaivers(state: State): Promise<StoredWaiver[]> {
  const grants = await readGrants<KeptWaiver>(state, 'waivers');
  return grants.map(listedWaiver).sort((a, b) => compareText(a.granted ?? '', b.granted ?? ''));
}

/** Named for what it says, in a fixed order, so that importing it twice stores it once. */
export function waiverFieldOf(written: KeptWaiver): { field: string; json: string } {
  const { rule, kind, subject, model, reason, by, expires, granted } = written;
  const ordered = { rule, kind, subject, model, reason, by, expires, granted };
  return { field: digestOf(ordered).slice(0, 16), json: JSON.stringify(ordered) };
}

/** Those that are neither revoked nor pending. The answer changes only when `waiversVersion` in `meta` does. */
export async function storedWaivers(state: State, policy: Policy): Promise<Waiver[]> {
  const grants = await readGrants<KeptWaiver>(state, 'waivers');
  return asWaivers(
    grants.filter(isInForce).map(({ written }) => written),
    policy,
  );
}

export async function withStoredWaivers(state: State, policy: Policy): Promise<Policy> {
  return { ...policy, waivers: [...policy.waivers, ...(await storedWaivers(state, policy))] };
}

/** One for a rule that the policy no longer has is kept, and has no effect. Sorted, since the first of two equals is cited. */
export function asWaivers(kept: readonly KeptWaiver[], { ruleSet }: Policy): Waiver[] {
  const schema = waiver(ruleSet);
  return kept
    .flatMap((each) => {
      const { granted: _, ...written } = each;
      const { data } = schema.safeParse(written);
      return data ? { ...data, id: waiverFieldOf(each).field } : [];
    })
    .sort((a, b) => compareText(a.id, b.id));
}

export function listedWaiver(grant: Grant<KeptWaiver>): StoredWaiver {
  const { id, written } = grant;
  return { id, ...written, ...statusOf(grant, parseInstant(written.expires, 'end-of-day') ?? 0) };
}

/** Stores them, and has their models gated again. */
export async function storeWaivers(state: State, grants: readonly Grant<KeptWaiver>[]): Promise<void> {
  await state.run([
    ...requesting(state, grants),
    ...grants.map(({ id, written }) => ['HSET', state.key('waivers'), id, waiverFieldOf(written).json]),
    ...(await regating(
      state,
      grants.filter(isInForce).map(({ written }) => written),
    )),
    ...(await announcing(state, { family: 'waivers', action: 'granted', ids: grants.map(({ id }) => id) })),
  ]);
}
