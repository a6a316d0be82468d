import type { WatcherProgress } from '../store/backlog.ts';
import type { Problem } from '../util/vitals.ts';

/** It beats every second. */
const REDIS_SILENT_AFTER_MS = 5000;

export interface Observations {
  now: number;
  problems: readonly Problem[];
  /** When Redis last answered, and what it said. Absent while starting. */
  standing?: WatcherProgress & { seenAt: number };
  /** For a process that reads the change log: how far behind it may be. */
  longestLag?: number;
  isStopping: boolean;
}

/** Why a restart might help. An outage elsewhere is no such reason, and neither is having nothing to do. */
export function reasonsUnhealthy({ problems }: Observations): string[] {
  return problems.filter(({ kind }) => kind === 'stalled').map(describe);
}

/** Why this process is not keeping verdicts current. A failing output changes no verdict, so it is not among them. */
export function reasonsUnready({ now, problems, standing, longestLag = Infinity, isStopping }: Observations): string[] {
  if (isStopping || !standing) return [isStopping ? 'stopping' : 'starting'];
  if (now - standing.seenAt > REDIS_SILENT_AFTER_MS) return ['Redis does not answer'];
  const lag = now - (standing.caughtUpAt ?? now);
  return [
    ...(standing.phase === 'ready' ? [] : [`loading the catalog (${standing.phase ?? 'starting'})`]),
    ...(lag > longestLag ? [`${Math.round(lag / 1000)} s behind the change log`] : []),
    ...problems.map(describe),
  ];
}

function describe({ part, message }: Problem): string {
  return `${part}: ${message}`;
}
