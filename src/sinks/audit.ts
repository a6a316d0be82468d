import { appendFile, mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { type Proposal, proposalBody } from '../datahub/gms.ts';
import type { State } from '../mirror/state.ts';
import { chunks, isRecord } from '../support/collections.ts';
import { SetupError, reasonOf } from '../support/errors.ts';
import { parseJson } from '../support/text.ts';
import type { Audit, AuditEntry, Decision } from '../mirror/audit-entry.ts';

/** These entries record that nothing was done, so the stream keeps only the latest. */
const TRIMMABLE: (Decision['outcome'] | undefined)[] = ['dry-run', 'skipped'];
export const MAX_TRIMMABLE_ENTRIES = 10_000;

/** Names a path on this machine, and is no fault of whoever made a request. */
export class AuditLogError extends SetupError {}

/** Appends to the watcher's stream, to a file of JSON lines, or to both. No entry is ever edited. */
export function auditTo({ state, file }: { state?: State; file?: string }, usualBy: string): Audit {
  return async (decisions, by = usualBy) => {
    const time = new Date(Date.now()).toISOString();
    const lines = decisions.map((decision) => JSON.stringify({ time, by, ...asLogged(decision) }));
    // A grant is recorded before it is made, and is not made if the file fails. Anything else has happened already.
    const isAhead = decisions.some(({ kind, outcome }) => ['waiver', 'override'].includes(kind) && outcome === 'done');
    if (isAhead) await appendTo(file, lines);
    if (state) {
      const entries = lines.map((line, i) => ({ line, isTrimmable: TRIMMABLE.includes(decisions[i]?.outcome) }));
      for (const some of chunks(entries, 200)) await appendToStream(state, some);
    }
    if (!isAhead) await appendTo(file, lines);
  };
}

/** A dry run's proposals are most of its size, and were never sent. */
function asLogged(decision: Decision): Decision {
  return {
    ...decision,
    proposals: decision.outcome === 'dry-run' ? undefined : decision.proposals?.map(withoutSettings),
  };
}

/** A model's custom properties go back to DataHub as they were read, and may hold a container's environment. */
function withoutSettings(proposal: Proposal): Proposal {
  const value = proposal.aspectName === 'mlModelProperties' ? parseJson(proposal.aspect.value) : undefined;
  if (!isRecord(value)) return proposal;
  const logged = { ...value, customProperties: undefined, hyperParams: undefined, hyperParameters: undefined };
  return { ...proposal, aspect: proposalBody(logged, proposal.aspect.contentType) };
}

async function appendToStream(state: State, entries: readonly { line: string; isTrimmable: boolean }[]): Promise<void> {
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
