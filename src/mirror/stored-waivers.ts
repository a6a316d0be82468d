import { type WaiverRequest, draftWaivers } from '../gate/draft-waivers.ts';
import type { Gating } from '../gate/obstacles.ts';
import type { Policy } from '../policy/policy.ts';
import type { Attribution } from '../policy/terms.ts';
import { type Waiver, type WrittenWaiver, waiver } from '../policy/waivers.ts';
import type { Audit } from './audit-entry.ts';
import { waiverDecision } from './grant-decisions.ts';
import { compareText } from '../support/collections.ts';
import { digestOf } from '../support/digest.ts';
import { parseInstant } from '../support/parse-instant.ts';
import { currentReports } from './current-reports.ts';
import { type Grant, type GrantStatus, readGrants, regating, revokeGrant, statusOf } from './grants.ts';
import type { State } from './state.ts';

/** A waiver that is not in the policy's file. */
export interface KeptWaiver extends WrittenWaiver {
  /** Tells it from an earlier one that said the same and was revoked. */
  granted?: string;
}

/** `id` is the one that reports cite. */
export type StoredWaiver = { id: string } & KeptWaiver & GrantStatus;

/**
 * Waives what the request matches in the watcher's verdicts on these models, and has them gated again.
 * Rejects with a `SetupError`, having changed nothing, if the terms are bad or nothing matches.
 */
export async function grantWaivers(
  state: State,
  audit: Audit,
  { models, ...request }: WaiverRequest & { models: readonly string[] | 'all' },
  open?: () => Promise<Gating>,
): Promise<StoredWaiver[]> {
  const { reports, groups } = await currentReports(state, models, open);
  const now = Date.now();
  const granted = new Date(now).toISOString();
  const waivers = draftWaivers(reports, request, now, groups).map((written) => ({ ...written, granted }));
  // First, so that none is ever in force without its record.
  await audit(waivers.map(waiverDecision), waivers[0]?.by);
  const grants = waivers.map((written) => ({ written, ...waiverFieldOf(written) }));
  await state.run([
    ...grants.map(({ field, json }) => ['HSET', state.key('waivers'), field, json]),
    ...(await regating(state, waivers)),
  ]);
  return grants.map(({ field, written }) => listed({ id: field, written }));
}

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
