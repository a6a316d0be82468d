import { appendFile, mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { State } from '../mirror/state.ts';
import { chunks } from '../support/collections.ts';
import { SetupError, reasonOf } from '../support/errors.ts';
import type { Audit, AuditEntry } from '../mirror/audit-entry.ts';

/** Names a path on this machine, and is no fault of whoever made a request. */
export class AuditLogError extends SetupError {}

/** Appends to the watcher's stream, to a file of JSON lines, or to both. No entry is ever edited. */
export function auditTo({ state, file }: { state?: State; file?: string }, usualBy: string): Audit {
  return async (decisions, by = usualBy) => {
    const time = new Date().toISOString();
    const lines = decisions.map((decision) => JSON.stringify({ time, by, ...decision }));
    // A grant is recorded before it is made, and is not made if the file fails. Anything else has happened already.
    const isAhead = decisions.some(({ kind, outcome }) => ['waiver', 'override'].includes(kind) && outcome === 'done');
    if (isAhead) await appendTo(file, lines);
    for (const some of chunks(lines, 200))
      await state?.run(some.map((line) => ['XADD', state.key('audit'), '*', 'entry', line]));
    if (!isAhead) await appendTo(file, lines);
  };
}

async function appendTo(file: string | undefined, lines: readonly string[]): Promise<void> {
  if (file === undefined) return;
  try {
    await mkdir(dirname(file), { recursive: true });
    await appendFile(file, lines.map((line) => `${line}\n`).join(''));
  } catch (error) {
    throw new AuditLogError(`Cannot write the audit log ${file} (${reasonOf(error)}); set writeBack.auditLog.`);
  }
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
