import { compareText } from '../../core/support/collections.ts';
import { digestOf } from '../../core/support/digest.ts';
import { type Cause, type Edit, snoozeEnd } from '../../store/slack/ledger.ts';
import type { Thread } from '../../store/slack/message.ts';
import { type Presentation, causeMessage } from './messages.ts';
import type { News } from './news.ts';

// The first message of a thread always shows how its cause stands, as far as the thread has been told.

/** A cause as it is once Slack has heard this news. `thread` is one that the news began. */
export function afterTelling(cause: Cause, news: News, thread?: Thread): Cause {
  const concerns = new Map(cause.concerns);
  for (const model of news.models) {
    const concern = concerns.get(model);
    if (concern && concern.standing !== 'clear')
      concerns.set(model, {
        ...concern,
        told: concern.standing,
        toldSeverity: concern.severity,
        toldServing: concern.serving === undefined ? undefined : concern.serving === true,
        isUnsure: undefined,
      });
    else concerns.delete(model);
  }
  return { ...cause, concerns, thread: thread ? { ...thread, shown: gistOf(news) } : cause.thread };
}

/** The edit that its first message needs, if any, and the cause once that is owed. `last` is the news that ended it. */
export function withEdit(cause: Cause, presentation: Presentation, last?: News): { cause: Cause; edit?: Edit } {
  const standing = standingOf(cause) ?? (last && { ...last, cause, others: 0 });
  const { thread } = cause;
  if (!thread || !standing || gistOf(standing) === thread.shown) return { cause };
  return {
    cause: { ...cause, thread: { ...thread, shown: gistOf(standing) } },
    edit: { thread, message: causeMessage(standing, presentation) },
  };
}

function standingOf(cause: Cause): News | undefined {
  const all = [...cause.concerns].sort(([a], [b]) => compareText(a, b));
  return (['open', 'unchecked'] as const).flatMap((standing) => {
    const told = all.filter(([, concern]) => concern.told === standing);
    return told.slice(0, 1).map(([, sample]) => ({
      cause,
      standing,
      sample,
      models: told.map(([model]) => model),
      others: 0,
      releaseAt: 0,
    }));
  })[0];
}

function gistOf({ standing, sample, models, others, cause: { marks, concerns } }: News): string {
  const serving = models.filter((model) => concerns.get(model)?.serving);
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
