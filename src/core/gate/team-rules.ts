import type { Catalog } from '../facts/catalog.ts';
import { namesOf } from '../facts/labels.ts';
import { teamsOf } from '../facts/teams.ts';
import type { Team } from '../policy/teams.ts';
import { type Rule, isAtLeast } from '../rules/rule.ts';
import { groupBy } from '../support/collections.ts';
import { type Finding, type Gap, statusOf } from './report.ts';
import { type EngineGap, type ModelContext, type RuleOutcome, runRule } from './run-rule.ts';

/** Those of the teams with a file that own this model. */
export function teamsOwning(catalog: Catalog, teams: readonly Team[], model: string): Team[] {
  if (teams.length === 0) return [];
  const names = teamsOf(catalog, model).flatMap((urn) => namesOf(catalog, urn).map((name) => name.toLowerCase()));
  return teams.filter(({ name }) => names.includes(name.toLowerCase()));
}

/**
 * Runs a rule under the central policy, and again for each team that sets it. The teams' runs can only add to the
 * first, so no team's file loosens a rule, however its settings meet the central overrides.
 */
export function runRuleForTeams(
  rule: Rule,
  context: ModelContext,
  teams: readonly Team[],
  knownGaps?: EngineGap[],
): RuleOutcome {
  let outcome = runRule(rule, context, knownGaps);
  for (const { rules } of teams)
    if (rules[rule.id])
      outcome = stricter(outcome, runRule(rule, { ...context, policy: { ...context.policy, rules } }, knownGaps));
  return outcome;
}

function stricter(central: RuleOutcome, team: RuleOutcome): RuleOutcome {
  const alike = <T extends Finding | Gap>(remarks: T[]): [T, ...T[]][] => [
    ...groupBy(remarks, ({ kind, subject }) => `${kind} ${subject}`).values(),
  ];
  const findings = alike([...central.findings, ...team.findings]).map(([first, second = first]) =>
    isAtLeast(first.severity, second.severity) ? first : second,
  );
  const gaps = alike([...central.gaps, ...team.gaps]).map(([first, second = first]) =>
    second.required ? second : first,
  );
  return {
    rule: central.rule,
    status: statusOf(findings, gaps, central.status === 'skipped' && team.status === 'skipped'),
    isOff: central.isOff && team.isOff,
    findings,
    gaps,
    judged: central.judged ?? team.judged,
    awaitsWrites: [...central.awaitsWrites, ...team.awaitsWrites],
    changesAt: Math.min(central.changesAt, team.changesAt),
  };
}
