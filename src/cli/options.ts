import { type Command, InvalidArgumentError } from 'commander';
import { oneOf } from '../support/schemas.ts';
import { parseInstant } from '../support/parse-instant.ts';

export function choice<const Word extends string>(words: readonly Word[]): (text: string) => Word {
  return (text) => {
    const { data, error } = oneOf(words).safeParse(text);
    if (data === undefined) throw new InvalidArgumentError(`${error?.issues[0]?.message.replace(/^e/, 'E')}.`);
    return data;
  };
}

export function repeated<T>(parse: (text: string) => T): (text: string, earlier?: T[]) => T[] {
  return (text, earlier = []) => [...earlier, parse(text)];
}

export function instant(text: string): Date {
  const time = parseInstant(text, 'start-of-day');
  if (time === undefined) throw new InvalidArgumentError('Expected a time such as 2027-03-31T12:00:00Z.');
  return new Date(time);
}

export interface LookOptions {
  config?: string;
  format: 'text' | 'json';
}

export function withConfigOption(command: Command): Command {
  return command.option('--config <file>', 'the configuration file (default: regate.yaml, if there is one)');
}

export function withLookOptions(command: Command): Command {
  return withConfigOption(command).option('--format <format>', 'text or json', choice(['text', 'json']), 'text');
}

/** For a command that puts its time on record, and so takes no `--now`. */
export function withSourceOptions(command: Command): Command {
  command
    .option('--from <file>', 'read a DataHub metadata file in place of a server (repeatable)', repeated(String))
    .option('--state <file>', "add a watcher's baselines, waivers and overrides, from regate export")
    .option('--policy <file>', 'a policy file, or the pack default or strict');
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
