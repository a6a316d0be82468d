import { ownId } from '../facts/own-writes.ts';
import type { ModelReport } from '../gate/report.ts';
import { type Claim, type WritePlan, namesModel } from '../gate/write-plan.ts';
import { groupBy } from '../support/collections.ts';
import { digestOf } from '../support/digest.ts';
import { type Hit, remarkKeyOf } from './cause.ts';

/** A plan's claims by the entity that is written for them: the asset for a tag, and one incident for each root cause. */
export function claimsByTarget(plan: WritePlan | undefined, prefix: string): Map<string, Claim[]> {
  return groupBy(plan?.claims ?? [], (claim) =>
    claim.type === 'tag'
      ? claim.asset
      : ownId('incident', digestOf([claim.finding.rule, claim.finding.subject, claim.asset]), prefix),
  );
}

/** Keeps the incidents whose findings can no longer be checked. */
export function withUncheckedClaims(
  plan: WritePlan,
  before: WritePlan | undefined,
  report: ModelReport,
  hits: readonly Hit[],
): WritePlan {
  const isStillSelected = plan.isModelWritable || !before?.isModelWritable;
  const hidden = hits.filter(({ state }) => state === 'no-longer-checkable').map(({ trail }) => remarkKeyOf(trail));
  const unchecked = (before?.claims ?? []).flatMap((claim) =>
    claim.type === 'incident' && isStillSelected && hidden.includes(remarkKeyOf(claim.finding))
      ? { ...claim, isUnchecked: true, namesModel: namesModel(plan, report) }
      : [],
  );
  return { ...plan, claims: [...plan.claims, ...unchecked] };
}
