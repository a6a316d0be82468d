import type { Command } from 'commander';
import { withState } from '../commands/common/running-state.ts';
import { withCheckedCopy } from '../watcher/backups/checked-copy.ts';
import { tallyText } from '../watcher/backups/tally-text.ts';
import { withConfigOption } from './options.ts';
import { print } from './output.ts';

export function addImportCommand(program: Command): void {
  withConfigOption(program.command('import'))
    .description('restore a backup from regate export, whether or not the watcher is running')
    .argument('<file>', 'a file from regate export, or - for standard input')
    .option('--any-catalog', 'import it even if it is of another DataHub')
    .action(async (path: string, { config, anyCatalog }: { config?: string; anyCatalog?: boolean }) => {
      const { importRecords, requireSameCatalog } = await import('../watcher/backups/import-state.ts');
      const said = await withCheckedCopy(path, async (records, held, catalog) => {
        const added = await withState(
          config,
          async (state) => {
            if (catalog && !anyCatalog) await requireSameCatalog(state, catalog);
            return importRecords(state, records);
          },
          'any',
        );
        return `Read ${tallyText(held)}.\nNew here: ${tallyText(added)}.\n`;
      });
      await print(said);
    });
}
