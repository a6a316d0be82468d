import { Gms } from '../src/datahub/gms/client.ts';
import { noteCoverage } from '../src/store/coverage-trend.ts';
import { Lease } from '../src/store/lease.ts';
import { LogPosition } from '../src/store/log-position.ts';
import { applyRetention } from '../src/store/retention.ts';
import { readFleetVersions } from '../src/store/summaries.ts';
import { backoff, repeat, together } from '../src/util/loop.ts';
import { EARLIEST_PART, nextResyncAt, relistHiddenModels, resync } from '../src/watcher/resync.ts';
import type { RoleContext } from './context.ts';

const RELIST_EVERY_MS = 60_000;
const COVERAGE_EVERY_MS = 10_000;
const MAX_TRIM_PAUSE_MS = 60_000;

/** The slow work of the consumer role: the resync, the trend of coverage, and trimming what has outlived its retention. */
export function keepUp(context: RoleContext): Promise<void> {
  return together(context.signal, [
    (signal) => resyncs({ ...context, signal }),
    (signal) => relists({ ...context, signal }),
    (signal) => recordsCoverage({ ...context, signal }),
    (signal) => trims({ ...context, signal }),
  ]);
}

async function resyncs({ settings, state, log, signal }: RoleContext): Promise<void> {
  const { resyncEvery } = settings.recovery;
  if (resyncEvery === Infinity) return;
  const lease = new Lease(state, 'resync');
  const isDue = async (): Promise<boolean> => (await nextResyncAt(state, resyncEvery)) <= Date.now();
  let failures = 0;
  let retryAt = 0;
  await repeat({ failure: 'Cannot resync with DataHub, and will try again', log, signal }, async () => {
    if (Date.now() < retryAt || !(await isDue())) return Infinity;
    try {
      await lease.hold(async (held) => {
        const gms = new Gms(settings.gms, held, (message) => log.error(message));
        if (await isDue()) await resync({ state: lease.state, gms, log, signal: held });
      }, signal);
      failures = 0;
      return Infinity;
    } catch (error) {
      // A sweep is too heavy to repeat at the loop's own pace.
      retryAt = Date.now() + backoff(++failures, resyncEvery * EARLIEST_PART);
      throw error;
    }
  });
}

function relists({ settings, state, log, signal }: RoleContext): Promise<void> {
  // The load and each resync have logged what is hidden.
  const gms = new Gms(settings.gms, signal, () => {});
  return repeat({ failure: 'Cannot list the models, and will try again', log, signal }, async () => {
    await relistHiddenModels({ state, gms, log, signal });
    return Date.now() + RELIST_EVERY_MS;
  });
}

function recordsCoverage({ state, log, signal }: RoleContext): Promise<void> {
  let recorded: string | undefined;
  return repeat({ failure: 'Cannot record the coverage', log, signal }, async () => {
    const { summariesVersion } = await readFleetVersions(state);
    // Half a fleet would be a point that never was.
    if (summariesVersion !== recorded && !(await new LogPosition(state).isFirstLoadRunning())) {
      await noteCoverage(state);
      recorded = summariesVersion;
    }
    return Date.now() + COVERAGE_EVERY_MS;
  });
}

function trims({ settings: { retention }, state, log, signal }: RoleContext): Promise<void> {
  return repeat({ failure: 'Cannot trim the history', log, signal }, async () => {
    await applyRetention(state, retention);
    return Date.now() + Math.min(MAX_TRIM_PAUSE_MS, ...Object.values(retention));
  });
}
