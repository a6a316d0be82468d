import type { Catalog } from '../facts/catalog.ts';
import { ownersOf } from '../facts/owners.ts';
import { siblingsOf } from '../facts/siblings.ts';
import type { Lineage } from '../lineage/lineage.ts';
import type { Policy } from '../policy/policy.ts';
import { RuleSettings } from '../policy/rule-settings.ts';
import { type Waiver, waiverFor } from '../policy/waivers.ts';
import { BUILT_IN_RULES } from '../rules/built-in/index.ts';
import {
  type Clock,
  type Remark,
  type Rule,
  type RuleContext,
  type RuleGap,
  type RuleResult,
  isAtLeast,
} from '../rules/rule.ts';
import { distinctBy, nonEmpty } from '../support/collections.ts';
import { reasonOf } from '../support/errors.ts';
import { shortName, tableOrSelf } from '../urn/urn.ts';
import { evidenceTimeOf } from './evidence-time.ts';
import { type CitedWaiver, type Finding, type Gap, type RuleStatus, type Waivable, statusOf } from './report.ts';

export interface ModelContext {
  catalog: Catalog;
  model: string;
  lineage: Lineage;
  policy: Policy;
  clock: Clock;
  /** Those that select this model, expired ones too. */
  waivers: readonly Waiver[];
}

/** A gap that the engine finds. One that `isOptional` is required only where the policy requires every rule. */
export interface EngineGap extends RuleGap {
  isOptional?: boolean;
}

export interface RuleOutcome {
  rule: string;
  status: RuleStatus;
  /** The policy has switched it off, which `skipped` does not tell from having nothing to judge. */
  isOff: boolean;
  findings: Finding[];
  gaps: Gap[];
  judged: RuleResult['judged'];
  awaitsWrites: string[];
  changesAt: number;
}

/** Runs a rule and applies the policy to what it says: severities, waivers, and whether it is required. */
export function runRule(rule: Rule, context: ModelContext, knownGaps: EngineGap[] = []): RuleOutcome {
  const { catalog, model, lineage, policy, clock, waivers } = context;
  const settings = new RuleSettings(catalog, model, rule, policy);
  const waiverState = (kind: string, subject: string): Waivable => {
    const waiver = waiverFor(catalog, waivers, model, { rule: rule.id, kind, subject });
    if (!waiver) return { waived: false };
    return clock.now < waiver.expires
      ? { waived: true, waiver: cite(waiver) }
      : { waived: false, expiredWaiver: cite(waiver) };
  };
  // What could not be read is a gap for every rule, so the known gaps stand even if their own rule is off.
  const result: RuleResult = settings.isEnabled
    ? attempt(rule, {
        catalog,
        model,
        lineage,
        clock,
        options: settings.options,
        overridesFor: (asset) => settings.overridesFor(asset),
        isWaived: (kind, subject) => waiverState(kind, subject).waived,
        severityOf: (kind, subject) => settings.severityOf(kind, subject),
      })
    : { skipped: true };

  const findings = distinct(result.findings ?? []).map(({ kind, evidenceAt, ...finding }): Finding => {
    const { subject } = finding;
    const severity = settings.severityOf(kind, subject);
    const state = waiverState(kind, subject);
    const time = evidenceAt ?? evidenceTimeOf(catalog, subject, rule.evidence);
    return {
      rule: rule.id,
      kind,
      severity,
      ...state,
      blocking: !state.waived && isAtLeast(severity, policy.failOn),
      ...finding,
      evidenceTime: time === undefined ? null : new Date(time).toJSON(),
      owners: ownersOf(catalog, subject),
    };
  });
  const noData =
    settings.isEnabled && (result.needsData ?? rule.needsData) && lineage.datasets.length === 0
      ? [noDataGap(model)]
      : [];
  const gaps = distinct<EngineGap>([...(result.gaps ?? []), ...noData, ...knownGaps]).map(
    ({ kind, isOptional, ...gap }): Gap => ({
      rule: rule.id,
      kind,
      ...waiverState(kind, gap.subject),
      required: isOptional
        ? policy.requireAllRules
        : (settings.isRequiredFor(gap.subject) ?? rule.isRequired?.(lineage) ?? false),
      ...gap,
      siblings: nonEmpty([...siblingsOf(catalog, tableOrSelf(gap.subject))]),
    }),
  );

  return {
    rule: rule.id,
    status: statusOf(findings, gaps, result.skipped ?? false),
    isOff: !settings.isEnabled,
    findings,
    gaps,
    judged: result.judged,
    awaitsWrites: result.awaitsWrites ?? [],
    changesAt: result.changesAt ?? Infinity,
  };
}

export function cite({ id, reason, by, expires }: Waiver): CitedWaiver {
  return { id, reason, by, expires: new Date(expires).toISOString() };
}

/** A rule that throws has checked nothing. That is a gap on this model, and the other rules go on. */
function attempt(rule: Rule, context: RuleContext<Record<string, unknown>>): RuleResult {
  try {
    return rule.evaluate(context);
  } catch (error) {
    const message = `The rule ${rule.id} failed: ${reasonOf(error)}.`;
    const fix = BUILT_IN_RULES.includes(rule) ? 'Report this as a bug in regate.' : 'Correct the custom rule.';
    return { gaps: [{ kind: 'rule-error', subject: context.model, message, fix }] };
  }
}

function noDataGap(model: string): RuleGap {
  const message = `${shortName(model)} reaches no data to check.`;
  return { kind: 'no-data', subject: model, message, fix: 'Link the model to its data, or declare its inputs.' };
}

function distinct<T extends Remark>(items: readonly T[]): T[] {
  return distinctBy(items, ({ kind, subject }) => `${kind} ${subject}`);
}
