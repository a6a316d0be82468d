import { type Catalog, CatalogReader, type CatalogSource } from '../facts/catalog.ts';
import { deploymentsOf } from '../facts/deployments.ts';
import { groupsOf } from '../facts/model-links.ts';
import { registryKeyOf, trainingOf, versionLookup } from '../facts/registry.ts';
import { isSelected, selects } from '../facts/selector.ts';
import { teamNameOf, teamsOf } from '../facts/teams.ts';
import type { Lineage } from '../lineage/lineage.ts';
import { trainingTimeOf } from '../lineage/training-time.ts';
import { urnOf } from '../lineage/written-names.ts';
import type { Policy } from '../policy/policy.ts';
import { countNewer, isInScope, versionsUnder } from '../policy/scope.ts';
import { lineage as lineageRule, unreadableGap } from '../rules/built-in/lineage.ts';
import { type Clock, type Remark, SEVERITIES } from '../rules/rule.ts';
import { compareText, gather, nonEmpty, sortedUnique } from '../support/collections.ts';
import { columnUrn } from '../urn/urn.ts';
import { withoutConsequences } from './consequences.ts';
import { assumedHeldOutGaps, mlflowGaps, unwatchedVersionGaps } from './registry-gaps.ts';
import { type ModelReport, verdictOf } from './report.ts';
import type { RuleOutcome } from './run-rule.ts';
import { runRuleForTeams, teamsOwning } from './team-rules.ts';
import { traceGuesses, traceModel } from './trace-model.ts';
import { guessGaps, withGuessedFindings } from './with-guesses.ts';
import { type WritePlan, planWrites } from './write-plan.ts';

export interface Evaluation {
  /** Absent for a model that is deleted or out of scope. */
  report?: ModelReport;
  plan?: WritePlan;
  /** The rules that the policy runs on this model. */
  rulesOn?: string[];
  /** Every URN that the answer depends on. */
  reads: string[];
  /** The datasets for which a newer write would change the answer. */
  awaitsWrites: string[];
  /** The datasets first seen with upstreams, to be remembered in case they lose them. */
  newlyWithUpstreams: string[];
  /** Why MLflow gave no answer about this model, which leaves its scope and its inputs in doubt. */
  outage?: string;
  /** When the answer would change with no event: by `Clock.now` for waivers, by `Clock.dataAsOf` for data. */
  changesAt: Clock;
}

export interface EvaluateOptions {
  policy: Policy;
  clock: Clock;
  /** Judge the model even if the policy's scope leaves it out. */
  ignoreScope?: boolean;
}

