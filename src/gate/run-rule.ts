import { shortName, tableOrSelf } from '../datahub/urn.ts';
import type { Catalog } from '../facts/catalog.ts';
import { ownersOf, siblingsOf } from '../facts/owners.ts';
import type { Lineage } from '../lineage/lineage.ts';
import type { Policy } from '../policy/policy.ts';
import { type Waiver, waiverFor } from '../policy/waivers.ts';
import {
  type Clock,
  type Remark,
  type Rule,
  type RuleContext,
  type RuleGap,
  type RuleResult,
  isAtLeast,
} from '../rules/rule.ts';
import { groupBy, nonEmpty } from '../support/collections.ts';
import { reasonOf } from '../support/errors.ts';
import { type Finding, type Gap, type RuleStatus, type Waivable, statusOf } from './report.ts';

export interface ModelContext {
  catalog: Catalog;
  model: string;
  lineage: Lineage;
  policy: Policy;
  clock: Clock;
  /** Those in force for this model. */
  waivers: readonly Waiver[];
}

export interface RuleOutcome {
  rule: string;
  status: RuleStatus;
  findings: Finding[];
  gaps: Gap[];
  awaitsWrites: string[];
  changesAt: number;
}

/** Runs a rule and applies the policy to what it says: severities, waivers, and whether it is required. */
export function runRule(rule: Rule, context: ModelContext, knownGaps: RuleGap[] = []): RuleOutcome {
  const { catalog, model, lineage, policy, clock, waivers } = context;
  const settings = policy.rules[rule.id];
  if (!settings?.enabled) {
    return { rule: rule.id, status: 'skipped', findings: [], gaps: [], awaitsWrites: [], changesAt: Infinity };
  }

  const waiverState = (kind: string, subject: string): Waivable => {
    const waiver = waiverFor(catalog, waivers, { rule: rule.id, kind, subject });
    if (!waiver) return { waived: false };
    return {
      waived: true,
      waiver: { reason: waiver.reason, by: waiver.by, expires: new Date(waiver.expires).toISOString() },
    };
  };
  const isWaived = (kind: string, subject: string): boolean => waiverState(kind, subject).waived;
  const result = attempt(rule, { catalog, model, lineage, options: settings, clock, isWaived });

  const findings = distinct(result.findings ?? []).map(({ kind, subject, message, fix, path }): Finding => {
    const severity = settings.severity[kind] ?? rule.severities[kind] ?? 'high';
    const state = waiverState(kind, subject);
    const blocking = !state.waived && isAtLeast(severity, policy.failOn);
    return {
      rule: rule.id,
      kind,
      severity,
      ...state,
      blocking,
      subject,
      message,
      fix,
      path,
      owners: ownersOf(catalog, subject),
    };
  });
  const noData = rule.needsData && lineage.datasets.length === 0 ? [noDataGap(model)] : [];
  const gaps = distinct([...(result.gaps ?? []), ...noData, ...knownGaps]).map(({ kind, ...gap }): Gap => ({
    rule: rule.id,
    kind,
    ...waiverState(kind, gap.subject),
    required: settings.required,
    ...gap,
    siblings: nonEmpty(siblingsOf(catalog, tableOrSelf(gap.subject))),
  }));

  return {
    rule: rule.id,
    status: statusOf(findings, gaps, result.skipped ?? false),
    findings,
    gaps,
    awaitsWrites: result.awaitsWrites ?? [],
    changesAt: result.changesAt ?? Infinity,
  };
}

/** A rule that throws has checked nothing. That is a gap on this model, and the other rules go on. */
function attempt(rule: Rule, context: RuleContext<Record<string, unknown>>): RuleResult {
  try {
    return rule.evaluate(context);
  } catch (error) {
    const message = `The rule ${rule.id} failed: ${reasonOf(error)}.`;
    return { gaps: [{ kind: 'rule-error', subject: context.model, message, fix: 'Report this as a bug in regate.' }] };
  }
}

function noDataGap(model: string): RuleGap {
  const message = `${shortName(model)} reaches no data to check.`;
  return { kind: 'no-data', subject: model, message, fix: 'Link the model to its data, or declare its inputs.' };
}

function distinct<T extends Remark>(items: readonly T[]): T[] {
  return [...groupBy(items, ({ kind, subject }) => `${kind} ${subject}`).values()].flatMap((same) => same.slice(0, 1));
}
