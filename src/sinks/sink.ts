import type { Command, State } from '../mirror/state.ts';

/** An output. It compares what should be out there with what is, or follows the diffs from where it left off. */
export interface Sink {
  name: string;
  /** Once per start, since the configuration may have changed. */
  start?(): Promise<void>;
  /** Delivers what is due, and returns when it next has work. */
  deliver(): Promise<number>;
  stop?(): Promise<void>;
}

/** For `regate status` and the metrics: why an output, or one lane of it, is failing, or that it no longer is. */
export async function noteProblem(state: State, name: string, problem: string | undefined): Promise<void> {
  const key = state.key('sink-problems');
  await state.run(
    problem === undefined ? [['HDEL', key, name]] : [['HSET', key, name, problem], countFailure(state, name)],
  );
}

export function countFailure(state: State, name: string): Command {
  return ['HINCRBY', state.key('counters'), `failures ${name.split(' ')[0]}`, 1];
}
