import type { Command } from 'commander';
import { storedOverride } from '../commands/api/grant-shapes.ts';
import { openCatalog, withMemory } from '../commands/common/open-catalog.ts';
import { storedOverrideText } from '../commands/exceptions/text.ts';
import { checkModels } from '../core/gate/check-models.ts';
import { overrideDecision } from '../core/gate/grant-decisions.ts';
import { draftOverrides } from '../core/gate/overrides.ts';
import { SEVERITIES, type Severity } from '../core/rules/rule.ts';
import { SetupError } from '../core/support/errors.ts';
import { listOverrides } from '../store/stored-overrides.ts';
import { REVIEWS } from '../watcher/grant-reviews.ts';
import { grantOverrides } from '../watcher/grants.ts';
import { type ExceptionFlags, namesAnEntry, runExceptionCommand, withExceptionOptions } from './exceptions.ts';
import { MODEL_NAME, choice } from './options.ts';
import { warn } from './output.ts';

type Flags = ExceptionFlags & { failOn?: Severity };

export function addOverrideCommand(program: Command): void {
  const command = program
    .command('override')
    .description(
      'let check exit with 0 for a short time, unless something new blocks; only prints the override without --write, --store or --server',
    )
    .argument('[model...]', MODEL_NAME)
    .option('--expires <when>', 'a duration of at most 7d, or an ISO 8601 time', '4h')
    .option('--fail-on <severity>', 'the same as for the check, if that is given one', choice(SEVERITIES))
    .addHelpText('after', `\nExample:\n  regate override churn_3 --expires 2h --by dana --reason "Hotfix" --write`);
  withExceptionOptions(command, ['failOn']).action(override);
}

function override(models: string[], flags: Flags): Promise<void> {
  const { failOn } = flags;
  if (models.length === 0 && !namesAnEntry(flags)) throw new SetupError('Name a model to override.');
  return runExceptionCommand(
    {
      noun: 'override',
      section: 'breakGlass',
      async draft(terms) {
        const opened = await openCatalog(flags, warn);
        const { models: reports } = await checkModels({ ...opened, names: models, all: false });
        const entries = await draftOverrides(reports, { ...terms, failOn }, withMemory(opened), opened.now);
        return { entries, effect: 'An override changes the exit code of check, and no verdict.' };
      },
      decisionOf: overrideDecision,
      family: 'overrides',
      shape: storedOverride,
      request: { models, failOn },
      grant: grantOverrides,
      list: listOverrides,
      reviews: REVIEWS.overrides,
      textOf: storedOverrideText,
      effectOfStoring:
        'Stored. It changes no verdict, and holds for a check with --server, or with --state and a new export.',
    },
    flags,
    models,
  );
}
