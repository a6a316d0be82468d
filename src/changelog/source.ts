import type { Logger } from 'pino';
import type { Loss } from '../store/rebuild.ts';
import type { State } from '../store/state.ts';
import { Fatal } from '../util/loop.ts';
import type { Vitals } from '../util/vitals.ts';

/** The log no longer holds the records that the mirror needs next. */
export class CursorLost extends Fatal {}

export interface FollowOptions {
  state: State;
  log: Logger;
  vitals: Vitals;
  /** How long records may wait unread before the consumer is given up on, in milliseconds. */
  stalledAfter?: number;
  signal: AbortSignal;
}

/** Where DataHub's change log is read from. */
export interface ChangeSource {
  /** Connects, and checks all that following needs. Returns a name for this log, which differs for another DataHub's. */
  open(): Promise<string>;
  /** Cursors, by field, from which every change since that instant is read. They may start earlier. */
  cursorsAt(time: number): Promise<Map<string, string>>;
  /**
   * Applies the log to the mirror until the signal, waits out outages, and notes whenever it has caught up.
   * Any number of processes may follow at once. Rejects with `CursorLost`.
   */
  follow(options: FollowOptions): Promise<void>;
  /** What the log remembers of an earlier or later state than the one in Redis. */
  signOfLoss?(state: State): Promise<Loss | undefined>;
  close(): Promise<void>;
}
