import { plural, printable } from '../../core/support/text.ts';
import type { CheckResult, CheckStatus } from './checklist.ts';

export function doctorText(checks: readonly CheckResult[]): string {
  const width = Math.max(...checks.map(({ id }) => id.length));
  const count = (status: CheckStatus): number => checks.filter((each) => each.status === status).length;
  return [
    ...checks.map(({ id, status, message }) => {
      const mark = status === 'fail' || status === 'warn' ? status.toUpperCase() : status;
      return printable(`${mark.padEnd(8)} ${id.padEnd(width)}  ${message}`);
    }),
    '',
    `${count('fail')} failed, ${plural(count('warn'), 'warning')}, ${count('ok')} ok, ${count('skipped')} skipped.\n`,
  ].join('\n');
}
