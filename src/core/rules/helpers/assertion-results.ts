import type { Catalog } from '../../facts/catalog.ts';
import { type Entity, isRemoved, slotName } from '../../facts/entity.ts';
import { withAllPoints } from '../../facts/points.ts';
import { type AssertionResult, QUERY_BATCH } from '../../facts/timeseries-facts.ts';
import type { Lineage } from '../../lineage/lineage.ts';
import type { Table } from '../../lineage/tables.ts';
import { compareText, gather, greatest, groupBy } from '../../support/collections.ts';
import { DAY, formatDuration } from '../../support/duration.ts';
import { listSome } from '../../support/text.ts';
import { isDbt, nameOf, shortName } from '../../urn/urn.ts';
import type { RuleContext, RuleGap } from '../rule.ts';

/** Results this close together may be those of one run, which checks its batches one after another. */
const ONE_RUN_MS = DAY / 2;
/** dbt's tests of one table, and the builds next to it, rarely lie further apart in one run. */
const DBT_RUN_MS = DAY / 24;
/** A check that runs weekly, and misses a week, has still been renewed by then. */
const OUTDATED_AFTER_MS = 15 * DAY;

const DELETED_TEST =
  "dbt has run since without renewing this result. If the test was deleted, switch on stateful_ingestion in dbt's recipe so that DataHub drops deleted tests, and soft-delete this one yourself.";

/** The latest result of an assertion for one batch of rows. */
interface Result {
  assertion: Entity;
  /** Empty for the whole table. */
  batch: string;
  outcome: AssertionResult;
  time: number;
}

/** `minor`: its tool says that it is of low severity. `outdated`: runs have gone on for weeks without renewing it. */
export type FailureWeight = 'failed' | 'minor' | 'outdated';

interface Failure {
  weight: FailureWeight;
  message: string;
  fix: string;
  items: string[];
  evidenceAt?: number;
}

interface Judgement {
  failures: Failure[];
  gaps: RuleGap<'no-assertion-result'>[];
  /** The entities on which a later run changes the answer, even if it ends as the one before it did. */
  awaits: string[];
}

export function assertionsOf(catalog: Catalog, table: Table): Entity[] {
  if (table.members.every(({ incoming }) => !incoming.assertions)) return [];
  return gather(table.members, ({ incoming }) => incoming.assertions ?? [])
    .map((urn) => catalog.entity(urn))
    .filter((assertion) => !isRemoved(assertion))
    .map((assertion) => (hasOnlyPassed(assertion) ? assertion : withAllPoints(catalog, assertion)));
}

/** What the latest results of some of a table's assertions say. `repair` is the advice for a failure. */
export function judgeAssertions(
  { catalog, lineage }: Pick<RuleContext<object>, 'catalog' | 'lineage'>,
  table: Table,
  assertions: readonly Entity[],
  { noun, repair }: { noun: string; repair: string },
): Judgement {
  if (assertions.length === 0) return { failures: [], gaps: [], awaits: [] };
  const open = gather(assertions, currentResultsOf).filter(({ outcome }) => outcome !== 'SUCCESS');
  const failed = open.filter(({ outcome }) => outcome !== 'ERROR');
  const witnesses = failed.some(isFromDbt) ? dbtWitnessesOf(catalog, lineage, table) : [];
  const lastDbtRun = greatest(gather(witnesses, (each) => [each.facts.operation, ...resultsOf(each).map(timeOf)])) ?? 0;

  const dbtLead = (result: Result): number => (isFromDbt(result) ? lastDbtRun - result.time : 0);
  const weightOf = (result: Result): FailureWeight => {
    const lead = Math.max(dbtLead(result), result.batch ? (lastSuccessOf([result.assertion]) ?? 0) - result.time : 0);
    return lead > OUTDATED_AFTER_MS ? 'outdated' : result.outcome === 'MINOR_FAILURE' ? 'minor' : 'failed';
  };
  const failures = [...groupBy(failed, weightOf)].map(([weight, alike]): Failure => {
    const byAssertion = [...groupBy(alike, ({ assertion }) => assertion)];
    const names = byAssertion.map(([assertion, results]) => titleOf(assertion) + batchesIn(results));
    const remark = {
      failed: '',
      minor: ', with low severity',
      outdated: `, and runs have gone on for over ${formatDuration(OUTDATED_AFTER_MS)} without renewing that result`,
    }[weight];
    return {
      weight,
      message: `The latest run of the ${noun}${names.length > 1 ? 's' : ''} ${listSome(names)} on ${shortName(table.urn)} failed${remark}.`,
      fix: alike.some((result) => dbtLead(result) > DBT_RUN_MS) ? `${repair} ${DELETED_TEST}` : repair,
      items: byAssertion.map(([{ urn }]) => urn),
      evidenceAt: greatest(alike.map(timeOf)),
    };
  });

  const erred = new Set(open.filter(({ outcome }) => outcome === 'ERROR').map(({ assertion }) => assertion));
  const unanswered = assertions.filter((each) => each.assertionResults.size === 0 || erred.has(each));
  return {
    failures,
    gaps: unanswered.length > 0 ? [unansweredGap(table, unanswered, noun)] : [],
    awaits: [...open.map(({ assertion }) => assertion), ...witnesses].map(({ urn }) => urn),
  };
}

