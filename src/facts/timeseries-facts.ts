import { z } from 'zod';
import { DAY } from '../support/duration.ts';
import { inMilliseconds } from '../support/time.ts';
import { epochTime, optional, symbol, text } from './aspect-shapes.ts';

export type AssertionResult = 'SUCCESS' | 'ERROR' | 'FAILURE';

/** Timeseries aspects carry no version and arrive in any order, so each point has a rank and the highest stays. */
interface Point {
  fact: number | AssertionResult;
  rank: number;
  time: number;
  partition?: string;
}

/** Mildest first: of two results at the same instant, the worse one stays. */
export const ASSERTION_RESULTS: readonly AssertionResult[] = ['SUCCESS', 'ERROR', 'FAILURE'];

export const timeseriesFacts = {
  operation: z
    .object({ operationType: symbol, lastUpdatedTimestamp: epochTime })
    .transform(({ operationType, lastUpdatedTimestamp: time }): Point | undefined =>
      time && operationType !== 'ALTER' && operationType !== 'DROP' ? { fact: time, rank: time, time } : undefined,
    ),

  assertionRunEvent: z
    .object({
      timestampMillis: z.number().transform(inMilliseconds),
      result: optional(z.object({ type: symbol })),
      partitionSpec: optional(z.object({ type: symbol, partition: text })),
    })
    .transform(({ timestampMillis: time, result, partitionSpec }): Point | undefined => {
      const fact = ASSERTION_RESULTS.find((each) => each === result?.type);
      const isWholeTable = partitionSpec?.type === 'FULL_TABLE' || partitionSpec?.partition === 'FULL_TABLE_SNAPSHOT';
      const partition = isWholeTable ? '' : (partitionSpec?.partition ?? '');
      return fact && { fact, rank: time * ASSERTION_RESULTS.length + ASSERTION_RESULTS.indexOf(fact), time, partition };
    }),
};

const EARLIEST_TIME = Date.UTC(1973, 0);

/** One timestamp in 2099 would keep a table fresh for ever. A day allows for wrong time zones. */
export function isBelievable(time: number, now: number): boolean {
  return time >= EARLIEST_TIME && time <= now + DAY;
}
