import { SetupError } from '../core/support/errors.ts';
import { printable } from '../core/support/text.ts';
import { Progress } from '../util/progress.ts';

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

export function asJson(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}

export function hasColour(): boolean {
  return process.stdout.isTTY && process.stdout.hasColors();
}

/** Shows on standard error how far the work is, until it ends. */
export function withProgress<T>(
  label: string,
  work: (onProgress: (done: number, total: number) => void) => Promise<T>,
): Promise<T> {
  const progress = new Progress(process.stderr, (line) => process.stderr.write(`${line}\n`));
  return work((done, total) => progress.show(label, done, total)).finally(() => progress.end());
}
