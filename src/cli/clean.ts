import type { Command } from 'commander';
import { auditLogOf, readConfiguration } from '../config/config.ts';
import { resolveGms } from '../config/gms-settings.ts';
import { Gms } from '../datahub/gms.ts';
import { writeBackText, writeReportOf } from '../reports/write-back.ts';
import { cleanCatalog } from '../sinks/datahub/clean.ts';
import { OneOffWriter } from '../sinks/datahub/one-off-writer.ts';
import { NO_VERDICT } from '../commands/exit-codes.ts';
import { type LookOptions, withLookOptions } from './options.ts';
import { print, warn } from './output.ts';

export function addCleanCommand(program: Command): void {
  withLookOptions(program.command('clean'))
    .description('remove everything that regate has written to DataHub; a dry run without --confirm')
    .option('--confirm', 'really remove it; stop the watcher first, or it writes it all again')
    .action(async ({ config, format, confirm = false }: LookOptions & { confirm?: boolean }) => {
      const configuration = await readConfiguration(config, process.env);
      const gms = new Gms(await resolveGms(configuration.file, configuration.variables), undefined, warn);
      await gms.verify();
      const writer = await OneOffWriter.open(gms, confirm ? gms : undefined, {
        file: auditLogOf(configuration),
        by: 'clean',
        warn,
      });
      await cleanCatalog(gms, configuration.file.prefix, !confirm, writer);

      const report = writeReportOf(!confirm, writer.decisions, await writer.proposals());
      await print(
        format === 'json'
          ? `${JSON.stringify({ schemaVersion: 1, ...report }, null, 2)}\n`
          : writeBackText(report, !confirm),
      );
      if (writer.decisions.some(({ outcome }) => outcome === 'failed')) process.exitCode = NO_VERDICT;
    });
}
