import { appendFile, mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Audit, Decision, Proposal } from '../core/gate/audit.ts';
import { chunks, isRecord } from '../core/support/collections.ts';
import { SetupError, reasonOf } from '../core/support/errors.ts';
import { parseJson } from '../core/support/text.ts';
import { proposalBody } from '../datahub/gms/proposals.ts';
import { appendToAudit } from '../store/audit-log.ts';
import type { State } from '../store/state.ts';

/** These entries record that nothing was done, so the stream keeps only the latest. */
const TRIMMABLE: (Decision['outcome'] | undefined)[] = ['dry-run', 'skipped'];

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
      for (const some of chunks(entries, 200)) await appendToAudit(state, some);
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

async function appendTo(file: string | undefined, lines: readonly string[]): Promise<void> {
  if (file === undefined) return;
  try {
    await mkdir(dirname(file), { recursive: true });
    await appendFile(file, lines.map((line) => `${line}\n`).join(''));
  } catch (error) {
    throw new AuditLogError(`Cannot write the audit log ${file} (${reasonOf(error)}); set writeBack.auditLog.`);
  }
}
