import type { Gms } from '../../datahub/gms.ts';
import type { CheckReport } from '../../gate/check-models.ts';
import { claimsByTarget } from '../../gate/claims.ts';
import { diffReports } from '../../gate/diff.ts';
import { fingerprintOf } from '../../gate/fingerprint.ts';
import { VERDICTS } from '../../gate/report.ts';
import type { Claim, WritePlan } from '../../gate/write-plan.ts';
import { getOrCreate, sortedUnique } from '../../support/collections.ts';
import type { Situation, WriteSettings } from './change.ts';
import { isGone } from './targets.ts';
import { ownEntities, taggedEntities } from './leftovers.ts';
import { mayBeUnchecked } from './lost-evidence.ts';
import type { OneOffWriter } from './one-off-writer.ts';
import { storedProperty } from './properties.ts';
import { runChange } from './runs.ts';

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
    ? [whole.models, await taggedEntities(whole.gms, prefix), await ownEntities(whole.gms, 'incident', prefix)]
    : [];
  const targets = sortedUnique([...plans.keys(), ...claims.keys(), ...earlier.flat()]);
  const entities = await writer.read(targets, kinds, claims);

  const now = Date.now();
  const reports = new Map(report.models.map((model) => [model.urn, model]));
  const situations = entities.map((entity): Situation => {
    const [own, plan] = [reports.get(entity.urn), plans.get(entity.urn)];
    const [storedAt] =
      own && storedProperty(entity, 'fingerprint', prefix)[0] === fingerprintOf(own)
        ? storedProperty(entity, 'changedAt', prefix)
        : [];
    const verdict = own &&
      plan && { report: own, plan, changedAt: storedAt ?? new Date(now).toISOString(), policyHash: report.policyHash };
    const isPartial = !whole || mayBeUnchecked(entity, report.models);
    return { entity, settings, now, wanted: { verdict, claims: claims.get(entity.urn) ?? new Map(), isPartial } };
  });
  await writer.reconcile(situations);
  // Only the properties remember the last verdict, so without them a change cannot be told from a repeat.
  if (kinds.includes('runs') && kinds.includes('properties')) await writer.create(situations.flatMap(runOf));
}

function runOf({ entity, wanted: { verdict }, settings, now }: Situation): ReturnType<typeof runChange>[] {
  const time = new Date(now).toISOString();
  const diff =
    verdict?.plan.isModelWritable &&
    verdict.changedAt === time &&
    !isGone(entity) &&
    diffReports(entity.urn, undefined, verdict.report);
  const before = VERDICTS.find((each) => each === storedProperty(entity, 'verdict', settings.prefix)[0]) ?? null;
  return diff ? [runChange({ ...diff, before, time }, settings)] : [];
}
