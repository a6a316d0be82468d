import { type Command, InvalidArgumentError } from 'commander';
import { EXIT_CODES } from '../commands/common/exit-codes.ts';
import type { ImpactOptions } from '../commands/impact/impact.ts';
import type { Decision } from '../commands/impact/report.ts';
import { REPORT_FORMATS, type ReportFormat } from '../reports/format.ts';
import { formatOption, withCatalogOptions } from './options.ts';
import { hasColour, print, warn, withProgress } from './output.ts';

const DECISION_CODES: Record<Decision, number> = {
  proceed: EXIT_CODES.pass,
  stop: EXIT_CODES.block,
  review: EXIT_CODES.unknown,
};

interface Flags extends ImpactOptions {
  format: ReportFormat;
  full?: boolean;
}

export function addImpactCommand(program: Command): void {
  const command = program
    .command('impact')
    .description('say what a change would break, before it is made; writes nothing')
    .option('--change <file>', 'a list of changes in YAML or JSON, or a DataHub metadata file', once)
    .option('--candidate-policy <file>', 'in place of a change, a policy to try')
    .option('--stop-on <rule...>', 'also stop on any new finding of these rules, however mild');
  withCatalogOptions(command)
    .addOption(formatOption(REPORT_FORMATS))
    .option('--full', 'in text and Markdown, shorten no list')
    .addHelpText(
      'after',
      `
A list of changes:
  - { op: drop-column, dataset: "snowflake:crm.customers", column: email }

Operations: drop-column (column), rename-column and retype-column (column, to),
drop-table, deprecate-table, add-label (label, and column for a column's).

Exit codes: 0 proceed, 1 stop, 2 no decision was reached, 3 review.`,
    )
    .action(async ({ format, full, ...options }: Flags) => {
      const [{ impact }, { formatImpact }] = await Promise.all([
        import('../commands/impact/impact.ts'),
        import('../commands/impact/text.ts'),
      ]);
      const report = await withProgress('Gating models', (onProgress) =>
        impact({ ...options, onProgress, onWarning: warn }),
      );
      await print(formatImpact(report, format, { full, colour: hasColour() }));
      process.exitCode = DECISION_CODES[report.decision];
    });
}

/** Taking only the last would let the others through unassessed. */
function once(path: string, earlier?: string): string {
  if (earlier !== undefined) throw new InvalidArgumentError('Put all the changes in one file.');
  return path;
}
