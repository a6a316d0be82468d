import { compareText } from '../../core/support/collections.ts';
import { digestOf } from '../../core/support/digest.ts';
import { type Alert, type Edit, snoozeEnd } from '../../store/slack/ledger.ts';
import type { Thread } from '../../store/slack/message.ts';
import { type Presentation, alertMessage } from './messages.ts';
import type { News } from './news.ts';

// The first message of a thread always shows how its cause stands, as far as the thread has been told.

/** A cause as it is once Slack has heard this news. `thread` is one that the news began. */
export function afterPost(alert: Alert, news: News, thread?: Thread): Alert {
  const entries = new Map(alert.entries);
  for (const model of news.models) {
    const entry = entries.get(model);
    if (entry && entry.standing !== 'clear')
      entries.set(model, {
        ...entry,
        told: entry.standing,
        toldSeverity: entry.severity,
        toldServing: entry.serving === undefined ? undefined : entry.serving === true,
        isUnsure: undefined,
      });
    else entries.delete(model);
  }
  return { ...alert, entries, thread: thread ? { ...thread, shown: gistOf(news) } : alert.thread };
}

/** The edit that its first message needs, if any, and the cause once that is owed. `last` is the news that ended it. */
export function withEdit(alert: Alert, presentation: Presentation, last?: News): { alert: Alert; edit?: Edit } {
  const standing = standingOf(alert) ?? (last && { ...last, alert, others: 0 });
  const { thread } = alert;
  if (!thread || !standing || gistOf(standing) === thread.shown) return { alert };
  return {
    alert: { ...alert, thread: { ...thread, shown: gistOf(standing) } },
    edit: { thread, message: alertMessage(standing, presentation) },
  };
}

function standingOf(alert: Alert): News | undefined {
  const all = [...alert.entries].sort(([a], [b]) => compareText(a, b));
  return (['open', 'unchecked'] as const).flatMap((standing) => {
    const told = all.filter(([, entry]) => entry.told === standing);
    return told.slice(0, 1).map(([, sample]) => ({
      alert,
      standing,
      sample,
      models: told.map(([model]) => model),
      others: 0,
      releaseAt: 0,
    }));
  })[0];
}

function gistOf({ standing, sample, models, others, alert: { marks, entries } }: News): string {
  const serving = models.filter((model) => entries.get(model)?.serving);
  const isSnoozed = snoozeEnd(marks) > Date.now();
  return digestOf([
    standing,
    sample.toldSeverity ?? sample.severity,
    models,
    others,
    marks.acknowledgedBy,
    isSnoozed && marks.snoozedUntil,
    ...serving,
  ]).slice(0, 12);
}
