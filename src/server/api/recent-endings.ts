import pLimit from 'p-limit';
import { type Outcome, canHide, outcomeOf, trailOf } from '../../core/gate/diff.ts';
import type { Finding, Gap, ModelReport } from '../../core/gate/report.ts';
import { chunks, distinctBy, groupBy } from '../../core/support/collections.ts';
import { type DiffEntry, diffsBetween } from '../../store/diff-stream.ts';
import type { State } from '../../store/state.ts';
import { readVerdicts } from '../../store/verdicts.ts';

export const MAX_RECENT_DIFFS = 5000;
/** A new policy can end dozens of findings in each diff, and each is kept whole. */
const MAX_ENDINGS = 20_000;
const BATCH_SIZE = 250;

/** A gap is `closed` or, where another opened with it or since and may be hiding it, `replaced`. */
export type EndingOutcome = Outcome | 'waived' | 'closed' | 'replaced';

/** What has become of a finding or gap that a model had. */
export interface Ending {
  model: string;
  remark: Finding | Gap;
  time: string;
  outcome: EndingOutcome;
}

/** What is kept of a diff. */
export interface Step {
  id: string;
  model: string;
  time: string;
  endings: Ending[];
  /** The keys of the gaps that it brought. */
  opened: string[];
}

/** What ended in the latest diffs, for whoever follows an alert that is over. It reads each diff once, and only when asked. */
export class RecentEndings {
  readonly #state: State;
  readonly #oneAtATime = pLimit(1);
  /** Holds until the model's next diff. */
  readonly #reviews = new WeakMap<Ending, { lastDiff: string; outcome: EndingOutcome; time: string }>();
  /** Newest first. */
  #steps: Step[] = [];

  constructor(state: State) {
    this.#state = state;
  }

  /** Whether `about` would be quick. If not, the reading that makes it so has begun. */
  async areAtHand(): Promise<boolean> {
    const unread = await diffsBetween(this.#state, this.#steps[0]?.id, undefined, BATCH_SIZE);
    if (unread.length < BATCH_SIZE) return true;
    // Whoever waits for the endings meets the same failure.
    if (this.#oneAtATime.activeCount === 0) this.#catchUp().catch(() => {});
    return false;
  }

  /** Each model's latest ending that matches, as it stands now. Newest first. */
  async about(matches: (ending: Ending) => boolean): Promise<Ending[]> {
    const steps = await this.#catchUp();
    const latest = distinctBy(
      steps.flatMap(({ endings }) => endings.filter(matches)),
      ({ model }) => model,
    );
    const stepsByModel = groupBy(steps, ({ model }) => model);
    const standing: Ending[] = [];
    for (const some of chunks(latest, BATCH_SIZE)) {
      const reviewed = some.map((ending) => this.#review(ending, stepsByModel.get(ending.model) ?? []));
      standing.push(...(await Promise.all(reviewed)));
    }
    return standing.sort((a, b) => Date.parse(b.time) - Date.parse(a.time));
  }

  /** A later diff need not mention what it undoes: a finding that was hidden is fixed by a gap closing. */
  async #review(ending: Ending, steps: readonly Step[]): Promise<Ending> {
    const [last] = steps;
    if (!last || last.endings.includes(ending)) return ending;
    let review = this.#reviews.get(ending);
    if (review?.lastDiff !== last.id) {
      const [stored] = await readVerdicts(this.#state, [ending.model]);
      const outcome = presentOutcome(ending, steps, stored?.report);
      review = { lastDiff: last.id, outcome, time: review?.outcome === outcome ? review.time : last.time };
      this.#reviews.set(ending, review);
    }
    return review.outcome === ending.outcome ? ending : { ...ending, outcome: review.outcome, time: review.time };
  }

  #catchUp(): Promise<Step[]> {
    return this.#oneAtATime(async () => {
      const fresh: Step[] = [];
      while (fresh.length < MAX_RECENT_DIFFS && withinLimits(fresh).length === fresh.length) {
        const entries = await diffsBetween(this.#state, this.#steps[0]?.id, fresh.at(-1)?.id, BATCH_SIZE);
        fresh.push(...entries.map(({ diff }) => stepOf(diff)));
        if (entries.length < BATCH_SIZE) break;
      }
      return (this.#steps = withinLimits([...fresh, ...this.#steps]));
    });
  }
}

/** The newest always stays, since it marks how far the diffs were read. */
function withinLimits(steps: readonly Step[]): Step[] {
  let endings = 0;
  return steps
    .slice(0, MAX_RECENT_DIFFS)
    .filter((step, i) => (endings += step.endings.length) <= MAX_ENDINGS || i === 0);
}

function keyOf({ rule, kind, subject }: Gap): string {
  return `${rule} ${kind} ${subject}`;
}

function isWaivedAmong(remarks: readonly (Finding | Gap)[], { rule, subject }: Finding | Gap): boolean {
  return remarks.some((each) => each.waived && each.rule === rule && each.subject === subject);
}

export function stepOf({ id, model, time, after, findings, gaps }: DiffEntry['diff']): Step {
  const [added, gone] = [new Set(gaps.added.map(keyOf)), new Set(gaps.gone.map(keyOf))];
  const opened = [...added].filter((key) => !gone.has(key));
  const ofGaps = after === null ? 'out-of-scope' : opened.length > 0 ? 'replaced' : 'closed';
  const ending = (remark: Finding | Gap, others: (Finding | Gap)[], usual: EndingOutcome): Ending => ({
    model,
    remark,
    time,
    outcome: isWaivedAmong(others, remark) ? 'waived' : usual,
  });
  const endings = [
    ...findings.gone.map((each) => ending(each, findings.added, each.outcome)),
    ...gaps.gone.map((each) => ending(each, gaps.added, added.has(keyOf(each)) ? 'changed' : ofGaps)),
  ];
  return { id, model, time, endings, opened };
}

/** `steps` are the model's, newest first, and `report` is its present one. */
export function presentOutcome(ending: Ending, steps: readonly Step[], report?: ModelReport): EndingOutcome {
  if (!report) return 'out-of-scope';
  const { remark, outcome } = ending;
  const since = steps.slice(0, steps.findIndex(({ endings }) => endings.includes(ending)) + 1);
  const opened = new Set(since.flatMap((step) => step.opened));
  const olderGaps = report.gaps.filter((gap) => !opened.has(keyOf(gap)));
  if (!('severity' in remark)) {
    const same = report.gaps.find((gap) => keyOf(gap) === keyOf(remark));
    if (same) return same.waived ? 'waived' : 'changed';
    return olderGaps.length < report.gaps.length ? 'replaced' : 'closed';
  }
  if (isWaivedAmong(report.findings, remark)) return 'waived';
  if (outcome !== 'no-longer-checkable') return outcomeOf(trailOf(remark, { ...report, gaps: olderGaps }), report);
  // An old gap may have grown over the path, which no diff tells, and the path may since have moved behind a new one.
  const present = outcomeOf(trailOf(remark, { ...report, gaps: [] }), report);
  const mayHaveMoved = report.gaps.some((gap) => opened.has(keyOf(gap)) && canHide(gap, remark.rule));
  return present === 'fixed' && mayHaveMoved ? outcome : present;
}
