import type { Command } from 'commander';
import { readStatus } from '../mirror/status.ts';
import { statusText } from '../reports/watcher-text.ts';
import { type LookOptions, withLookOptions } from './options.ts';
import { print } from './output.ts';
import { withState } from '../commands/running-state.ts';

export function addStatusCommand(program: Command): void {
  withLookOptions(program.command('status'))
    .description("print the watcher's fleet, its lag and its undelivered outputs")
    .action(async ({ config, format }: LookOptions) => {
      const status = await withState(config, readStatus);
      await print(format === 'json' ? `${JSON.stringify(status, null, 2)}\n` : statusText(status));
    });
}
