import type { Command } from 'commander';
import { withState } from '../commands/common/running-state.ts';
import { readIdentity } from '../store/stored-identity.ts';
import { writeAtomically } from '../util/write-file.ts';
import { type StateRecord, emptyTally } from '../watcher/backups/format.ts';
import { tallyText } from '../watcher/backups/tally-text.ts';
import { stateFileText } from '../watcher/backups/write-file.ts';
import { withConfigOption } from './options.ts';
import { print } from './output.ts';

export function addExportCommand(program: Command): void {
  withConfigOption(program.command('export'))
    .description('back up what DataHub cannot give back: old schemas, waivers, overrides, history and audit log')
    .argument('[file]', 'where to write it, or - for standard output', '-')
    .action(async (path: string, { config }: { config?: string }) => {
      const { exportRecords } = await import('../watcher/backups/export-state.ts');
      const tally = emptyTally();
      async function* counted(pages: AsyncIterable<StateRecord[]>): AsyncGenerator<StateRecord[]> {
        for await (const page of pages) {
          for (const { type } of page) tally[type]++;
          yield page;
        }
      }
      await withState(
        config,
        async (state) => {
          const text = stateFileText(counted(exportRecords(state)), await readIdentity(state));
          if (path !== '-') return writeAtomically(path, text);
          for await (const lines of text) await print(lines);
        },
        'stored',
      );
      process.stderr.write(`Exported ${tallyText(tally)}.\n`);
    });
}
