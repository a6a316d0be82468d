import { type Command, InvalidArgumentError } from 'commander';
import pLimit from 'p-limit';
import { type Configuration, policyOf, readConfiguration } from '../config/config.ts';
import { resolveGms } from '../config/gms-settings.ts';
import { GmsCatalog } from '../datahub/gms-catalog.ts';
import { Gms } from '../datahub/gms.ts';
import { readMetadataFiles } from '../datahub/metadata-files.ts';
import type { CatalogSource } from '../facts/catalog.ts';
import { evaluateModel } from '../gate/evaluate.ts';
import { findModel } from '../gate/find-model.ts';
import { type Verdict, worstVerdict } from '../gate/report.ts';
import { type CheckResult, jsonReport } from '../reports/json.ts';
import { textReport } from '../reports/text.ts';
import { SEVERITIES, type Severity } from '../rules/rule.ts';
import { SetupError } from '../support/errors.ts';
import { Progress } from '../support/progress.ts';
import { plural } from '../support/text.ts';
import { parseInstant } from '../support/time.ts';
import { choice, repeated } from './options.ts';
import { print } from './output.ts';

const EXIT_CODES: Record<Verdict, number> = { pass: 0, warn: 0, block: 1, unknown: 3 };
const CONCURRENT_MODELS = 16;

interface CheckOptions {
  all?: boolean;
  from?: string[];
  policy?: string;
  config?: string;
  now?: number;
  failOn?: Severity;
  format: 'text' | 'json';
  full?: boolean;
}

export function addCheckCommand(program: Command): void {
  program
    .command('check')
    .description('gate models once, from a live DataHub or from metadata files')
    .argument('[model...]', 'a URN or an unambiguous name; checked even if out of scope')
    .option('--all', "check every model in the policy's scope")
    .option('--from <file>', 'read a DataHub metadata file in place of a server (repeatable)', repeated(String))
    .option('--policy <file>', 'a policy file, or the pack default or strict')
    .option('--config <file>', 'the configuration file (default: regate.yaml, if there is one)')
    .option('--now <time>', 'judge freshness and waivers as of this ISO 8601 time', instant)
    .option('--fail-on <severity>', `the lowest severity that blocks: ${SEVERITIES.join(', ')}`, choice(SEVERITIES))
    .option('--format <format>', 'text or json', choice(['text', 'json']), 'text')
    .option('--full', 'in text, spell out every finding and gap')
    .addHelpText('after', '\nExit codes: 0 pass or warn, 1 block, 2 no verdict was reached, 3 unknown.')
    .action(async (models: string[], options: CheckOptions) => {
      const result = await check(models, options);
      const colour = process.stdout.isTTY && process.stdout.hasColors();
      await print(
        options.format === 'json' ? jsonReport(result) : textReport(result, { colour, full: options.full ?? false }),
      );
      process.exitCode = EXIT_CODES[worstVerdict(result.models)];
    });
}

async function check(names: string[], options: CheckOptions): Promise<CheckResult> {
  if (names.length === 0 && !options.all) throw new SetupError('Name a model to check, or pass --all.');
  const configuration = await readConfiguration(options.config, process.env);
  const loaded = await policyOf(configuration, options.policy);
  const policy = { ...loaded.policy, failOn: options.failOn ?? loaded.policy.failOn };
  const now = options.now ?? Date.now();
  const catalog = await openCatalog(configuration, options.from, now);

  const known = catalog.models();
  const named = await Promise.all(names.map((name) => findModel(catalog, known, name)));
  const urns = [...new Set([...named, ...(options.all ? known : [])])];
  const progress = new Progress(process.stderr, (line) => process.stderr.write(`${line}\n`));
  let done = 0;
  const reports = await pLimit(CONCURRENT_MODELS)
    .map(urns, async (urn) => {
      const clock = { now, dataAsOf: now };
      const { report } = await evaluateModel(catalog, urn, { policy, clock, ignoreScope: named.includes(urn) });
      progress.show('Checking models', ++done, urns.length);
      return report;
    })
    .finally(() => progress.end());

  const models = reports.filter((report) => report !== undefined);
  if (models.length === 0) {
    throw new SetupError(
      known.length === 0
        ? 'There is no model to check.'
        : `The policy's scope leaves out all there is to check (${plural(known.length, 'model')}).`,
    );
  }
  return { source: options.from ? 'files' : 'live', now, models };
}

async function openCatalog(
  { file, variables }: Configuration,
  paths: string[] | undefined,
  now: number,
): Promise<CatalogSource & { models(): string[] }> {
  const projection = { prefix: file.prefix, now };
  if (paths) return readMetadataFiles(paths, projection);
  return GmsCatalog.open(new Gms(await resolveGms(file, variables)), projection);
}

function instant(text: string): number {
  const time = parseInstant(text, 'start-of-day');
  if (time === undefined) throw new InvalidArgumentError('Expected a time such as 2027-03-31T12:00:00Z.');
  return time;
}
