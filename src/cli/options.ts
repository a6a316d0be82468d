import { type Command, InvalidArgumentError } from 'commander';
import { oneOf } from '../support/schemas.ts';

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
