import { z } from 'zod';
import { REFERENCE_FORMS, type Reference, parseReference } from '../datahub/reference.ts';
import { RULES } from '../rules/index.ts';
import { type Rule, SEVERITIES, type Severity } from '../rules/rule.ts';
import { mapping, oneOf, oneOrMany, word } from '../support/schemas.ts';
import { selector } from './selector.ts';
import { waiver } from './waivers.ts';

export interface RuleSettings {
  enabled: boolean;
  required: boolean;
  /** By kind of finding, where it differs from the rule's own. */
  severity: Partial<Record<string, Severity>>;
  [option: string]: unknown;
}

const severity = oneOf(SEVERITIES);

const reference = z.string().transform((text, context): Reference => {
  const parsed = parseReference(text);
  if (!parsed) context.addIssue({ code: 'custom', message: `expected ${REFERENCE_FORMS}` });
  return parsed ?? z.NEVER;
});

/** Spells out `pii: off` and `severity: high`, so that a file and the one it extends merge key by key. */
export function expandRuleShorthand(rule: Rule, written: unknown): unknown {
  const toggle = typeof written === 'string' ? { on: true, off: false }[written.toLowerCase()] : written;
  if (typeof toggle === 'boolean') return { enabled: toggle };
  const all: unknown = (written as { severity?: unknown } | undefined)?.severity;
  if (typeof all !== 'string') return written ?? {};
  return {
    ...(written as object),
    severity: Object.fromEntries(Object.keys(rule.severities).map((kind) => [kind, all])),
  };
}

function settingsOf(rule: Rule): z.ZodType<RuleSettings> {
  const byKind = Object.fromEntries(Object.keys(rule.severities).map((kind) => [kind, severity.optional()]));
  const settings = mapping({
    ...rule.options,
    enabled: z.boolean().default(true),
    required: z.boolean().default(false),
    severity: mapping(byKind).default({}),
  });
  return z.preprocess((written) => expandRuleShorthand(rule, written), settings).prefault({});
}

export const policySchema = mapping({
  extends: word.optional(),
  failOn: severity.default('high'),
  scope: mapping({
    versions: oneOf(['current', 'all']).default('current'),
    include: oneOrMany(selector).default([]),
    exclude: oneOrMany(selector).default([]),
  }).prefault({}),
  rules: mapping(Object.fromEntries(RULES.map((rule) => [rule.id, settingsOf(rule)]))).prefault({}),
  models: oneOrMany(
    mapping({
      match: selector,
      label: reference.refine((label) => label.column !== undefined, 'a label is a column: add #column').optional(),
      inputs: oneOrMany(reference)
        .refine((inputs) => inputs.length > 0, 'must not be empty')
        .optional(),
    }),
  ).default([]),
  waivers: oneOrMany(waiver(RULES.map((rule) => rule.id))).default([]),
  limits: mapping({
    maxDepth: z.int().positive().default(1000),
    maxEntities: z.int().positive().default(50_000),
  }).prefault({}),
});

export type Policy = z.output<typeof policySchema>;
