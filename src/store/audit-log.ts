import type { AuditEntry } from '../core/gate/audit.ts';
import { State } from './state.ts';

export const MAX_TRIMMABLE_ENTRIES = 10_000;

/** Of the entries that are trimmable, only the latest are kept. */
export async function appendToAudit(
  state: State,
  entries: readonly { line: string; isTrimmable: boolean }[],
): Promise<void> {
  const [stream, list] = [state.key('audit'), state.key('audit-trimmable')];
  const ids = await state.run<string[]>(entries.map(({ line }) => ['XADD', stream, '*', 'entry', line]));
  const trimmable = ids.filter((_, i) => entries[i]?.isTrimmable);
  if (trimmable.length === 0) return;
  const [, excess] = await state.run<[number, string[]]>([
    ['RPUSH', list, ...trimmable],
    ['LRANGE', list, 0, -MAX_TRIMMABLE_ENTRIES - 1],
    ['LTRIM', list, -MAX_TRIMMABLE_ENTRIES, -1],
  ]);
  if (excess.length > 0) await state.run([['XDEL', stream, ...excess]]);
}

/** The watcher's stream, oldest first, a page at a time. */
export async function* readAudit(state: State): AsyncGenerator<AuditEntry[]> {
  for (let from = '-'; ;) {
    const [page] = await state.run<[[id: string, fields: [string, string]][]]>([
      ['XRANGE', state.key('audit'), from, '+', 'COUNT', 500],
    ]);
    if (page.length === 0) return;
    yield page.map(([, [, entry]]) => JSON.parse(entry) as AuditEntry);
    from = `(${page.at(-1)?.[0]}`;
  }
}
