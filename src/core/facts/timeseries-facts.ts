import { z } from 'zod';
import { DAY } from '../support/duration.ts';
import { inMilliseconds } from '../support/time.ts';
import { epochTime, optional, symbol, text } from './aspect-shapes.ts';

/** `MINOR_FAILURE` is a failure that its tool calls one of low severity. */
export type AssertionResult = 'SUCCESS' | 'ERROR' | 'MINOR_FAILURE' | 'FAILURE';

/** Timeseries aspects carry no version and arrive in any order, so each point has a rank and the highest stays. */
interface Point {
  fact: number | AssertionResult;
  rank: number;
  time: number;
  partition?: string;
}

/** Mildest first: of two results at the same instant, the worse one stays. */
export const ASSERTION_RESULTS: readonly AssertionResult[] = ['SUCCESS', 'ERROR', 'MINOR_FAILURE', 'FAILURE'];

/** Starts the name of a batch that is the rows of one query, and not a lasting part of the table. */
export const QUERY_BATCH = 'query:';

/** Statements that change a table's files, definition or grants and none of its rows, by their first word. */
const UPKEEP =
  /^(VACUUM|OPTIMI[SZ]E|COMPACT\w*|REORG|RECLUSTER|CLUSTER|REWRITE|EXPIRE|FSCK|ANALY[SZ]E|COMPUTE|(UN)?SET|ADD|CHANGE|RENAME|ALTER|DROP|UPGRADE|COMMENT|GRANT|REVOKE|CONVERT|ROW TRACKING|(UPDATE|REPLACE) (SCHEMA|COLUMNS?|FIELD))\b/;
/** These start like upkeep, and do bring rows. */
const BRINGS_ROWS = /\b(SWAP|EXCHANGE|APPEND|REFRESH|ADD PARTITIONS?)\b/;

/** `dbt compile` reports a success for every model, with no time spent on running it. */
const MIN_BUILD_MS = 2;

const DBT_WARNING = /^Got \d+ results?, configured to warn if /;
const DBT_ERROR = /^(Database|Compilation|Runtime) Error\b/;

const assertionResult = z.object({
  type: symbol,
  severity: symbol,
  nativeResults: optional(z.record(z.string(), z.unknown())),
});

export const timeseriesFacts = {
  operation: z
    .object({ operationType: symbol, customOperationType: symbol, lastUpdatedTimestamp: epochTime })
    .transform(({ operationType, customOperationType, lastUpdatedTimestamp: time }) =>
      time && !isUpkeep(operationType, customOperationType) ? pointAt(time) : undefined,
    ),

  /** When the run ended, if it succeeded. */
  dataProcessInstanceRunEvent: z
    .object({
      timestampMillis: epochTime,
      durationMillis: optional(z.number()),
      result: optional(z.object({ type: symbol })),
    })
    .transform(({ timestampMillis: time, durationMillis = Infinity, result }) =>
      time && result?.type === 'SUCCESS' && durationMillis >= MIN_BUILD_MS ? pointAt(time) : undefined,
    ),

  assertionRunEvent: z
    .object({
      timestampMillis: z.number().transform(inMilliseconds),
      result: optional(assertionResult),
      partitionSpec: optional(z.object({ type: symbol, partition: text })),
    })
    .transform(({ timestampMillis: time, result, partitionSpec }): Point | undefined => {
      const fact = result && outcomeOf(result);
      const { type, partition: name = '' } = partitionSpec ?? {};
      const isWholeTable = type === 'FULL_TABLE' || name === 'FULL_TABLE_SNAPSHOT';
      const partition = isWholeTable ? '' : type === 'QUERY' ? QUERY_BATCH + name : name;
      return fact && { fact, rank: time * ASSERTION_RESULTS.length + ASSERTION_RESULTS.indexOf(fact), time, partition };
    }),
};

function pointAt(time: number): Point {
  return { fact: time, rank: time, time };
}

/** Connectors pass on a statement that they have no type for under the warehouse's own name. */
function isUpkeep(type = '', customType = ''): boolean {
  const statement = customType.replaceAll('_', ' ');
  if (BRINGS_ROWS.test(statement)) return false;
  return type === 'ALTER' || type === 'DROP' || (['CUSTOM', 'UNKNOWN'].includes(type) && UPKEEP.test(statement));
}

/** dbt's connector reports a status that its release does not know as a failure. Only its details say which it was. */
function outcomeOf({
  type,
  severity,
  nativeResults = {},
}: z.output<typeof assertionResult>): AssertionResult | undefined {
  if (type !== 'FAILURE') return type === 'SUCCESS' || type === 'ERROR' ? type : undefined;
  const { message, ...counts } = nativeResults;
  if (typeof message === 'string' && Object.keys(counts).length === 0) {
    // A test that did not run says nothing of the data, so the result before it stands.
    if (/^((skip(ped|ping)?|no-op|reused)\b.*)?$/is.test(message.trim())) return undefined;
    if (DBT_ERROR.test(message.trim())) return 'ERROR';
  }
  const isWarning = severity === undefined && typeof message === 'string' && DBT_WARNING.test(message);
  return severity === 'LOW' || isWarning ? 'MINOR_FAILURE' : 'FAILURE';
}

const EARLIEST_TIME = Date.UTC(1973, 0);

/** One timestamp in 2099 would keep a table fresh for ever. A day allows for wrong time zones. */
export function isBelievable(time: number, now: number): boolean {
  return time >= EARLIEST_TIME && time <= now + DAY;
}
