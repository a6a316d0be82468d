import type { Backlog } from './backlog.ts';
import type { Phase } from './log-position.ts';
import { type RunningProcess, isRunning, processesIn } from './presence.ts';
import type { Loss } from './rebuild.ts';
import type { State } from './state.ts';

/** A member of a sorted set, and its time there. */
interface Waiting {
  urn: string;
  since: number;
}

/** What Redis holds of how the watcher is doing, as of one instant. A time that was never set is undefined. */
export interface StoredStatus {
  phase?: Phase;
  /** When the first load ended, and up to when the mirror is complete. */
  readyAt?: number;
  caughtUpAt?: number;
  /** From when on the mirror must be complete, if that is still open. */
  levelWanted?: number;
  unreadRecords?: number;
  resyncedAt?: number;
  rebuilt?: { at: number; because: Loss };
  /** The oldest work, for as long as the watcher counts as behind. */
  behind?: Backlog;
  policyHash?: string;
  /** Models that were never gated, that are due now, and that must be gated before the watcher is current. */
  unchecked: number;
  due: number;
  backlog: number;
  /** Entities that wait to be fetched again. */
  doubted: number;
  /** The model that is due first, the one that has failed for longest, and the entity that GMS has failed to serve for longest. */
  nextDue?: Waiting;
  failing?: Waiting;
  unserved?: Waiting;
  /** Counted since the state began. */
  setAside: number;
  repairs: number;
  resyncs: number;
  processes: RunningProcess[];
}

const META = [
  'phase',
  'readyAt',
  'caughtUpAt',
  'levelWanted',
  'unread',
  'resyncedAt',
  'rebuiltAt',
  'rebuiltBecause',
  'behind',
  'policyHash',
] as const;

type Fields = (string | null)[];

export async function readStoredStatus(state: State): Promise<StoredStatus> {
  const [values, [setAside, repairs, resyncs], processes, unchecked, due, backlog, doubted, ...firsts] =
    await state.run<[Fields, Fields, string[], number, number, number, number, ...string[][]]>([
      ['HMGET', state.key('meta'), ...META],
      ['HMGET', state.key('counters'), 'setAside', 'repairs', 'resyncs'],
      ['HGETALL', state.key('processes')],
      ['SCARD', state.key('unchecked')],
      ['ZCOUNT', state.key('due'), '-inf', Date.now()],
      ['SCARD', state.key('backlog')],
      ['HLEN', state.key('refetch')],
      ...['due', 'failing', 'refetch:failing'].map((set) => ['ZRANGE', state.key(set), 0, 0, 'WITHSCORES']),
    ]);
  const text = (name: (typeof META)[number]): string | undefined => values[META.indexOf(name)] ?? undefined;
  const number = (name: (typeof META)[number]): number | undefined => (text(name) ? Number(text(name)) : undefined);
  const [nextDue, failing, unserved] = firsts.map(([urn, since]) => (urn ? { urn, since: Number(since) } : undefined));
  const [rebuiltAt, behind] = [number('rebuiltAt'), text('behind')];
  return {
    phase: text('phase') as Phase | undefined,
    readyAt: number('readyAt'),
    caughtUpAt: number('caughtUpAt'),
    levelWanted: number('levelWanted'),
    unreadRecords: number('unread'),
    resyncedAt: number('resyncedAt'),
    rebuilt: rebuiltAt ? { at: rebuiltAt, because: text('rebuiltBecause') as Loss } : undefined,
    behind: behind ? (JSON.parse(behind) as Backlog) : undefined,
    policyHash: text('policyHash'),
    unchecked,
    due,
    backlog,
    doubted,
    nextDue,
    failing,
    unserved,
    setAside: Number(setAside),
    repairs: Number(repairs),
    resyncs: Number(resyncs),
    processes: processesIn(processes).filter(isRunning),
  };
}
