import { type Command, Option } from 'commander';
import { openCatalog } from '../commands/common/open-catalog.ts';
import { suggestionsText } from '../commands/declare/candidates-text.ts';
import { suggestDeclarations } from '../commands/declare/candidates.ts';
import { declare } from '../commands/declare/declare.ts';
import { suggestedPolicyTally, suggestedPolicyText } from '../commands/declare/policy-text.ts';
import { suggestPolicy } from '../commands/declare/suggest-policy.ts';
import { NAME_FORMS, type WrittenName, parseName } from '../core/lineage/written-names.ts';
import { SetupError } from '../core/support/errors.ts';
import { editsText } from '../reports/write-back.ts';
import {
  type CommonFlags,
  MODEL_NAME,
  choice,
  mlflowOption,
  policyOption,
  repeated,
  withCommonOptions,
} from './options.ts';
import { asJson, print, warn } from './output.ts';

interface Flags extends CommonFlags {
  file?: string;
  input?: string[];
  label?: string;
  feature?: string[];
  trainingRun?: string;
  deployment?: string[];
  withdraw?: (keyof typeof WITHDRAWABLE)[];
  suggest?: boolean;
  all?: boolean;
  mlflow?: string;
  confirm?: boolean;
  from?: string[];
  policy?: string;
}

/** The library's names for them are those of a declaration file's keys. */
const WITHDRAWABLE = {
  inputs: 'inputs',
  label: 'label',
  features: 'features',
  'training-run': 'trainingRun',
  deployments: 'deployments',
  'deployment-settings': 'deploymentSettings',
  all: 'all',
} as const;
const PART_NAMES = Object.keys(WITHDRAWABLE) as (keyof typeof WITHDRAWABLE)[];

export function addDeclareCommand(program: Command): void {
  const suggest = new Option('--suggest', 'list candidates and write nothing; --input adds a table to look in');
  withCommonOptions(program.command('declare'))
    .description('record in DataHub what a model reads and predicts; a dry run without --confirm')
    .argument('[model]', MODEL_NAME)
    .option('--file <file>', 'a declaration in YAML or JSON; a flag takes the place of its key')
    .option('--input <column>', 'platform:name#column, a whole table, or a URN (repeatable)', repeated(String))
    .option('--label <column>', 'the column that the model predicts')
    .option('--feature <urn>', 'a feature to link it to (repeatable)', repeated(String))
    .option('--training-run <urn>', 'the run or job that trained it')
    .option('--deployment <urn>', 'a deployment that serves it (repeatable)', repeated(String))
    .option('--withdraw <part>', `take back ${PART_NAMES.join(', ')} (repeatable)`, repeated(choice(PART_NAMES)))
    .addOption(suggest.conflicts(['file', 'label', 'feature', 'trainingRun', 'deployment', 'withdraw', 'confirm']))
    .addOption(
      new Option('--all', 'with --suggest, print a policy with an entry for each registered model').conflicts('input'),
    )
    .option('--confirm', 'really write it')
    .option('--from <file>', 'in a dry run, read a metadata file in place of a server (repeatable)', repeated(String))
    .addOption(mlflowOption())
    .addOption(policyOption())
    .addHelpText(
      'after',
      `
Examples:
  regate declare --all --suggest > models.yaml
  regate declare churn --input snowflake:db.features --label "snowflake:db.outcomes#churned"

Exit codes: 0 done, 2 a name is wrong or the write failed.`,
    )
    .action(async (model: string | undefined, flags: Flags) => {
      if (flags.all && (!flags.suggest || model !== undefined))
        throw new SetupError('--all goes with --suggest, and takes no model.');
      await print(
        await (flags.all
          ? policySuggestion(flags)
          : flags.suggest
            ? suggestions(model, flags)
            : declaration(model, flags)),
      );
    });
}

async function declaration(model: string | undefined, flags: Flags): Promise<string> {
  const { input: inputs, feature: features, deployment: deployments, format, ...options } = flags;
  const withdraw = flags.withdraw?.map((part) => WITHDRAWABLE[part]);
  const report = await declare({ ...options, withdraw, model, inputs, features, deployments, onWarning: warn });
  return format === 'json'
    ? asJson(report)
    : editsText(
        report,
        withdraw ? 'There is no such declaration to withdraw.' : 'DataHub has this declaration already.',
      );
}

async function suggestions(name: string | undefined, { input = [], format, ...options }: Flags): Promise<string> {
  if (name === undefined) throw new SetupError('Name the model to suggest a declaration for, or pass --all.');
  const tables = input.map(tableNamed);
  const { catalog, policy, schemas } = await openCatalog(options, warn);
  const found = await suggestDeclarations({ catalog, models: catalog.models(), policy, name, tables, schemas });
  return format === 'json' ? asJson(found) : suggestionsText(found);
}

async function policySuggestion({ format, ...options }: Flags): Promise<string> {
  const opened = await openCatalog(options, warn);
  const suggested = await suggestPolicy(opened, opened.catalog.models(), opened.schemas);
  warn(suggestedPolicyTally(suggested));
  return format === 'json' ? asJson(suggested) : suggestedPolicyText(suggested, opened.policyName);
}

function tableNamed(text: string): WrittenName {
  const name = parseName(text);
  if (!name) throw new SetupError(`Wrong --input ${JSON.stringify(text)}: expected ${NAME_FORMS}.`);
  return name;
}
