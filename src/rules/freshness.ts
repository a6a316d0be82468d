import { shortName } from '../datahub/urn.ts';
import { isBelievable } from '../facts/timeseries-facts.ts';
import type { Table } from '../lineage/tables.ts';
import { greatest } from '../support/collections.ts';
import { formatDuration } from '../support/duration.ts';
import { formatInstant } from '../support/time.ts';
import { assertionsOf, failuresOf, lastSuccessOf, unansweredOf } from './helpers/assertion-results.ts';
import { limitFinder, limitOptions } from './helpers/freshness-limits.ts';
import { type TableOffence, furthestUpstream } from './helpers/offenders.ts';
import { type RuleGap, defineRule } from './rule.ts';

const GAPS = ['no-writes', 'no-assertion-result', 'no-limit'] as const;

/** Whether the tables are still being written. */
export const freshness = defineRule({
  id: 'freshness',
  severities: { stale: 'high', assertion: 'high', dormant: 'medium' },
  gaps: GAPS,
  needsData: true,
  hasTableOptions: true,
  options: limitOptions,
  evaluate(context) {
    const { catalog, lineage, clock } = context;
    const offences: TableOffence<'stale' | 'dormant' | 'assertion'>[] = [];
    const gaps: RuleGap<(typeof GAPS)[number]>[] = [];
    const awaitsWrites: string[] = [];
    let changesAt = Infinity;
    let skipped = true;
    const limitOf = limitFinder(context);

    for (const table of lineage.covered.filter((each) => !lineage.tables.isReference(each))) {
      const name = (): string => shortName(table.urn);
      const assertions = assertionsOf(catalog, table).filter(({ facts }) => facts.assertionInfo?.checksFreshness);
      const failure = failuresOf(table, assertions, 'freshness assertion');
      const rerun = 'Repair the job that writes it, then run the assertion again.';
      if (failure) offences.push({ ...failure, table, kind: 'assertion', fix: rerun });
      gaps.push(...unansweredOf(table, assertions, 'freshness assertion'));
      if (assertions.length > 0) skipped = false;

      const { limit, isFallback, grace } = limitOf(table);
      if (limit === 'never') continue;
      skipped = false;
      if (limit === 'gap') {
        const fix = 'Set rules.freshness.maxAge, or an override for this table (maxAge: never if it is static).';
        gaps.push({ kind: 'no-limit', subject: table.urn, message: `No freshness limit is set for ${name()}.`, fix });
        continue;
      }

      const lastWrite = lastWriteOf(table, clock.now);
      // Where nobody set a limit, the table's own freshness test vouches for it as of its last run.
      const freshAt = lastWrite ?? (isFallback ? lastSuccessOf(assertions) : undefined);
      const deadline = freshAt === undefined ? undefined : freshAt + limit + grace;
      if (deadline !== undefined && clock.dataAsOf <= deadline) {
        changesAt = Math.min(changesAt, deadline + 1);
        continue;
      }
      awaitsWrites.push(...[...table.members, ...assertions].map(({ urn }) => urn));
      if (lastWrite === undefined) {
        const fix =
          "Let its connector report operations or, where that cannot (dbt's, PostgreSQL's), the job that writes it. Exempt a static table with maxAge: never.";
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
          message: `${name()} was last written at ${formatInstant(lastWrite)}; ${isFallback ? 'the limit for a table with none of its own' : 'its limit'} is ${formatDuration(limit)} plus ${formatDuration(grace)} of grace.`,
          fix: 'Repair the job that writes it, or give it a longer limit under rules.freshness.overrides.',
        });
      }
    }

    return { findings: furthestUpstream(context, offences), gaps, skipped, awaitsWrites, changesAt };
  },
});

function lastWriteOf({ members }: Table, now: number): number | undefined {
  const latest = (times: (number | undefined)[]): number | undefined =>
    greatest(times.filter((time) => time !== undefined && isBelievable(time, now)));
  return (
    latest(members.map(({ facts }) => facts.operation)) ??
    latest(members.map(({ facts }) => facts.datasetProperties?.lastModified))
  );
}
