import type { Command } from 'commander';
import { withCheckedCopy } from '../backup/checked-copy.ts';
import { tallyText } from '../backup/tally-text.ts';
import { withConfigOption } from './options.ts';
import { print } from './output.ts';
import { withState } from '../commands/running-state.ts';

export function addImportCommand(program: Command): void {
  withConfigOption(program.command('import'))
    .description("merge an export into the watcher's state, whether or not the watcher is running")
    .argument('<file>', 'a file from regate export, or - for standard input')
    .action(async (path: string, { config }: { config?: string }) => {
      const { importRecords } = await import('../backup/import-state.ts');
      const said = await withCheckedCopy(path, async (records, held) => {
        const added = await withState(config, (state) => importRecords(state, records), 'any');
        return `Read ${tallyText(held)}.\nNew here: ${tallyText(added)}.\n`;
      });
      await print(said);
    });
}
