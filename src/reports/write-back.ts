import type { Decision, Proposal, WriteReport } from '../core/gate/audit.ts';
import { groupBy } from '../core/support/collections.ts';
import { plural, printableLines } from '../core/support/text.ts';
import { shortName } from '../core/urn/urn.ts';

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
  return printableLines(lines);
}

/** What `declare` or `fix` wrote, or would write. */
export function editsText({ writeBack: { mode, decisions } }: WriteReport, ifNone: string): string {
  const lines = decisions.length === 0 ? [ifNone] : decisions.map(describeDecision);
  if (mode === 'dry-run' && decisions.length > 0)
    lines.push('This was a dry run. --confirm writes it, and --format json shows the exact proposals.');
  return printableLines(lines);
}

export function describeDecision({ outcome, target, summary, reason }: Decision): string {
  const verb = {
    started: 'Started',
    done: 'Done',
    'dry-run': 'Would',
    skipped: 'Skipped',
    failed: 'Failed',
    refused: 'Refused',
  }[outcome];
  return `${verb}: ${shortName(target)}: ${summary}${reason ? ` (${reason})` : ''}`;
}

function tallyDecisions(decisions: readonly Decision[]): string {
  const counts = [...groupBy(decisions, ({ outcome }) => outcome)].map(
    ([outcome, alike]) => `${alike.length} ${outcome}`,
  );
  return decisions.length === 0 ? 'nothing to write' : `${plural(decisions.length, 'decision')}: ${counts.join(', ')}`;
}
