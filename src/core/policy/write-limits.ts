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
  include: oneOrMany(selector).default([]),
  exclude: oneOrMany(selector).default([]),
  entityTypes: oneOrMany(oneOf(WRITABLE_TYPES)).default([...WRITABLE_TYPES]),
  minSeverity: severity.default('low'),
  judgementCalls: z.boolean().default(false),
};

/** What may be written to DataHub. Without `rules`, the findings of every rule may. */
export type WriteLimits = z.output<z.ZodObject<typeof common>> & { rules?: string[] };

export function writeLimits(rules: readonly Rule[]): z.ZodType<WriteLimits> {
  return mapping({ ...common, rules: oneOrMany(oneOf(rules.map(({ id }) => id))).optional() })
    .prefault({})
    .describe('Limits on what is written to DataHub.');
}
