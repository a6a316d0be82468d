import { z } from 'zod';
import { groupBy } from '../../support/collections.ts';
import { mapping } from '../../support/schemas.ts';
import { COLUMN_GAPS, describeColumnGaps } from '../helpers/column-gaps.ts';
import { type Rule, defineRule } from '../rule.ts';
import type { Definition } from './definition.ts';
import type { CustomRuleFunction } from './module-api.ts';
import { moduleContext } from './module-context.ts';

const remarks = z
  .array(mapping({ subject: z.string().optional(), message: z.string().min(1), fix: z.string().optional() }))
  .default([])
  .transform((all) =>
    // A subject has one finding of a kind, so several remarks on it become one.
    [...groupBy(all, ({ subject }) => subject).values()].map((alike) => ({
      ...alike[0],
      message: alike.map(({ message }) => message).join(' '),
    })),
  );
const result = mapping({ findings: remarks, gaps: remarks, skipped: z.boolean().default(false) });

/** A rule that a team wrote in JavaScript. Whatever it returns that is not an answer is an error, and so a gap. */
export function moduleRule(
  { id, severity, fix }: Definition,
  options: Record<string, unknown>,
  evaluate?: CustomRuleFunction,
): Rule {
  const usualFix = fix ?? `Ask whoever keeps the rule ${id} in the policy.`;
  return defineRule({
    id,
    severities: { finding: severity },
    gaps: ['unchecked', 'no-data', ...COLUMN_GAPS],
    needsData: false,
    options: {},
    evaluate(context) {
      const { model, lineage } = context;
      const read = new Set<string>();
      const { findings, gaps, skipped } = parse(evaluate?.(moduleContext(context, options, (what) => read.add(what))));

      const pathFrom = (subject: string): string[] => {
        const column = lineage.columns.columns.find(({ urn }) => urn === subject);
        if (column) return lineage.columns.trace(column).path;
        if (lineage.tables.has(subject)) return lineage.pathFrom(subject);
        throw new Error(`its subject ${subject} is neither the model nor upstream of it`);
      };
      return {
        findings: findings.map(({ subject = model, ...remark }) => ({
          kind: 'finding',
          subject,
          path: pathFrom(subject),
          ...remark,
          fix: remark.fix ?? usualFix,
        })),
        gaps: [
          ...gaps.map(({ subject = model, ...remark }) => ({
            kind: 'unchecked' as const,
            subject,
            ...remark,
            fix: remark.fix ?? usualFix,
          })),
          // A rule that looks at columns has not seen those beyond a gap.
          ...(read.has('columns') ? describeColumnGaps(lineage.columns.gaps) : []),
        ],
        needsData: read.size > 0,
        skipped,
      };
    },
  });
}

function parse(returned: unknown): z.output<typeof result> {
  if (returned instanceof Promise) {
    returned.catch(() => {});
    throw new Error('it returned a promise, and rules must be synchronous');
  }
  const { data, error } = result.safeParse(returned);
  if (data) return data;
  const [issue] = error.issues;
  throw new Error(
    `it must return { findings, gaps }, but ${[...(issue?.path ?? [])].join('.') || 'its result'} is wrong: ${issue?.message}`,
  );
}
