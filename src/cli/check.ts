import type { Command } from 'commander';
import { type CheckOptions, checkWithLineage } from '../commands/check.ts';
import { WRITE_BACK_MODES } from '../config/values.ts';
import { REPORT_FORMATS, formatReport } from '../reports/format.ts';
import { SEVERITIES } from '../rules/rule.ts';
import { Progress } from '../support/progress.ts';
import { exitCodeOf } from '../commands/exit-codes.ts';
import { choice, withCatalogOptions } from './options.ts';
import { print, warn } from './output.ts';

const FORMATS = [...REPORT_FORMATS, 'html'] as const;

interface Flags extends CheckOptions {
  format: (typeof FORMATS)[number];
  full?: boolean;
}

export function addCheckCommand(program: Command): void {
  const command = program
    .command('check')
    .description('gate models once, from a live DataHub or from metadata files')
    .argument('[model...]', 'a URN or an unambiguous name; checked even if out of scope')
    .option('--all', "check every model in the policy's scope");
  withCatalogOptions(command)
    .option('--fail-on <severity>', `the lowest severity that blocks: ${SEVERITIES.join(', ')}`, choice(SEVERITIES))
    .option('--server <url>', 'ask a running watcher, with REGATE_API_TOKEN; exits with 2 if it is behind')
    .option('--format <format>', FORMATS.join(', '), choice(FORMATS), 'text')
    .option('--full', 'in text and Markdown, spell out every finding and gap; in HTML, draw every model')
    .option('--write-back <mode>', 'write the verdicts to DataHub: off, dry-run or apply', choice(WRITE_BACK_MODES))
    .option('--confirm', 'needed with --write-back apply')
    .addHelpText('after', '\nExit codes: 0 pass or warn, 1 block, 2 no verdict was reached, 3 unknown.')
    .action(async (models: string[], { format, full, ...options }: Flags) => {
      const progress = new Progress(process.stderr, (line) => process.stderr.write(`${line}\n`));
      const onProgress = (done: number, total: number): void => progress.show('Checking models', done, total);
      const checked = await checkWithLineage({ ...options, models, onProgress, onWarning: warn }).finally(() =>
        progress.end(),
      );
      const { report } = checked;
      await print(
        format === 'html'
          ? await (await import('../reports/html/offline-report.tsx')).offlineReport(checked, { full, warn })
          : formatReport(report, format, { full, colour: process.stdout.isTTY && process.stdout.hasColors() }),
      );
      process.exitCode = exitCodeOf(report);
    });
}
