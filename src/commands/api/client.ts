import { z } from 'zod';
import { values } from '../../config/values.ts';
import { variable } from '../../config/variables.ts';
import type { CheckReport } from '../../core/gate/check-models.ts';
import { servingReport } from '../../core/gate/find-model.ts';
import { SetupError, reasonOf, withoutCredentials } from '../../core/support/errors.ts';
import { scrubQuoted } from '../../core/support/secrets.ts';
import { parseJson } from '../../core/support/text.ts';
import { encodeUrn } from '../../core/urn/urn.ts';
import type { CheckOptions } from '../common/check-options.ts';
import type { Operation } from '../impact/operation.ts';
import { DECISIONS, type ImpactReport } from '../impact/report.ts';
import type { Matrix } from '../matrix/build-matrix.ts';
import { BASE_PATH, LIMITS } from './limits.ts';
import { checkReport, failure, modelLineage, watcherSight } from './shapes.ts';

/** The server gives up first, and says why. */
const TIMEOUT_MS = LIMITS.answerMs + 15_000;

/** `check --server`: the report of a running watcher, which refuses to give one while it is behind. */
export async function checkAtServer(server: string, options: CheckOptions): Promise<CheckReport> {
  refuseLocalOptions(options);
  const { models, all } = options;
  return ask(server, '/check', { models, all }, (answer) => {
    const watcher = checkReport.safeParse(answer).data?.watcher;
    if (!watcher?.current) return undefined;
    // The answer itself, which may have keys that this release does not know.
    return answer as CheckReport;
  });
}

export function lineageAtServer(server: string, model: string): Promise<z.output<typeof modelLineage>> {
  return ask(server, `/models/${encodeUrn(model)}/lineage`, undefined, (answer) => modelLineage.safeParse(answer).data);
}

/** The one version that a name means. */
export async function versionAtServer(server: string, name: string): Promise<string> {
  const { models } = await checkAtServer(server, { models: [name], all: false });
  return servingReport(models, name).urn;
}

export function impactAtServer(server: string, changes: readonly Operation[]): Promise<ImpactReport> {
  const decided = z.object({ decision: z.enum(DECISIONS) });
  return ask(server, '/impact', { changes }, (answer) => decided.safeParse(answer).data && (answer as ImpactReport));
}

export function matrixAtServer(
  server: string,
  names: readonly string[],
  warn: (message: string) => void,
): Promise<Matrix> {
  const query = new URLSearchParams(names.map((name) => ['model', name]));
  return ask(server, `/matrix?${query.toString()}`, undefined, (answer) => {
    const { data } = z.object({ watcher: watcherSight, cells: z.array(z.unknown()) }).safeParse(answer);
    for (const type of data?.watcher.withheld ?? []) warn(`The watcher's token may not read every ${type} in DataHub.`);
    return data && (answer as Matrix);
  });
}

/** A POST if there is a body. `read` gives undefined for an answer that is not what was asked for. */
export async function ask<T>(
  server: string,
  path: string,
  body: object | undefined,
  read: (answer: unknown) => T | undefined,
): Promise<T> {
  const address = withoutCredentials(server).replace(/\/+$/, '');
  const token = variable(process.env, 'REGATE_API_TOKEN', values.token);

  const [status, answer] = await fetch(`${address}${BASE_PATH}${path}`, {
    ...(body && { method: 'POST', body: JSON.stringify(body) }),
    headers: { 'Content-Type': 'application/json', ...(token && { Authorization: `Bearer ${token}` }) },
    redirect: 'manual',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  })
    .then(async (response) => [response.status, parseJson(await response.text())] as const)
    .catch((error: unknown) => {
      throw new SetupError(`Cannot reach the watcher at ${address} (${reasonOf(error)}); check --server.`);
    });

  const result = status === 200 || status === 201 ? read(answer) : undefined;
  if (result !== undefined) return result;
  const said = failure.safeParse(answer).data?.error.slice(0, 2000);
  if (status === 401 && said)
    throw new SetupError(
      `The watcher at ${address} ${token ? 'rejected the token; check' : 'needs a token; set'} REGATE_API_TOKEN.`,
    );
  if (said && (status !== 404 || said.startsWith('No stored'))) throw new SetupError(scrubQuoted(said));
  throw new SetupError(
    `${address} does not answer like regate's API (status ${status}); give --server the address of the role server.`,
  );
}

export function refuseLocalOptions({
  from,
  datahub,
  mlflow,
  state,
  policy,
  config,
  now,
  failOn,
  writeBack,
  confirm,
}: CheckOptions): void {
  const given = Object.entries({
    '--from': from,
    datahub,
    '--mlflow': mlflow,
    '--state': state,
    '--policy': policy,
    '--config': config,
    '--now': now,
    '--fail-on': failOn,
    '--write-back': writeBack === 'off' ? undefined : writeBack,
    '--confirm': confirm || undefined,
  }).find(([, value]) => value !== undefined);
  if (given)
    throw new SetupError(
      `${given[0]} cannot be used with --server: the watcher answers by its own catalog, policy and clock.`,
    );
}
