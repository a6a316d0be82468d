import { VERDICTS, type Verdict } from '../gate/report.ts';
import { chunks } from '../support/collections.ts';
import { LogPosition, type Phase } from './log-position.ts';
import { type State, toPairs } from './state.ts';
import { allModels } from './verdicts.ts';

/** Counting further would only make the command slow when it is needed most. */
const MOST_COUNTED_DIFFS = 1000;

export interface OutputStatus {
  name: string;
  /** Entities, causes or diffs that wait, for their hold or for a retry. */
  undelivered: number;
  problems: string[];
}

/** What `status --format json` prints. */
export interface Status {
  schemaVersion: 1;
  phase: Phase | 'starting';
  /** How long ago the watcher was last level with the change log. It keeps growing while no watcher runs. */
  lagSeconds: number | null;
  policyHash: string | null;
  verdicts: Record<Verdict, number>;
  /** Models that are yet to be gated for the first time, and those that are due now. */
  unchecked: number;
  due: number;
  outputs: OutputStatus[];
}

export async function noteOutputs(state: State, names: readonly string[]): Promise<void> {
  await state.run([
    ['HSET', state.key('meta'), 'outputs', JSON.stringify(names)],
    ['DEL', state.key('sink-problems')],
  ]);
}

export async function readStatus(state: State): Promise<Status> {
  const now = Date.now();
  const position = new LogPosition(state);
  const [[caughtUpAt, policyHash, outputs], due] = await state.run<[(string | null)[], number]>([
    ['HMGET', state.key('meta'), 'caughtUpAt', 'policyHash', 'outputs'],
    ['ZCOUNT', state.key('due'), '-inf', now],
  ]);
  const verdicts: unknown[] = [];
  for (const models of chunks(await allModels(state), 1000)) {
    verdicts.push(...(await state.run(models.map((model) => ['HGET', state.key('verdict', model), 'verdict']))));
  }
  return {
    schemaVersion: 1,
    phase: (await position.read()).phase ?? 'starting',
    lagSeconds: caughtUpAt ? Math.max(0, Math.round((now - Number(caughtUpAt)) / 1000)) : null,
    policyHash: policyHash ?? null,
    verdicts: Object.fromEntries(
      VERDICTS.map((verdict) => [verdict, verdicts.filter((each) => each === verdict).length]),
    ) as Status['verdicts'],
    unchecked: (await position.modelCounts()).unchecked,
    due,
    outputs: await Promise.all((JSON.parse(outputs ?? '[]') as string[]).map((name) => outputStatus(state, name))),
  };
}

async function outputStatus(state: State, name: string): Promise<OutputStatus> {
  const [noted, failing, cursor] = await state.run<[string[], string[], string | null]>([
    ['HGETALL', state.key('sink-problems')],
    ['HVALS', state.key('writes', 'failing')],
    ['HGET', state.key('diff-cursors'), name],
  ]);
  const own = toPairs(noted).flatMap(([lane, problem]) => (lane.split(' ')[0] === name ? problem : []));
  const problems = [...new Set([...own, ...(name === 'writes' ? failing : [])])];

  const slackCounts = [
    ['ZCARD', state.key('slack', 'due')],
    ['ZCARD', state.key('slack', 'pending')],
    ['ZCARD', state.key('slack', 'marked')],
    ['HLEN', state.key('slack', 'edits')],
  ];
  const counts = { writes: [['ZCARD', state.key('writes', 'due')]], slack: slackCounts }[name];
  if (counts) return { name, problems, undelivered: (await state.run<number[]>(counts)).reduce((a, b) => a + b) };
  const [entries] = await state.run<[unknown[]]>([
    ['XRANGE', state.key('diffs'), cursor ? `(${cursor}` : '-', '+', 'COUNT', MOST_COUNTED_DIFFS],
  ]);
  return { name, problems, undelivered: entries.length };
}
