import type { Audit } from '../core/gate/audit.ts';
import type { Policy } from '../core/policy/policy.ts';
import type { Attribution } from '../core/policy/terms.ts';
import { type Waiver, type WrittenWaiver, waiver } from '../core/policy/waivers.ts';
import { compareText } from '../core/support/collections.ts';
import { digestOf } from '../core/support/digest.ts';
import { parseInstant } from '../core/support/parse-instant.ts';
import { waiverDecision } from '../core/gate/grant-decisions.ts';
import { type Grant, type GrantStatus, readGrants, regating, revokeGrant, statusOf } from './grants.ts';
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
  return grants.map(listed).sort((a, b) => compareText(a.granted ?? '', b.granted ?? ''));
}

/** Ends a waiver for good, and has its models gated again. Undefined if no stored waiver has that id. */
export async function revokeWaiver(
  state: State,
  audit: Audit,
  id: string,
  attribution: Attribution,
): Promise<StoredWaiver | undefined> {
  const grant = await revokeGrant<KeptWaiver>(state, audit, { ...attribution, family: 'waivers', id }, waiverDecision);
  return grant && listed(grant);
}

/** Named for what it says, in a fixed order, so that importing it twice stores it once. */
export function waiverFieldOf(written: KeptWaiver): { field: string; json: string } {
  const { rule, kind, subject, model, reason, by, expires, granted } = written;
  const ordered = { rule, kind, subject, model, reason, by, expires, granted };
  return { field: digestOf(ordered).slice(0, 16), json: JSON.stringify(ordered) };
}

/** Those that are not revoked. The answer changes only when `waiversVersion` in `meta` does. */
export async function storedWaivers(state: State, policy: Policy): Promise<Waiver[]> {
  const grants = await readGrants<KeptWaiver>(state, 'waivers');
  return asWaivers(
    grants.filter(({ revoked }) => !revoked).map(({ written }) => written),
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

function listed({ id, written, revoked }: Grant<KeptWaiver>): StoredWaiver {
  return { id, ...written, ...statusOf(revoked, parseInstant(written.expires, 'end-of-day') ?? 0) };
}

/** Stores them, and has their models gated again. */
export async function storeWaivers(state: State, waivers: readonly KeptWaiver[]): Promise<StoredWaiver[]> {
  const grants = waivers.map((written) => ({ written, ...waiverFieldOf(written) }));
  await state.run([
    ...grants.map(({ field, json }) => ['HSET', state.key('waivers'), field, json]),
    ...(await regating(state, waivers)),
  ]);
  return grants.map(({ field, written }) => listed({ id: field, written }));
}
