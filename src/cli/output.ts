import { SetupError } from '../support/errors.ts';
import { printable } from '../support/text.ts';

/** Resolves once the text has been handed over, so that nothing is lost at exit or recorded as printed too early. */
export function print(text: string): Promise<void> {
  return new Promise((resolve, reject) =>
    process.stdout.write(text, (error) =>
      error ? reject(new SetupError(`Cannot write to standard output (${error.message}).`)) : resolve(),
    ),
  );
}

export function warn(message: string): void {
  process.stderr.write(`regate: ${printable(message)}\n`);
}
