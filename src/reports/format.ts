import type { CheckReport } from '../gate/check-models.ts';
import { SetupError } from '../support/errors.ts';
import { markdownReport } from './markdown.ts';
import { textReport } from './text.ts';

export const REPORT_FORMATS = ['text', 'json', 'markdown'] as const;
export type ReportFormat = (typeof REPORT_FORMATS)[number];

/** As `check --format` prints it. `full` folds nothing, and `colour` is for a terminal. */
export function formatReport(report: CheckReport, format: ReportFormat, { full = false, colour = false } = {}): string {
  switch (format) {
    case 'json':
      return `${JSON.stringify(report, null, 2)}\n`;
    case 'markdown':
      return markdownReport(report, { full });
    case 'text':
      return textReport(report, { full, colour });
    default:
      throw new SetupError(`There is no format ${String(format)}; expected one of ${REPORT_FORMATS.join(', ')}.`);
  }
}
