import { Command } from 'commander';
import { VERSION } from '../util/version.ts';
import { addAuditCommand } from './audit.ts';
import { addCheckCommand } from './check.ts';
import { addCleanCommand } from './clean.ts';
import { addDeclareCommand } from './declare.ts';
import { addDoctorCommand } from './doctor.ts';
import { addDossierCommand } from './dossier.ts';
import { addExportCommand } from './export.ts';
import { addFixCommand } from './fix.ts';
import { addHistoryCommand } from './history.ts';
import { addImpactCommand } from './impact.ts';
import { addImportCommand } from './import.ts';
import { addMatrixCommand } from './matrix.ts';
import { addMcpCommand } from './mcp.ts';
import { warn } from './output.ts';
import { addOverrideCommand } from './override.ts';
import { addStatusCommand } from './status.ts';
import { addVerifyCommand } from './verify.ts';
import { addWaiveCommand } from './waive.ts';
import { addWatchCommand } from './watch.ts';

const GROUPS = {
  'Check models:': [addWatchCommand, addCheckCommand, addImpactCommand, addMatrixCommand, addMcpCommand],
  'Act on a verdict:': [
    addDeclareCommand,
    addFixCommand,
    addWaiveCommand,
    addOverrideCommand,
    addDossierCommand,
    addVerifyCommand,
  ],
  'Look after a watcher:': [
    addDoctorCommand,
    addStatusCommand,
    addHistoryCommand,
    addAuditCommand,
    addExportCommand,
    addImportCommand,
    addCleanCommand,
  ],
};

const FIRST_STEPS = `
To begin, set DATAHUB_GMS_URL and DATAHUB_GMS_TOKEN, and run: regate check --all
With no server, add --from and a metadata file. Before watch, run doctor.

regate COMMAND --help lists a command's options and exit codes. Every command
exits with 2 if it could not do its work.`;

/** It throws a `CommanderError` where commander would exit. */
export function createProgram(): Command {
  const program = new Command('regate')
    .description('Keeps a verdict on every ML model in DataHub, and speaks only when one changes.')
    .version(VERSION)
    .helpCommand(true)
    .addHelpText('after', FIRST_STEPS)
    .exitOverride();
  for (const [heading, adders] of Object.entries(GROUPS)) {
    program.commandsGroup(heading);
    for (const add of adders) add(program);
  }
  wordUsageErrors(program, 'regate --help');
  for (const command of program.commands) wordUsageErrors(command, `regate ${command.name()} --help`);
  return program;
}

/** As every other error is: one line, which ends with the next step. */
function wordUsageErrors(command: Command, help: string): void {
  command.configureOutput({
    outputError(text) {
      const problem = text
        .trim()
        .replace(/^error: (.)/, (_, initial: string) => initial.toUpperCase())
        .replace('\n(Did', ' (did')
        .replace(/\.$/, '');
      warn(`${problem}; see ${help}.`);
    },
  });
}
