import { type WaiverRequest, draftWaivers } from '../core/cause/draft-waivers.ts';
import type { Audit, Decision } from '../core/gate/audit.ts';
import { overrideDecision, requestDecision, waiverDecision } from '../core/gate/grant-decisions.ts';
import type { Gating } from '../core/gate/obstacles.ts';
import { type OverrideRequest, draftOverrides } from '../core/gate/overrides.ts';
import { type ApprovalRequest, type Identity, needsApproval, requestBy } from '../core/policy/approvals.ts';
import { SetupError } from '../core/support/errors.ts';
import { type Grant, isAnyRevoked } from '../store/grants.ts';
import { publishedPolicy } from '../store/published-policy.ts';
import type { State } from '../store/state.ts';
import { type StoredOverride, listedOverride, overrideGrant, storeOverrides } from '../store/stored-overrides.ts';
import { type StoredWaiver, listedWaiver, storeWaivers, waiverFieldOf } from '../store/stored-waivers.ts';
import { currentReports } from './current-reports.ts';

/** Where a grant is kept and audited, and who makes it, if that was checked. */
export interface Granting {
  state: State;
  audit: Audit;
  identity?: Identity;
}

/**
 * Waives what the request matches in the watcher's verdicts on these models, and has them gated again.
 * Rejects with a `SetupError`, having changed nothing, if the terms are bad or nothing matches.
 */
export async function grantWaivers(
  { state, audit, identity }: Granting,
  { models, ...request }: WaiverRequest & { models: readonly string[] | 'all' },
  open?: () => Promise<Gating>,
): Promise<StoredWaiver[]> {
  const { reports, groups } = await currentReports(state, models, open);
  const requestFor = await approvalRequests(state, identity);
  const now = Date.now();
  const grants = draftWaivers(reports, request, now, groups).map((draft) => {
    const written = { ...draft, granted: new Date(now).toISOString() };
    return { id: waiverFieldOf(written).field, written, request: requestFor([written.rule]) };
  });
  // First, so that none is ever in force without its record.
  await audit(decisionsOn(grants, waiverDecision), grants[0]?.written.by);
  await storeWaivers(state, grants);
  return grants.map(listedWaiver);
}

/**
 * Overrides what holds these models up in the watcher's verdicts.
 * Rejects with a `SetupError`, having changed nothing, if the terms are bad or nothing holds one of them up.
 */
export async function grantOverrides(
  { state, audit, identity }: Granting,
  { models, ...request }: OverrideRequest & { models: readonly string[] },
  open: () => Promise<Gating>,
): Promise<StoredOverride[]> {
  const gating = await open();
  const { reports } = await currentReports(state, models, () => Promise.resolve(gating));
  const requestFor = await approvalRequests(state, identity);
  const drafts = await draftOverrides(reports, request, gating, Date.now());
  const grants = drafts.map((draft) => ({
    ...overrideGrant(draft),
    request: requestFor(draft.covers.map(({ rule }) => rule)),
  }));
  const ids = grants.map(({ id }) => id);
  if (await isAnyRevoked(state, ids))
    throw new SetupError('The same override was revoked within this second; try again.');
  // First, so that none is ever in force without its record.
  await audit(decisionsOn(grants, overrideDecision), drafts[0]?.by);
  await storeOverrides(state, grants, { family: 'overrides', action: 'granted', ids });
  return grants.map(listedOverride);
}

/** By the watcher's own policy, whatever files the caller has. A later change of policy leaves each grant as it is. */
async function approvalRequests(
  state: State,
  identity: Identity | undefined,
): Promise<(rules: readonly string[]) => ApprovalRequest | undefined> {
  const published = await publishedPolicy(state);
  if (!published) throw new SetupError('The watcher has not yet published its policy; try again once it has started.');
  return (rules) => (needsApproval(published.document, rules) ? requestBy(identity) : undefined);
}

function decisionsOn<Written>(
  grants: readonly Grant<Written>[],
  decisionOf: (written: Written) => Decision,
): Decision[] {
  return grants.map(({ written, request }) => (request ? requestDecision(decisionOf(written)) : decisionOf(written)));
}
