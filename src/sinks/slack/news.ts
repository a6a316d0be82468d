import { compareText, groupBy } from '../../core/support/collections.ts';
import { type Waits, releaseTime } from '../hold.ts';
import { type Concern, type Standing, hasWorsened, isPromoted } from '../../core/cause/concerns.ts';
import { type Cause, snoozeEnd } from '../../store/slack/ledger.ts';

/** What Slack has not yet been told about some models of one cause. */
export interface News {
  cause: Cause;
  standing: Standing;
  models: string[];
  /** The first model's concern, which speaks for all. */
  sample: Concern;
  /** How many other models Slack knows to be affected by the cause. */
  others: number;
  releaseAt: number;
}

export function newsOf(cause: Cause, waits: Waits): News[] {
  return grouped(
    cause,
    waits,
    (concern) => concern.standing !== concern.told || hasWorsened(concern) || isPromoted(concern) || !!concern.isUnsure,
  );
}

/** How the whole cause stands, told or not. */
export function summaryOf(cause: Cause): News[] {
  return grouped(cause, { worse: 0, better: 0 }, () => true);
}

function grouped(cause: Cause, waits: Waits, isUntold: (concern: Concern) => boolean): News[] {
  const all = [...cause.concerns].sort(([a], [b]) => compareText(a, b));
  const untold = all.filter(([, concern]) => isUntold(concern));
  const kindOf = (concern: Concern): string | undefined =>
    hasWorsened(concern)
      ? 'worse'
      : isPromoted(concern)
        ? 'promoted'
        : concern.standing === 'clear'
          ? concern.ending
          : concern.standing;
  return [...groupBy(untold, ([, concern]) => kindOf(concern)).values()].flatMap((group) => {
    const [, sample] = group[0] ?? [];
    if (!sample) return [];
    const models = new Set(group.map(([model]) => model));
    return {
      cause,
      standing: sample.standing,
      models: [...models],
      sample,
      others: all.filter(([model, { told }]) => told !== 'clear' && !models.has(model)).length,
      // Lost evidence waits as long as good news does: a connector that overwrites lineage often puts it back.
      releaseAt: Math.max(
        releaseTime(
          group.map(([, { since }]) => since),
          sample.standing === 'open' ? waits.worse : waits.better,
        ),
        snoozeEnd(cause.marks),
      ),
    };
  });
}
