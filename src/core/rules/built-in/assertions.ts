import type { Entity } from '../../facts/entity.ts';
import { gather } from '../../support/collections.ts';
import { oneOf } from '../../support/schemas.ts';
import { assertionsOf, judgeAssertions } from '../helpers/assertion-results.ts';
import { furthestUpstream } from '../helpers/offenders.ts';
import { defineRule } from '../rule.ts';

const WORDS = { noun: 'assertion', repair: 'Repair the data or correct the assertion, then run it again.' };

/** Whether the tests on the model's tables hold. Those of freshness belong to that rule. */
export const assertions = defineRule({
  id: 'assertions',
  severities: { failed: 'high', minor: 'medium', outdated: 'medium' },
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
      const all = assertionsOf(catalog, table).filter(matters);
      return { table, all, ...judgeAssertions(context, table, all, WORDS) };
    });
    const offences = gather(judged, ({ table, failures }) =>
      failures.map(({ weight, ...failure }) => ({ ...failure, table, kind: weight })),
    );
    return {
      findings: furthestUpstream(context, offences),
      gaps: gather(judged, ({ gaps }) => gaps),
      awaitsWrites: gather(judged, ({ awaits }) => awaits),
      skipped: judged.every(({ all }) => all.length === 0),
    };
  },
});
