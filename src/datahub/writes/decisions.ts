import type { Decision } from '../../core/gate/audit.ts';
import type { WritePlan } from '../../core/gate/write-plan.ts';
import { reasonOf } from '../../core/support/errors.ts';
import type { Change, Situation, Target, WriteKind } from './change.ts';
import { isGone, isRead } from './targets.ts';

export function decisionOn(
  target: string,
  { kind, summary, proposals }: Change,
  outcome: 'done' | 'dry-run',
): Decision {
  return { kind, outcome, target, summary, proposals };
}

export function failureOf(target: string, change: Change, error: unknown): Decision {
  return { ...decisionOn(target, change, 'done'), outcome: 'failed', reason: reasonOf(error) };
}

/** What is not written although a verdict calls for it, and why. */
export function skipsIn({ entity, wanted, settings }: Situation): Decision[] {
  return [
    ...skipsOfPlan(entity.urn, wanted.verdict?.plan, settings.kinds),
    ...skipIfGone(entity, wanted.verdict !== undefined || wanted.claims.size > 0, settings.kinds),
  ];
}

function skipsOfPlan(model: string, plan: WritePlan | undefined, kinds: readonly WriteKind[]): Decision[] {
  return (plan?.skipped ?? [])
    .filter(({ kind }) => kind === 'all' || kinds.includes(kind))
    .map(({ kind, target, rule, reason }) => ({
      kind,
      outcome: 'skipped',
      target,
      model: target === model ? undefined : model,
      summary: rule ? `write a finding of ${rule}` : 'write the verdict',
      reason,
    }));
}

function skipIfGone(entity: Target, isWanted: boolean, kinds: readonly WriteKind[]): Decision[] {
  const state = isWanted && isRead(entity.urn, kinds) ? isGone(entity) : undefined;
  return state
    ? [{ kind: 'all', outcome: 'skipped', target: entity.urn, summary: 'write to it', reason: `it is ${state}` }]
    : [];
}
