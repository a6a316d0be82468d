import type { Command } from 'commander';
import { cleanCatalog } from '../commands/clean/clean.ts';
import { NO_VERDICT } from '../commands/common/exit-codes.ts';
import { OneOffWriter } from '../commands/edits/one-off-writer.ts';
import { auditLogOf, readConfiguration } from '../config/config.ts';
import { resolveGms } from '../config/gms-settings.ts';
import { mlflowSettingsOf } from '../config/mlflow-settings.ts';
import { Gms } from '../datahub/gms/client.ts';
import { writeBackText } from '../reports/write-back.ts';
import { type CommonFlags, withCommonOptions } from './options.ts';
import { asJson, print, warn } from './output.ts';

type CleanFlags = CommonFlags & { confirm?: boolean; definitions?: boolean };

export function addCleanCommand(program: Command): void {
  withCommonOptions(program.command('clean'))
    .description('remove everything that regate has written to DataHub and MLflow; a dry run without --confirm')
    .option('--confirm', 'really remove it; stop the watcher first, or it writes it all again')
    .option('--definitions', "also delete the definitions of regate's properties")
    .addHelpText('after', '\nExit codes: 0 done, 2 something could not be removed.')
    .action(async ({ config, format, confirm = false, definitions = false }: CleanFlags) => {
      const configuration = await readConfiguration(config, process.env);
      const gms = new Gms(await resolveGms(configuration.file, configuration.variables), undefined, warn);
      await gms.verify();
      const writer = await OneOffWriter.open(gms, confirm ? gms : undefined, {
        file: auditLogOf(configuration),
        by: 'clean',
        warn,
      });
      await cleanCatalog(gms, writer, { prefix: configuration.file.prefix, withDefinitions: definitions, warn });

      const settings = mlflowSettingsOf(configuration.file.mlflow.url, configuration.variables);
      if (settings) {
        const { tagMlflow } = await import('../commands/edits/tag-mlflow.ts');
        await tagMlflow({ settings, configuration, summaries: new Map(), isWhole: true }, writer);
      }
      const report = await writer.report();
      await print(format === 'json' ? asJson({ schemaVersion: 1, ...report }) : writeBackText(report, !confirm));
      if (writer.decisions.some(({ outcome }) => outcome === 'failed')) process.exitCode = NO_VERDICT;
    });
}
