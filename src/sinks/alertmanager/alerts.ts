// Which alerts should be firing, from the stored causes and those that are firing now.
import type { HitSummary } from '../../core/cause/rank.ts';
import { NO_TEAM } from '../../core/facts/teams.ts';
import type { VerdictSummary } from '../../core/gate/summary.ts';
import { SEVERITIES } from '../../core/rules/rule.ts';
import { groupBy, sortedUnique } from '../../core/support/collections.ts';
import { printable } from '../../core/support/text.ts';
import type { Firing } from '../../store/alertmanager.ts';
import type { CauseSnapshot } from '../../watcher/cause-index.ts';
import type { Waits } from '../hold.ts';
import { namesModel } from './annotations.ts';

/** Lost evidence is no fix. */
const UNRESOLVED: HitSummary['state'][] = ['open', 'no-longer-checkable', 'replaced'];

export interface Situation {
  causes: CauseSnapshot;
  summaries: ReadonlyMap<string, VerdictSummary>;
  firing: readonly Firing[];
  waits: Waits;
  now: number;
}

/** One cause for one team. */
export interface WantedAlert {
  labels: Record<'alertname' | 'cause' | 'team' | 'rule' | 'severity' | 'serving', string>;
  /** The one that speaks for all comes first. */
  hits: [HitSummary, ...HitSummary[]];
  members: string[];
}

export interface Plan {
  wanted: WantedAlert[];
  /** Those that go on as they are: their good news is still held, or they are from before a wipe and may be hidden. */
  kept: Firing[];
  /** When a wait ends. */
  nextAt: number;
}

export function planAlerts(situation: Situation): Plan {
  const { causes, summaries, firing, waits, now } = situation;
  const plan: Plan = { wanted: [], kept: [], nextAt: Infinity };
  const isOver = (wait: number, { since }: HitSummary): boolean => {
    if (since + wait > now) plan.nextAt = Math.min(plan.nextAt, since + wait);
    return since + wait <= now;
  };
  const firingByCause = groupBy(firing, ({ labels }) => labels['cause'] ?? '');
  for (const cause of new Set([...causes.ids, ...firingByCause.keys()])) {
    const before = firingByCause.get(cause) ?? [];
    const members = new Set(before.flatMap((alert) => alert.members ?? []));
    const isInherited = before.some((alert) => !alert.members);
    const counted = causes.hitsOf(cause).filter((hit) => {
      if (before.length > 0 && (members.has(memberOf(hit)) || (isInherited && hit.holds)))
        return UNRESOLVED.includes(hit.state) || !isOver(waits.better, hit);
      return raises(hit, summaries.get(hit.model)) && isOver(waits.worse, hit);
    });
    const byTeam = groupBy(
      counted.flatMap((hit) => teamsOf(summaries.get(hit.model)).map((team) => ({ team, hit }))),
      ({ team }) => team,
    );
    const wanted = [...byTeam].flatMap(
      ([team, pairs]) =>
        alertOf(
          cause,
          team,
          pairs.map(({ hit }) => hit),
          summaries,
        ) ?? [],
    );
    const held = new Set(counted.filter(({ state }) => !UNRESOLVED.includes(state)).map(memberOf));
    plan.wanted.push(...wanted);
    for (const alert of before.filter(({ labels }) => !wanted.some((each) => each.labels.team === labels['team'])))
      if (
        alert.members
          ? alert.members.some((member) => held.has(member))
          : held.size > 0 || mayBeHidden(alert, situation)
      )
        plan.kept.push(alert);
  }
  return plan;
}

/** As in Slack: a finding that blocks, or a gap that has made a model unknown after it had a verdict. */
function raises({ state, holds, severity }: HitSummary, summary: VerdictSummary | undefined): boolean {
  if (state !== 'open' || !holds || !summary) return false;
  return severity !== undefined || (summary.verdict === 'unknown' && summary.wasConclusive);
}

/** A finding stays the same one when it comes back with another kind. The gaps at one subject are not alike. */
function memberOf({ model, severity, rule, kind }: HitSummary): string {
  return severity ? model : `${model} ${rule}/${kind}`;
}

function teamsOf(summary: VerdictSummary | undefined): string[] {
  return summary ? (summary.teams ?? [NO_TEAM]).map(printable) : [];
}

/** Hits whose good news is still held count for the labels too, so that a flap does not replace the alert. */
function alertOf(
  cause: string,
  team: string,
  counted: readonly HitSummary[],
  summaries: Situation['summaries'],
): WantedAlert | undefined {
  const rank = ({ state, severity }: HitSummary): number =>
    (state === 'open' ? 10 : 0) + SEVERITIES.indexOf(severity ?? 'low');
  const [first, ...others] = counted
    .filter(({ state }) => UNRESOLVED.includes(state))
    .sort((a, b) => rank(b) - rank(a));
  if (!first) return undefined;
  const serving = new Set(counted.map(({ model }) => summaries.get(model)?.serving));
  return {
    labels: {
      alertname: first.severity ? 'ModelBlocked' : 'ModelUnchecked',
      cause,
      team,
      // The gaps at one subject are of several rules, and mostly come from the lineage.
      rule: counted.some(({ rule }) => rule === 'lineage')
        ? 'lineage'
        : (sortedUnique(counted.map(({ rule }) => rule))[0] ?? ''),
      severity: SEVERITIES.findLast((each) => counted.some(({ severity }) => severity === each)) ?? 'unknown',
      serving: serving.has(true) ? 'true' : serving.has(null) ? 'unknown' : 'false',
    },
    hits: [first, ...others],
    members: sortedUnique(counted.map(memberOf)),
  };
}

/** A wipe takes the record of how a cause ended. It is not called over while a model that it names has a gap that could hide it. */
function mayBeHidden(alert: Firing, { causes }: Situation): boolean {
  if (causes.hitsOf(alert.labels['cause'] ?? '').some(({ model }) => namesModel(alert, model))) return false;
  return [...causes.ids].some((id) =>
    causes
      .hitsOf(id)
      .some(
        ({ severity, state, holds, rule, model }) =>
          !severity && state === 'open' && (holds || rule === alert.labels['rule']) && namesModel(alert, model),
      ),
  );
}
