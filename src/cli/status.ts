import type { Command } from 'commander';
import { withState } from '../commands/common/running-state.ts';
import { statusText } from '../commands/status/text.ts';
import { readStatusReport } from '../commands/status/report.ts';
import { type CommonFlags, withCommonOptions } from './options.ts';
import { asJson, print } from './output.ts';

export function addStatusCommand(program: Command): void {
  withCommonOptions(program.command('status'))
    .description("print the watcher's fleet, its lag and its undelivered outputs")
    .action(async ({ config, format }: CommonFlags) => {
      const status = await withState(config, readStatusReport);
      await print(format === 'json' ? asJson(status) : statusText(status));
    });
}
