import type { Command } from 'commander';
import { withState } from '../commands/common/running-state.ts';
import { statusText } from '../commands/status/text.ts';
import { readStatusReport } from '../commands/status/report.ts';
import { type CommonFlags, withCommonOptions } from './options.ts';
import { asJson, print } from './output.ts';

export function addStatusCommand(program: Command): void {
  withCommonOptions(program.command('status'))
    .description('show the verdict counts, how far behind the watcher is, and what it has yet to send')
    .action(async ({ config, format }: CommonFlags) => {
      const status = await withState(config, readStatusReport);
      await print(format === 'json' ? asJson(status) : statusText(status));
    });
}
