import type { Entity } from '../facts/entity.ts';
import { gather } from '../support/collections.ts';
import { oneOf } from '../support/schemas.ts';
import { assertionsOf, failuresOf, unansweredOf } from './helpers/assertion-results.ts';
import { furthestUpstream } from './helpers/offenders.ts';
import { defineRule } from './rule.ts';

/** Whether the tests on the model's tables hold. Those of freshness belong to that rule. */
export const assertions = defineRule({
  id: 'assertions',
  severities: { failed: 'high' },
  gaps: ['no-assertion-result'],
  needsData: true,
  hasTableOptions: true,
  options: { columns: oneOf(['all', 'used']).default('all') },
  evaluate(context) {
    const { catalog, lineage, options, overridesFor } = context;
    const judged = lineage.covered.map((table) => {
      const matters = ({ facts: { assertionInfo: info } }: Entity): boolean =>
        !info?.checksFreshness &&
        ((overridesFor(table.urn).columns ?? options.columns) === 'all' ||
          (info?.columns?.some((column) => lineage.mayUse({ dataset: info.target ?? table.urn, column })) ?? true));
      return { table, all: assertionsOf(catalog, table).filter(matters) };
    });
    const offences = gather(judged, ({ table, all }) => {
      const failure = failuresOf(table, all, 'assertion');
      const fix = 'Repair the data or correct the assertion, then run it again.';
      return failure ? [{ ...failure, table, kind: 'failed' as const, fix }] : [];
    });
    return {
      findings: furthestUpstream(context, offences),
      gaps: gather(judged, ({ table, all }) => unansweredOf(table, all, 'assertion')),
      skipped: judged.every(({ all }) => all.length === 0),
    };
  },
});
