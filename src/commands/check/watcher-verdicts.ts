import type { CheckReport } from '../../core/gate/check-models.ts';
import { VERDICTS } from '../../core/gate/report.ts';
import { differenceFrom } from '../../core/gate/watcher-verdict.ts';
import { chunks } from '../../core/support/collections.ts';
import { reasonOf } from '../../core/support/errors.ts';
import { bisect, isForbidden } from '../../datahub/gms/refusals.ts';
import { PROPERTIES, storedProperty } from '../../datahub/writes/properties.ts';
import type { OpenCatalog } from '../common/open-catalog.ts';

/** The report of a live check with `watcherDiffers`, since a check cannot see what a watcher has stored in Redis. */
export async function withWatcherVerdicts(
  report: CheckReport,
  opened: Pick<OpenCatalog, 'files' | 'connect' | 'projection'>,
  warn: (message: string) => void,
): Promise<CheckReport> {
  if (opened.files) return report;
  const models = new Map(report.models.map((model) => [model.urn, model]));
  const gms = await opened.connect();
  const read = (urns: readonly string[]): ReturnType<typeof gms.get> => gms.get('mlModel', urns, [PROPERTIES.aspect]);
  const pages = await Promise.all(chunks([...models.keys()], 100).map((some) => bisect(some, isForbidden, read))).catch(
    (error: unknown) => {
      warn(`Cannot compare with the watcher's verdicts in DataHub: ${reasonOf(error)}`);
      return [];
    },
  );

  const watcherDiffers = pages
    .flatMap(({ results }) => results)
    .flatMap((entity) => {
      const stored = (name: Parameters<typeof storedProperty>[1]): string[] =>
        storedProperty(entity, name, opened.projection.prefix);
      const [own, verdict] = [models.get(entity.urn), VERDICTS.find((each) => each === stored('verdict')[0])];
      if (!own || !verdict) return [];
      const written = { verdict, policyHash: stored('policyHash')[0], exceptions: stored('exceptions') };
      return differenceFrom(written, own, report) ?? [];
    });
  return watcherDiffers.length > 0 ? { ...report, watcherDiffers } : report;
}
