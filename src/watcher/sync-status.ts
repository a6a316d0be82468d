import { setTimeout as sleep } from 'node:timers/promises';
import { chunks } from '../core/support/collections.ts';
import { SetupError } from '../core/support/errors.ts';
import { plural } from '../core/support/text.ts';
import { shortName } from '../core/urn/urn.ts';
import { readProgress, readWorkLeft } from '../store/backlog.ts';
import { invalidatedUrns } from '../store/fetches.ts';
import { LogPosition, MAX_LAG_MS } from '../store/log-position.ts';
import { MlflowStore } from '../store/mlflow-store.ts';
import { runningProcesses } from '../store/presence.ts';
import type { State } from '../store/state.ts';
import { gateTimesOf } from '../store/verdicts.ts';

const MAX_WAIT_MS = 15_000;

/** How current all of the watcher's verdicts are. */
export interface SyncStatus {
  current: boolean;
  /** Why not. */
  reasons: string[];
  lagSeconds: number | null;
  /** It is loading the catalog, for the first time or again. */
  rebuilding: boolean;
  /** Models that are yet to be gated for the first time. */
  unchecked: number;
}

/** How current one verdict is. */
export interface ModelSyncStatus {
  /** The watcher is current, and the model is neither pending nor failing. */
  current: boolean;
  /** It waits to be gated again. */
  pending: boolean;
  /** The last attempt to gate it failed. */
  failing: boolean;
  gatedAt: string | null;
}

export class WatcherBehind extends SetupError {
  constructor(reasons: readonly string[]) {
    super(`The watcher is behind, so it gives no answer: ${reasons.join('; ')}.`);
  }
}

export async function readSyncStatus(state: State): Promise<SyncStatus> {
  return (await readSyncState(state)).watcher;
}

/** `isCatchingUp` if it will be current once it has worked off what it found at its start, or after a lag. */
async function readSyncState(state: State): Promise<{ watcher: SyncStatus; isCatchingUp: boolean }> {
  const [{ phase, caughtUpAt, behind }, processes, work] = await Promise.all([
    readProgress(state),
    runningProcesses(state),
    readWorkLeft(state),
  ]);
  const { unchecked, unserved, levelWanted, levelAt, doubted, backlog } = work;
  const lag = caughtUpAt === undefined ? undefined : Math.max(0, Date.now() - caughtUpAt);
  const lagSeconds = lag === undefined ? null : Math.round(lag / 1000);
  const missing = ['consumer', 'gate'].filter((role) => !processes.some(({ roles }) => roles.includes(role)));
  const reasons = [
    ...(phase === 'ready' ? [] : ['it is loading the catalog']),
    ...missing.map((role) => `no process runs the role ${role}`),
    ...((lag ?? 0) > MAX_LAG_MS ? [`it was last level with the change log ${lagSeconds} s ago`] : []),
    ...(behind ? [behind.reason] : unserved ? [`DataHub fails to serve ${shortName(unserved)}`] : []),
  ];
  const workLeft = (): string | undefined => {
    if (levelWanted === undefined)
      return backlog > 0 ? `it has yet to gate a backlog of ${plural(backlog, 'model')}` : undefined;
    if (levelAt < levelWanted) return 'it has not been level with the change log since it started';
    return doubted > 0
      ? 'it has yet to fetch what has changed from DataHub'
      : 'it has yet to see what changed while it was away';
  };
  const catchingUp = reasons.length === 0 ? workLeft() : undefined;
  if (catchingUp) reasons.push(catchingUp);
  return {
    watcher: { current: reasons.length === 0, reasons, lagSeconds, rebuilding: phase !== 'ready', unchecked },
    isCatchingUp: catchingUp !== undefined,
  };
}

export async function modelSyncStatuses(
  state: State,
  models: readonly string[],
  watcher: SyncStatus,
): Promise<ModelSyncStatus[]> {
  const currencies: ModelSyncStatus[] = [];
  for (const some of chunks(models, 500)) {
    for (const { pending, failing, gatedAt } of await gateTimesOf(state, some)) {
      currencies.push({
        current: watcher.current && !pending && !failing,
        pending,
        failing,
        gatedAt: gatedAt ? new Date(gatedAt).toISOString() : null,
      });
    }
  }
  return currencies;
}

/**
 * Waits for the watcher to take in what the change log held when a question was asked, so that a pipeline which
 * writes to DataHub and then asks is answered about its write. Rejects with `WatcherBehind` where that is hopeless or slow.
 */
export class CatchUp {
  readonly #state: State;
  readonly #signal: AbortSignal;
  readonly #askedAt = Date.now();

  constructor(state: State, signal: AbortSignal) {
    this.#state = state;
    this.#signal = signal;
  }

  async facts(): Promise<SyncStatus> {
    const state = this.#state;
    await this.#until(async () => {
      const { caughtUpAt } = await new LogPosition(state).read();
      return caughtUpAt >= this.#askedAt ? undefined : 'it has not read all of the change log';
    });
    // Only those doubted by now, since a busy catalog always has some.
    let doubted: Set<string> | undefined;
    return this.#until(async () => {
      const urns = await invalidatedUrns(state);
      doubted = new Set(urns.filter((urn) => doubted?.has(urn) ?? true));
      const [first] = doubted;
      return first && `it has yet to fetch ${shortName(first)} again`;
    });
  }

  /** For a pipeline that moves an alias and then asks. */
  async aliases(): Promise<void> {
    const store = new MlflowStore(this.#state);
    if (!(await store.pollTimes()).isRead) return;
    await store.askForPoll();
    await this.#until(async () =>
      (await store.pollTimes()).polledAt >= this.#askedAt ? undefined : 'MLflow has not answered it; its log says why',
    );
  }

  /** To be called after `facts`. A model that is due again, but has been gated since, has seen all that is asked about. */
  verdicts(models: readonly string[]): Promise<SyncStatus> {
    const levelAt = new Date(Date.now()).toISOString();
    let awaited = models;
    return this.#until(async (watcher) => {
      const currencies = await modelSyncStatuses(this.#state, awaited, watcher);
      const failing = awaited.find((_, i) => currencies[i]?.failing);
      if (failing) throw new WatcherBehind([`it cannot gate ${shortName(failing)}, and its log says why`]);
      awaited = awaited.filter((_, i) => currencies[i]?.pending && (currencies[i].gatedAt ?? '') <= levelAt);
      return awaited[0] && `${shortName(awaited[0])} waits to be gated`;
    });
  }

  /** `obstacle` says what is still in the way. */
  async #until(obstacle: (watcher: SyncStatus) => Promise<string | undefined>): Promise<SyncStatus> {
    const readOrThrow = async (): Promise<SyncStatus> => {
      const { watcher, isCatchingUp } = await readSyncState(this.#state);
      if (!watcher.current && !isCatchingUp) throw new WatcherBehind(watcher.reasons);
      return watcher;
    };
    for (;;) {
      let reason = await obstacle(await readOrThrow());
      if (reason === undefined) {
        // Asked again, since a fetch that fails also ends its doubt.
        const watcher = await readOrThrow();
        [reason] = watcher.reasons;
        if (reason === undefined) return watcher;
      }
      const waited = Date.now() - this.#askedAt;
      if (waited > MAX_WAIT_MS) throw new WatcherBehind([reason]);
      // Ever less often, so that those who wait do not slow a watcher that is busy.
      await sleep(100 + waited / 10, undefined, { signal: this.#signal });
    }
  }
}
