import type { Logger } from 'pino';
import type { WatchSettings } from '../src/config/config.ts';
import type { ProcessMetrics } from '../src/server/metrics.ts';
import type { State } from '../src/store/state.ts';
import type { Wakeups } from '../src/store/wakeups.ts';
import type { Progress } from '../src/util/progress.ts';
import type { Vitals } from '../src/util/vitals.ts';

export const ROLES = ['consumer', 'gate', 'sinks', 'server'] as const;
export type Role = (typeof ROLES)[number];

/** What every role is started with. It runs until the signal, then drains. */
export interface RoleContext {
  settings: WatchSettings;
  state: State;
  wakeups: Wakeups;
  vitals: Vitals;
  metrics: ProcessMetrics;
  /** Throws `StateLost` if Redis has gone back in time. */
  heartbeat: () => Promise<void>;
  log: Logger;
  progress: Progress;
  print: (lines: string) => Promise<void>;
  signal: AbortSignal;
}
