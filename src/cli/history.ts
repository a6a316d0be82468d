import type { Command } from 'commander';
import { findAmong } from '../gate/find-model.ts';
import { historyOf } from '../mirror/diff-stream.ts';
import { allModels } from '../mirror/verdicts.ts';
import { historyText } from '../reports/watcher-text.ts';
import { type CommonFlags, MODEL_NAME, withCommonOptions } from './options.ts';
import { print, warn } from './output.ts';
import { withState } from '../commands/running-state.ts';

export function addHistoryCommand(program: Command): void {
  withCommonOptions(program.command('history'))
    .description("print a model's changes of verdict, oldest first; as JSON, one to a line")
    .argument('<model>', MODEL_NAME)
    .action(async (name: string, { config, format }: CommonFlags) => {
      const entries = await withState(config, async (state) =>
        historyOf(state, findAmong(await allModels(state), name)),
      );
      const diffs = entries.map(({ diff }) => diff);
      if (diffs.length === 0) warn('The watcher has no diff for this model. It may never have been in scope.');
      await print(format === 'json' ? diffs.map((diff) => `${JSON.stringify(diff)}\n`).join('') : historyText(diffs));
    });
}
