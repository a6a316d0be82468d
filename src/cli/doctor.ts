import type { Command } from 'commander';
import { doctorText } from '../commands/doctor/text.ts';
import { type CommonFlags, mlflowOption, withCommonOptions } from './options.ts';
import { asJson, print } from './output.ts';

interface Flags extends CommonFlags {
  mlflow?: string;
  testWrite?: boolean;
  testAlert?: boolean;
}

export function addDoctorCommand(program: Command): void {
  withCommonOptions(program.command('doctor'))
    .description('try the connections, privileges and settings that the watcher needs, and say what to fix')
    .addOption(mlflowOption())
    .option('--test-write', 'also make each kind of write, on scratch entities that are erased again')
    .option('--test-alert', 'also send a test alert to each Slack route')
    .addHelpText('after', '\nExit codes: 0 nothing failed, 1 a check failed, 2 bad usage.')
    .action(async ({ format, ...options }: Flags) => {
      // Loaded only now, so that `check` does not pay for Kafka, Redis and Slack.
      const { examine } = await import('../commands/doctor/doctor.ts');
      const report = await examine({ ...options, variables: process.env });
      await print(format === 'json' ? asJson(report) : doctorText(report.checks));
      process.exitCode = report.checks.some(({ status }) => status === 'fail') ? 1 : 0;
    });
}