/** The one engine behind `check` and `watch`. The same facts, policy and clock give the same answer. */
export async function evaluateModel(
  source: CatalogSource,
  model: string,
  options: EvaluateOptions,
): Promise<Evaluation> {
  const { policy, clock, ignoreScope } = options;
  const reader = new CatalogReader(source, policy.aliases);
  const reads = (): string[] => reader.entitiesRead.map((entity) => entity.urn);

  if (!ignoreScope && !(await isInScope(reader, model, policy))) {
    return {
      reads: reads(),
      outage: await reader.settle(() => outageOf(reader, model)),
      awaitsWrites: [],
      newlyWithUpstreams: [],
      changesAt: { now: Infinity, dataAsOf: Infinity },
    };
  }

  const lineage = await traceModel(reader, model, policy);
  const guessed = await traceGuesses(reader, lineage, policy);
  const versions = versionsUnder(reader, policy);
  const entity = reader.entity(model);
  const [group = null] = groupsOf(entity);
  const serving = await reader.settle(() => versions.serving(entity));
  const answersForGroup = group !== null && (serving || (await countNewer(reader, versions, entity, 1)) === 0);
  const { teams, waivers, trained, deployments, isWritable, aliases, engineGaps, outage } = await reader.settle(() => ({
    teams: teamsOwning(reader, policy.teams, model),
    waivers: policy.waivers.filter((waiver) => !waiver.model || selects(reader, waiver.model, model)),
    trained: trainingTimeOf(reader, model, clock.now),
    deployments: deploymentsOf(reader, model).map(({ link, deployment }) => deployment?.urn ?? link),
    isWritable: isSelected(reader, policy.writeBack, model),
    aliases: nonEmpty(sortedUnique(versions.aliasesOf(entity))),
    engineGaps: [
      ...mlflowGaps(reader, model, lineage),
      ...assumedHeldOutGaps(reader, model, lineage),
      ...(answersForGroup ? unwatchedVersionGaps(reader, model, policy) : []),
      ...(guessed ? guessGaps(model, guessed.guesses) : []),
    ],
    outage: trainingOf(reader, entity)?.failure,
  }));

  const context = { catalog: reader, model, lineage, policy, clock, waivers };
  const others = policy.ruleSet.filter((rule) => rule !== lineageRule);
  const ofOthers = await reader.settleAll(others.map((rule) => () => runRuleForTeams(rule, context, teams)));
  const ifGuessed = await reader.settleAll(
    guessed
      ? [lineageRule, ...others].map(
          (rule) => () => runRuleForTeams(rule, { ...context, lineage: guessed.lineage }, teams),
        )
      : [],
  );
  // Last, because it also answers for whatever the others could not read.
  const ofLineage = await reader.settle(() => {
    const run = (): RuleOutcome =>
      runRuleForTeams(lineageRule, context, teams, [...engineGaps, ...reader.unreadableEntities.map(unreadableGap)]);
    const unreadableBefore = reader.unreadableEntities.length;
    const outcome = run();
    return reader.unreadableEntities.length > unreadableBefore ? run() : outcome;
  });
  // After the rules, so that a team which cannot be read is a gap only where a verdict rests on it.
  const teamNames = await reader.settle(() => teamsOf(reader, model).map((team) => teamNameOf(reader, team)));
  const known = [ofLineage, ...ofOthers];
  const outcomes = withoutConsequences(
    guessed ? known.map((outcome, i) => withGuessedFindings(outcome, ifGuessed[i] ?? outcome, guessed.guesses)) : known,
    lineage,
  );
  const shown = guessed?.lineage ?? lineage;

  const findings = gather(outcomes, (outcome) => outcome.findings.sort(inReadingOrder)).sort(
    (a, b) => SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity),
  );
  const gaps = gather(outcomes, (outcome) => outcome.gaps.sort(inReadingOrder));
  const expiries = gather([...findings, ...gaps], ({ waiver }) => (waiver ? Date.parse(waiver.expires) : []));

  const report = {
    urn: model,
    group,
    serving,
    aliases,
    teams: nonEmpty(sortedUnique(teamNames)),
    verdict: verdictOf(findings, gaps),
    rules: Object.fromEntries(outcomes.map(({ rule, status }) => [rule, status])),
    upstreamDatasets: [...shown.datasets],
    assumedSources: lineage.assumedSources.map((table) => table.urn),
    inputs: shown.inputs.map((input) => ({ urn: urnOf(input), origin: input.origin })),
    deployments,
    label: shown.label && columnUrn(shown.label.declared),
    labelOrigin: shown.declaration.labelOrigin,
    trained: trained && { at: new Date(trained.time).toISOString(), source: trained.source },
    judged: Object.fromEntries(
      gather(outcomes, ({ rule, judged = {} }) =>
        Object.entries(judged).map(([kind, items]) => [`${rule}/${kind}`, items]),
      ),
    ),
    findings,
    gaps,
  };
  return {
    report,
    plan: planWrites(report, policy.writeBack, isWritable),
    rulesOn: outcomes.filter(({ isOff }) => !isOff).map(({ rule }) => rule),
    reads: reads(),
    outage: outage?.isOutage ? outage.reason : undefined,
    awaitsWrites: gather(outcomes, (outcome) => outcome.awaitsWrites),
    newlyWithUpstreams: newlyWithUpstreams(lineage),
    changesAt: {
      now: Math.min(...new Set(expiries)),
      dataAsOf: Math.min(...outcomes.map((outcome) => outcome.changesAt)),
    },
  };
}

function outageOf(catalog: Catalog, model: string): string | undefined {
  const key = registryKeyOf(catalog.entity(model));
  const failure = key && catalog.entity(versionLookup(key)).facts.mlflowFailure;
  return failure?.isOutage ? failure.reason : undefined;
}

function newlyWithUpstreams({ covered, tables, label }: Lineage): string[] {
  return gather(
    [
      ...covered.filter((table) => tables.feedersOf(table).length > 0),
      ...(label?.tablesOnPaths.filter((table) => label.tables.feedersOf(table).length > 0) ?? []),
    ],
    (table) => table.members.filter((member) => !member.hadUpstreams).map((member) => member.urn),
  );
}

function inReadingOrder(a: Remark, b: Remark): number {
  return compareText(a.kind, b.kind) || compareText(a.subject, b.subject);
}
