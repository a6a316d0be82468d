import { printable } from '../support/text.ts';
import { describeDecision } from './watcher-text.ts';
import type { WriteReport } from './write-back.ts';

/** What `declare` or `fix` wrote, or would write. */
export function editsText({ writeBack: { mode, decisions } }: WriteReport, ifNone: string): string {
  const lines = decisions.length === 0 ? [ifNone] : decisions.map(describeDecision);
  if (mode === 'dry-run' && decisions.length > 0)
    lines.push('This was a dry run. --confirm writes it, and --format json shows the exact proposals.');
  return lines.map((line) => `${printable(line)}\n`).join('');
}
