import type { Command } from 'commander';
import { storedWaiver } from '../commands/api/grant-shapes.ts';
import { openCatalog } from '../commands/common/open-catalog.ts';
import { storedWaiverText } from '../commands/exceptions/text.ts';
import { draftAllWaivers } from '../commands/exceptions/waive.ts';
import type { WaiverRequest } from '../core/cause/draft-waivers.ts';
import { waiverDecision } from '../core/gate/grant-decisions.ts';
import { SetupError } from '../core/support/errors.ts';
import { plural } from '../core/support/text.ts';
import { tally } from '../reports/digest.ts';
import { listWaivers } from '../store/stored-waivers.ts';
import { REVIEWS } from '../watcher/grant-reviews.ts';
import { grantWaivers } from '../watcher/grants.ts';
import { type ExceptionFlags, namesAnEntry, runExceptionCommand, withExceptionOptions } from './exceptions.ts';
import { MODEL_NAME } from './options.ts';
import { warn } from './output.ts';

type Flags = ExceptionFlags & Partial<WaiverRequest> & { all?: boolean };

export function addWaiveCommand(program: Command): void {
  const command = program
    .command('waive')
    .description("accept today's findings for a time; only prints the waivers without --write, --store or --server")
    .argument('[model...]', MODEL_NAME)
    .option('--all', "every model in the policy's scope")
    .option('--rule <id>', 'only the findings of this rule')
    .option('--kind <kind>', 'only the findings or gaps of this kind')
    .option('--subject <name>', 'only those at this URN, platform:name or platform:name#column')
    .option('--gaps', 'gaps too')
    .option('--expires <when>', 'the last day in UTC, an ISO 8601 time, or a duration such as 30d')
    .addHelpText('after', `\nExample:\n  regate waive churn_3 --rule pii --expires 30d --by dana --reason "DPIA 114"`);
  withExceptionOptions(command, ['all', 'rule', 'kind', 'subject', 'gaps']).action(waive);
}

function waive(names: string[], flags: Flags): Promise<void> {
  const { all, rule, kind, subject, gaps } = flags;
  if (all && names.length > 0) throw new SetupError('Name models or pass --all, not both.');
  if (!all && names.length === 0 && !namesAnEntry(flags))
    throw new SetupError('Name a model whose findings to waive, or pass --all.');
  const models: string[] | 'all' = all ? 'all' : names;
  const narrowing = { rule, kind, subject, gaps };
  return runExceptionCommand(
    {
      noun: 'waiver',
      section: 'waivers',
      async draft(terms) {
        const opened = await openCatalog(flags, warn);
        const { waivers, reports } = await draftAllWaivers(opened, models, { ...narrowing, ...terms });
        const hint = !gaps && reports.some(({ verdict }) => verdict === 'unknown') ? ' --gaps waives gaps too.' : '';
        return { entries: waivers, effect: `${plural(waivers.length, 'waiver')}, leaving ${tally(reports)}.${hint}` };
      },
      decisionOf: waiverDecision,
      family: 'waivers',
      shape: storedWaiver,
      request: { models, ...narrowing },
      grant: grantWaivers,
      list: listWaivers,
      reviews: REVIEWS.waivers,
      textOf: storedWaiverText,
      effectOfStoring:
        'Stored. The watcher checks these models again, and may then show findings that the waived ones hid.',
    },
    flags,
    models,
  );
}
