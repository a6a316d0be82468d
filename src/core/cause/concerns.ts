import { createHash } from 'node:crypto';
import { type Outcome, type Trail, gapsHiding, outcomeOf, trailOf } from '../gate/diff.ts';
import type { Gap, ModelReport } from '../gate/report.ts';
import { type Severity, isAtLeast } from '../rules/rule.ts';

/** `unchecked`: the finding went with its evidence, which resolves nothing. */
export type Standing = 'open' | 'unchecked' | 'clear';

export type Ending = Exclude<Outcome, 'no-longer-checkable'> | 'waived' | 'replaced' | 'baseline-lost';

export interface Context {
  /** The key of its destination. */
  route: string;
  deployments: string[];
  owners: { name: string; email?: string }[];
  /** The edges and inputs that the fix has no room for. */
  cuts?: string[];
  when?: string;
  /** The edit in DataHub that brought it about. */
  change?: { actor: string; urn: string; aspect?: string };
}

/** One model's part in one root cause: how it stands, and what Slack was last told. */
export interface Concern {
  trail: Trail;
  /** Absent where the cause is a gap. */
  severity?: Severity;
  message: string;
  fix: string;
  group?: string | null;
  serving?: boolean | null;
  /** Slack knows that this version serves. */
  toldServing?: boolean;
  /** Fixed once Slack has been told, so that all its news goes one way. */
  context?: Context;
  standing: Standing;
  told: Standing;
  toldSeverity?: Severity;
  /** A post about it may have arrived unrecorded, so `told` cannot be trusted, and how it stands is told again. */
  isUnsure?: boolean;
  /** When `standing` or `severity` last moved. 0 for one that has just come back from the record in DataHub. */
  since: number;
  /** While `unchecked`: what hides the finding. */
  hiddenBy?: string;
  /** Once `clear`: how it ended. */
  ending?: Ending;
}

type Observation = Omit<Concern, 'told' | 'since'>;

export function isHeardOf({ told, isUnsure }: Concern): boolean {
  return told !== 'clear' || isUnsure === true;
}

export function hasWorsened({ standing, told, severity, toldSeverity }: Concern): boolean {
  return standing === 'open' && told === 'open' && !!severity && !!toldSeverity && !isAtLeast(toldSeverity, severity);
}

/** An alias has moved onto a version that Slack knows as a blocked candidate. Its verdict is the same, and its risk is not. */
export function isPromoted({ standing, told, severity, serving, toldServing }: Concern): boolean {
  return standing === 'open' && told === 'open' && !!severity && serving === true && toldServing === false;
}

/** Models that share a root cause share its id, which every message about it carries. One missing link is a gap of several rules. */
function causeId(type: 'finding' | 'gap', { rule, subject }: { rule: string; subject: string }): string {
  return createHash('sha256')
    .update(`${type} ${type === 'gap' ? '' : rule} ${subject}`)
    .digest('hex')
    .slice(0, 12);
}

/**
 * A model's concerns after a new report, by cause. Slack carries blocking findings,
 * and the gaps of a model that turns `unknown` after having had a verdict.
 */
export function concernsAfter(
  before: ReadonlyMap<string, Concern>,
  { report, wasConclusive }: { report?: ModelReport; wasConclusive: boolean },
  now: number,
): Map<string, Concern> {
  const observed = new Map<string, Observation>();
  // Worst first, so that the worst finding on a subject speaks for the others.
  for (const finding of report?.findings.filter(({ blocking }) => blocking) ?? []) {
    const { severity, message, fix } = finding;
    const id = causeId('finding', finding);
    if (observed.has(id)) continue;
    observed.set(id, {
      trail: trailOf(finding, report),
      severity,
      message,
      fix,
      standing: 'open',
    });
  }

  const explained = new Set<Gap>();
  for (const [id, concern] of before) {
    if (observed.has(id) || concern.severity === undefined || !isHeardOf(concern)) continue;
    const outcome = outcomeOf(concern.trail, report);
    if (outcome !== 'no-longer-checkable') {
      observed.set(id, {
        ...concern,
        standing: 'clear',
        ending: outcome === 'fixed' && hasLostBaseline(concern) ? 'baseline-lost' : endingOf(concern, outcome, report),
      });
    } else if (report) {
      const gaps = gapsHiding(concern.trail, report);
      for (const gap of gaps) explained.add(gap);
      observed.set(id, { ...concern, standing: 'unchecked', hiddenBy: gaps[0]?.message });
    }
  }

  const isNews = (gap: Gap): boolean => report?.verdict === 'unknown' && wasConclusive && !explained.has(gap);
  const openGaps = report?.gaps.filter(({ required, waived }) => required && !waived) ?? [];
  for (const gap of openGaps) {
    const { rule, subject, message, fix } = gap;
    const id = causeId('gap', gap);
    // Once told, a gap stays open until it closes, even if a finding has meanwhile made the verdict `block`.
    const earlier = before.get(id);
    if (observed.has(id) || !(isNews(gap) || (earlier && isHeardOf(earlier)))) continue;
    observed.set(id, { trail: { rule, subject, path: [], blindSpots: [] }, message, fix, standing: 'open' });
  }
  const gapOutcome = ({ trail, ending }: Concern): Ending => {
    if (!report) return 'out-of-scope';
    // A link that is lost nearer the model takes the gaps behind it out of sight.
    if (openGaps.some((gap) => ending === 'replaced' || !before.has(causeId('gap', gap)))) return 'replaced';
    return report.rules[trail.rule] === 'skipped' ? 'not-applicable' : 'fixed';
  };
  for (const [id, concern] of before) {
    if (observed.has(id) || !isHeardOf(concern)) continue;
    observed.set(id, {
      ...concern,
      standing: 'clear',
      ending: endingOf(concern, gapOutcome(concern), report),
    });
  }

  return new Map(
    [...observed].map(([id, observation]) => {
      const earlier = before.get(id);
      const { told = 'clear', toldSeverity, isUnsure } = earlier ?? {};
      const isAsSevere = earlier?.severity === observation.severity;
      const since =
        isAsSevere && earlier?.standing === observation.standing ? Math.min(earlier.since || now, now) : now;
      const context = isAsSevere || (earlier && isHeardOf(earlier)) ? earlier?.context : undefined;
      const { group, serving } = report ?? observation;
      // What was stored without a word on serving must not make the first such word look like a promotion.
      const toldServing = serving === undefined ? undefined : serving === true && (earlier?.toldServing ?? true);
      return [id, { ...observation, group, serving, context, told, toldSeverity, toldServing, isUnsure, since }];
    }),
  );
}

/** A wipe makes a deployment's present settings its first, so its drift vanishes without having been undone. */
function hasLostBaseline({ trail, since, ending }: Concern): boolean {
  return ending === 'baseline-lost' || (since === 0 && trail.rule === 'deployment-drift' && trail.kind === 'changed');
}

function endingOf({ trail, severity }: Concern, outcome: Ending, report?: ModelReport): Ending {
  const remarks = (severity === undefined ? report?.gaps : report?.findings) ?? [];
  const isWaived = remarks.some(
    ({ rule, subject, waived }) => waived && rule === trail.rule && subject === trail.subject,
  );
  return isWaived ? 'waived' : outcome;
}
