import type { WholeGroups } from '../core/cause/draft-waivers.ts';
import { evaluateModel } from '../core/gate/evaluate.ts';
import { type NamedModels, findAmong, findModel, findModels } from '../core/gate/find-model.ts';
import type { Gating } from '../core/gate/obstacles.ts';
import type { ModelReport } from '../core/gate/report.ts';
import { chunks } from '../core/support/collections.ts';
import { SetupError } from '../core/support/errors.ts';
import { LogPosition } from '../store/log-position.ts';
import type { State } from '../store/state.ts';
import { allModels, readVerdicts } from '../store/verdicts.ts';

/** The watcher's reports on all models in scope, or on those named. A named one that has none is gated now. */
export async function currentReports(
  state: State,
  names: readonly string[] | 'all',
  open?: () => Promise<Gating>,
): Promise<{ reports: ModelReport[]; groups: WholeGroups }> {
  if (names.length === 0) throw new SetupError('Name at least one model.');
  if (names === 'all' && (await new LogPosition(state).isFirstLoadRunning()))
    throw new SetupError('The watcher has not yet checked every model; try again once it has.');

  const known = await allModels(state);
  let gating: Gating | undefined;
  const named: NamedModels[] = [];
  for (const name of names === 'all' ? [] : names) {
    const version = findAmong(known, name);
    gating ??= version ? undefined : await open?.();
    if (!version && !gating) throw new SetupError(`There is no model ${name}.`);
    named.push(version ? { versions: [version] } : await findModels(gating as Gating, known, name));
  }
  const models = names === 'all' ? known : [...new Set(named.flatMap(({ versions }) => versions))];
  const reports: ModelReport[] = [];
  for (const some of chunks(models, 100)) {
    for (const { model, report } of await readVerdicts(state, some)) {
      if (report) reports.push(report);
      else if (names !== 'all') reports.push(await gateNow(model, (gating ??= await open?.())));
    }
  }
  return { reports, groups: names === 'all' ? names : named.flatMap(({ group }) => group ?? []) };
}

async function gateNow(model: string, gating?: Gating): Promise<ModelReport> {
  if (gating) {
    const { catalog, policy } = gating;
    const now = Date.now();
    const urn = await findModel(gating, [model], model);
    const { report } = await evaluateModel(catalog, urn, { policy, clock: { now, dataAsOf: now }, ignoreScope: true });
    if (report) return report;
  }
  throw new SetupError(`The watcher has no verdict on ${model}, which is out of scope or not yet checked.`);
}
