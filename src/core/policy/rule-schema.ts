import { z } from 'zod';
import { type Selector, selector } from '../facts/selector.ts';
import { type Rule, SEVERITIES, type Severity } from '../rules/rule.ts';
import { isRecord } from '../support/collections.ts';
import { mapping, oneOf, oneOrMany, writtenAs } from '../support/schemas.ts';

/** What a policy can say of any rule, beside the rule's own options. */
export interface Settings {
  enabled?: boolean;
  required?: boolean;
  /** By kind of finding, where it differs from the rule's own. */
  severity?: Partial<Record<string, Severity>>;
  [option: string]: unknown;
}

export interface RuleOverride extends Settings {
  /** Selects the model, or the asset that a finding or gap is about. */
  match?: Selector;
  model?: Selector;
}

export const severity = oneOf(SEVERITIES);

/** Spells out `pii: off` and `severity: high`, so that a file and the one it extends merge key by key. */
export function expandRuleShorthand(rule: Rule, written: unknown): unknown {
  const toggle = typeof written === 'string' ? { on: true, off: false }[written.toLowerCase()] : written;
  if (typeof toggle === 'boolean') return { enabled: toggle };
  if (!isRecord(written)) return written ?? {};
  // Saying how an opt-in rule should work switches it on. Overrides alone leave that to each of them.
  const isSwitchedOn = rule.isOptIn && Object.keys(written).some((key) => key !== 'overrides');
  return { ...(isSwitchedOn && { enabled: true }), ...withSeverityByKind(rule, written) };
}

function withSeverityByKind(rule: Rule, written: Record<string, unknown>): Record<string, unknown> {
  const all = written['severity'];
  if (typeof all !== 'string') return written;
  return { ...written, severity: Object.fromEntries(Object.keys(rule.severities).map((kind) => [kind, all])) };
}

export function ruleSchema(rule: Rule): z.ZodType<Settings & { overrides: RuleOverride[] }> {
  const byKind = mapping(Object.fromEntries(Object.keys(rule.severities).map((kind) => [kind, severity.optional()])));
  const common = {
    enabled: z.boolean().optional(),
    required: z.boolean().optional(),
    severity: writtenAs(byKind.optional(), () => z.union([severity, byKind]).optional()),
  };
  const optionalOptions = Object.entries(rule.options).map(([name, option]) => [
    name,
    z.optional(option instanceof z.ZodDefault ? option.unwrap() : option),
  ]);
  const override = mapping({
    match: selector.optional(),
    model: selector.optional(),
    ...common,
    ...Object.fromEntries(optionalOptions),
  }).refine(({ match, model }) => match ?? model, 'an override needs match or model');
  const writtenOverride = z.preprocess(
    (written) => (isRecord(written) ? withSeverityByKind(rule, written) : written),
    override,
  );
  const settings = mapping({
    ...common,
    ...rule.options,
    overrides: oneOrMany(writtenAs(writtenOverride, () => override)).default([]),
  });
  const written = z.preprocess((value) => expandRuleShorthand(rule, value), settings);
  return writtenAs(written, () => z.union([settings, z.enum(['on', 'off']), z.boolean()])).prefault({}) as ReturnType<
    typeof ruleSchema
  >;
}
