import { z } from 'zod';
import { selector } from '../facts/selector.ts';
import type { Rule } from '../rules/rule.ts';
import { mapping, oneOf, oneOrMany } from '../support/schemas.ts';
import { severity } from './rule-schema.ts';

/** The types of entity that take tags. */
export const WRITABLE_TYPES = [
  'mlModel',
  'dataset',
  'dataJob',
  'dataFlow',
  'mlFeature',
  'mlFeatureTable',
  'mlPrimaryKey',
  'mlModelDeployment',
  'container',
] as const;

const common = {
  include: oneOrMany(selector).default([]).describe('Selectors of the models to write for.'),
  exclude: oneOrMany(selector).default([]).describe('Selectors of those not to.'),
  entityTypes: oneOrMany(oneOf(WRITABLE_TYPES))
    .default([...WRITABLE_TYPES])
    .describe('The types of entity that may be written to.'),
  minSeverity: severity.default('low').describe('For tags, incidents and `failingRules`.'),
  judgementCalls: z
    .boolean()
    .default(false)
    .describe('Also tag assets for shared ancestors, inputs matched by name, and possible inputs.'),
};

/** What may be written to DataHub. Without `rules`, the findings of every rule may. */
export type WriteLimits = z.output<z.ZodObject<typeof common>> & { rules?: string[] };

export function writeLimits(rules: readonly Rule[]): z.ZodType<WriteLimits> {
  return mapping({
    ...common,
    rules: oneOrMany(oneOf(rules.map(({ id }) => id)))
      .optional()
      .describe('For tags, incidents and `failingRules`. Unset, all.'),
  })
    .prefault({})
    .describe('Limits on what is written to DataHub.');
}
