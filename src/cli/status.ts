import type { Command } from 'commander';
import { readStatus } from '../mirror/status.ts';
import { statusText } from '../reports/watcher-text.ts';
import { type CommonFlags, withCommonOptions } from './options.ts';
import { asJson, print } from './output.ts';
import { withState } from '../commands/running-state.ts';

export function addStatusCommand(program: Command): void {
  withCommonOptions(program.command('status'))
    .description("print the watcher's fleet, its lag and its undelivered outputs")
    .action(async ({ config, format }: CommonFlags) => {
      const status = await withState(config, readStatus);
      await print(format === 'json' ? asJson(status) : statusText(status));
    });
}
