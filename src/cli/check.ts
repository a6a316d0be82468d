import type { Command } from 'commander';
import { checkWithLineage } from '../commands/check/check.ts';
import type { CheckOptions } from '../commands/common/check-options.ts';
import { exitCodeOf } from '../commands/common/exit-codes.ts';
import { WRITE_BACK_MODES } from '../config/values.ts';
import { SEVERITIES } from '../core/rules/rule.ts';
import { REPORT_FORMATS, formatReport } from '../reports/format.ts';
import { MODEL_NAME, choice, formatOption, withCatalogOptions } from './options.ts';
import { hasColour, print, warn, withProgress } from './output.ts';

const FORMATS = [...REPORT_FORMATS, 'html'] as const;

interface Flags extends CheckOptions {
  format: (typeof FORMATS)[number];
  full?: boolean;
}

export function addCheckCommand(program: Command): void {
  const command = program
    .command('check')
    .description('check models once, from a live DataHub or from metadata files')
    .argument('[model...]', `${MODEL_NAME}; checked even if out of scope`)
    .option('--all', "check every model in the policy's scope");
  withCatalogOptions(command)
    .option('--fail-on <severity>', `the lowest severity that blocks: ${SEVERITIES.join(', ')}`, choice(SEVERITIES))
    .option('--server <url>', 'ask a running watcher, with REGATE_API_TOKEN; exits with 2 if it is behind')
    .addOption(formatOption(FORMATS))
    .option('--full', 'in text and Markdown, spell out every finding and gap; in HTML, draw every model')
    .option(
      '--write-back <mode>',
      'write the verdicts to DataHub: off (the default), dry-run or apply',
      choice(WRITE_BACK_MODES),
    )
    .option('--confirm', 'needed with --write-back apply')
    .addHelpText('after', '\nExit codes: 0 pass or warn, 1 block, 2 no verdict was reached, 3 unknown.')
    .action(async (models: string[], { format, full, ...options }: Flags) => {
      const checked = await withProgress('Checking models', (onProgress) =>
        checkWithLineage({ ...options, models, onProgress, onWarning: warn }),
      );
      const { report } = checked;
      await print(
        format === 'html'
          ? await (await import('../web/report/offline-report.tsx')).offlineReport(checked, { full, warn })
          : formatReport(report, format, { full, colour: hasColour() }),
      );
      process.exitCode = exitCodeOf(report);
    });
}
