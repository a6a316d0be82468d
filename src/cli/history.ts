import type { Command } from 'commander';
import { findAmong } from '../gate/find-model.ts';
import { historyOf } from '../mirror/diff-stream.ts';
import { allModels } from '../mirror/verdicts.ts';
import { historyText } from '../reports/watcher-text.ts';
import { type LookOptions, withLookOptions } from './options.ts';
import { print } from './output.ts';
import { withState } from '../commands/running-state.ts';

export function addHistoryCommand(program: Command): void {
  withLookOptions(program.command('history'))
    .description("print a model's changes of verdict, oldest first")
    .argument('<model>', 'a URN or an unambiguous name')
    .action(async (name: string, { config, format }: LookOptions) => {
      const entries = await withState(config, async (state) =>
        historyOf(state, findAmong(await allModels(state), name)),
      );
      const diffs = entries.map(({ diff }) => diff);
      if (diffs.length === 0)
        process.stderr.write('The watcher has no diff for this model. It may never have been in scope.\n');
      await print(format === 'json' ? diffs.map((diff) => `${JSON.stringify(diff)}\n`).join('') : historyText(diffs));
    });
}
