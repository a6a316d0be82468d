import type { ModelReport } from '../../core/gate/report.ts';
import { entityTypeOf, isModel, tableOrSelf } from '../../core/urn/urn.ts';
import type { Target, Wanted } from '../../datahub/writes/change.ts';
import { hostsOf, isActive, modelCountOf, namedIn } from '../../datahub/writes/incidents.ts';
import { setClaimedBefore, wasClaimedBefore } from '../../store/claims.ts';
import { mayMissModels } from '../../store/hidden.ts';
import type { State } from '../../store/state.ts';
import { allModels, readVerdicts } from '../../store/verdicts.ts';

// An incident's path is not remembered by a check, nor by the watcher after a wipe. Lost evidence must still resolve nothing.

/** A gap at or below its asset, or a missing link of one of its models, may be what hides the finding. */
export function mayBeUnchecked(incident: Target, reports: readonly ModelReport[]): boolean {
  const hosts = hostsOf(incident);
  const isNamed = namedIn(incident);
  const hides = ({ urn, gaps, upstreamDatasets }: ModelReport): boolean =>
    gaps.some(
      ({ rule, waived, columns, subject }) =>
        !waived &&
        (hosts.includes(tableOrSelf(subject)) ||
          (rule === 'lineage' && isNamed(urn)) ||
          (columns !== undefined && hosts.some((host) => upstreamDatasets.includes(host)))),
    );
  return hosts.length > 0 && reports.some(hides);
}

/** Whether an open incident or an asset's tag from before this state began must stay, although no model claims it. */
export async function isInheritedUnchecked(state: State, entity: Target, { claims }: Wanted): Promise<boolean> {
  if (isModel(entity.urn)) return false;
  const isIncident = entityTypeOf(entity.urn) === 'incident';
  if (claims.size > 0 || (isIncident && !isActive(entity))) {
    await setClaimedBefore(state, [entity.urn], claims.size > 0);
    return false;
  }
  if (await wasClaimedBefore(state, entity.urn)) return false;
  // It may be that of a model that the token may not list.
  if (await mayMissModels(state)) return true;
  if (!isIncident) return false;
  const models = await allModels(state);
  const named = models.filter(namedIn(entity));
  const verdicts = await readVerdicts(state, named.length < modelCountOf(entity, state.name) ? models : named);
  return mayBeUnchecked(
    entity,
    verdicts.flatMap(({ report }) => report ?? []),
  );
}
