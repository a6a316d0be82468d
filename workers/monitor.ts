import type { Logger } from 'pino';
import type { OperationSettings } from '../src/config/operation-settings.ts';
import type { Observations } from '../src/server/health.ts';
import { restoreBehind, setBehind } from '../src/store/backlog.ts';
import { LogPosition } from '../src/store/log-position.ts';
import { Presence } from '../src/store/presence.ts';
import { LOSS_MESSAGES, resetTimes } from '../src/store/rebuild.ts';
import type { State } from '../src/store/state.ts';
import { repeat } from '../src/util/loop.ts';
import { Vitals } from '../src/util/vitals.ts';
import { type WatcherStatus, readStatus } from '../src/watcher/status.ts';
import type { Role } from './context.ts';

/** After a restart or an outage the backlog is old, and is gone in a moment. */
const TIME_TO_CATCH_UP_MS = 60_000;

interface MonitorOptions {
  settings: Pick<OperationSettings, 'recovery'>;
  roles: readonly Role[];
  log: Logger;
  signal: AbortSignal;
}

/** Runs in every process, beside its roles: the heartbeat, what health checks read, and the word that the watcher is behind. */
export class Monitor {
  readonly vitals = new Vitals();
  state?: State;
  readonly #options: MonitorOptions;
  readonly #presence: Presence;
  #status?: WatcherStatus;
  #lateSince?: number;

  constructor(options: MonitorOptions) {
    this.#options = options;
    this.#presence = new Presence(options.roles, this.vitals);
    // Every part waits while Redis is away, and none has stalled.
    setInterval(() => this.state?.isConnected && this.vitals.tick(), 1000).unref();
  }

  async enter(state: State): Promise<void> {
    const { roles, log } = this.#options;
    const step = await resetTimes(state);
    if (step > 0) log.error(`Redis's clock was put back by ${Math.round(step / 1000)} s; checking every model again.`);
    // Before its heartbeat shows that the role is running again.
    if (roles.includes('consumer') || roles.includes('gate')) await new LogPosition(state).wantLevel();
    this.state = state;
    const loss = await this.#presence.enter(state);
    if (loss && this.#status?.behind) await restoreBehind(state, this.#status.behind);
    this.#status = undefined;
    if (loss) log.error(LOSS_MESSAGES[loss]);
  }

  beat(state: State): Promise<void> {
    return this.#presence.beat(state);
  }

  leave(state: State): Promise<void> {
    return this.#presence.leave(state);
  }

  run(state: State, signal: AbortSignal): Promise<void> {
    const { log } = this.#options;
    const pulse = this.vitals.watch('heartbeat', signal);
    return repeat({ failure: 'Cannot write to Redis', log, signal, pulse, neverRests: true }, async () => {
      [, this.#status] = await Promise.all([this.beat(state), readStatus(state)]);
      await this.#noteLag(state, this.#status);
      return Infinity;
    });
  }

  observe(): Observations {
    const { settings, roles, signal } = this.#options;
    return {
      now: Date.now(),
      problems: this.vitals.problems,
      status: this.#status && { ...this.#status, seenAt: this.#presence.seenAt },
      longestLag: roles.includes('consumer') ? settings.recovery.behindAfter : undefined,
      isStopping: signal.aborted,
    };
  }

  async #noteLag(state: State, { phase, oldestWork: backlog, behind }: WatcherStatus): Promise<void> {
    const { settings, log } = this.#options;
    const { behindAfter } = settings.recovery;
    const now = Date.now();
    const age = now - (backlog?.since ?? now);
    this.#lateSince = age > behindAfter ? (this.#lateSince ?? now) : undefined;
    const isBehind = now - (this.#lateSince ?? now) >= Math.min(behindAfter, TIME_TO_CATCH_UP_MS);
    if (isBehind && backlog && !behind && (await setBehind(state, backlog)))
      log.error({ since: new Date(backlog.since) }, `The watcher is behind: ${backlog.reason}`);
    // Half, so that a lag that hovers at the limit is told once.
    if (behind && phase === 'ready' && age < behindAfter / 2 && (await setBehind(state, undefined)))
      log.info('The watcher has caught up.');
  }
}
