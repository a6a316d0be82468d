// Which alerts should be firing, from the stored causes and those that are firing now.
import type { HitSummary } from '../../core/cause/rank.ts';
import { NO_TEAM } from '../../core/facts/teams.ts';
import type { VerdictSummary } from '../../core/gate/summary.ts';
import { SEVERITIES } from '../../core/rules/rule.ts';
import { groupBy, nonEmpty, sortedUnique } from '../../core/support/collections.ts';
import { printable } from '../../core/support/text.ts';
import type { Firing } from '../../store/alertmanager.ts';
import type { CauseSnapshot } from '../../watcher/cause-index.ts';
import type { Waits } from '../hold.ts';
import { namesAllModels, namesModel } from './annotations.ts';

/** Lost evidence is no fix. */
const UNRESOLVED: HitSummary['state'][] = ['open', 'no-longer-checkable', 'replaced'];

/** From the least urgent up. */
const SERVING = ['false', 'unknown', 'true'];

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
  const isOver = (wait: number, since: number): boolean => {
    if (since + wait > now) plan.nextAt = Math.min(plan.nextAt, since + wait);
    return since + wait <= now;
  };
  const firingByCause = groupBy(firing, ({ labels }) => labels['cause'] ?? '');
  for (const cause of new Set([...causes.ids, ...firingByCause.keys()])) {
    const before = firingByCause.get(cause) ?? [];
    const members = new Map(before.map((alert) => [alert, alert.members && new Set(alert.members)]));
    const alertsFor = (hit: HitSummary): Firing[] =>
      before.filter((alert) => members.get(alert)?.has(memberOf(hit)) ?? wasAbout(alert, hit, summaries));
    const counted = causes.hitsOf(cause).filter((hit) => {
      if (alertsFor(hit).length > 0) return isUnresolved(hit) || !isOver(waits.better, hit.since);
      return raises(hit, summaries.get(hit.model)) && isOver(waits.worse, hit.since);
    });
    // An ingestion can wipe a model's owners, and the team that was paged is then still the one to tell.
    const teamsFor = (hit: HitSummary): string[] => {
      const summary = summaries.get(hit.model);
      if (!summary) return [];
      const told = alertsFor(hit).map(({ labels }) => labels['team'] ?? NO_TEAM);
      return summary.teams?.map(printable) ?? nonEmpty(sortedUnique(told)) ?? [NO_TEAM];
    };
    const byTeam = groupBy(
      counted.flatMap((hit) => teamsFor(hit).map((team) => ({ team, hit }))),
      ({ team }) => team,
    );
    const wanted = new Map<string, WantedAlert>();
    for (const [team, pairs] of byTeam) {
      const earlier = before.find(({ labels }) => labels['team'] === team);
      const alert = alertOf(
        { cause, team },
        pairs.map(({ hit }) => hit),
        summaries,
        earlier,
      );
      if (alert) wanted.set(team, alert);
    }

    for (const alert of before) {
      const { team = '', serving = '' } = alert.labels;
      const successor = wanted.get(team);
      if (successor && SERVING.indexOf(successor.labels.serving) >= SERVING.indexOf(serving)) continue;
      const own = counted.filter((hit) => alertsFor(hit).includes(alert));
      if (successor || own.some(isUnresolved)) {
        // That a model has left this team, or no longer serves, is good news like any other.
        const outdatedAt = alert.outdatedAt ?? now;
        if (isOver(waits.better, outdatedAt)) continue;
        wanted.delete(team);
        plan.kept.push({ ...alert, outdatedAt });
      } else if (own.length > 0 || (!alert.members && mayBeHidden(alert, situation))) plan.kept.push(alert);
    }
    plan.wanted.push(...wanted.values());
  }
  return plan;
}

/** A named model's finding that has become a lesser one is still no fix. Whatever else holds nothing up had no alert. */
function wasAbout(alert: Firing, { model, severity, holds }: HitSummary, summaries: Situation['summaries']): boolean {
  return holds ? mayStandFor(alert, model, summaries) : severity !== undefined && namesModel(alert, model);
}

function isUnresolved({ state }: HitSummary): boolean {
  return UNRESOLVED.includes(state);
}

/** Of an alert that Redis has lost, only the annotation says which models it was for, and that names just the first few. */
function mayStandFor(alert: Firing, model: string, summaries: Situation['summaries']): boolean {
  if (namesModel(alert, model)) return true;
  const teams = summaries.get(model)?.teams?.map(printable) ?? [NO_TEAM];
  return !namesAllModels(alert) && teams.includes(alert.labels['team'] ?? '');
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

/**
 * New labels resolve an alert and page anew. So hits whose good news is still held count for them too, the severity
 * never falls, and the rule stays.
 */
function alertOf(
  { cause, team }: { cause: string; team: string },
  counted: readonly HitSummary[],
  summaries: Situation['summaries'],
  earlier?: Firing,
): WantedAlert | undefined {
  const rank = ({ state, severity }: HitSummary): number =>
    (state === 'open' ? 10 : 0) + SEVERITIES.indexOf(severity ?? 'low');
  const [first, ...others] = counted.filter(isUnresolved).sort((a, b) => rank(b) - rank(a));
  if (!first) return undefined;
  const serving = new Set(counted.map(({ model }) => summaries.get(model)?.serving));
  const rules = sortedUnique(counted.map(({ rule }) => rule));
  const severities = [earlier?.labels['severity'], ...counted.map(({ severity }) => severity)];
  return {
    labels: {
      alertname: first.severity ? 'ModelBlocked' : 'ModelUnchecked',
      cause,
      team,
      // The gaps at one subject are of several rules, and mostly come from the lineage.
      rule: earlier?.labels['rule'] ?? (rules.includes('lineage') ? 'lineage' : (rules[0] ?? '')),
      severity: SEVERITIES.findLast((each) => severities.includes(each)) ?? 'unknown',
      serving: serving.has(true) ? 'true' : serving.has(null) ? 'unknown' : 'false',
    },
    hits: [first, ...others],
    members: sortedUnique(counted.map(memberOf)),
  };
}

/** A wipe takes the record of how a cause ended. It is not called over while one of its models has a gap that could hide it. */
function mayBeHidden(alert: Firing, { causes, summaries }: Situation): boolean {
  const accountedFor = new Set(causes.hitsOf(alert.labels['cause'] ?? '').map(({ model }) => model));
  const couldHide = ({ severity, state, holds, rule, model }: HitSummary): boolean =>
    !severity &&
    state === 'open' &&
    (holds || rule === alert.labels['rule']) &&
    !accountedFor.has(model) &&
    mayStandFor(alert, model, summaries);
  return [...causes.ids].some((id) => causes.hitsOf(id).some(couldHide));
}
