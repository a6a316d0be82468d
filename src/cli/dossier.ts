import type { Command } from 'commander';
import { check } from '../commands/check/check.ts';
import type { CheckOptions } from '../commands/common/check-options.ts';
import { signDossier } from '../commands/dossier/dossier.ts';
import { readSigningKey } from '../commands/dossier/keys.ts';
import { servingReport } from '../core/gate/find-model.ts';
import { MODEL_NAME, withSourceOptions } from './options.ts';
import { asJson, print, warn } from './output.ts';

export function addDossierCommand(program: Command): void {
  const command = program
    .command('dossier')
    .description("print a model's verdict with its evidence, waivers and overrides, as signed JSON")
    .argument('<model>', MODEL_NAME)
    .requiredOption('--key <file>', 'an Ed25519 private key in PEM form (required)');
  withSourceOptions(command)
    .option('--server <url>', 'sign the verdict of a running watcher, asked with REGATE_API_TOKEN')
    .addHelpText(
      'after',
      `
To make a key: openssl genpkey -algorithm ed25519 -out key.pem

Exit codes: 0 it was signed, whatever the verdict; 2 no verdict was reached.`,
    )
    .action(async (name: string, { key: path, ...options }: CheckOptions & { key: string }) => {
      const key = await readSigningKey(path);
      const report = await check({ ...options, models: [name], onWarning: warn });
      await print(asJson(signDossier(report, servingReport(report.models, name), key)));
    });
}
