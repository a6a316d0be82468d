import type { Audit } from '../core/gate/audit.ts';
import { type WaiverRequest, draftWaivers } from '../core/cause/draft-waivers.ts';
import type { Gating } from '../core/gate/obstacles.ts';
import { type OverrideRequest, draftOverrides } from '../core/gate/overrides.ts';
import { override } from '../core/policy/break-glass.ts';
import { SetupError } from '../core/support/errors.ts';
import { overrideDecision, waiverDecision } from '../core/gate/grant-decisions.ts';
import { isAnyRevoked } from '../store/grants.ts';
import { State } from '../store/state.ts';
import { type StoredOverride, storeOverrides } from '../store/stored-overrides.ts';
import { type StoredWaiver, storeWaivers } from '../store/stored-waivers.ts';
import { currentReports } from './current-reports.ts';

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
  return storeWaivers(state, waivers);
}

/**
 * Overrides what holds these models up in the watcher's verdicts.
 * Rejects with a `SetupError`, having changed nothing, if the terms are bad or nothing holds one of them up.
 */
export async function grantOverrides(
  state: State,
  audit: Audit,
  { models, ...request }: OverrideRequest & { models: readonly string[] },
  open: () => Promise<Gating>,
): Promise<StoredOverride[]> {
  const gating = await open();
  const { reports } = await currentReports(state, models, () => Promise.resolve(gating));
  const drafts = await draftOverrides(reports, request, gating, Date.now());
  const overrides = drafts.map((written) => override.parse(written));
  if (
    await isAnyRevoked(
      state,
      overrides.map(({ id }) => id),
    )
  )
    throw new SetupError('The same override was revoked within this second; try again.');
  // First, so that none is ever in force without its record.
  await audit(drafts.map(overrideDecision), drafts[0]?.by);
  await storeOverrides(state, drafts);
  return overrides.map((each) => ({ ...each, status: 'active' }));
}
