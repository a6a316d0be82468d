import type { Finding, Gap, ModelReport } from '../gate/report.ts';
import { canHide, gapsHiding, outcomeOf, trailOf } from '../gate/trail.ts';
import { groupBy } from '../support/collections.ts';
import { DAY } from '../support/duration.ts';
import { type Hit, remarkKeyOf } from './cause.ts';

/** A model's hits that have ended are kept for whoever follows an old alert. */
const KEPT_ENDINGS = { count: 100, forMs: 30 * DAY };

type Review = Pick<Hit, 'state' | 'hiddenBy'>;

/**
 * A model's hits after a new report: those in it, in its order, and then those that have gone. The latter are judged
 * again each time, since a finding that seemed fixed in the middle of an ingestion may turn out to be hidden.
 */
export function followHits(
  before: readonly Hit[],
  report: ModelReport | undefined,
  now: number,
  rulesOn?: readonly string[],
): Hit[] {
  const earlier = new Map(before.map((hit) => [keyOf(hit), hit]));
  const dated = (hit: Omit<Hit, 'since'>): Hit => {
    const last = earlier.get(keyOf(hit));
    return { ...hit, since: last && last.state === hit.state ? Math.min(last.since, now) : now };
  };
  const present = report ? hitsIn(report).map(dated) : [];
  const keys = new Set(present.map(keyOf));
  const missing = before.filter((hit) => !keys.has(keyOf(hit)));
  if (missing.length === 0) return present;

  const knownGaps = groupBy(before.filter(isPresentGap), ({ trail }) => trail.subject);
  const isNew = (gap: Gap): boolean => !knownGaps.get(gap.subject)?.some(({ holds }) => holds || !gap.required);
  // No gap hides a finding from a rule that no longer looks for it.
  const isDropped = ({ severity, state, trail }: Hit): boolean =>
    !!severity &&
    ['open', 'no-longer-checkable', 'not-applicable'].includes(state) &&
    rulesOn?.includes(trail.rule) === false;
  const gone = missing.map((hit) =>
    dated({
      ...hit,
      hiddenBy: undefined,
      ...(isDropped(hit) ? { state: 'not-applicable' } : review(hit, report, isNew)),
    }),
  );
  return [...present, ...gone];
}

/** Those to store: all but the oldest endings. */
export function hitsToKeep(hits: readonly Hit[], now: number): Hit[] {
  const ended = hits.filter(({ state }) => !['open', 'waived', 'no-longer-checkable'].includes(state));
  const latestFirst = ended.sort((a, b) => b.since - a.since);
  const dropped = new Set(
    latestFirst.filter(({ since }, i) => i >= KEPT_ENDINGS.count || since < now - KEPT_ENDINGS.forMs),
  );
  return hits.filter((hit) => !dropped.has(hit));
}

function hitsIn(report: ModelReport): Omit<Hit, 'since'>[] {
  const hitOf = (remark: Finding | Gap): Omit<Hit, 'since'> => {
    const { rule, kind, subject, message, fix, waived } = remark;
    const state = waived ? 'waived' : 'open';
    return 'severity' in remark
      ? { trail: trailOf(remark, report), severity: remark.severity, holds: remark.blocking, message, fix, state }
      : { trail: { rule, kind, subject, path: [], blindSpots: [] }, holds: remark.required, message, fix, state };
  };
  return [...report.findings, ...report.gaps].map(hitOf);
}

function review(hit: Hit, report: ModelReport | undefined, isNew: (gap: Gap) => boolean): Review {
  if (!report) return { state: 'out-of-scope' };
  const { rule, subject } = hit.trail;
  const remarks: (Finding | Gap)[] = hit.severity ? report.findings : report.gaps;
  if (remarks.some((each) => each.waived && each.rule === rule && each.subject === subject)) return { state: 'waived' };
  const takesOver = (gap: Gap): boolean => isNew(gap) || gap.subject === hit.hiddenBy?.subject;
  return hit.severity ? reviewFinding(hit, report, takesOver) : reviewGap(hit, report, takesOver);
}

function reviewFinding({ trail, state }: Hit, report: ModelReport, takesOver: (gap: Gap) => boolean): Review {
  const outcome = outcomeOf(trail, report);
  if (outcome === 'no-longer-checkable') return hiddenBy(outcome, gapsHiding(trail, report)[0]);
  // Nobody has looked in between, so its absence now is no evidence.
  if (outcome === 'fixed' && state === 'not-applicable') return { state };
  // While it was out of sight, its path may have moved behind a gap that is not on the old one.
  const successor =
    outcome === 'fixed' && state === 'no-longer-checkable'
      ? report.gaps.find((gap) => canHide(gap, trail.rule) && takesOver(gap))
      : undefined;
  return successor ? hiddenBy('no-longer-checkable', successor) : { state: outcome };
}

/** A link that is lost nearer the model takes the gaps behind it out of sight. */
function reviewGap({ trail, holds, state }: Hit, report: ModelReport, takesOver: (gap: Gap) => boolean): Review {
  const asGrave = report.gaps.filter(({ required }) => required || !holds);
  const successor =
    asGrave.find(takesOver) ?? (holds && state === 'replaced' ? asGrave.find(({ waived }) => !waived) : undefined);
  if (successor) return hiddenBy('replaced', successor);
  return { state: report.rules[trail.rule] === 'skipped' ? 'not-applicable' : 'fixed' };
}

function hiddenBy(state: 'no-longer-checkable' | 'replaced', gap: Gap | undefined): Review {
  return { state, hiddenBy: gap && { subject: gap.subject, message: gap.message } };
}

function isPresentGap({ severity, state }: Hit): boolean {
  return !severity && (state === 'open' || state === 'waived');
}

function keyOf({ trail, severity }: Pick<Hit, 'trail' | 'severity'>): string {
  return `${severity ? 'finding' : 'gap'} ${remarkKeyOf(trail)}`;
}
