// The one account of how the watcher is doing. `regate status`, the API, health checks, metrics and Slack's notice all show parts of it.

import { chunks } from '../core/support/collections.ts';
import { plural } from '../core/support/text.ts';
import { shortName } from '../core/urn/urn.ts';
import type { Backlog } from '../store/backlog.ts';
import { MAX_LAG_MS } from '../store/log-position.ts';
import type { State } from '../store/state.ts';
import { type StoredStatus, readStoredStatus } from '../store/status.ts';
import { gateTimesOf } from '../store/verdicts.ts';

export interface WatcherStatus extends StoredStatus {
  /** Whether the verdicts stand for DataHub as it is, and why not. */
  current: boolean;
  reasons: string[];
  /** It will be current once it has worked off what it found at its start, or after a lag. */
  isCatchingUp: boolean;
  /** How long ago it was last level with the change log. That keeps growing while no watcher runs. */
  lagSeconds: number | null;
  /** Absent only before the first load has ended. */
  oldestWork?: Backlog;
}

/** The part that the API sends with each answer. */
export interface SyncStatus extends Pick<WatcherStatus, 'current' | 'reasons' | 'lagSeconds' | 'unchecked'> {
  /** It is loading the catalog, for the first time or again. */
  rebuilding: boolean;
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

export async function readStatus(state: State): Promise<WatcherStatus> {
  const stored = await readStoredStatus(state);
  const { phase, caughtUpAt, behind, unserved, processes } = stored;
  const lag = caughtUpAt === undefined ? undefined : Math.max(0, Date.now() - caughtUpAt);
  const lagSeconds = lag === undefined ? null : Math.round(lag / 1000);
  const missing = ['consumer', 'gate'].filter((role) => !processes.some(({ roles }) => roles.includes(role)));
  const obstacles = [
    ...(phase === 'ready' ? [] : ['it is loading the catalog']),
    ...missing.map((role) => `no process runs the role ${role}`),
    ...((lag ?? 0) > MAX_LAG_MS ? [`it was last level with the change log ${lagSeconds} s ago`] : []),
    ...(behind ? [behind.reason] : unserved ? [`DataHub fails to serve ${shortName(unserved.urn)}`] : []),
  ];
  const catchingUp = obstacles.length === 0 ? leftFromStart(stored) : undefined;
  const reasons = catchingUp ? [catchingUp] : obstacles;
  return {
    ...stored,
    current: reasons.length === 0,
    reasons,
    isCatchingUp: catchingUp !== undefined,
    lagSeconds,
    oldestWork: oldestWorkIn(stored),
  };
}

export function syncStatusOf({ current, reasons, lagSeconds, phase, unchecked }: WatcherStatus): SyncStatus {
  return { current, reasons, lagSeconds, rebuilding: phase !== 'ready', unchecked };
}

export async function readSyncStatus(state: State): Promise<SyncStatus> {
  return syncStatusOf(await readStatus(state));
}

export async function modelSyncStatuses(
  state: State,
  models: readonly string[],
  watcher: SyncStatus,
): Promise<ModelSyncStatus[]> {
  const statuses: ModelSyncStatus[] = [];
  for (const some of chunks(models, 500)) {
    for (const { pending, failing, gatedAt } of await gateTimesOf(state, some)) {
      statuses.push({
        current: watcher.current && !pending && !failing,
        pending,
        failing,
        gatedAt: gatedAt ? new Date(gatedAt).toISOString() : null,
      });
    }
  }
  return statuses;
}

function leftFromStart({ levelWanted, caughtUpAt = 0, backlog, doubted }: StoredStatus): string | undefined {
  if (levelWanted === undefined)
    return backlog > 0 ? `it has yet to check a backlog of ${plural(backlog, 'model')}` : undefined;
  if (caughtUpAt < levelWanted) return 'it has not been level with the change log since it started';
  return doubted > 0
    ? 'it has yet to fetch what has changed from DataHub'
    : 'it has yet to see what changed while it was away';
}

function oldestWorkIn(status: StoredStatus): Backlog | undefined {
  const { phase, caughtUpAt, readyAt = 0, rebuilt, nextDue, failing, unserved, processes } = status;
  const why = (role: string): string => {
    const running = processes.filter(({ roles }) => roles.includes(role));
    if (running.length === 0) return `; no process runs the role ${role}`;
    const [problem] = running.flatMap(({ problems }) => problems);
    return problem ? `: ${problem.message}` : '';
  };
  const all: Backlog[] = [];
  const add = (since: number, reason: string): number => all.push({ since, reason });
  if (caughtUpAt) add(caughtUpAt, `it has not read all of the change log${why('consumer')}`);
  else if (rebuilt) add(rebuilt.at, `it is loading the catalog again${why('consumer')}`);
  if (phase === 'ready' && nextDue) add(Math.max(nextDue.since, readyAt), `models wait to be checked${why('gate')}`);
  if (failing) add(failing.since, `it cannot check ${shortName(failing.urn)}; its log says why`);
  if (unserved) add(unserved.since, `DataHub fails to serve ${shortName(unserved.urn)}; the log says why`);
  for (const { part, since, message } of processes.flatMap(({ problems }) => problems)) {
    if (part === 'refetch' || part === 'scan') add(since, `it cannot read the catalog: ${message}`);
    if (part === 'mlflow') add(since, `it cannot tell whether an alias has moved: ${message}`);
  }
  return all.sort((a, b) => a.since - b.since)[0];
}
