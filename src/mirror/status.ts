import type { Hidden } from '../gate/hidden.ts';
import type { Verdict } from '../gate/report.ts';
import { readStanding } from './backlog.ts';
import { watcherCurrency } from './currency.ts';
import { readHidden } from './hidden.ts';
import type { Phase } from './log-position.ts';
import { type OutputStatus, readOutputs } from './outputs.ts';
import { runningProcesses } from './presence.ts';
import type { Loss } from './rebuild.ts';
import type { State } from './state.ts';
import { countVerdicts } from './verdicts.ts';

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
  const [meta, counters, standing, processes, verdicts, outputs, { current, reasons }] = await Promise.all([
    state.fields('meta', ['policyHash', 'unread', 'resyncedAt', 'rebuiltAt', 'rebuiltBecause']),
    state.fields('counters', ['setAside', 'repairs']),
    readStanding(state),
    runningProcesses(state),
    countVerdicts(state),
    readOutputs(state),
    watcherCurrency(state),
  ]);
  const [unchecked, due, queued, doubted] = await state.run<[number, number, number, number]>([
    ['SCARD', state.key('unchecked')],
    ['ZCOUNT', state.key('due'), '-inf', now],
    ['LLEN', state.key('queue', 'gate', 'wait')],
    ['HLEN', state.key('refetch')],
  ]);
  const hidden = await readHidden(state);
  const [failing] = await state.run<[string[]]>([['ZRANGE', state.key('failing'), 0, -1]]);
  const { phase = 'starting', caughtUpAt, behind } = standing;
  return {
    schemaVersion: 1,
    phase,
    current,
    reasons,
    lagSeconds: caughtUpAt ? Math.max(0, Math.round((now - caughtUpAt) / 1000)) : null,
    unreadRecords: meta.unread ? Number(meta.unread) : null,
    behind: behind ? { since: isoOf(behind.since), reason: behind.reason } : null,
    policyHash: meta.policyHash ?? null,
    verdicts,
    unchecked,
    due: due + queued,
    failing,
    doubted,
    withheld: hidden.map(({ type }) => type),
    hidden,
    setAside: Number(counters.setAside ?? 0),
    repairs: Number(counters.repairs ?? 0),
    resyncedAt: meta.resyncedAt ? isoOf(meta.resyncedAt) : null,
    rebuilt: meta.rebuiltAt ? { at: isoOf(meta.rebuiltAt), because: meta.rebuiltBecause as Loss } : null,
    processes: processes.map(({ id, roles, problems }) => ({
      id,
      roles,
      problems: problems.map(({ part, message }) => `${part}: ${message}`),
    })),
    outputs,
  };
}

function isoOf(time: number | string): string {
  return new Date(Number(time)).toISOString();
}
