import type { Command } from 'commander';
import { type FixOptions, fix } from '../commands/fix.ts';
import { fixText } from '../reports/fix.ts';
import { NO_VERDICT } from '../commands/exit-codes.ts';
import { type LookOptions, choice, repeated, withCatalogOptions } from './options.ts';
import { print, warn } from './output.ts';

type Flags = Omit<FixOptions, 'models' | 'subjects'> & LookOptions & { subject?: string[] };

export function addFixCommand(program: Command): void {
  withCatalogOptions(program.command('fix'))
    .description(
      'add a missing owner, copy PII labels downstream, and list the other steps; a dry run without --confirm',
    )
    .argument('[model...]', 'a URN or an unambiguous name')
    .option('--all', "every model in the policy's scope")
    .option('--owner <id>', 'the user or group to give whatever has no owner')
    .option('--subject <asset>', 'only the findings about this table, column or model (repeatable)', repeated(String))
    .option('--confirm', 'really write it')
    .option('--format <format>', 'text or json', choice(['text', 'json']), 'text')
    .action(async (models: string[], { format, subject: subjects, ...options }: Flags) => {
      const report = await fix({ ...options, models, subjects }, warn);
      await print(format === 'json' ? `${JSON.stringify(report, null, 2)}\n` : fixText(report));
      if (report.writeBack.decisions.some(({ outcome }) => outcome === 'failed')) process.exitCode = NO_VERDICT;
    });
}
