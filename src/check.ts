import { z } from 'zod';
import { policyOf, readConfiguration } from './config/config.ts';
import { resolveGms } from './config/gms-settings.ts';
import { values } from './config/schema.ts';
import { GmsCatalog } from './datahub/gms-catalog.ts';
import { Gms } from './datahub/gms.ts';
import { readMetadataFiles } from './datahub/metadata-files.ts';
import { type CheckReport, checkModels } from './gate/check-models.ts';
import { severity } from './policy/rule-schema.ts';
import type { Severity } from './rules/rule.ts';
import { SetupError } from './support/errors.ts';
import { mapping } from './support/schemas.ts';

/** The options of `regate check`. What is left out is found as the command finds it. */
export interface CheckOptions {
  /** URNs or unambiguous names. A named model is checked even if it is out of scope. */
  models?: readonly string[];
  /** Every model in the policy's scope. */
  all?: boolean;
  /** Metadata files, to be read in place of a server. */
  from?: readonly string[];
  /** In place of the server that the variables or the configuration file name. */
  datahub?: { url: string; token?: string };
  /** A file, or the pack `default` or `strict`. */
  policy?: string;
  /** The configuration file. */
  config?: string;
  now?: Date;
  failOn?: Severity;
  onProgress?: (done: number, total: number) => void;
}

const checkOptions = mapping({
  models: z.array(z.string()).default([]),
  all: z.boolean().default(false),
  from: z.array(z.string()).min(1, 'must not be empty').optional(),
  datahub: mapping({ url: values.httpUrl, token: values.token.optional() }).optional(),
  policy: z.string().optional(),
  config: z.string().optional(),
  now: z.date().optional(),
  failOn: severity.optional(),
  onProgress: z
    .custom<CheckOptions['onProgress']>((value) => typeof value === 'function', 'expected a function')
    .optional(),
});

/** Gates models once, and writes nothing. Rejects with a `SetupError` where the command would exit with 2. */
export async function check(options: CheckOptions): Promise<CheckReport> {
  const { data, error } = checkOptions.safeParse(options);
  if (!data)
    throw new SetupError(`Wrong options for check: ${z.prettifyError(error).replace(/^✖ /, '').replace(/\s+/g, ' ')}.`);
  const { models: names, all, from, datahub, failOn, onProgress } = data;
  if (names.length === 0 && !all) throw new SetupError('Name a model to check, or pass --all.');

  const configuration = await readConfiguration(data.config, process.env);
  const { policy, hash: policyHash } = await policyOf(configuration, data.policy);
  const now = data.now?.getTime() ?? Date.now();
  const projection = { prefix: configuration.file.prefix, now };
  const catalog = from
    ? await readMetadataFiles(from, projection)
    : await GmsCatalog.open(
        new Gms(datahub ?? (await resolveGms(configuration.file, configuration.variables))),
        projection,
      );

  const source = from ? 'files' : 'live';
  return checkModels({
    catalog,
    source,
    policy: { ...policy, failOn: failOn ?? policy.failOn },
    policyHash,
    names,
    all,
    now,
    onProgress,
  });
}
