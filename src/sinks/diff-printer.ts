import type { DiffTaker } from './diff-follower.ts';

export function diffPrinter(print: (lines: string) => Promise<void>): DiffTaker {
  return {
    name: 'diffs',
    batchSize: 200,
    take: (entries) => print(entries.map(({ diff }) => `${JSON.stringify(diff)}\n`).join('')),
  };
}
