import type { Problem } from '../util/vitals.ts';
import type { WatcherStatus } from '../watcher/status.ts';

/** It beats every second. */
const REDIS_SILENT_AFTER_MS = 5000;

export interface Observations {
  now: number;
  problems: readonly Problem[];
  /** When Redis last answered, and what it said. Absent while starting. */
  status?: Pick<WatcherStatus, 'phase' | 'caughtUpAt'> & { seenAt: number };
  /** For a process that reads the change log: how far behind it may be. */
  longestLag?: number;
  isStopping: boolean;
}

/** Why a restart might help. An outage elsewhere is no such reason, and neither is having nothing to do. */
export function reasonsUnhealthy({ problems }: Observations): string[] {
  return problems.filter(({ kind }) => kind === 'stalled').map(describe);
}

/** Why this process is not keeping verdicts current. A failing output changes no verdict, so it is not among them. */
export function reasonsUnready({ now, problems, status, longestLag = Infinity, isStopping }: Observations): string[] {
  if (isStopping || !status) return [isStopping ? 'stopping' : 'starting'];
  if (now - status.seenAt > REDIS_SILENT_AFTER_MS) return ['Redis does not answer'];
  const lag = now - (status.caughtUpAt ?? now);
  return [
    ...(status.phase === 'ready' ? [] : [`loading the catalog (${status.phase ?? 'starting'})`]),
    ...(lag > longestLag ? [`${Math.round(lag / 1000)} s behind the change log`] : []),
    ...problems.map(describe),
  ];
}

function describe({ part, message }: Problem): string {
  return `${part}: ${message}`;
}
