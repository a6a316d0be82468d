import { type WaiverRequest, byCause, draftWaivers } from '../core/cause/draft-waivers.ts';
import type { Audit, Decision } from '../core/gate/audit.ts';
import { overrideDecision, requestDecision, waiverDecision } from '../core/gate/grant-decisions.ts';
import type { Gating } from '../core/gate/obstacles.ts';
import { type OverrideRequest, draftOverrides } from '../core/gate/overrides.ts';
import type { ModelReport } from '../core/gate/report.ts';
import { canHide } from '../core/gate/trail.ts';
import { type ApprovalRequest, type Identity, needsApproval, requestBy } from '../core/policy/approvals.ts';
import { SetupError } from '../core/support/errors.ts';
import { latestHits } from '../store/causes.ts';
import { type Grant, type GrantStatus, isAnyRevoked } from '../store/grants.ts';
import { publishedPolicy } from '../store/published-policy.ts';
import type { State } from '../store/state.ts';
import {
  type StoredOverride,
  listOverrides,
  listedOverride,
  overrideGrant,
  storeOverrides,
} from '../store/stored-overrides.ts';
import { type StoredWaiver, listWaivers, listedWaiver, storeWaivers, waiverFieldOf } from '../store/stored-waivers.ts';
import { currentReports } from './current-reports.ts';

/** Where a grant is kept and audited, and who makes it, if that was checked. */
export interface Granting {
  state: State;
  audit: Audit;
  identity?: Identity;
}

type Accepted = { rule: string; kind?: string };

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
  const requestFor = await approvalRequests(state, reports, identity);
  const now = Date.now();
  const { fresh, waiting } = besidePending(
    draftWaivers(reports, request, now, groups).flatMap((draft) =>
      draft.model.urn.map((urn) => ({ ...draft, model: { urn: [urn] } })),
    ),
    await listWaivers(state),
    ({ rule, kind, subject, model }) => model.urn.map((urn) => [rule, kind, subject, urn]),
  );
  const grants = byCause(fresh).map((draft) => {
    const written = { ...draft, granted: new Date(now).toISOString() };
    return { id: waiverFieldOf(written).field, written, request: requestFor(draft.model.urn, [draft]) };
  });
  // First, so that none is ever in force without its record.
  await audit(decisionsOn(grants, waiverDecision), grants[0]?.written.by);
  await storeWaivers(state, grants);
  return [...grants.map(listedWaiver), ...waiting];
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
  const requestFor = await approvalRequests(state, reports, identity);
  const { fresh: drafts, waiting } = besidePending(
    await draftOverrides(reports, request, gating, Date.now()),
    await listOverrides(state),
    ({ model, covers }) => [
      [model, covers.map(({ rule, kind, subject, severity, items }) => [rule, kind, subject, severity, items])],
    ],
  );
  const grants = drafts.map((draft) => ({ ...overrideGrant(draft), request: requestFor([draft.model], draft.covers) }));
  const ids = grants.map(({ id }) => id);
  if (await isAnyRevoked(state, ids))
    throw new SetupError('The same override was revoked within this second; try again.');
  // First, so that none is ever in force without its record.
  await audit(decisionsOn(grants, overrideDecision), drafts[0]?.by);
  await storeOverrides(state, grants, { family: 'overrides', action: 'granted', ids });
  return [...grants.map(listedOverride), ...waiting];
}

/** By the watcher's own policy, whatever files the caller has. A later change of policy leaves each grant as it is. */
async function approvalRequests(
  state: State,
  reports: readonly ModelReport[],
  identity: Identity | undefined,
): Promise<(models: readonly string[], accepted: readonly Accepted[]) => ApprovalRequest | undefined> {
  const published = await publishedPolicy(state);
  if (!published) throw new SetupError('The watcher has not yet published its policy; try again once it has started.');
  const withGaps = reports.filter(({ gaps }) => gaps.length > 0);
  const hits = await latestHits(
    state,
    withGaps.map(({ urn }) => urn),
  );
  return (models, accepted) => {
    // To accept a gap is to accept the findings that it has put out of sight.
    const hidden = withGaps.flatMap(({ urn, group, gaps }, i) => {
      if (!models.includes(urn) && !(group && models.includes(group))) return [];
      const covered = gaps.filter((gap) => accepted.some(({ rule, kind }) => rule === gap.rule && kind === gap.kind));
      return (hits[i] ?? [])
        .filter((hit) => hit.state === 'no-longer-checkable' && covered.some((gap) => canHide(gap, hit.trail.rule)))
        .map(({ trail }) => trail);
    });
    const rules = [...accepted, ...hidden].map(({ rule }) => rule);
    return needsApproval(published.document, rules) ? requestBy(identity) : undefined;
  };
}

/** If a request could be made twice and both were approved, revoking one would leave the other in force. */
function besidePending<Draft, Stored extends Draft & GrantStatus & { id: string; by: string }>(
  drafts: readonly Draft[],
  stored: readonly Stored[],
  scopesOf: (draft: NoInfer<Draft>) => unknown[],
): { fresh: Draft[]; waiting: Stored[] } {
  const pending = new Map<string, Stored>();
  for (const each of stored.filter(({ status }) => status === 'pending'))
    for (const scope of scopesOf(each)) pending.set(JSON.stringify(scope), each);
  const earlier = drafts.map((draft) => pending.get(JSON.stringify(scopesOf(draft)[0])));
  const fresh = drafts.filter((_, i) => !earlier[i]);
  const waiting = [...new Set(earlier)].filter((each) => each !== undefined);
  if (fresh.length === 0 && waiting[0])
    throw new SetupError(
      `${waiting[0].by} has asked for this already, and ${waiting[0].id} waits for approval; revoke that to ask on other terms.`,
    );
  return { fresh, waiting };
}

function decisionsOn<Written>(
  grants: readonly Grant<Written>[],
  decisionOf: (written: Written) => Decision,
): Decision[] {
  return grants.map(({ written, request }) => (request ? requestDecision(decisionOf(written)) : decisionOf(written)));
}
