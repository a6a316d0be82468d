import type { Gating } from '../gate/obstacles.ts';
import { type OverrideRequest, draftOverrides } from '../gate/overrides.ts';
import { type Override, type WrittenOverride, override } from '../policy/break-glass.ts';
import type { Attribution } from '../policy/terms.ts';
import type { Audit } from './audit-entry.ts';
import { overrideDecision } from './grant-decisions.ts';
import { compareText } from '../support/collections.ts';
import { SetupError } from '../support/errors.ts';
import { currentReports } from './current-reports.ts';
import { type Grant, type GrantStatus, readGrants, revokeGrant, rewriting, statusOf } from './grants.ts';
import type { Command, State } from './state.ts';

// An override changes no verdict, so nothing here has a model gated again.

export type StoredOverride = Override & GrantStatus;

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
  const revoked = await state.run<number[]>(overrides.map(({ id }) => ['HEXISTS', state.key('revocations'), id]));
  if (revoked.includes(1)) throw new SetupError('The same override was revoked within this second; try again.');
  // First, so that none is ever in force without its record.
  await audit(drafts.map(overrideDecision), drafts[0]?.by);
  await state.run(drafts.flatMap((written) => storingOverride(state, written)));
  return overrides.map((each) => ({ ...each, status: 'active' }));
}

/** Oldest first, expired and revoked ones too. */
export async function listOverrides(state: State): Promise<StoredOverride[]> {
  const grants = await readGrants<WrittenOverride>(state, 'overrides');
  return grants.map(listed).sort((a, b) => compareText(a.granted, b.granted));
}

/** Ends an override for good. Undefined if no stored override has that id. */
export async function revokeOverride(
  state: State,
  audit: Audit,
  id: string,
  attribution: Attribution,
): Promise<StoredOverride | undefined> {
  const grant = await revokeGrant(state, audit, { ...attribution, family: 'overrides', id }, overrideDecision);
  return grant && listed(grant);
}

/** Those that are not revoked, for `applyOverrides`, which also takes the policy's `breakGlass`. */
export async function storedOverrides(state: State): Promise<Override[]> {
  const grants = await readGrants<WrittenOverride>(state, 'overrides');
  return grants.filter(({ revoked }) => !revoked).map(({ id, written }) => ({ id, ...written }));
}

/** The first replies with 1 if it is new. */
export function storingOverride(state: State, written: WrittenOverride): Command[] {
  const { id, ...fields } = override.parse(written);
  return [['HSETNX', state.key('overrides'), id, JSON.stringify(fields)], ...rewriting(state, written)];
}

function listed({ id, written, revoked }: Grant<WrittenOverride>): StoredOverride {
  return { id, ...written, ...statusOf(revoked, Date.parse(written.expires)) };
}
