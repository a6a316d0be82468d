import pLimit from 'p-limit';
import type { Outcome } from '../../gate/diff.ts';
import type { Finding, Gap } from '../../gate/report.ts';
import { type DiffEntry, diffsBetween } from '../../mirror/diff-stream.ts';
import type { State } from '../../mirror/state.ts';

export const MOST_RECENT_DIFFS = 5000;
const BATCH_SIZE = 250;

/** A gap is `closed` or, where another opened with it and may be hiding it, `replaced`. */
export type EndingOutcome = Outcome | 'waived' | 'closed' | 'replaced';

/** A finding or gap that a model no longer has open. */
export interface Ending extends Pick<Gap, 'rule' | 'kind' | 'subject' | 'message'> {
  type: 'finding' | 'gap';
  model: string;
  time: string;
  outcome: EndingOutcome;
}

/** What ended in the latest diffs, for whoever follows an alert that is over. It reads each diff once, and only when asked. */
export class RecentEndings {
  readonly #state: State;
  readonly #oneAtATime = pLimit(1);
  #diffs: { id: string; endings: Ending[] }[] = [];

  constructor(state: State) {
    this.#state = state;
  }

  /** Newest first. */
  all(): Promise<Ending[]> {
    return this.#oneAtATime(async () => {
      const fresh: { id: string; endings: Ending[] }[] = [];
      while (fresh.length < MOST_RECENT_DIFFS) {
        const entries = await diffsBetween(this.#state, this.#diffs[0]?.id, fresh.at(-1)?.id, BATCH_SIZE);
        fresh.push(...entries.map(({ diff }) => ({ id: diff.id, endings: endingsOf(diff) })));
        if (entries.length < BATCH_SIZE) break;
      }
      this.#diffs = [...fresh, ...this.#diffs].slice(0, MOST_RECENT_DIFFS);
      return this.#diffs.flatMap(({ endings }) => endings);
    });
  }
}

export function endingsOf({ model, time, after, findings, gaps }: Omit<DiffEntry['diff'], 'id'>): Ending[] {
  const ending = (
    type: Ending['type'],
    gone: Finding | Gap,
    added: (Finding | Gap)[],
    usual: EndingOutcome,
  ): Ending[] => {
    const { rule, kind, subject, message } = gone;
    const isWaived = added.some((each) => each.waived && each.rule === rule && each.subject === subject);
    return gone.waived
      ? []
      : [{ type, rule, kind, subject, message, model, time, outcome: isWaived ? 'waived' : usual }];
  };
  const ofGaps = after === null ? 'out-of-scope' : gaps.added.some(({ waived }) => !waived) ? 'replaced' : 'closed';
  return [
    ...findings.gone.flatMap((gone) => ending('finding', gone, findings.added, gone.outcome)),
    ...gaps.gone.flatMap((gone) => ending('gap', gone, gaps.added, ofGaps)),
  ];
}
