import type { State } from '../mirror/state.ts';
import type { Sink } from './sink.ts';

const BATCH_SIZE = 200;

/** Copies the diff stream to standard output, going on where the last run left off. */
export function diffPrinter(state: State, print: (lines: string) => Promise<void>): Sink {
  const printNext = async (): Promise<number> => {
    const [printedUpTo] = await state.run<[string | null]>([['HGET', state.key('meta'), 'printedUpTo']]);
    const [entries] = await state.run<[[id: string, fields: [string, string]][]]>([
      ['XRANGE', state.key('diffs'), printedUpTo ? `(${printedUpTo}` : '-', '+', 'COUNT', BATCH_SIZE],
    ]);
    const last = entries.at(-1);
    if (!last) return Infinity;
    await print(entries.map(([id, [, diff]]) => `${JSON.stringify({ id, ...JSON.parse(diff) })}\n`).join(''));
    await state.run([['HSET', state.key('meta'), 'printedUpTo', last[0]]]);
    return 0;
  };
  return { name: 'diffs', deliver: async () => (await state.withLock('printer', 10_000, printNext)) ?? Infinity };
}
