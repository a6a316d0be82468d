import { nameOf, shortName } from '../../datahub/urn.ts';
import type { Catalog } from '../../facts/catalog.ts';
import { type Entity, isRemoved, slotName } from '../../facts/entity.ts';
import type { AssertionResult } from '../../facts/timeseries-facts.ts';
import type { Table } from '../../lineage/tables.ts';
import { gather, greatest } from '../../support/collections.ts';
import { listSome } from '../../support/text.ts';
import type { RuleGap } from '../rule.ts';

export function assertionsOf(catalog: Catalog, table: Table): Entity[] {
  return gather(table.members, ({ incoming }) => incoming.assertions ?? [])
    .map((urn) => catalog.entity(urn))
    .filter((assertion) => !isRemoved(assertion));
}

/** Words for those of a table's assertions whose latest run failed, in any partition. */
export function failuresOf(
  table: Table,
  assertions: readonly Entity[],
  noun: string,
): { message: string; items: string[]; evidenceAt?: number } | undefined {
  const failed = assertions.filter((assertion) => partitionsWith('FAILURE', assertion).length > 0);
  if (failed.length === 0) return undefined;
  const names = failed.map((assertion) => {
    const partitions = partitionsWith('FAILURE', assertion).filter(Boolean);
    return titleOf(assertion) + (partitions.length > 0 ? ` (partition ${listSome(partitions)})` : '');
  });
  return {
    message: `The latest run of the ${noun}${failed.length > 1 ? 's' : ''} ${listSome(names)} on ${shortName(table.urn)} failed.`,
    items: failed.map(({ urn }) => urn),
    evidenceAt: lastTimeOf('FAILURE', failed),
  };
}

export function unansweredOf(
  table: Table,
  assertions: readonly Entity[],
  noun: string,
): RuleGap<'no-assertion-result'>[] {
  const open = assertions.filter(
    (each) => each.assertionResults.size === 0 || partitionsWith('ERROR', each).length > 0,
  );
  if (open.length === 0) return [];
  const states = open.map(
    (each) => `${titleOf(each)} ${each.assertionResults.size === 0 ? 'never ran' : 'ended in an error'}`,
  );
  const message = `On ${shortName(table.urn)}, the ${noun} ${listSome(states)}.`;
  return [
    {
      kind: 'no-assertion-result',
      subject: table.urn,
      message,
      fix: 'Run the assertion and ingest its result.',
      items: open.map(({ urn }) => urn),
    },
  ];
}

export function lastSuccessOf(assertions: readonly Entity[]): number | undefined {
  return lastTimeOf('SUCCESS', assertions);
}

function lastTimeOf(result: AssertionResult, assertions: readonly Entity[]): number | undefined {
  return greatest(
    gather(assertions, (assertion) =>
      partitionsWith(result, assertion).map((each) => assertion.recordedAt.get(slotName('assertionRunEvent', each))),
    ),
  );
}

function partitionsWith(result: AssertionResult, { assertionResults }: Entity): string[] {
  return gather([...assertionResults], ([partition, each]) => (each === result ? partition : [])).sort();
}

function titleOf({ urn, facts }: Entity): string {
  return facts.assertionInfo?.title ?? nameOf(urn);
}
