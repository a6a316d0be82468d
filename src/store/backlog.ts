import { shortName } from '../core/urn/urn.ts';
import type { Phase } from './log-position.ts';
import { runningProcesses } from './presence.ts';
import type { State } from './state.ts';

/** The oldest work that is not done: verdicts may lack whatever has happened since. */
export interface Backlog {
  since: number;
  reason: string;
}

export interface WatcherProgress {
  phase?: Phase;
  caughtUpAt?: number;
  /** Absent only before the first load has ended. */
  backlog?: Backlog;
  /** The backlog, for as long as the watcher counts as behind. */
  behind?: Backlog;
}

export async function readProgress(state: State): Promise<WatcherProgress> {
  const [meta, processes, [[, dueAt], [failing, failingAt], [unserved, unservedAt]]] = await Promise.all([
    state.fields('meta', ['phase', 'caughtUpAt', 'readyAt', 'rebuiltAt', 'behind']),
    runningProcesses(state),
    state.run<[string[], string[], string[]]>(
      ['due', 'failing', 'refetch:failing'].map((set) => ['ZRANGE', state.key(set), 0, 0, 'WITHSCORES']),
    ),
  ]);
  const { phase, caughtUpAt, readyAt = 0, rebuiltAt, behind } = meta;
  const why = (role: string): string => {
    const running = processes.filter(({ roles }) => roles.includes(role));
    if (running.length === 0) return `; no process runs the role ${role}`;
    const [problem] = running.flatMap(({ problems }) => problems);
    return problem ? `: ${problem.message}` : '';
  };

  const backlogs: Backlog[] = [];
  const add = (since: number | string | undefined, reason: string): number =>
    backlogs.push({ since: Number(since), reason });
  if (caughtUpAt) add(caughtUpAt, `it has not read all of the change log${why('consumer')}`);
  else if (rebuiltAt) add(rebuiltAt, `it is loading the catalog again${why('consumer')}`);
  if (phase === 'ready' && dueAt)
    add(Math.max(Number(dueAt), Number(readyAt)), `models wait to be gated${why('gate')}`);
  if (failing) add(failingAt, `it cannot gate ${shortName(failing)}; its log says why`);
  if (unserved) add(unservedAt, `DataHub fails to serve ${shortName(unserved)}; the log says why`);
  for (const { part, since, message } of processes.flatMap(({ problems }) => problems)) {
    if (part === 'refetch' || part === 'scan') add(since, `it cannot read the catalog: ${message}`);
    if (part === 'mlflow') add(since, `it cannot tell whether an alias has moved: ${message}`);
  }

  return {
    phase: phase as Phase | undefined,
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

/** Until its next commit. It is reported by name, so it no longer keeps the whole watcher from being current. */
export async function noteFailingModel(state: State, model: string): Promise<void> {
  await state.run([
    ['ZADD', state.key('failing'), 'NX', Date.now(), model],
    ['SREM', state.key('backlog'), model],
  ]);
}

/** What the watcher has yet to do, as of one instant. */
export interface WorkLeft {
  /** Models that were never gated, that are due now, and that must be gated before the watcher is current. */
  unchecked: number;
  due: number;
  backlog: number;
  /** Entities that wait to be fetched again, and the one that GMS has failed to serve for longest. */
  doubted: number;
  unserved?: string;
  /** From when on the mirror must be complete, if that is still open, and up to when it is. */
  levelWanted?: number;
  levelAt: number;
}

export async function readWorkLeft(state: State): Promise<WorkLeft> {
  const [unchecked, due, backlog, doubted, [unserved], [levelWanted, levelAt]] = await state.run<
    [number, number, number, number, string[], (string | null)[]]
  >([
    ['SCARD', state.key('unchecked')],
    ['ZCOUNT', state.key('due'), '-inf', Date.now()],
    ['SCARD', state.key('backlog')],
    ['HLEN', state.key('refetch')],
    ['ZRANGE', state.key('refetch', 'failing'), 0, 0],
    ['HMGET', state.key('meta'), 'levelWanted', 'caughtUpAt'],
  ]);
  return {
    unchecked,
    due,
    backlog,
    doubted,
    unserved,
    levelWanted: levelWanted ? Number(levelWanted) : undefined,
    levelAt: Number(levelAt),
  };
}

/** Longest first. */
export async function failingModels(state: State): Promise<string[]> {
  const [models] = await state.run<[string[]]>([['ZRANGE', state.key('failing'), 0, -1]]);
  return models;
}
