import { toPairs } from './encoding.ts';
import type { Command, State } from './state.ts';
import { owesFleetRound } from './summaries.ts';

/** All that a watcher has yet to do, as of one instant. */
export interface Outstanding {
  isLoaded: boolean;
  cursors: Map<string, string>;
  refetches: number;
  models: number;
  /** Those that owe something. Undefined until a process has started the outputs. */
  outputs?: string[];
}

/** What comes due after `until` is a timer, and does not count. */
export async function readOutstanding(state: State, until: number): Promise<Outstanding> {
  const dueIn = (name: string): Command => ['ZCOUNT', state.key(name), '-inf', until];
  const [[phase, names, rebuildOwed], cursors, positions, [lastDiff], refetches, models, writes, ...slack] =
    await state.run<[(string | null)[], string[], string[], [id: string][], number, number, number, ...number[]]>([
      ['HMGET', state.key('meta'), 'phase', 'outputs', 'rebuildOwed'],
      ['HGETALL', state.key('cursor')],
      ['HGETALL', state.key('diff-cursors')],
      ['XREVRANGE', state.key('diffs'), '+', '-', 'COUNT', 1],
      ['HLEN', state.key('refetch')],
      dueIn('due'),
      dueIn('writes:due'),
      ['ZCARD', state.key('slack:unsaved')],
      ['HLEN', state.key('slack:rebuild')],
      ['ZCARD', state.key('slack:due')],
      dueIn('slack:pending'),
      ['ZCARD', state.key('slack:marked')],
      ['HLEN', state.key('slack:edits')],
      ['LLEN', state.key('slack:grant-events')],
      ['HLEN', state.key('slack:outbox')],
      ['ZCOUNT', state.key('slack:reminders'), '-inf', Date.now()],
    ]);
  const [unsaved = 0] = slack;
  const outputs = names ? (JSON.parse(names) as string[]) : undefined;
  const owedRounds = await Promise.all((outputs ?? []).map((output) => owesFleetRound(state, output)));
  const owes = (output: string): boolean =>
    ({
      writes: writes > 0,
      slack: rebuildOwed !== null || slack.some((count) => count > 0),
      'alert-record': unsaved > 0,
    })[output] ?? new Map(toPairs(positions)).get(output) !== lastDiff?.[0];
  return {
    isLoaded: phase === 'ready',
    cursors: new Map(toPairs(cursors)),
    refetches,
    models,
    outputs: outputs?.filter((output, i) => owedRounds[i] ?? owes(output)),
  };
}
