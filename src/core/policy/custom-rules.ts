import { z } from 'zod';
import { BUILT_IN_RULES } from '../rules/built-in/index.ts';
import { forbiddenLabelRule } from '../rules/custom/forbidden-label.ts';
import type { CustomRuleFunction } from '../rules/custom/module-api.ts';
import { moduleRule } from '../rules/custom/module.ts';
import { ASSET_SETS, requiredMetadataRule } from '../rules/custom/required-metadata.ts';
import type { Rule } from '../rules/rule.ts';
import { mapping, oneOf, oneOrMany, word, writtenAs } from '../support/schemas.ts';
import { severity } from './rule-schema.ts';

/** It becomes part of a tag's URN. */
const ID = /^[a-z][a-z0-9-]{0,39}$/;

const someNames = oneOrMany(word).refine((names) => names.length > 0, 'must not be empty');
const id = z
  .string()
  .trim()
  .toLowerCase()
  .regex(ID, 'expected up to 40 letters, digits and hyphens, starting with a letter')
  .refine((name) => !BUILT_IN_RULES.some((rule) => rule.id === name), 'a built-in rule has this id');

const customRule = mapping({
  id: writtenAs(id, () => z.string().regex(ID)),
  severity: severity.default('high'),
  fix: word.optional(),
  forbid: mapping({ label: someNames }).optional(),
  require: mapping({
    tag: someNames.optional(),
    term: someNames.optional(),
    property: someNames.optional(),
    of: oneOrMany(oneOf(ASSET_SETS))
      .refine((sets) => sets.length > 0, 'must not be empty')
      .default(['model']),
  })
    .refine(({ tag, term, property }) => tag ?? term ?? property, 'expected tag, term or property')
    .optional(),
  module: word.optional(),
  options: z.record(z.string(), z.unknown()).optional(),
})
  .refine(
    (rule) => [rule.forbid, rule.require, rule.module].filter(Boolean).length === 1,
    'expected exactly one of forbid, require and module',
  )
  .refine((rule) => !rule.options || rule.module, { path: ['options'], error: 'only a module takes options' });

export type CustomRule = z.output<typeof customRule>;

export const customRules = oneOrMany(customRule).default([]);

/** Within one file. A file may well replace a rule of the one that it extends. */
export const customRulesOfAFile = z.looseObject({
  customRules: customRules.superRefine((rules, context) => {
    const repeated = rules.findIndex((rule, i) => rules.findIndex((other) => other.id === rule.id) < i);
    if (repeated >= 0)
      context.addIssue({ code: 'custom', path: [repeated, 'id'], message: 'another custom rule has this id' });
  }),
});

/** Without its module, a module's rule is good for validating settings, and throws if it is run. */
export function ruleOf({ forbid, require, options = {}, ...common }: CustomRule, module?: CustomRuleFunction): Rule {
  if (forbid) return forbiddenLabelRule(common, forbid.label);
  return require ? requiredMetadataRule(common, require) : moduleRule(common, options, module);
}
