import { listSome, printableLines } from '../../core/support/text.ts';
import { shortName } from '../../core/urn/urn.ts';
import { editsText } from '../../reports/write-back.ts';
import type { FixReport } from './fix.ts';
import { lacksOwner } from './remedies.ts';

const MAX_STEPS = 40;

export function fixText(report: FixReport): string {
  const { steps, writeBack } = report;
  if (steps.length === 0) return editsText(report, 'There is no open finding or gap.');
  const copiesLabels = writeBack.decisions.some(({ kind }) => kind === 'label');
  const lines = [
    ...(copiesLabels ? ['A copied label warns the other users of a column. It does not clear the finding.'] : []),
    '',
    'Left to do by hand:',
    ...steps
      .slice(0, MAX_STEPS)
      .flatMap((step) => [
        `  ${step.rule}/${step.kind}: ${step.message} (${listSome(step.models.map(shortName))})`,
        `    ${step.fix}${lacksOwner(step) ? ' Or run this again with --owner.' : ''}`,
      ]),
    ...(steps.length > MAX_STEPS ? [`  and ${steps.length - MAX_STEPS} more, which --format json lists`] : []),
  ];
  return editsText(report, 'There is nothing to write.') + printableLines(lines);
}
