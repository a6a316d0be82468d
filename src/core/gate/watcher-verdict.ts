import type { Override } from '../policy/break-glass.ts';
import { sortedUnique } from '../support/collections.ts';
import { parseInstant } from '../support/parse-instant.ts';
import { listSome } from '../support/text.ts';
import { shortName } from '../urn/urn.ts';
import type { ModelReport, Verdict } from './report.ts';

/** A waiver of a whole rule can cover hundreds of findings. */
const MAX_EXCEPTIONS = 20;

/** What a watcher has written on a model. */
export interface WrittenVerdict {
  verdict: Verdict;
  policyHash?: string;
  exceptions: string[];
}

/** A model for which `check --server` may answer otherwise than this check. It changes no exit code. */
export interface WatcherDifference {
  model: string;
  /** The watcher's, as DataHub has it. */
  verdict: Verdict;
  /** Its waivers and overrides that this check does not have. */
  exceptions: string[];
  message: string;
}

/** The waivers that a report cites and these overrides, in words. Each ends in its expiry. */
export function exceptionsOf(report: ModelReport, overrides: readonly Override[]): string[] {
  const waivers = [...report.findings, ...report.gaps].flatMap(({ rule, subject, waiver }) =>
    waiver ? `a waiver of ${rule} at ${shortName(subject)} by ${waiver.by} until ${waiver.expires}` : [],
  );
  const own = overrides.filter(({ model }) => model === report.urn);
  return [
    ...sortedUnique(own.map(({ by, expires }) => `an override by ${by} until ${expires}`)),
    ...sortedUnique(waivers),
  ].slice(0, MAX_EXCEPTIONS);
}

export function differenceFrom(
  written: WrittenVerdict,
  report: ModelReport,
  check: { checkedAt: string; policyHash: string; overrides: readonly Override[] },
): WatcherDifference | undefined {
  const known = exceptionsOf(report, check.overrides);
  const hasExpired = (text: string): boolean =>
    (parseInstant(text.split(' ').at(-1) ?? '', 'end-of-day') ?? Infinity) <= Date.parse(check.checkedAt);
  const exceptions = written.exceptions.filter((text) => !known.includes(text) && !hasExpired(text));
  const { verdict } = written;
  const isHeldUp = report.verdict === 'block' || report.verdict === 'unknown';
  const isOverridden = isHeldUp && exceptions.some((text) => text.startsWith('an override'));
  if (verdict === report.verdict && !isOverridden) return undefined;

  const why =
    exceptions.length > 0
      ? `It has ${listSome(exceptions, 3)}, which this check lacks`
      : written.policyHash === check.policyHash
        ? 'It may have baselines that this check lacks, or may not have caught up'
        : `It was reached under the policy ${written.policyHash}, and this one under ${check.policyHash}`;
  const how =
    verdict === report.verdict ? `${verdict} too, but may be overridden` : `${verdict}, not ${report.verdict}`;
  const message = `The watcher's verdict on ${shortName(report.urn)} in DataHub is ${how}. ${why}. To go by the watcher, pass --server.`;
  return { model: report.urn, verdict, exceptions, message };
}
