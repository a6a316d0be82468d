import { formatDuration } from '../../support/duration.ts';
import { formatInstant } from '../../support/time.ts';
import { shortName } from '../../urn/urn.ts';
import { assertionsOf, judgeAssertions, lastSuccessOf } from '../helpers/assertion-results.ts';
import { limitFinder, limitOptions } from '../helpers/freshness-limits.ts';
import { lastWriteOf, writeHoldersOf } from '../helpers/last-write.ts';
import { type TableOffence, furthestUpstream } from '../helpers/offenders.ts';
import { type RuleGap, defineRule } from '../rule.ts';

const GAPS = ['no-writes', 'no-assertion-result', 'no-limit'] as const;
const SEVERITIES = {
  stale: 'high',
  dormant: 'medium',
  assertion: 'high',
  'minor-assertion': 'medium',
  'outdated-assertion': 'medium',
} as const;
const ASSERTION_KINDS = { failed: 'assertion', minor: 'minor-assertion', outdated: 'outdated-assertion' } as const;
const WORDS = { noun: 'freshness assertion', repair: 'Repair the job that writes it, then run the assertion again.' };

/** Whether the tables are still being written. */
export const freshness = defineRule({
  id: 'freshness',
  severities: SEVERITIES,
  gaps: GAPS,
  needsData: true,
  hasTableOptions: true,
  options: limitOptions,
  evaluate(context) {
    const { catalog, lineage, clock } = context;
    const offences: TableOffence<keyof typeof SEVERITIES>[] = [];
    const gaps: RuleGap<(typeof GAPS)[number]>[] = [];
    const awaitsWrites: string[] = [];
    let changesAt = Infinity;
    let skipped = true;
    const limitOf = limitFinder(context);

    for (const table of lineage.covered.filter((each) => !lineage.tables.isReference(each))) {
      const name = (): string => shortName(table.urn);
      const assertions = assertionsOf(catalog, table).filter(({ facts }) => facts.assertionInfo?.checksFreshness);
      const judged = judgeAssertions(context, table, assertions, WORDS);
      for (const { weight, ...failure } of judged.failures)
        offences.push({ ...failure, table, kind: ASSERTION_KINDS[weight] });
      gaps.push(...judged.gaps);
      awaitsWrites.push(...judged.awaits);
      if (assertions.length > 0) skipped = false;

      const { limit, isFallback, grace } = limitOf(table);
      if (limit === 'never') continue;
      skipped = false;
      if (limit === 'gap') {
        const fix = 'Set rules.freshness.maxAge, or an override for this table (maxAge: never if it is static).';
        gaps.push({ kind: 'no-limit', subject: table.urn, message: `No freshness limit is set for ${name()}.`, fix });
        continue;
      }

      const lastWrite = lastWriteOf(catalog, lineage.tables, table, clock.now, clock.dataAsOf - limit - grace);
      // Where nobody set a limit, the table's own freshness test vouches for it as of its last run.
      const freshAt = lastWrite ?? (isFallback ? lastSuccessOf(assertions) : undefined);
      const deadline = freshAt === undefined ? undefined : freshAt + limit + grace;
      if (deadline !== undefined && clock.dataAsOf <= deadline) {
        changesAt = Math.min(changesAt, deadline + 1);
        continue;
      }
      awaitsWrites.push(...[...writeHoldersOf(lineage.tables, table), ...assertions].map(({ urn }) => urn));
      if (lastWrite === undefined) {
        const fix =
          "Ingest dbt's run results if dbt builds it, or let its connector or the job that writes it report operations. Exempt a static table with maxAge: never.";
        gaps.push({
          kind: 'no-writes',
          subject: table.urn,
          message: `Nothing records when ${name()} was last written.`,
          fix,
        });
      } else {
        offences.push({
          table,
          kind: isFallback ? 'dormant' : 'stale',
          evidenceAt: lastWrite,
          message: `${name()} was last written at ${formatInstant(lastWrite)}; ${isFallback ? 'the limit for a table with none of its own' : 'its limit'} is ${describeLimit(limit, grace)}.`,
          fix: 'Repair the job that writes it, or give it a longer limit under rules.freshness.overrides.',
        });
      }
    }

    return { findings: furthestUpstream(context, offences), gaps, skipped, awaitsWrites, changesAt };
  },
});

function describeLimit(limit: number, grace: number): string {
  if (grace === 0) return formatDuration(limit);
  return `${formatDuration(limit + grace)} (${formatDuration(limit)} plus ${formatDuration(grace)} of grace)`;
}
