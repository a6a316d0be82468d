#!/usr/bin/env node
import { Console } from 'node:console';
import { Command, CommanderError } from 'commander';
import { SetupError } from '../support/errors.ts';
import { scrub } from '../support/secrets.ts';
import { printable } from '../support/text.ts';
import { VERSION } from '../support/version.ts';
import { addAuditCommand } from './audit.ts';
import { addCheckCommand } from './check.ts';
import { addCleanCommand } from './clean.ts';
import { addDeclareCommand } from './declare.ts';
import { addDoctorCommand } from './doctor.ts';
import { addDossierCommand } from './dossier.ts';
import { NO_VERDICT } from '../commands/exit-codes.ts';
import { addExportCommand } from './export.ts';
import { addFixCommand } from './fix.ts';
import { addHistoryCommand } from './history.ts';
import { addImpactCommand } from './impact.ts';
import { addImportCommand } from './import.ts';
import { addMatrixCommand } from './matrix.ts';
import { addMcpCommand } from './mcp.ts';
import { addOverrideCommand } from './override.ts';
import { addStatusCommand } from './status.ts';
import { addVerifyCommand } from './verify.ts';
import { addWaiveCommand } from './waive.ts';
import { addWatchCommand } from './watch.ts';

function fail(error: unknown): void {
  if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? 0 : NO_VERDICT);
  const text =
    error instanceof SetupError ? printable(error.message) : error instanceof Error ? error.stack : String(error);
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

const program = new Command('regate')
  .description('Keeps a verdict on every ML model in DataHub, and speaks only when one changes.')
  .version(VERSION)
  .exitOverride();
addWatchCommand(program);
addCheckCommand(program);
addImpactCommand(program);
addMatrixCommand(program);
addMcpCommand(program);
addDeclareCommand(program);
addFixCommand(program);
addWaiveCommand(program);
addOverrideCommand(program);
addDossierCommand(program);
addVerifyCommand(program);
addDoctorCommand(program);
addStatusCommand(program);
addHistoryCommand(program);
addAuditCommand(program);
addCleanCommand(program);
addExportCommand(program);
addImportCommand(program);

program.parseAsync().then(() => process.exit(), fail);
