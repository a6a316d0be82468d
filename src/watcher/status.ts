import type { Hidden } from '../core/gate/hidden.ts';
import type { Verdict } from '../core/gate/report.ts';
import { failingModels, readProgress, readWorkLeft } from '../store/backlog.ts';
import { readHidden } from '../store/hidden.ts';
import type { Phase } from '../store/log-position.ts';
import { type OutputStatus, readOutputs } from '../store/outputs.ts';
import { countQueued } from '../store/overdue.ts';
import { runningProcesses } from '../store/presence.ts';
import type { Loss } from '../store/rebuild.ts';
import type { State } from '../store/state.ts';
import { readSummary } from '../store/summary.ts';
import { countVerdicts } from '../store/verdicts.ts';
import { readSyncStatus } from './sync-status.ts';

/** What `status --format json` prints. */
export interface Status {
  schemaVersion: 1;
  phase: Phase | 'starting';
  /** Whether the verdicts stand for DataHub as it is, and why not. */
  current: boolean;
  reasons: string[];
  /** How long ago the watcher was last level with the change log. It keeps growing while no watcher runs. */
  lagSeconds: number | null;
  /** Null with the HTTP feed, which does not say. */
  unreadRecords: number | null;
  /** Set while the oldest work that is not done is older than `recovery.behindAfter`. */
  behind: { since: string; reason: string } | null;
  policyHash: string | null;
  verdicts: Record<Verdict, number>;
  /** Models that are yet to be gated for the first time, and those that are due now. */
  unchecked: number;
  due: number;
  /** The models whose last gate failed or could not be committed, longest first. */
  failing: string[];
  /** Entities that wait to be fetched from GMS again. */
  doubted: number;
  /** The entity types of which the token may not read all, so that verdicts may be missing or too mild. */
  withheld: string[];
  /** The same, with how many. */
  hidden: Hidden[];
  /** Counted since the state began. */
  setAside: number;
  repairs: number;
  resyncedAt: string | null;
  rebuilt: { at: string; because: Loss } | null;
  processes: { id: string; roles: readonly string[]; problems: string[] }[];
  outputs: OutputStatus[];
}

export async function readStatus(state: State): Promise<Status> {
  const now = Date.now();
  const [summary, standing, processes, verdicts, outputs, { current, reasons }] = await Promise.all([
    readSummary(state),
    readProgress(state),
    runningProcesses(state),
    countVerdicts(state),
    readOutputs(state),
    readSyncStatus(state),
  ]);
  const [{ unchecked, due, doubted }, queued, hidden, failing] = await Promise.all([
    readWorkLeft(state),
    countQueued(state),
    readHidden(state),
    failingModels(state),
  ]);
  const { phase = 'starting', caughtUpAt, behind } = standing;
  return {
    schemaVersion: 1,
    phase,
    current,
    reasons,
    lagSeconds: caughtUpAt ? Math.max(0, Math.round((now - caughtUpAt) / 1000)) : null,
    unreadRecords: summary.unreadRecords ?? null,
    behind: behind ? { since: isoOf(behind.since), reason: behind.reason } : null,
    policyHash: summary.policyHash ?? null,
    verdicts,
    unchecked,
    due: due + queued,
    failing,
    doubted,
    withheld: hidden.map(({ type }) => type),
    hidden,
    setAside: summary.setAside,
    repairs: summary.repairs,
    resyncedAt: summary.resyncedAt ? isoOf(summary.resyncedAt) : null,
    rebuilt: summary.rebuilt ? { ...summary.rebuilt, at: isoOf(summary.rebuilt.at) } : null,
    processes: processes.map(({ id, roles, problems }) => ({
      id,
      roles,
      problems: problems.map(({ part, message }) => `${part}: ${message}`),
    })),
    outputs,
  };
}

function isoOf(time: number): string {
  return new Date(time).toISOString();
}
