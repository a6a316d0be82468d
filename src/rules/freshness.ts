import { shortName } from '../datahub/urn.ts';
import type { Catalog } from '../facts/catalog.ts';
import { type Entity, isRemoved } from '../facts/entity.ts';
import { isBelievable } from '../facts/timeseries-facts.ts';
import type { Table } from '../lineage/tables.ts';
import { groupBy } from '../support/collections.ts';
import { formatDuration } from '../support/duration.ts';
import { limitFinder, limitOptions } from './freshness-limits.ts';
import { independentRootCauses } from './offenders.ts';
import { type RuleGap, defineRule } from './rule.ts';

type Kind = 'stale' | 'dormant' | 'assertion';

interface Offence {
  table: Table;
  kind: Kind;
  message: string;
  fix: string;
}

/** Whether the tables are still being written. */
export const freshness = defineRule({
  id: 'freshness',
  severities: { stale: 'high', assertion: 'high', dormant: 'medium' },
  needsData: true,
  options: limitOptions,
  evaluate({ catalog, lineage, options, clock, isWaived }) {
    const offences: Offence[] = [];
    const gaps: RuleGap[] = [];
    const awaitsWrites: string[] = [];
    let changesAt = Infinity;
    let skipped = true;
    const limitOf = limitFinder(catalog, lineage, options);

    for (const table of lineage.covered.filter((each) => !lineage.tables.isReference(each))) {
      const name = shortName(table.urn);
      const assertions = freshnessAssertionsOf(catalog, table);
      offences.push(...failedAssertions(table, assertions));
      gaps.push(...assertionGaps(table, assertions));
      if (assertions.length > 0) skipped = false;

      const { limit, isFallback } = limitOf(table);
      if (limit === 'never') continue;
      skipped = false;
      if (limit === 'gap') {
        const fix = 'Set rules.freshness.maxAge, or an override for this table (maxAge: never if it is static).';
        gaps.push({ kind: 'no-limit', subject: table.urn, message: `No freshness limit is set for ${name}.`, fix });
        continue;
      }

      const lastWrite = lastWriteOf(table, clock.now);
      const deadline = lastWrite === undefined ? undefined : lastWrite + limit + options.grace;
      if (deadline !== undefined && clock.dataAsOf <= deadline) {
        changesAt = Math.min(changesAt, deadline + 1);
        continue;
      }
      awaitsWrites.push(...table.members.map(({ urn }) => urn));
      if (lastWrite === undefined) {
        const fix = 'Let its connector report operations, or exempt a static table with maxAge: never.';
        gaps.push({
          kind: 'no-writes',
          subject: table.urn,
          message: `Nothing records when ${name} was last written.`,
          fix,
        });
      } else {
        offences.push({
          table,
          kind: isFallback ? 'dormant' : 'stale',
          message: `${name} was last written at ${new Date(lastWrite).toISOString()}; its limit is ${formatDuration(limit)} plus ${formatDuration(options.grace)} of grace.`,
          fix: 'Repair the job that writes it, or give it a longer limit under rules.freshness.overrides.',
        });
      }
    }

    const findings = [...groupBy(offences, ({ kind }) => kind)].flatMap(([kind, ofKind]) => {
      const roots = independentRootCauses(
        ofKind.map(({ table }) => table),
        (table) => lineage.consumersOf(table),
        (table) => isWaived(kind, table.urn),
      );
      return ofKind
        .filter(({ table }) => roots.includes(table))
        .map(({ table, ...offence }) => ({ ...offence, subject: table.urn, path: lineage.pathFrom(table.urn) }));
    });
    return { findings, gaps, skipped, awaitsWrites, changesAt };
  },
});

function lastWriteOf({ members }: Table, now: number): number | undefined {
  const latest = (times: (number | undefined)[]): number | undefined => {
    const believable = times.filter((time) => time !== undefined).filter((time) => isBelievable(time, now));
    return believable.length > 0 ? Math.max(...believable) : undefined;
  };
  return (
    latest(members.map(({ facts }) => facts.operation)) ??
    latest(members.map(({ facts }) => facts.datasetProperties?.lastModified))
  );
}

function freshnessAssertionsOf(catalog: Catalog, table: Table): Entity[] {
  return table.members
    .flatMap(({ incoming }) => incoming.assertions ?? [])
    .map((urn) => catalog.entity(urn))
    .filter((assertion) => assertion.facts.assertionInfo?.checksFreshness && !isRemoved(assertion));
}

function failedAssertions(table: Table, assertions: Entity[]): Offence[] {
  const failed = assertions.find(({ assertionResults }) => [...assertionResults.values()].includes('FAILURE'));
  if (!failed) return [];
  const message = `The latest run of the freshness ${shortName(failed.urn)} on ${shortName(table.urn)} failed.`;
  return [{ table, kind: 'assertion', message, fix: 'Repair the job that writes it, then run the assertion again.' }];
}

function assertionGaps(table: Table, assertions: Entity[]): RuleGap[] {
  return assertions.flatMap(({ urn, assertionResults }) => {
    if (assertionResults.size > 0 && ![...assertionResults.values()].includes('ERROR')) return [];
    return {
      kind: 'no-assertion-result',
      subject: table.urn,
      message: `The freshness ${shortName(urn)} on ${shortName(table.urn)} ${assertionResults.size > 0 ? 'ended in an error' : 'never ran'}.`,
      fix: 'Run the assertion and ingest its result.',
    };
  });
}