export function lastSuccessOf(assertions: readonly Entity[]): number | undefined {
  return greatest(
    gather(assertions, resultsOf)
      .filter(({ outcome }) => outcome === 'SUCCESS')
      .map(timeOf),
  );
}

function hasOnlyPassed({ assertionResults }: Entity): boolean {
  return [...assertionResults.values()].every((outcome) => outcome === 'SUCCESS');
}

function resultsOf(assertion: Entity): Result[] {
  return [...assertion.assertionResults].map(([batch, outcome]) => ({
    assertion,
    batch,
    outcome,
    time: assertion.recordedAt.get(slotName('assertionRunEvent', batch)) ?? 0,
  }));
}

/**
 * A pass of the whole table supersedes the earlier results of its parts. A query's batch is named after the query's
 * text, which often holds a date, so it may never come again and a pass in any later run supersedes it.
 */
function currentResultsOf(assertion: Entity): Result[] {
  const results = resultsOf(assertion);
  if (results.length < 2) return results;
  const wholePassedAt = results.find(({ batch, outcome }) => !batch && outcome === 'SUCCESS')?.time ?? 0;
  const passedAt = lastSuccessOf([assertion]) ?? 0;
  return results.filter(
    ({ batch, time }) => time >= wholePassedAt && !(batch.startsWith(QUERY_BATCH) && passedAt - time > ONE_RUN_MS),
  );
}

/** What shows that dbt still runs around a table: its tests, and the builds of it and of the tables that read it. */
function dbtWitnessesOf(catalog: Catalog, lineage: Lineage, table: Table): Entity[] {
  return [
    ...assertionsOf(catalog, table).filter(({ facts }) => facts.assertionInfo?.isFromDbt),
    ...gather([table, ...lineage.consumersOf(table)], ({ members }) => members.filter(({ urn }) => isDbt(urn))).map(
      (node) => withAllPoints(catalog, node),
    ),
  ];
}

function unansweredGap(table: Table, assertions: readonly Entity[], noun: string): RuleGap<'no-assertion-result'> {
  const states = assertions.map(
    (each) => `${titleOf(each)} ${each.assertionResults.size === 0 ? 'never ran' : 'ended in an error'}`,
  );
  return {
    kind: 'no-assertion-result',
    subject: table.urn,
    message: `On ${shortName(table.urn)}, the ${noun} ${listSome(states)}.`,
    fix: 'Run the assertion and ingest its result.',
    items: assertions.map(({ urn }) => urn),
  };
}

function batchesIn(results: readonly Result[]): string {
  const names = results.map(({ batch }) => (batch.startsWith(QUERY_BATCH) ? batch.slice(QUERY_BATCH.length) : batch));
  const partitions = names.filter(Boolean).sort(compareText);
  return partitions.length > 0 ? ` (partition ${listSome(partitions)})` : '';
}

function isFromDbt({ assertion }: Result): boolean {
  return assertion.facts.assertionInfo?.isFromDbt === true;
}

function timeOf({ time }: Result): number {
  return time;
}

function titleOf({ urn, facts }: Entity): string {
  return facts.assertionInfo?.title ?? nameOf(urn);
}
