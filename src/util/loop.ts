import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { SetupError, reasonOf } from '../core/support/errors.ts';
import type { Pulse } from './vitals.ts';

/** A loop that has no work of its own looks for some this often, and less often once it has long found none. */
const POLL = { everyMs: 1000, restAfter: 10, restingMs: 5000 };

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

/** Cuts a wait short. A notification that comes while nobody waits is kept for the next wait. */
export class Alarm {
  #isNotified = false;
  #endWait?: () => void;

  notify(): void {
    this.#isNotified = true;
    this.#endWait?.();
  }

  /** Returns whether it was notified. */
  async wait(ms: number, signal: AbortSignal): Promise<boolean> {
    if (!this.#isNotified && !signal.aborted) {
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
    const wasNotified = this.#isNotified;
    this.#isNotified = false;
    return wasNotified;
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
  /** Polls stay frequent however long they find nothing. */
  neverRests?: boolean;
  /** Notifications that come sooner than this after a step share the next one. */
  debounceMs?: number;
  /** Told of each step and each failure. */
  pulse?: Pulse;
}

/**
 * Repeats `step` until the signal. `step` returns the time of its next run, `Infinity` if it knows of none, or `done`. An
 * alarm brings a run forward, and since a notification can be lost, a loop with one also polls.
 */
export async function repeat(options: LoopOptions, step: () => Promise<number | 'done'>): Promise<void> {
  const { failure, signal, log, pulse, debounceMs = 0, alarm = new Alarm() } = options;
  const failureLog = new FailureLog(log);
  let failures = 0;
  let idlePolls = 0;
  while (!signal.aborted) {
    try {
      const nextAt = await step();
      pulse?.beat();
      if (nextAt === 'done') return;
      failures = 0;
      const pollMs = idlePolls < POLL.restAfter || options.neverRests ? POLL.everyMs : POLL.restingMs;
      const untilNext = Math.max(nextAt - Date.now(), 0);
      const isPoll = untilNext > pollMs && (options.alarm !== undefined || nextAt === Infinity);
      const debounce = Math.min(untilNext, debounceMs);
      if (debounce > 0) await pause(debounce, signal);
      const wasNotified = await alarm.wait((isPoll ? pollMs : untilNext) - debounce, signal);
      idlePolls = isPoll && !wasNotified ? idlePolls + 1 : 0;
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
