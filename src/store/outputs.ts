import { toPairs } from './encoding.ts';
import type { Command, State } from './state.ts';
import { owesFleetRound } from './summaries.ts';

/** Counting further would only make the command slow when it is needed most. */
const MAX_COUNTED_DIFFS = 1000;

/** Where the outputs that do not follow the diffs keep what they still owe, and how each key is counted. */
const OWED: Partial<Record<string, Record<string, 'ZCARD' | 'HLEN' | 'LLEN'>>> = {
  writes: { 'writes:due': 'ZCARD' },
  slack: {
    'slack:due': 'ZCARD',
    'slack:pending': 'ZCARD',
    'slack:marked': 'ZCARD',
    'slack:edits': 'HLEN',
    'slack:rebuild': 'HLEN',
    'slack:grant-events': 'LLEN',
    'slack:outbox': 'HLEN',
  },
  'alert-record': { 'slack:unsaved': 'ZCARD' },
};

export interface OutputStatus {
  name: string;
  /** Entities, causes or diffs that wait, for their hold or for a retry. */
  undelivered: number;
  /** Since the state began. */
  failures: number;
  problems: string[];
}

/** `followers` are those of the outputs that read the stream of diffs. */
export async function noteOutputs(state: State, names: readonly string[], followers: readonly string[]): Promise<void> {
  await state.run([
    ['HSET', state.key('meta'), 'outputs', JSON.stringify(names), 'followers', JSON.stringify(followers)],
    ['DEL', state.key('sink-problems')],
  ]);
}

/** Those that were last noted. */
export async function readOutputs(state: State): Promise<OutputStatus[]> {
  const { outputs = '[]' } = await state.fields('meta', ['outputs']);
  return Promise.all((JSON.parse(outputs) as string[]).map((name) => outputStatus(state, name)));
}

export async function outputStatus(state: State, name: string): Promise<OutputStatus> {
  const [noted, failingWrites, failures] = await state.run<[string[], string[], string | null]>([
    ['HGETALL', state.key('sink-problems')],
    ['HVALS', state.key('writes', 'failing')],
    ['HGET', state.key('counters'), `failures ${name}`],
  ]);
  const own = toPairs(noted).flatMap(([lane, problem]) => (lane.split(' ')[0] === name ? problem : []));
  const problems = [...new Set([...own, ...(name === 'writes' ? failingWrites : [])])];
  return { name, failures: Number(failures), problems, undelivered: await countUndelivered(state, name) };
}

async function countUndelivered(state: State, name: string): Promise<number> {
  const owed = OWED[name];
  if (owed) {
    const counts = await state.run<number[]>(Object.entries(owed).map(([key, count]) => [count, state.key(key)]));
    return counts.reduce((a, b) => a + b);
  }
  const owesRound = await owesFleetRound(state, name);
  if (owesRound !== undefined) return Number(owesRound);
  const cursor = await diffCursorOf(state, name);
  const [entries] = await state.run<[unknown[]]>([
    ['XRANGE', state.key('diffs'), cursor ? `(${cursor}` : '-', '+', 'COUNT', MAX_COUNTED_DIFFS],
  ]);
  return entries.length;
}

/** For `regate status` and the metrics: why an output, or one lane of it, is failing, or that it no longer is. */
export async function noteProblem(state: State, name: string, problem: string | undefined): Promise<void> {
  const key = state.key('sink-problems');
  await state.run(
    problem === undefined ? [['HDEL', key, name]] : [['HSET', key, name, problem], counting(state, name)],
  );
}

export async function countFailure(state: State, name: string): Promise<void> {
  await state.run([counting(state, name)]);
}

function counting(state: State, name: string): Command {
  return ['HINCRBY', state.key('counters'), `failures ${name.split(' ')[0]}`, 1];
}

/** The id of the last diff that an output has delivered. */
export async function diffCursorOf(state: State, name: string): Promise<string | undefined> {
  return (await state.fields('diff-cursors', [name]))[name];
}

export async function setDiffCursor(state: State, name: string, id: string): Promise<void> {
  await state.run([['HSET', state.key('diff-cursors'), name, id]]);
}
