import type { Proposal } from '../datahub/gms.ts';
import type { Decision } from '../sinks/audit-entry.ts';
import { printable } from '../support/text.ts';
import { describeDecision, tallyDecisions } from './watcher-text.ts';

/** What `--write-back` adds to a report, and what `clean` prints. */
export interface WriteReport {
  /** As they were, or would be, sent. */
  proposals: Proposal[];
  writeBack: { mode: 'dry-run' | 'apply'; decisions: Omit<Decision, 'proposals'>[] };
}

export function writeReportOf(isDryRun: boolean, decisions: readonly Decision[], proposals: Proposal[]): WriteReport {
  return {
    proposals,
    writeBack: {
      mode: isDryRun ? 'dry-run' : 'apply',
      decisions: decisions.map((decision) => ({ ...decision, proposals: undefined })),
    },
  };
}

export function writeBackText({ proposals, writeBack: { mode, decisions } }: WriteReport, full: boolean): string {
  const exact =
    mode === 'dry-run' && proposals.length > 0
      ? full
        ? proposals.map((each) => `  ${JSON.stringify(each)}`)
        : ['  --full or --format json shows the exact proposals.']
      : [];
  const lines = [
    `Write-back (${mode}): ${tallyDecisions(decisions)}.`,
    ...decisions.map((each) => `  ${describeDecision(each)}`),
    ...exact,
  ];
  return lines.map((line) => `${printable(line)}\n`).join('');
}
