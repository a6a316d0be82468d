import type { CheckReport } from '../core/gate/check-models.ts';
import { SetupError } from '../core/support/errors.ts';
import { markdownReport } from './markdown.ts';
import { textReport } from './text.ts';
import { writeBackText } from './write-back.ts';

export const REPORT_FORMATS = ['text', 'json', 'markdown'] as const;
export type ReportFormat = (typeof REPORT_FORMATS)[number];

/** As `check --format` prints it. `full` folds nothing, and `colour` is for a terminal. */
export function formatReport(report: CheckReport, format: ReportFormat, { full = false, colour = false } = {}): string {
  const { proposals, writeBack } = report;
  switch (format) {
    case 'json':
      return `${JSON.stringify(report, null, 2)}\n`;
    case 'markdown':
      return markdownReport(report, { full });
    case 'text':
      return (
        textReport(report, { full, colour }) +
        (proposals && writeBack ? `\n${writeBackText({ proposals, writeBack }, full)}` : '')
      );
    default:
      throw new SetupError(`There is no format ${String(format)}; expected one of ${REPORT_FORMATS.join(', ')}.`);
  }
}
