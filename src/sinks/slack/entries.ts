import { isDeepStrictEqual } from 'node:util';
import { type Hit, type HitState, causeIdOf } from '../../core/cause/cause.ts';
import { followHits } from '../../core/cause/follow.ts';
import type { ModelReport } from '../../core/gate/report.ts';
import { gapsHiding } from '../../core/gate/trail.ts';
import { isAtLeast } from '../../core/rules/rule.ts';
import { groupBy, listOf } from '../../core/support/collections.ts';
import type { AlertEnding, AlertEntry } from '../../store/slack/entry.ts';

type Observation = Omit<AlertEntry, 'told' | 'since'>;

export function isHeardOf({ told, isUnsure }: AlertEntry): boolean {
  return told !== 'clear' || isUnsure === true;
}

export function hasWorsened({ standing, told, severity, toldSeverity }: AlertEntry): boolean {
  return standing === 'open' && told === 'open' && !!severity && !!toldSeverity && !isAtLeast(toldSeverity, severity);
}

/** An alias has moved onto a version that Slack knows as a blocked candidate. Its verdict is the same, and its risk is not. */
export function isPromoted({ standing, told, severity, serving, toldServing }: AlertEntry): boolean {
  return standing === 'open' && told === 'open' && !!severity && serving === true && toldServing === false;
}

export interface Gated {
  report?: ModelReport;
  /** As stored with that report. */
  hits: readonly Hit[];
  wasConclusive: boolean;
}

/**
 * A model's entries after a new report, by cause. Slack carries blocking findings,
 * and the gaps of a model that turns `unknown` after having had a verdict.
 */
export function entriesAfter(
  before: ReadonlyMap<string, AlertEntry>,
  gated: Gated,
  now: number,
): Map<string, AlertEntry> {
  const { report, hits, wasConclusive } = gated;
  const heard = new Map([...before].filter(([, entry]) => isHeardOf(entry)));
  // Worst first, so that the worst hit of a cause speaks for the others.
  const holding = groupBy(
    hits.filter(({ state, holds }) => state === 'open' && holds),
    causeIdOf,
  );
  const observed = new Map<string, Observation>();
  const explained = new Set<string>();
  for (const [id, entry] of heard) {
    if (holding.has(id)) continue;
    const { state, hiddenBy } = presentHit(entry, before, gated, now);
    if (state === 'no-longer-checkable') {
      for (const { subject } of [...listOf(hiddenBy), ...(report ? gapsHiding(entry.trail, report) : [])])
        explained.add(subject);
      observed.set(id, { ...entry, standing: 'unchecked', hiddenBy: hiddenBy?.message });
    } else observed.set(id, { ...entry, standing: 'clear', ending: endingOf(entry, state) });
  }
  for (const [id, [{ trail, severity, message, fix }]] of holding) {
    // Once told, a gap stays open until it closes, even if a finding has meanwhile made the verdict `block`.
    const isNews = report?.verdict === 'unknown' && wasConclusive && !explained.has(trail.subject);
    if (severity || isNews || heard.has(id)) observed.set(id, { trail, severity, message, fix, standing: 'open' });
  }

  return new Map(
    [...observed].map(([id, observation]) => {
      const earlier = before.get(id);
      const { told = 'clear', toldSeverity, isUnsure } = earlier ?? {};
      const isAsSevere = earlier?.severity === observation.severity;
      const since =
        isAsSevere && earlier?.standing === observation.standing ? Math.min(earlier.since || now, now) : now;
      const { group, serving } = report ?? observation;
      const hasSameRoute = (isAsSevere && earlier?.serving === serving) || (earlier && isHeardOf(earlier));
      const context = hasSameRoute ? earlier?.context : undefined;
      // What was stored without a word on serving must not make the first such word look like a promotion.
      const toldServing = serving === undefined ? undefined : serving === true && (earlier?.toldServing ?? true);
      return [id, { ...observation, group, serving, context, told, toldSeverity, toldServing, isUnsure, since }];
    }),
  );
}

/** The stored hit that Slack was told of. If Redis has lost it, it is followed from what the entries remember. */
function presentHit(
  entry: AlertEntry,
  all: ReadonlyMap<string, AlertEntry>,
  { report, hits }: Gated,
  now: number,
): Hit {
  const { rule, kind, subject } = entry.trail;
  // The entry of a gap from format 1 has no kind.
  const isOwn = ({ trail, severity, holds }: Hit): boolean =>
    !severity === !entry.severity &&
    trail.rule === rule &&
    trail.subject === subject &&
    (kind ? trail.kind === kind : holds);
  // After a rewind, the stored one may be an earlier finding, with another path.
  const stored = hits.find((hit) => isOwn(hit) && (!hit.severity || isDeepStrictEqual(hit.trail, entry.trail)));
  return stored ?? (followHits([...all.values()].map(asHit), report, now).find(isOwn) as Hit);
}

function asHit({ trail, severity, message, fix, standing, ending }: AlertEntry): Hit {
  const ended = ending === 'replaced' ? ending : 'fixed';
  const state = ({ open: 'open', unchecked: 'no-longer-checkable', clear: ended } as const)[standing];
  return { trail, severity, holds: true, message, fix, state, since: Infinity };
}

/** One that is still open no longer holds the model up. */
function endingOf(entry: AlertEntry, state: Exclude<HitState, 'no-longer-checkable'>): AlertEnding {
  if (state === 'open') return 'changed';
  return state === 'fixed' && hasLostBaseline(entry) ? 'baseline-lost' : state;
}

/** A wipe makes a deployment's present settings its first, so its drift vanishes without having been undone. */
function hasLostBaseline({ trail, since, ending }: AlertEntry): boolean {
  return ending === 'baseline-lost' || (since === 0 && trail.rule === 'deployment-drift' && trail.kind === 'changed');
}
