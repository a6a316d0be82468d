import { shortName } from '../datahub/urn.ts';
import type { Phase } from './log-position.ts';
import { runningProcesses } from './presence.ts';
import type { State } from './state.ts';

/** The oldest work that is not done: verdicts may lack whatever has happened since. */
export interface Backlog {
  since: number;
  reason: string;
}

export interface Standing {
  phase?: Phase;
  caughtUpAt?: number;
  /** Absent only before the first load has ended. */
  backlog?: Backlog;
  /** The backlog, for as long as the watcher counts as behind. */
  behind?: Backlog;
}

export async function readStanding(state: State): Promise<Standing> {
  const [
    [[phase, caughtUpAt, readyAt, rebuiltAt, behind], [, dueAt], [failing, failingAt], [unread, unreadAt]],
    processes,
  ] = await Promise.all([
    state.run<[(string | null)[], string[], string[], string[]]>([
      ['HMGET', state.key('meta'), 'phase', 'caughtUpAt', 'readyAt', 'rebuiltAt', 'behind'],
      ['ZRANGE', state.key('due'), 0, 0, 'WITHSCORES'],
      ['ZRANGE', state.key('failing'), 0, 0, 'WITHSCORES'],
      ['ZRANGE', state.key('refetch', 'failing'), 0, 0, 'WITHSCORES'],
    ]),
    runningProcesses(state),
  ]);
  const problems = processes.flatMap((each) => each.problems);
  const why = (role: string): string => {
    if (!processes.some(({ roles }) => roles.includes(role))) return `; no process runs the role ${role}`;
    const [problem] = processes.filter(({ roles }) => roles.includes(role)).flatMap((each) => each.problems);
    return problem ? `: ${problem.message}` : '';
  };

  const backlogs: Backlog[] = [
    ...(caughtUpAt
      ? [{ since: Number(caughtUpAt), reason: `it has not read all of the change log${why('consumer')}` }]
      : []),
    ...(phase === 'ready' && dueAt
      ? [{ since: Math.max(Number(dueAt), Number(readyAt)), reason: `models wait to be gated${why('gate')}` }]
      : []),
    ...(failing
      ? [{ since: Number(failingAt), reason: `it cannot gate ${shortName(failing)}; its log says why` }]
      : []),
    ...(unread
      ? [{ since: Number(unreadAt), reason: `DataHub fails to serve ${shortName(unread)}; the log says why` }]
      : []),
    ...(rebuiltAt && !caughtUpAt
      ? [{ since: Number(rebuiltAt), reason: `it is loading the catalog again${why('consumer')}` }]
      : []),
    ...problems
      .filter(({ part }) => part === 'refetch' || part === 'scan')
      .map(({ since, message }) => ({ since, reason: `it cannot read the catalog: ${message}` })),
  ];
  return {
    phase: (phase ?? undefined) as Phase | undefined,
    caughtUpAt: caughtUpAt ? Number(caughtUpAt) : undefined,
    backlog: backlogs.sort((a, b) => a.since - b.since)[0],
    behind: behind ? (JSON.parse(behind) as Backlog) : undefined,
  };
}

/** Returns whether this call changed it, so that of several processes only one says so. */
export async function setBehind(state: State, backlog: Backlog | undefined): Promise<boolean> {
  const meta = state.key('meta');
  const [changed] = await state.run<[number]>([
    backlog ? ['HSETNX', meta, 'behind', JSON.stringify(backlog)] : ['HDEL', meta, 'behind'],
  ]);
  return changed === 1;
}

/** After a loss, for a process that remembers the watcher being behind, so that its catching up is still told. */
export async function restoreBehind(state: State, backlog: Backlog): Promise<void> {
  await state.run([
    ['HSETNX', state.key('meta'), 'behind', JSON.stringify(backlog)],
    ['HSETNX', state.key('meta'), 'behindTold', '{}'],
  ]);
}

/** Until its next commit. */
export async function noteFailingModel(state: State, model: string): Promise<void> {
  await state.run([['ZADD', state.key('failing'), 'NX', Date.now(), model]]);
}
