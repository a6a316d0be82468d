import { compareText, groupBy } from '../../core/support/collections.ts';
import type { AlertEntry, AlertState } from '../../store/slack/entry.ts';
import { type Alert, snoozeEnd } from '../../store/slack/ledger.ts';
import { type Waits, releaseTime } from '../hold.ts';
import { hasWorsened, isPromoted } from './entries.ts';

/** What Slack has not yet been told about some models of one cause. */
export interface News {
  alert: Alert;
  standing: AlertState;
  models: string[];
  /** The first model's entry, which speaks for all. */
  sample: AlertEntry;
  /** How many other models Slack knows to be affected by the cause. */
  others: number;
  releaseAt: number;
}

export function newsOf(alert: Alert, waits: Waits): News[] {
  return grouped(
    alert,
    waits,
    (entry) => entry.standing !== entry.told || hasWorsened(entry) || isPromoted(entry) || !!entry.isUnsure,
  );
}

/** How the whole cause stands, told or not. */
export function summaryOf(alert: Alert): News[] {
  return grouped(alert, { worse: 0, better: 0 }, () => true);
}

function grouped(alert: Alert, waits: Waits, isUntold: (entry: AlertEntry) => boolean): News[] {
  const all = [...alert.entries].sort(([a], [b]) => compareText(a, b));
  const untold = all.filter(([, entry]) => isUntold(entry));
  const kindOf = (entry: AlertEntry): string | undefined =>
    hasWorsened(entry)
      ? 'worse'
      : isPromoted(entry)
        ? 'promoted'
        : entry.standing === 'clear'
          ? entry.ending
          : entry.standing;
  return [...groupBy(untold, ([, entry]) => kindOf(entry)).values()].flatMap((group) => {
    const [, sample] = group[0] ?? [];
    if (!sample) return [];
    const models = new Set(group.map(([model]) => model));
    return {
      alert,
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
        // Whoever snoozed it did so for a version that did not serve.
        isPromoted(sample) ? 0 : snoozeEnd(alert.marks),
      ),
    };
  });
}

/** Whether it is the first word of this cause on a version that may serve. With `quietCandidates` off, any version counts. */
export function isLoud({ alert, standing, sample, models }: News, quietCandidates: boolean): boolean {
  const counts = (entry?: AlertEntry): boolean => !quietCandidates || entry?.serving !== false;
  const isKnown = [...alert.entries.values()].some((entry) => entry.told !== 'clear' && counts(entry));
  return (
    standing === 'open' &&
    (isPromoted(sample) || (!isKnown && models.some((model) => counts(alert.entries.get(model)))))
  );
}
