import { z } from 'zod';
import { selector } from '../facts/selector.ts';
import { NAME_FORMS, type WrittenName, parseName } from '../lineage/written-names.ts';
import { BUILT_IN_RULES } from '../rules/built-in/index.ts';
import type { Rule } from '../rules/rule.ts';
import { mapping, oneOf, oneOrMany, word } from '../support/schemas.ts';
import { REFERENCE_FORMS, type Reference, parseReference } from '../urn/reference.ts';
import { override } from './break-glass.ts';
import { customRules } from './custom-rules.ts';
import { ruleSchema, severity } from './rule-schema.ts';
import type { Team } from './teams.ts';
import { type Waiver, waiver } from './waivers.ts';
import { type WriteLimits, writeLimits } from './write-limits.ts';

export const reference = z.string().transform((text, context): Reference => {
  const parsed = parseReference(text);
  if (!parsed) context.addIssue({ code: 'custom', message: `expected ${REFERENCE_FORMS}` });
  return parsed ?? z.NEVER;
});

/** In a declaration, a name may leave out what only one table fits. */
export const declaredName = z.string().transform((text, context): WrittenName => {
  const parsed = parseName(text);
  if (!parsed) context.addIssue({ code: 'custom', message: `expected ${NAME_FORMS}` });
  return parsed ?? z.NEVER;
});
export const declaredLabel = declaredName.refine(
  (label) => 'partial' in label || label.column !== undefined,
  'a label is a column: add #column',
);

const starsIn = ({ name }: Reference): number => name.split('*').length - 1;
const aliasedTable = reference
  .refine((table) => table.column === undefined, 'an alias names a table, not a column')
  .refine((table) => starsIn(table) <= (table.urn ? 0 : 1), 'only platform:name may hold a *, and only one');

const common = {
  extends: word
    .optional()
    .describe('`default`, which is also what applies without it, `strict`, or the path of another policy.'),
  failOn: severity.default('high').describe('The lowest severity that blocks.'),
  requireAllRules: z
    .boolean()
    .default(false)
    .describe('Any gap makes the verdict unknown, unless its rule says otherwise.'),
  scope: mapping({
    versions: oneOf(['current', 'all'])
      .default('current')
      .describe("`current`: each registered model's newest version and those that serve or may. Or `all`."),
    include: oneOrMany(selector).default([]).describe('Selectors, one of which a model must match.'),
    exclude: oneOrMany(selector).default([]).describe('Selectors of models to leave out.'),
  })
    .prefault({})
    .describe('Which models are checked.'),
  customRules: customRules.describe('Rules of your own, in YAML or JavaScript.'),
  models: oneOrMany(
    mapping({
      match: selector,
      label: declaredLabel.optional(),
      inputs: oneOrMany(declaredName)
        .refine((inputs) => inputs.length > 0, 'must not be empty')
        .optional(),
      deployment: z
        .record(z.string(), z.unknown())
        .refine((settings) => Object.keys(settings).length > 0, 'must not be empty')
        .optional(),
    }),
  )
    .default([])
    .describe('The inputs, label and deployment settings of models.'),
  aliases: oneOrMany(
    mapping({ from: aliasedTable, to: aliasedTable }).refine(
      ({ from, to }) => starsIn(from) === starsIn(to),
      'a * must stand in both from and to',
    ),
  )
    .default([])
    .describe('Tables that two connectors name differently.'),
  breakGlass: oneOrMany(override)
    .default([])
    .describe('From regate override: models for which check exits with 0 for a short time, whatever their verdict.'),
  teams: word
    .optional()
    .describe('A folder with a file for each team, named after its group, which tightens rules for its models.'),
  limits: mapping({
    maxDepth: z.int().positive().default(1000).describe('Hops from the model, past which the walk ends in a gap.'),
    maxEntities: z.int().positive().default(50_000).describe('The same for the number of entities upstream.'),
  }).prefault({}),
};

/** Built once, since every file of a policy is checked against them. */
const BUILT_IN_SCHEMAS = new Map(BUILT_IN_RULES.map((rule) => [rule, ruleSchema(rule)]));

type Written = z.output<z.ZodObject<typeof common>> & {
  rules: Partial<Record<string, z.output<ReturnType<typeof ruleSchema>>>>;
  waivers: Waiver[];
  writeBack: WriteLimits;
  approvals: { rules: string[] };
};

export type Policy = Omit<Written, 'teams'> & {
  teams: readonly Team[];
  /** The built-in rules, then the policy's own. */
  ruleSet: readonly Rule[];
};

/** Which rules there are depends on the policy itself, so its custom rules are read first. */
export function policySchema(rules: readonly Rule[]): z.ZodType<Written> {
  return mapping({
    ...common,
    rules: mapping(Object.fromEntries(rules.map((rule) => [rule.id, BUILT_IN_SCHEMAS.get(rule) ?? ruleSchema(rule)])))
      .prefault({})
      .describe('By rule: `on`, `off`, or `enabled`, `required`, `severity`, `overrides` and its own options.'),
    writeBack: writeLimits(rules),
    approvals: mapping({ rules: oneOrMany(oneOf(rules.map(({ id }) => id))).default([]) })
      .prefault({})
      .describe('A stored waiver or override of these rules waits for a second person.'),
    waivers: oneOrMany(waiver(rules)).default([]).describe('Findings and gaps that are accepted for a time.'),
  });
}

/** A policy as written, with all that it extends merged in. This form is what workers share through Redis. */
export interface PolicyDocument {
  written: Record<string, unknown>;
  /** The digest of each rule module, by its rule's id. */
  modules: Record<string, string>;
  /** The content of each team's file, by its name. */
  teams?: Record<string, unknown>;
}

export interface LoadedPolicy {
  policy: Policy;
  document: PolicyDocument;
  /** Covers the release and the rule modules too, since new rule code can change verdicts just as a new policy can. */
  hash: string;
  /** The file that was named, unless it is a pack. */
  file?: string;
  pack?: string;
}
