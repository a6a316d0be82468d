import { execFile } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { ModelReport } from '../../src/core/gate/report.ts';
import { groupBy } from '../../src/core/support/collections.ts';
import { readVerdicts } from '../../src/store/verdicts.ts';
import type { Stage } from './stage.ts';
import { stateOf } from './stored.ts';
import { REGATE } from './watcher-process.ts';

/** The exit codes of pass, block and unknown. */
const VERDICT_CODES: unknown[] = [0, 1, 3];

/** What `regate check` makes of the catalog as it is now, given the watcher's baselines and nothing else of its state. */
export async function checkFromScratch(
  stage: Stage,
  policyFile = 'default',
  models = ['--all'],
): Promise<ModelReport[]> {
  const stateFile = join(stage.folder, 'export.jsonl');
  await writeFile(stateFile, await regate(stage, ['export'], [0]));
  const args = ['check', ...models, '--format', 'json', '--policy', policyFile, '--state', stateFile];
  return (JSON.parse(await regate(stage, args, VERDICT_CODES)) as { models: ModelReport[] }).models;
}

export async function storedVerdicts({ installation }: Stage, models: readonly string[]): Promise<ModelReport[]> {
  const stored = await readVerdicts(await stateOf(installation), models);
  return stored.flatMap(({ report }) => report ?? []);
}

/** One sentence for each model on which the two differ. */
export function wrongVerdicts(stored: readonly ModelReport[], checked: readonly ModelReport[]): string[] {
  const models = new Set([...stored, ...checked].map(({ urn }) => urn));
  const sides = [stored, checked].map((reports) => groupBy(reports, ({ urn }) => urn));
  return [...models].flatMap((model) => {
    const [ours = [], theirs = []] = sides.map((reports) => reports.get(model)?.flatMap(claimsOf));
    if (isDeepStrictEqual(ours, theirs)) return [];
    const only = (some: string[], others: string[]): string =>
      some.filter((claim) => !others.includes(claim)).join('; ') || 'nothing';
    return `${model}: only the watcher has ${only(ours, theirs)}; only the check has ${only(theirs, ours)}`;
  });
}

/** Without messages and evidence times, which depend on when the report was made. */
function claimsOf({ verdict, rules, upstreamDatasets, findings, gaps }: ModelReport): string[] {
  return [
    `the verdict ${verdict}`,
    ...Object.entries(rules).map(([rule, status]) => `${rule}: ${status}`),
    ...upstreamDatasets.map((urn) => `the upstream ${urn}`),
    ...findings.map(
      ({ rule, kind, subject, severity, path }) => `${severity} ${rule}/${kind} at ${subject} by ${path.join(' > ')}`,
    ),
    ...gaps.map(({ rule, kind, subject }) => `the gap ${rule}/${kind} at ${subject}`),
  ].sort();
}

function regate({ hub, redisServer, folder }: Stage, args: string[], goodCodes: unknown[]): Promise<string> {
  const env = { DATAHUB_SKIP_CONFIG: 'true', DATAHUB_GMS_URL: hub.url, REDIS_URL: redisServer.url };
  const options = { env, cwd: folder, timeout: 900_000, maxBuffer: 256 * 1024 * 1024 };
  return new Promise((resolve, reject) => {
    execFile(process.execPath, [REGATE, ...args], options, (error, stdout, stderr) => {
      if (goodCodes.includes(error ? error.code : 0) && stdout) resolve(stdout);
      else reject(new Error(`regate ${args.join(' ')} failed: ${stderr}`));
    });
  });
}
