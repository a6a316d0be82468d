import { type ChangeSource, CursorLost } from '../src/changelog/source.ts';
import { Gms } from '../src/datahub/gms.ts';
import { Fetcher } from '../src/mirror/fetcher.ts';
import { LogPosition } from '../src/mirror/log-position.ts';
import { scanCatalog } from '../src/mirror/scan.ts';
import { FailureLog, repeat, together } from '../src/support/loop.ts';
import type { RoleContext } from './context.ts';

/** Search lags behind the log, so what a scan cannot see yet is taken from this stretch of the log before it. */
const SEARCH_LAG_ALLOWANCE_MS = 600_000;

/** Keeps the mirror current: scans the catalog when it must, follows the log, and settles doubts with GMS. */
export async function runConsumer(context: RoleContext, changes: ChangeSource): Promise<void> {
  const { log, signal } = context;
  let isCursorLost = false;
  while (!signal.aborted) {
    await repeat({ failure: 'Cannot load the catalog, and will try again', log, signal }, async () => {
      await scanIfNeeded(context, changes, isCursorLost);
      return 'done';
    });
    try {
      await follow(context, changes);
    } catch (error) {
      if (!(error instanceof CursorLost)) throw error;
      log.error(`${error.message}; loading the catalog again.`);
      isCursorLost = true;
    }
  }
}

async function scanIfNeeded(context: RoleContext, changes: ChangeSource, isCursorLost: boolean): Promise<void> {
  const { settings, state, log, progress, signal } = context;
  const position = new LogPosition(state);
  const [source, stored] = await Promise.all([changes.open(), position.read()]);
  const mustBegin = isCursorLost || stored.source !== source;
  if (!mustBegin && stored.phase !== 'scanning') return;

  log.info('Loading models from DataHub.');
  // Offsets come first, so that nothing changed during the scan is missed.
  if (mustBegin) await position.beginScan(source, await changes.cursorsAt(Date.now() - SEARCH_LAG_ALLOWANCE_MS));
  await scanCatalog(state, new Gms(settings.gms, signal), settings.prefix, progress);
  await position.endScan();
}

function follow(
  { settings, state, wakeups, vitals, log, signal: stop }: RoleContext,
  changes: ChangeSource,
): Promise<void> {
  const { prefix } = settings;
  return together(stop, [
    (signal) => changes.follow({ state, log, vitals, signal }),
    (signal) => {
      const fetcher = new Fetcher(state, new Gms(settings.gms, signal), prefix);
      const failure = 'Cannot refetch from DataHub, and will try again';
      const failures = new FailureLog(log);
      return repeat({ failure, log, signal, alarm: wakeups.alarm('refetch') }, async () => {
        const { isDrained, refusals } = await fetcher.refetchDoubted();
        for (const [urn, error] of refusals) failures.report(failure, error, { urn });
        return isDrained ? Infinity : 0;
      });
    },
  ]);
}
