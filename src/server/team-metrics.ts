import { Gauge, Registry } from 'prom-client';
import { NO_TEAM } from '../core/facts/teams.ts';
import { COVERAGE_LEVELS } from '../core/gate/column-level.ts';
import { VERDICTS } from '../core/gate/report.ts';
import type { VerdictSummary } from '../core/gate/summary.ts';
import { compareText, groupBy } from '../core/support/collections.ts';

/** Anyone who can edit ownership can make a team, and each costs Prometheus 21 series. */
export const MAX_TEAMS = 50;
const OTHER_TEAMS = 'other';
const SERVING = ['true', 'false', 'unknown'];

/** A model counts for each of its teams. The teams with the fewest models are summed up as one. */
export function teamMetrics(summaries: Iterable<VerdictSummary>): Promise<string> {
  const registry = new Registry();
  const gauge = (name: string, help: string, label: string): Gauge =>
    new Gauge({ name, help, labelNames: ['team', 'serving', label], registers: [registry] });
  const verdicts = gauge('regate_team_verdicts', 'Models in scope, by team and verdict.', 'verdict');
  const coverage = gauge(
    'regate_team_coverage',
    'Models in scope, by team and by how far their data is followed.',
    'level',
  );
  const models = [...summaries];
  const largest = [
    ...groupBy(
      models.flatMap(({ teams = [] }) => teams),
      (team) => team,
    ),
  ]
    .sort(([a, ofA], [b, ofB]) => ofB.length - ofA.length || compareText(a, b))
    .slice(0, MAX_TEAMS);
  const named = new Set([NO_TEAM, ...largest.map(([team]) => team)]);
  const members = models.flatMap((model) =>
    [...new Set((model.teams ?? [NO_TEAM]).map((team) => (named.has(team) ? team : OTHER_TEAMS)))].map((team) => ({
      team,
      model,
    })),
  );
  for (const [team, ofTeam] of groupBy(members, (member) => member.team)) {
    // A series that is absent cannot be told from a scrape that failed.
    for (const serving of SERVING) {
      for (const verdict of VERDICTS) verdicts.set({ team, serving, verdict }, 0);
      for (const level of COVERAGE_LEVELS) coverage.set({ team, serving, level }, 0);
    }
    for (const { model } of ofTeam) {
      const serving = `${model.serving ?? 'unknown'}`;
      verdicts.inc({ team, serving, verdict: model.verdict });
      coverage.inc({ team, serving, level: model.coverage });
    }
  }
  return registry.metrics();
}
