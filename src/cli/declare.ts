import { type Command, Option } from 'commander';
import { REFERENCE_FORMS, type Reference, parseReference } from '../datahub/reference.ts';
import { declare } from '../commands/declare.ts';
import { suggestDeclarations } from '../gate/suggest-declarations.ts';
import { openCatalog } from '../commands/open-catalog.ts';
import { suggestionsText } from '../reports/suggestions.ts';
import { editsText } from '../reports/write-back.ts';
import { SetupError } from '../support/errors.ts';
import { type CommonFlags, MODEL_NAME, policyOption, repeated, withCommonOptions } from './options.ts';
import { asJson, print, warn } from './output.ts';

interface Flags extends CommonFlags {
  file?: string;
  input?: string[];
  label?: string;
  feature?: string[];
  trainingRun?: string;
  deployment?: string[];
  suggest?: boolean;
  confirm?: boolean;
  from?: string[];
  policy?: string;
}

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
    .addOption(suggest.conflicts(['file', 'label', 'feature', 'trainingRun', 'deployment', 'confirm']))
    .option('--confirm', 'really write it')
    .option('--from <file>', 'in a dry run, read a metadata file in place of a server (repeatable)', repeated(String))
    .addOption(policyOption())
    .addHelpText(
      'after',
      `
Example:
  regate declare churn_3 --input snowflake:db.features --label "snowflake:db.outcomes#churned"

Exit codes: 0 done, 2 a name is wrong or the write failed.`,
    )
    .action(async (model: string | undefined, flags: Flags) => {
      await print(await (flags.suggest ? suggestions(model, flags) : declaration(model, flags)));
    });
}

async function declaration(model: string | undefined, flags: Flags): Promise<string> {
  const { input: inputs, feature: features, deployment: deployments, format, ...options } = flags;
  const report = await declare({ ...options, model, inputs, features, deployments, onWarning: warn });
  return format === 'json' ? asJson(report) : editsText(report, 'DataHub has this declaration already.');
}

async function suggestions(name: string | undefined, { input = [], format, ...options }: Flags): Promise<string> {
  if (name === undefined) throw new SetupError('Name the model to suggest a declaration for.');
  const tables = input.map(referenceTo);
  const { catalog, policy } = await openCatalog(options, warn);
  const found = await suggestDeclarations({ catalog, models: catalog.models(), policy, name, tables });
  return format === 'json' ? asJson(found) : suggestionsText(found);
}

function referenceTo(text: string): Reference {
  const reference = parseReference(text);
  if (!reference) throw new SetupError(`Wrong --input ${JSON.stringify(text)}: expected ${REFERENCE_FORMS}.`);
  return reference;
}
