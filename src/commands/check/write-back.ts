import type { CheckReport } from '../../core/gate/check-models.ts';
import { claimsByTarget } from '../../core/cause/claims.ts';
import { diffReports } from '../../core/gate/diff.ts';
import { fingerprintOf } from '../../core/gate/fingerprint.ts';
import type { Claim, WritePlan } from '../../core/gate/write-plan.ts';
import { getOrCreate, sortedUnique } from '../../core/support/collections.ts';
import type { Gms } from '../../datahub/gms/client.ts';
import type { PlannedVerdict, Situation, Target, WriteSettings } from '../../datahub/writes/change.ts';
import { ownIncidents, taggedEntities } from '../../datahub/writes/leftovers.ts';
import { storedVerdict } from '../../datahub/writes/properties.ts';
import { type Run, runChange } from '../../datahub/writes/runs.ts';
import { isGone } from '../../datahub/writes/targets.ts';
import { mayBeUnchecked } from '../../sinks/datahub/lost-evidence.ts';
import type { OneOffWriter } from '../edits/one-off-writer.ts';

interface CheckedWrites {
  report: CheckReport;
  plans: ReadonlyMap<string, WritePlan>;
  settings: WriteSettings;
  /** Given where the check covered the whole of this catalog, and so knows what is no longer wanted. */
  whole?: { gms: Gms; models: readonly string[] };
}

/** Brings DataHub into line with the verdicts of one check. */
export async function writeAfterCheck(
  { report, plans, settings, whole }: CheckedWrites,
  writer: OneOffWriter,
): Promise<void> {
  const { prefix, kinds } = settings;
  const claims = new Map<string, Map<string, Claim[]>>();
  for (const [model, plan] of plans) {
    for (const [target, own] of claimsByTarget(plan, prefix))
      getOrCreate(claims, target, () => new Map()).set(model, own);
  }
  const earlier = whole
    ? [whole.models, await taggedEntities(whole.gms, prefix), await ownIncidents(whole.gms, prefix)]
    : [];
  const targets = sortedUnique([...plans.keys(), ...claims.keys(), ...earlier.flat()]);
  const entities = await writer.read(targets, kinds, claims);

  const now = Date.now();
  const reports = new Map(report.models.map((model) => [model.urn, model]));
  const runs: Run[] = [];
  const situations = entities.map((entity): Situation => {
    const [own, plan] = [reports.get(entity.urn), plans.get(entity.urn)];
    const stored = storedVerdict(entity, prefix);
    const isUnchanged = own && stored.fingerprint === fingerprintOf(own);
    const changedAt = (isUnchanged ? stored.changedAt : undefined) ?? new Date(now).toISOString();
    const planned = own && plan && { report: own, plan, changedAt, policyHash: report.policyHash };
    const run = planned && !isUnchanged ? runOf(entity, planned, settings) : undefined;
    if (run) runs.push(run);
    const verdict = planned && { ...planned, run: run?.urn };
    const isPartial = !whole || mayBeUnchecked(entity, report.models);
    return { entity, settings, now, wanted: { verdict, claims: claims.get(entity.urn) ?? new Map(), isPartial } };
  });
  // Once the properties are written the change can no longer be seen, so its run goes first.
  await writer.create(runs);
  await writer.reconcile(situations);
}

function runOf(entity: Target, { report, plan, changedAt }: PlannedVerdict, settings: WriteSettings): Run | undefined {
  const { kinds, prefix } = settings;
  // Only the properties remember the last verdict, so without them a change cannot be told from a repeat.
  const isWanted = kinds.includes('runs') && kinds.includes('properties') && plan.isModelWritable && !isGone(entity);
  const diff = isWanted ? diffReports(entity.urn, undefined, report) : undefined;
  const stored = storedVerdict(entity, prefix);
  // The time of this check is left out of the id, so that a second attempt names the same run.
  const occasion = `${stored.fingerprint} at ${stored.changedAt}, then ${fingerprintOf(report)}`;
  return diff && runChange({ ...diff, before: stored.verdict, time: changedAt }, settings, occasion);
}
