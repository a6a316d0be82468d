import type { Command } from 'commander';
import { NO_VERDICT } from '../commands/common/exit-codes.ts';
import { type FixOptions, fix } from '../commands/fix/fix.ts';
import { fixText } from '../commands/fix/text.ts';
import { type CommonFlags, MODEL_NAME, formatOption, repeated, withCatalogOptions } from './options.ts';
import { asJson, print, warn } from './output.ts';

type Flags = Omit<FixOptions, 'models' | 'subjects'> & CommonFlags & { subject?: string[] };

export function addFixCommand(program: Command): void {
  withCatalogOptions(program.command('fix'))
    .description(
      'add a missing owner, copy PII labels downstream, and list the other steps; a dry run without --confirm',
    )
    .argument('[model...]', MODEL_NAME)
    .option('--all', "every model in the policy's scope")
    .option('--owner <id>', 'the user or group to give whatever has no owner')
    .option('--subject <asset>', 'only the findings about this table, column or model (repeatable)', repeated(String))
    .option('--confirm', 'really write it')
    .addOption(formatOption())
    .addHelpText('after', '\nExit codes: 0 done, even if steps are left; 2 no verdict was reached, or a write failed.')
    .action(async (models: string[], { format, subject: subjects, ...options }: Flags) => {
      const report = await fix({ ...options, models, subjects }, warn);
      await print(format === 'json' ? asJson(report) : fixText(report));
      if (report.writeBack.decisions.some(({ outcome }) => outcome === 'failed')) process.exitCode = NO_VERDICT;
    });
}
