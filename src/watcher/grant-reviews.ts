// Approving and revoking, which are the same for waivers and overrides.
import type { Decision } from '../core/gate/audit.ts';
import {
  approvalDecision,
  overrideDecision,
  revocationDecision,
  waiverDecision,
} from '../core/gate/grant-decisions.ts';
import { type Identity, isOwnRequest } from '../core/policy/approvals.ts';
import { type Attribution, checkAttribution } from '../core/policy/terms.ts';
import { SetupError } from '../core/support/errors.ts';
import { type Family, type Grant, type GrantStatus, readGrants, storeGrantRecord } from '../store/grants.ts';
import { listedOverride } from '../store/stored-overrides.ts';
import { listedWaiver } from '../store/stored-waivers.ts';
import type { Granting } from './grants.ts';

/** Whoever asked for an exception has tried to approve it. */
export class OwnRequest extends SetupError {}

/** The exception is over, or never needed an approval. */
export class NotPending extends SetupError {}

/** Each gives undefined if nothing of its kind is stored under that id. */
export interface Reviews<Stored> {
  approve(granting: Granting & { identity: Identity }, id: string, reason?: string): Promise<Stored | undefined>;
  /** Ends it for good. For one that is pending, that turns the request down. */
  revoke(granting: Granting, id: string, attribution: Attribution): Promise<Stored | undefined>;
}

function reviewsOf<Written extends Attribution, Stored extends GrantStatus>(
  family: Family,
  decisionOf: (written: Written) => Decision,
  listed: (grant: Grant<Written>) => Stored,
): Reviews<Stored> {
  const noun = family.slice(0, -1);
  const find = async ({ state }: Granting, id: string): Promise<Grant<Written> | undefined> =>
    (await readGrants<Written>(state, family)).find((each) => each.id === id);
  const now = (): string => new Date(Date.now()).toISOString();
  const reread = async (granting: Granting, id: string): Promise<Stored | undefined> => {
    const grant = await find(granting, id);
    return grant && listed(grant);
  };
  return {
    async approve(granting, id, given) {
      const { state, audit, identity } = granting;
      const reason = given?.trim() ? checkAttribution({ by: identity.name, reason: given }).reason : undefined;
      const grant = await find(granting, id);
      if (!grant) return undefined;
      const { written, request } = grant;
      if (!request) throw new NotPending(`This ${noun} needs no approval.`);
      const decision = approvalDecision(decisionOf(written), id, reason);
      if (isOwnRequest(identity, written.by, request)) {
        const refusal = `You asked for this ${noun}, so someone else has to approve it.`;
        await audit([{ ...decision, outcome: 'refused', reason: refusal }], identity.name);
        throw new OwnRequest(refusal);
      }
      const { status } = listed(grant);
      if (status === 'revoked' || status === 'expired')
        throw new NotPending(`This ${noun} is ${status}; ask for a new one.`);
      if (status === 'pending') {
        await audit([decision], identity.name);
        const approval = { by: identity.name, reason, at: now() };
        await storeGrantRecord(state, 'approvals', id, approval, { family, action: 'approved', ids: [id] });
      }
      return reread(granting, id);
    },
    async revoke(granting, id, attribution) {
      const { state, audit } = granting;
      const { by, reason } = checkAttribution(attribution);
      const grant = await find(granting, id);
      if (grant && !grant.revoked) {
        await audit([revocationDecision(decisionOf(grant.written), id, reason)], by);
        await storeGrantRecord(
          state,
          'revocations',
          id,
          { by, reason, at: now() },
          { family, action: 'revoked', ids: [id] },
        );
      }
      return reread(granting, id);
    },
  };
}

export const REVIEWS = {
  waivers: reviewsOf('waivers', waiverDecision, listedWaiver),
  overrides: reviewsOf('overrides', overrideDecision, listedOverride),
};
