import type { State } from './state.ts';

const PAGE_SIZE = 200;

/** The streams that outlive a wipe by way of an export. */
export type LogName = 'diffs' | 'audit';
export type LogEntry = [id: string, fields: string[]];

/** The entries that a stream held when the first page was asked for, oldest first. */
export async function* logPages(state: State, log: LogName): AsyncGenerator<LogEntry[]> {
  const [[last]] = await state.run<[LogEntry[]]>([['XREVRANGE', state.key(log), '+', '-', 'COUNT', 1]]);
  if (!last) return;
  for (let from = '-'; ;) {
    const [page] = await state.run<[LogEntry[]]>([['XRANGE', state.key(log), from, last[0], 'COUNT', PAGE_SIZE]]);
    if (page.length === 0) return;
    yield page;
    from = `(${page.at(-1)?.[0]}`;
  }
}

/** An id is a time in milliseconds and a number within it. */
export function compareIds(a: string, b: string): number {
  const [timeA = 0, numberA = 0] = a.split('-').map(Number);
  const [timeB = 0, numberB = 0] = b.split('-').map(Number);
  return timeA - timeB || numberA - numberB;
}
