import type { Command } from 'commander';
import { NOTICE } from '../commands/dossier/dossier.ts';
import { readTrustedKeys } from '../commands/dossier/keys.ts';
import type { Verification } from '../commands/dossier/verify.ts';
import { SetupError } from '../core/support/errors.ts';
import { printable } from '../core/support/text.ts';
import { formatInstant } from '../core/support/time.ts';
import { readTextFile } from '../util/text-file.ts';
import { repeated } from './options.ts';
import { print } from './output.ts';

export function addVerifyCommand(program: Command): void {
  program
    .command('verify')
    .description('tell whether a dossier is as it was signed, and by a key that you trust')
    .argument('<file>', 'a file from regate dossier')
    .option('--key <file>', 'trusted public keys in PEM form (required, repeatable)', repeated(String))
    .addHelpText(
      'after',
      '\nExit codes: 0 unchanged, 1 edited, damaged or from another key, 2 no key, or a file cannot be read.',
    )
    .action(async (path: string, { key: keyFiles }: { key?: string[] }) => {
      if (!keyFiles)
        throw new SetupError(
          'Give the public key that you trust with --key: anyone can edit a dossier and sign it again with a key of their own.',
        );
      const { verifyDossier } = await import('../commands/dossier/verify.ts');
      const trusted = (await Promise.all(keyFiles.map(readTrustedKeys))).flat();
      const verification = verifyDossier(await readTextFile(path), trusted);
      await print(`${linesOf(path, verification).map(printable).join('\n')}\n`);
      process.exitCode = verification.outcome === 'refused' ? 1 : 0;
    });
}

function linesOf(path: string, verification: Verification): string[] {
  if (verification.outcome === 'refused') return [`NOT VERIFIED  ${path}: ${verification.problem}.`];
  const { model, checkedAt, policyHash, waivers, overrides } = verification.summary;
  const exceptions = [
    `${waivers.filter(({ status }) => status === 'active').length} waived`,
    ...overrides.map(({ status, by }) => `override by ${by} ${status}`),
  ];
  return [
    `VERIFIED  ${path} is as it was signed, with a key that --key names.`,
    `  Model       ${model.urn}`,
    `  Verdict     ${model.verdict}, at ${formatInstant(Date.parse(checkedAt))} under policy ${policyHash}`,
    `  Exceptions  ${exceptions.join('; ')}`,
    `  Key         ${verification.fingerprint}`,
    NOTICE,
  ];
}
