import { type Command, InvalidArgumentError, Option } from 'commander';
import { mlflowAddress } from '../config/mlflow-settings.ts';
import { SetupError } from '../core/support/errors.ts';
import { parseInstant } from '../core/support/parse-instant.ts';
import { didYouMean } from '../core/support/text.ts';

export const MODEL_NAME = 'churn, churn@champion, models:/churn/3, churn_3 or a URN';

/** One of the words, in any letter case. */
export function choice<const Word extends string>(words: readonly Word[]): (text: string) => Word {
  return (text) => {
    const word = words.find((each) => each === text.trim().toLowerCase());
    if (word === undefined)
      throw new InvalidArgumentError(`Expected one of ${words.join(', ')}${didYouMean(text, words)}.`);
    return word;
  };
}

export function repeated<T>(parse: (text: string) => T): (text: string, earlier?: T[]) => T[] {
  return (text, earlier = []) => [...earlier, parse(text)];
}

function instant(text: string): Date {
  const time = parseInstant(text, 'start-of-day');
  if (time === undefined) throw new InvalidArgumentError('Expected a time such as 2027-03-31T12:00:00Z.');
  return new Date(time);
}

export interface CommonFlags {
  config?: string;
  format: 'text' | 'json';
}

export function formatOption(formats: readonly string[] = ['text', 'json']): Option {
  return new Option('--format <format>', `one of ${formats.join(', ')}`).argParser(choice(formats)).default('text');
}

export function policyOption(): Option {
  return new Option('--policy <file>', 'a policy file, or the built-in default or strict');
}

export function mlflowOption(): Option {
  const description = "MLflow's address, or off (default: mlflow.url or MLFLOW_TRACKING_URI, but not with --from)";
  return new Option('--mlflow <url>', description).argParser((text) => {
    const { data, error } = mlflowAddress.safeParse(text);
    // Commander's own error would quote the address, and a password in it.
    if (error) throw new SetupError(`--mlflow: ${error.issues[0]?.message}.`);
    return data;
  });
}

export function withConfigOption(command: Command): Command {
  return command.option('--config <file>', 'the configuration file (default: regate.yaml, if there is one)');
}

export function withCommonOptions(command: Command): Command {
  return withConfigOption(command).addOption(formatOption());
}

/** For a command that goes by the real time, and so takes no `--now`. */
export function withSourceOptions(command: Command): Command {
  command
    .option('--from <file>', 'read a DataHub metadata file in place of a server (repeatable)', repeated(String))
    .option('--state <file>', 'use the old schemas, waivers and overrides in a file from regate export')
    .addOption(mlflowOption())
    .addOption(policyOption());
  return withConfigOption(command);
}

/** The flags that `openCatalog` takes. */
export function withCatalogOptions(command: Command): Command {
  return withSourceOptions(command).option(
    '--now <time>',
    'judge freshness and waivers as of this ISO 8601 time',
    instant,
  );
}
