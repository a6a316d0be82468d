import { type ChangeSource, CursorLost } from '../src/changelog/source.ts';
import { reasonOf } from '../src/core/support/errors.ts';
import { Gms } from '../src/datahub/gms/client.ts';
import { Lease } from '../src/store/lease.ts';
import { LogPosition, MAX_WAIT_FOR_THE_LOG_MS } from '../src/store/log-position.ts';
import { LOSS_MESSAGES, beginRebuild } from '../src/store/rebuild.ts';
import { StateLost } from '../src/store/state.ts';
import { FailureLog, Fatal, repeat, together } from '../src/util/loop.ts';
import { Fetcher } from '../src/watcher/fetcher.ts';
import { scanCatalog } from '../src/watcher/scan.ts';
import type { RoleContext } from './context.ts';
import { keepUp } from './upkeep.ts';

/** Search lags behind the log, so what a scan cannot see yet is taken from this stretch of the log before it. */
const SEARCH_LAG_ALLOWANCE_MS = 600_000;

/** Another consumer has lost its place. If it dies, this one must be there to finish the scan. */
class ScanBegun extends Fatal {}

/** Keeps the mirror current: scans the catalog when it must, follows the log, and settles doubts with GMS. */
export async function runConsumer(context: RoleContext, changes: ChangeSource): Promise<void> {
  const { state, log, signal: stop } = context;
  while (!stop.aborted) {
    try {
      await together(stop, [(signal) => load({ ...context, signal }, changes)]);
      await follow(context, changes);
    } catch (error) {
      if (error instanceof ScanBegun) continue;
      if (!(error instanceof CursorLost)) throw error;
      log.error(`${error.message}; loading the catalog again.`);
      await new LogPosition(state).markLost();
    }
  }
}

/** Returns once the catalog is loaded, by this process or another. */
function load(context: RoleContext, changes: ChangeSource): Promise<void> {
  const { settings, state, vitals, log, progress, signal } = context;
  const lease = new Lease(state, 'scan');
  const position = new LogPosition(lease.state);
  const pulse = vitals.watch('scan', signal);
  const show: typeof progress.show = (...shown) => {
    pulse.beat();
    progress.show(...shown);
  };
  let opened: string | undefined;
  const open = async (): Promise<string> => {
    const source = await changes.open();
    await lookForLoss(context, changes);
    return source;
  };

  return repeat({ failure: 'Cannot load the catalog, and will try again', log, signal, pulse }, async () => {
    const source = (opened ??= await open());
    const scan = async (held: AbortSignal): Promise<'done'> => {
      const stored = await position.read();
      if (stored.source === source && stored.phase !== 'scanning') return 'done';
      log.info('Loading models from DataHub.');
      // Cursors come first, so that nothing changed during the scan is missed.
      if (stored.source !== source)
        await position.beginScan(source, await changes.cursorsAt(Date.now() - SEARCH_LAG_ALLOWANCE_MS));
      const gms = new Gms(settings.gms, held, (message) => log.error(message));
      await scanCatalog(lease.state, gms, { show });
      await position.endScan();
      return 'done';
    };
    return (await lease.hold(scan, signal)) ?? Infinity;
  });
}

/** A loss that no process was there to see. */
async function lookForLoss({ state, log }: RoleContext, changes: ChangeSource): Promise<void> {
  const sign = await changes.signOfLoss?.(state).catch((error: unknown) => {
    if (error instanceof Fatal) throw error;
    log.warn(`Cannot tell from the change log whether Redis has lost state: ${reasonOf(error)}`);
  });
  if (!sign) return;
  const { isFirst } = await beginRebuild(state, { isRewound: sign === 'rewound' });
  if (sign === 'rewound') throw new StateLost();
  if (isFirst) log.error(LOSS_MESSAGES[sign]);
}

function follow(context: RoleContext, changes: ChangeSource): Promise<void> {
  const { settings, state, vitals, log, signal: stop } = context;
  return together(stop, [
    (signal) => changes.follow({ state, log, vitals, stalledAfter: settings.recovery.stalledAfter, signal }),
    (signal) => keepUp({ ...context, signal }),
    (signal) =>
      repeat({ failure: 'Cannot read the phase', log, signal }, async () => {
        const { phase, source } = await new LogPosition(state).read();
        if (phase === 'scanning' || source === undefined) throw new ScanBegun();
        return Infinity;
      }),
    (signal) => refetchInvalidated({ ...context, signal }),
  ]);
}

function refetchInvalidated({ settings, state, wakeups, vitals, log, signal }: RoleContext): Promise<void> {
  const fetcher = new Fetcher(state, new Gms(settings.gms, signal));
  const position = new LogPosition(state);
  const failure = 'Cannot refetch from DataHub, and will try again';
  const failures = new FailureLog(log);
  const pulse = vitals.watch('refetch', signal);
  let drainedAt = Date.now();
  return repeat({ failure, log, signal, pulse, alarm: wakeups.alarm('refetch', signal) }, async () => {
    // GMS is ahead of a backlog, so each older event that followed a fetch would be doubted in its turn.
    const mayWait = Date.now() < drainedAt + MAX_WAIT_FOR_THE_LOG_MS;
    if (mayWait && (await position.read()).isFarBehind) return Date.now() + 100;
    const { isDrained, refusals } = await fetcher.refetchInvalidated();
    for (const [urn, error] of refusals) failures.report(failure, error, { urn });
    if (!isDrained) return 0;
    drainedAt = Date.now();
    return Infinity;
  });
}
