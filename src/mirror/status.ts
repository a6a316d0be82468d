import type { Verdict } from '../gate/report.ts';
import { readStanding } from './backlog.ts';
import { LogPosition, type Phase } from './log-position.ts';
import { runningProcesses } from './presence.ts';
import type { Loss } from './rebuild.ts';
import { type State, toPairs } from './state.ts';
import { countVerdicts } from './verdicts.ts';

/** Counting further would only make the command slow when it is needed most. */
const MOST_COUNTED_DIFFS = 1000;

export interface OutputStatus {
  name: string;
  /** Entities, causes or diffs that wait, for their hold or for a retry. */
  undelivered: number;
  /** Since the state began. */
  failures: number;
  problems: string[];
}

/** What `status --format json` prints. */
export interface Status {
  schemaVersion: 1;
  phase: Phase | 'starting';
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
  /** Entities that wait to be fetched from GMS again. */
  doubted: number;
  /** The entity types of which the token may not read all, so that verdicts may be missing or too mild. */
  withheld: string[];
  /** Counted since the state began. */
  setAside: number;
  repairs: number;
  resyncedAt: string | null;
  rebuilt: { at: string; because: Loss } | null;
  processes: { id: string; roles: readonly string[]; problems: string[] }[];
  outputs: OutputStatus[];
}

/** `followers` are those of the outputs that read the stream of diffs. */
export async function noteOutputs(state: State, names: readonly string[], followers: readonly string[]): Promise<void> {
  await state.run([
    ['HSET', state.key('meta'), 'outputs', JSON.stringify(names), 'followers', JSON.stringify(followers)],
    ['DEL', state.key('sink-problems')],
  ]);
}

export async function readStatus(state: State): Promise<Status> {
  const now = Date.now();
  const [[policyHash, outputs, unread, resyncedAt, rebuiltAt, because], [setAside, repairs], due, queued, doubted] =
    await state.run<[(string | null)[], (string | null)[], number, number, number]>([
      ['HMGET', state.key('meta'), 'policyHash', 'outputs', 'unread', 'resyncedAt', 'rebuiltAt', 'rebuiltBecause'],
      ['HMGET', state.key('counters'), 'setAside', 'repairs'],
      ['ZCOUNT', state.key('due'), '-inf', now],
      ['LLEN', state.key('queue', 'gate', 'wait')],
      ['HLEN', state.key('refetch')],
    ]);
  const [withheld] = await state.run<[string[]]>([['SMEMBERS', state.key('withheld')]]);
  const { phase = 'starting', caughtUpAt, behind } = await readStanding(state);
  return {
    schemaVersion: 1,
    phase,
    lagSeconds: caughtUpAt ? Math.max(0, Math.round((now - caughtUpAt) / 1000)) : null,
    unreadRecords: unread ? Number(unread) : null,
    behind: behind ? { since: isoOf(behind.since), reason: behind.reason } : null,
    policyHash: policyHash ?? null,
    verdicts: await countVerdicts(state),
    unchecked: (await new LogPosition(state).modelCounts()).unchecked,
    due: due + queued,
    doubted,
    withheld: withheld.sort(),
    setAside: Number(setAside),
    repairs: Number(repairs),
    resyncedAt: resyncedAt ? isoOf(resyncedAt) : null,
    rebuilt: rebuiltAt ? { at: isoOf(rebuiltAt), because: because as Loss } : null,
    processes: (await runningProcesses(state)).map(({ id, roles, problems }) => ({
      id,
      roles,
      problems: problems.map(({ part, message }) => `${part}: ${message}`),
    })),
    outputs: await Promise.all((JSON.parse(outputs ?? '[]') as string[]).map((name) => outputStatus(state, name))),
  };
}

function isoOf(time: number | string): string {
  return new Date(Number(time)).toISOString();
}

async function outputStatus(state: State, name: string): Promise<OutputStatus> {
  const [noted, failing, cursor, failed] = await state.run<[string[], string[], string | null, string | null]>([
    ['HGETALL', state.key('sink-problems')],
    ['HVALS', state.key('writes', 'failing')],
    ['HGET', state.key('diff-cursors'), name],
    ['HGET', state.key('counters'), `failures ${name}`],
  ]);
  const own = toPairs(noted).flatMap(([lane, problem]) => (lane.split(' ')[0] === name ? problem : []));
  const problems = [...new Set([...own, ...(name === 'writes' ? failing : [])])];

  const slackCounts = [
    ['ZCARD', state.key('slack', 'due')],
    ['ZCARD', state.key('slack', 'pending')],
    ['ZCARD', state.key('slack', 'marked')],
    ['HLEN', state.key('slack', 'edits')],
    ['HLEN', state.key('slack', 'rebuild')],
  ];
  const counts = {
    writes: [['ZCARD', state.key('writes', 'due')]],
    slack: slackCounts,
    'alert-record': [['ZCARD', state.key('slack', 'unsaved')]],
  }[name];
  const output = { name, failures: Number(failed), problems };
  if (counts) return { ...output, undelivered: (await state.run<number[]>(counts)).reduce((a, b) => a + b) };
  const [entries] = await state.run<[unknown[]]>([
    ['XRANGE', state.key('diffs'), cursor ? `(${cursor}` : '-', '+', 'COUNT', MOST_COUNTED_DIFFS],
  ]);
  return { ...output, undelivered: entries.length };
}
