import type { Decision } from '../../core/gate/audit.ts';
import { digestOf } from '../../core/support/digest.ts';
import type { Change, Situation, Target } from '../../datahub/writes/change.ts';
import { decisionOn, skipsIn } from '../../datahub/writes/decisions.ts';
import { guarded } from '../../datahub/writes/guard.ts';
import { isActive } from '../../datahub/writes/incidents.ts';
import type { Delivery, Pending, RecordedVerdict } from '../../store/deliveries.ts';
import type { Waits } from '../hold.ts';
import type { RunProgress } from './run-recorder.ts';

const LOOK_FOR_ASSET_EVERY_MS = 60_000;
export const MAX_BACKOFF_MS = 300_000;

/** One change that a target is owed. `urn` is the entity that is written: the target, or a run of it. */
export interface Write {
  urn: string;
  change: Change;
  pending: Pending;
  /** For a run: the verdict that DataHub's runs have reached once it is written. */
  records?: RecordedVerdict;
}

/** One target in one round. Sending a write moves it from `due` into `delivery`, as recorded or as pending again. */
export interface TargetPlan {
  situation: Situation;
  due: Write[];
  /** What a dry run would write, and what is skipped, as far as the audit log does not have it yet. */
  news: Decision[];
  delivery: Delivery;
  /** When to look at the target again. */
  nextAt: number;
}

export interface PlanOptions {
  waits: Waits;
  isDryRun: boolean;
}

/** Sorts a target's changes into those that are due and those that are still held. */
export function planTarget(
  situation: Situation,
  changes: readonly Change[],
  runs: RunProgress,
  before: Delivery,
  { waits, isDryRun }: PlanOptions,
): TargetPlan {
  const { entity, wanted, now } = situation;
  const [due, pending]: [Write[], Record<string, Pending>] = [[], {}];
  const standing = skipsIn(situation);
  const times = (wanted.verdict?.overrides ?? []).map(({ expires }) => Date.parse(expires));
  // Nothing tells an incident that its erased asset has been created again.
  if (entity.hasLostItsAsset && (isActive(entity) || wanted.claims.size > 0)) times.push(now + LOOK_FOR_ASSET_EVERY_MS);
  // The run goes first, since the link points at it.
  const writes = [
    ...(runs.next ? [{ urn: runs.next.urn, change: runs.next.change, records: runs.next.recorded }] : []),
    ...changes.map((change) => ({ urn: entity.urn, change })),
  ];
  for (const write of writes) {
    const { urn, change } = write;
    const own = unlessAhead(before.pending[change.key], now) ?? { noticedAt: now };
    const releaseAt = Math.max(own.noticedAt + (change.isWorse ? waits.worse : waits.better), own.retryAt ?? 0);
    if (releaseAt > now) {
      pending[change.key] = own;
      times.push(releaseAt);
    } else if (isDryRun) {
      pending[change.key] = { noticedAt: own.noticedAt };
      const proposals = urn === entity.urn ? guarded(change, entity) : change.proposals;
      standing.push(decisionFor(entity, urn, { ...change, proposals }, 'dry-run'));
    } else due.push({ ...write, pending: own });
  }

  // These stay as they are for long, so each is audited only when it begins.
  const told = standing.map((decision) => digestOf({ ...decision, proposals: undefined }).slice(0, 12));
  return {
    situation,
    due,
    news: standing.filter((_, i) => !before.told.includes(told[i] ?? '')),
    delivery: { pending, told, recorded: isDryRun ? before.recorded : runs.recorded },
    nextAt: Math.min(...times),
  };
}

/** A run is written on its model's account. */
export function decisionFor(entity: Target, urn: string, change: Change, outcome: 'done' | 'dry-run'): Decision {
  return { ...decisionOn(urn, change, outcome), model: urn === entity.urn ? undefined : entity.urn };
}

/** Times from before Redis's clock was put back would hold the change until it has caught up. */
function unlessAhead(pending: Pending | undefined, now: number): Pending | undefined {
  return pending && pending.noticedAt <= now && (pending.retryAt ?? 0) <= now + MAX_BACKOFF_MS ? pending : undefined;
}
