import { type WaiverRequest, draftWaivers } from '../gate/draft-waivers.ts';
import type { Gating } from '../gate/obstacles.ts';
import type { Policy } from '../policy/policy.ts';
import { type Attribution, checkAttribution } from '../policy/terms.ts';
import { type Waiver, type WrittenWaiver, waiver } from '../policy/waivers.ts';
import type { Audit } from '../sinks/audit-entry.ts';
import { revocationDecision, waiverDecision } from '../sinks/grant-decisions.ts';
import { chunks, compareText, sortedUnique } from '../support/collections.ts';
import { digestOf } from '../support/digest.ts';
import { parseInstant } from '../support/parse-instant.ts';
import {
  type Grant,
  type Revocation,
  type Standing,
  currentReports,
  readGrants,
  revoking,
  standingOf,
} from './grants.ts';
import type { Command, State } from './state.ts';
import { allModels } from './verdicts.ts';

/** A waiver that is not in the policy's file. */
export interface KeptWaiver extends WrittenWaiver {
  /** Tells it from an earlier one that said the same and was revoked. */
  granted?: string;
}

/** `id` is the one that reports cite. */
export type StoredWaiver = { id: string } & KeptWaiver & Standing;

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
  const reports = await currentReports(state, models, open);
  const now = Date.now();
  const granted = new Date(now).toISOString();
  const waivers = draftWaivers(reports, request, now).map((written) => ({ ...written, granted }));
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
  const { by, reason } = checkAttribution(attribution);
  const grant = (await readGrants<KeptWaiver>(state, 'waivers')).find((each) => each.id === id);
  if (!grant || grant.revoked) return grant && listed(grant);
  const revoked = { by, reason, at: new Date().toISOString() };
  await audit([revocationDecision(waiverDecision(grant.written), id, reason)], by);
  await storeRevocation(state, id, revoked);
  return listed({ ...grant, revoked });
}

/** Of a waiver or an override, which need not be here yet. Returns whether it is new. */
export async function storeRevocation(state: State, id: string, revocation: Revocation): Promise<boolean> {
  const [json, isKnown] = await state.run<[string | null, number]>([
    ['HGET', state.key('waivers'), id],
    ['HEXISTS', state.key('revocations'), id],
  ]);
  if (isKnown) return false;
  const effects = json ? await regating(state, [JSON.parse(json) as KeptWaiver]) : [];
  const [isNew] = await state.run<[number]>([revoking(state, id, revocation), ...effects]);
  return isNew === 1;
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
  return { id, ...written, ...standingOf(revoked, parseInstant(written.expires, 'end-of-day') ?? 0) };
}

/** The new version also voids the commit of a gate that has read the waivers from before. */
async function regating(state: State, waivers: readonly WrittenWaiver[]): Promise<Command[]> {
  const known = new Set(await allModels(state));
  const models = sortedUnique(waivers.flatMap(({ model }) => model.urn)).filter((urn) => known.has(urn));
  const now = Date.now();
  return [
    ['HINCRBY', state.key('meta'), 'waiversVersion', 1],
    ...chunks(models, 1000).map((some) => ['ZADD', state.key('due'), 'LT', ...some.flatMap((urn) => [now, urn])]),
    ['PUBLISH', state.key('wake'), 'gate'],
  ];
}
