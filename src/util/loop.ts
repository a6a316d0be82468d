import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { SetupError, reasonOf } from '../core/support/errors.ts';
import type { Pulse } from './vitals.ts';

const LONGEST_PAUSE_MS = 1000;
/** A loop with an alarm polls only in case a ring was lost, so after a while with nothing to do it polls less. */
const RESTING = { afterPolls: 10, pauseMs: 5000 };

/** An error that no retry can mend. It ends the loop that meets it. */
export class Fatal extends Error {}

/** Waits, but no longer than until the signal. */
export async function pause(ms: number, signal: AbortSignal): Promise<void> {
  await sleep(ms, undefined, { signal }).catch(() => {});
}

/** Rejects if the work takes longer. The work itself goes on. */
export function within<T>(ms: number, work: Promise<T>): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const timeout = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new SetupError(`no answer within ${ms / 1000} s`)), ms);
  });
  return Promise.race([work, timeout]).finally(() => clearTimeout(timer));
}

export function backoff(failures: number, longestMs: number): number {
  return Math.min(500 * 2 ** (failures - 1), longestMs);
}

/** Cuts a wait short. A ring that comes while nobody waits is kept for the next wait. */
export class Alarm {
  #hasRung = false;
  #endWait?: () => void;

  ring(): void {
    this.#hasRung = true;
    this.#endWait?.();
  }

  /** Returns whether it rang. */
  async wait(ms: number, signal: AbortSignal): Promise<boolean> {
    if (!this.#hasRung && !signal.aborted) {
      await new Promise<void>((resolve) => {
        const end = (): void => {
          clearTimeout(timer);
          signal.removeEventListener('abort', end);
          resolve();
        };
        const timer = setTimeout(end, ms);
        signal.addEventListener('abort', end);
        this.#endWait = end;
      });
    }
    const hasRung = this.#hasRung;
    this.#hasRung = false;
    return hasRung;
  }
}

/** Logs a failure once a minute at most, however often it repeats. */
export class FailureLog {
  readonly #log: Logger;
  readonly #loggedAt = new Map<string, number>();

  constructor(log: Logger) {
    this.#log = log;
  }

  report(what: string, error: unknown, details: object = {}): void {
    // What a stop cut short did not fail.
    if (error instanceof Error && error.name === 'AbortError') return;
    const now = Date.now();
    for (const [message, at] of this.#loggedAt) if (at < now - 60_000) this.#loggedAt.delete(message);
    const message = `${what}: ${reasonOf(error)}`;
    if (this.#loggedAt.has(message)) return;
    this.#loggedAt.set(message, now);
    this.#log.error(error instanceof SetupError ? details : { ...details, err: error }, message);
  }
}

interface LoopOptions {
  /** What a failure is logged as. */
  failure: string;
  signal: AbortSignal;
  log: Logger;
  alarm?: Alarm;
  /** Rings that come sooner than this after a step share the next one. */
  gatherRingsMs?: number;
  /** Told of each step and each failure. */
  pulse?: Pulse;
}

/** Repeats `step` until the signal, or until it returns `done`. Otherwise it returns when it next has work. */
export async function repeat(options: LoopOptions, step: () => Promise<number | 'done'>): Promise<void> {
  const { failure, signal, log, pulse, gatherRingsMs = 0, alarm = new Alarm() } = options;
  const failureLog = new FailureLog(log);
  let failures = 0;
  let idlePolls = 0;
  while (!signal.aborted) {
    try {
      const nextAt = await step();
      pulse?.beat();
      if (nextAt === 'done') return;
      failures = 0;
      const longest = options.alarm && idlePolls >= RESTING.afterPolls ? RESTING.pauseMs : LONGEST_PAUSE_MS;
      const untilNext = Math.max(nextAt - Date.now(), 0);
      const gathering = Math.min(untilNext, gatherRingsMs);
      if (gathering > 0) await pause(gathering, signal);
      const hasRung = await alarm.wait(Math.min(untilNext, longest) - gathering, signal);
      idlePolls = hasRung || untilNext <= longest ? 0 : idlePolls + 1;
    } catch (error) {
      if (error instanceof Fatal) throw error;
      if (signal.aborted) return;
      failureLog.report(failure, error);
      pulse?.fail(error);
      await pause(backoff(++failures, 10_000), signal);
    }
  }
}

/** Runs tasks side by side. The first to fail stops the others, and is thrown once they have all ended. */
export async function together(signal: AbortSignal, tasks: ((signal: AbortSignal) => Promise<void>)[]): Promise<void> {
  const group = new AbortController();
  const stop = (): void => group.abort();
  setMaxListeners(0, group.signal);
  signal.addEventListener('abort', stop);
  if (signal.aborted) stop();
  const failures: unknown[] = [];
  await Promise.all(
    tasks.map((task) =>
      task(group.signal).catch((error: unknown) => {
        failures.push(error);
        stop();
      }),
    ),
  );
  signal.removeEventListener('abort', stop);
  // What the tasks tied to their signal ends with them.
  stop();
  if (failures.length > 0) throw failures[0];
}
