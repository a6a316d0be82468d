import type { OwnPropertyName } from '../../core/facts/own-writes.ts';
import type { CheckReport } from '../../core/gate/check-models.ts';
import { VERDICTS } from '../../core/gate/report.ts';
import { differenceFrom } from '../../core/gate/watcher-verdict.ts';
import type { OpenCatalog } from '../common/open-catalog.ts';

/** The report of a live check with `watcherDiffers`, since a check cannot see what a watcher has stored in Redis. */
export function withWatcherVerdicts(
  report: CheckReport,
  { live, projection }: Pick<OpenCatalog, 'live' | 'projection'>,
): CheckReport {
  const watcherDiffers = report.models.flatMap((own) => {
    const properties = live?.ownProperties(own.urn) ?? [];
    const stored = (name: OwnPropertyName): string[] =>
      properties.find((each) => each.name === `${projection.prefix}.${name}`)?.values ?? [];
    const verdict = VERDICTS.find((each) => each === stored('verdict')[0]);
    const written = verdict && { verdict, policyHash: stored('policyHash')[0], exceptions: stored('exceptions') };
    return (written && differenceFrom(written, own, report)) ?? [];
  });
  return watcherDiffers.length > 0 ? { ...report, watcherDiffers } : report;
}
