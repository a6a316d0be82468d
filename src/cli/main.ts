#!/usr/bin/env node
import { Console } from 'node:console';
import { CommanderError } from 'commander';
import { NO_VERDICT } from '../commands/common/exit-codes.ts';
import { SetupError } from '../core/support/errors.ts';
import { scrub, scrubQuoted } from '../core/support/secrets.ts';
import { printable } from '../core/support/text.ts';
import { createProgram } from './program.ts';

function fail(error: unknown): void {
  if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? 0 : NO_VERDICT);
  const text =
    error instanceof SetupError
      ? printable(error.message)
      : scrubQuoted((error instanceof Error && error.stack) || String(error));
  process.stderr.write(scrub(`regate: ${text}\n`), () => process.exit(NO_VERDICT));
}

process.on('uncaughtException', fail);
// Every command ends by `process.exit`. Running out of work before that would otherwise exit with 0.
process.once('beforeExit', () =>
  fail(new SetupError('Stopped while waiting for something that can never come, such as a rule module.')),
);
// Standard output carries results, whatever a rule module prints.
globalThis.console = new Console(process.stderr);
// Reported by the write that failed.
process.stdout.on('error', () => {});

createProgram()
  .parseAsync()
  .then(() => process.exit(), fail);
