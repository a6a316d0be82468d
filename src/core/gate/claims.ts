import { ownId } from '../facts/own-writes.ts';
import { groupBy } from '../support/collections.ts';
import { digestOf } from '../support/digest.ts';
import type { Claim, WritePlan } from './write-plan.ts';

/** A plan's claims by the entity that is written for them: the asset for a tag, and one incident for each root cause. */
export function claimsByTarget(plan: WritePlan | undefined, prefix: string): Map<string, Claim[]> {
  return groupBy(plan?.claims ?? [], (claim) =>
    claim.type === 'tag'
      ? claim.asset
      : ownId('incident', digestOf([claim.finding.rule, claim.finding.subject, claim.asset]), prefix),
  );
}
