import type { Hidden } from '../../core/gate/hidden.ts';
import type { Verdict } from '../../core/gate/report.ts';
import { failingModels } from '../../store/backlog.ts';
import { readHidden } from '../../store/hidden.ts';
import type { Phase } from '../../store/log-position.ts';
import { type OutputStatus, readOutputs } from '../../store/outputs.ts';
import { countQueued } from '../../store/overdue.ts';
import { refusedPolicy } from '../../store/published-policy.ts';
import type { Loss } from '../../store/rebuild.ts';
import type { State } from '../../store/state.ts';
import { countVerdicts } from '../../store/verdicts.ts';
import { type WatcherStatus, readStatus } from '../../watcher/status.ts';

/** What `status --format json` prints. */
export interface StatusReport extends Pick<
  WatcherStatus,
  'current' | 'reasons' | 'lagSeconds' | 'unchecked' | 'due' | 'doubted' | 'setAside' | 'repairs'
> {
  schemaVersion: 1;
  phase: Phase | 'starting';
  /** Null with the HTTP feed, which does not say. */
  unreadRecords: number | null;
  /** Set while the oldest work that is not done is older than `recovery.behindAfter`. */
  behind: { since: string; reason: string } | null;
  policyHash: string | null;
  /** Why the policy in a gate's files is not the one in force. */
  policyRefused: string | null;
  verdicts: Record<Verdict, number>;
  /** The models whose last gate failed or could not be committed, longest first. */
  failing: string[];
  /** The entity types of which the token may not read all, so that verdicts may be missing or too mild. */
  withheld: string[];
  /** The same, with how many. */
  hidden: Hidden[];
  resyncedAt: string | null;
  rebuilt: { at: string; because: Loss } | null;
  processes: { id: string; roles: readonly string[]; problems: string[] }[];
  outputs: OutputStatus[];
}

/** The status, with the counts that take longer to read. */
export async function readStatusReport(state: State): Promise<StatusReport> {
  const [status, verdicts, outputs, queued, hidden, failing, policyRefused] = await Promise.all([
    readStatus(state),
    countVerdicts(state),
    readOutputs(state),
    countQueued(state),
    readHidden(state),
    failingModels(state),
    refusedPolicy(state),
  ]);
  const { phase = 'starting', current, reasons, lagSeconds, behind, unchecked, due, doubted, processes } = status;
  return {
    schemaVersion: 1,
    phase,
    current,
    reasons,
    lagSeconds,
    unreadRecords: status.unreadRecords ?? null,
    behind: behind ? { since: isoOf(behind.since), reason: behind.reason } : null,
    policyHash: status.policyHash ?? null,
    policyRefused,
    verdicts,
    unchecked,
    due: due + queued,
    failing,
    doubted,
    withheld: hidden.map(({ type }) => type),
    hidden,
    setAside: status.setAside,
    repairs: status.repairs,
    resyncedAt: status.resyncedAt ? isoOf(status.resyncedAt) : null,
    rebuilt: status.rebuilt ? { ...status.rebuilt, at: isoOf(status.rebuilt.at) } : null,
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
