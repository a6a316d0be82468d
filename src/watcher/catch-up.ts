import { setTimeout as sleep } from 'node:timers/promises';
import { SetupError } from '../core/support/errors.ts';
import { shortName } from '../core/urn/urn.ts';
import { invalidatedUrns } from '../store/fetches.ts';
import { LogPosition } from '../store/log-position.ts';
import { MlflowStore } from '../store/mlflow-store.ts';
import type { State } from '../store/state.ts';
import { type SyncStatus, modelSyncStatuses, readStatus, syncStatusOf } from './status.ts';

const MAX_WAIT_MS = 15_000;

export class WatcherBehind extends SetupError {
  constructor(reasons: readonly string[]) {
    super(`The watcher is behind, so it gives no answer: ${reasons.join('; ')}.`);
  }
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
      const statuses = await modelSyncStatuses(this.#state, awaited, watcher);
      const failing = awaited.find((_, i) => statuses[i]?.failing);
      if (failing) throw new WatcherBehind([`it cannot check ${shortName(failing)}, and its log says why`]);
      awaited = awaited.filter((_, i) => statuses[i]?.pending && (statuses[i].gatedAt ?? '') <= levelAt);
      return awaited[0] && `${shortName(awaited[0])} waits to be checked`;
    });
  }

  /** `obstacle` says what is still in the way. */
  async #until(obstacle: (watcher: SyncStatus) => Promise<string | undefined>): Promise<SyncStatus> {
    const readOrThrow = async (): Promise<SyncStatus> => {
      const status = await readStatus(this.#state);
      if (!status.current && !status.isCatchingUp) throw new WatcherBehind(status.reasons);
      return syncStatusOf(status);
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
