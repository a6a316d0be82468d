import type { Audit } from '../core/gate/audit.ts';
import { type Override, type WrittenOverride, override } from '../core/policy/break-glass.ts';
import type { Attribution } from '../core/policy/terms.ts';
import { compareText } from '../core/support/collections.ts';
import { overrideDecision } from '../core/gate/grant-decisions.ts';
import { type Grant, type GrantStatus, readGrants, revokeGrant, rewriting, statusOf } from './grants.ts';
import type { State } from './state.ts';

// An override changes no verdict, so nothing here has a model gated again.

export type StoredOverride = Override & GrantStatus;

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

function listed({ id, written, revoked }: Grant<WrittenOverride>): StoredOverride {
  return { id, ...written, ...statusOf(revoked, Date.parse(written.expires)) };
}

/** Returns how many are new. */
export async function storeOverrides(state: State, overrides: readonly WrittenOverride[]): Promise<number> {
  const replies = await state.run<number[]>([
    ...overrides.map((written) => {
      const { id, ...fields } = override.parse(written);
      return ['HSETNX', state.key('overrides'), id, JSON.stringify(fields)];
    }),
    ...overrides.flatMap((written) => rewriting(state, written)),
  ]);
  return replies.slice(0, overrides.length).filter(Boolean).length;
}
