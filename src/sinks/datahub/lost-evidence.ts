import { entityTypeOf, isModel, tableOrSelf } from '../../datahub/urn.ts';
import type { ModelReport } from '../../gate/report.ts';
import { mayMissModels } from '../../mirror/hidden.ts';
import type { State } from '../../mirror/state.ts';
import { allModels, readVerdicts } from '../../mirror/verdicts.ts';
import type { Target, Wanted } from './change.ts';
import { hostsOf, isActive, modelCountOf, namedIn } from './incidents.ts';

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
  if (entityTypeOf(entity.urn) !== 'incident') return mayBeClaimedUnseen(state, entity.urn, claims.size > 0);
  const known = state.key('writes', 'known-incidents');
  if (claims.size > 0 || !isActive(entity)) {
    await state.run([[claims.size > 0 ? 'SADD' : 'SREM', known, entity.urn]]);
    return false;
  }
  const [isKnown] = await state.run<[number]>([['SISMEMBER', known, entity.urn]]);
  if (isKnown) return false;
  if (await mayMissModels(state)) return true;
  const models = await allModels(state);
  const named = models.filter(namedIn(entity));
  const verdicts = await readVerdicts(state, named.length < modelCountOf(entity, state.name) ? models : named);
  return mayBeUnchecked(
    entity,
    verdicts.flatMap(({ report }) => report ?? []),
  );
}

/** An asset that no model has claimed in this state may bear the tag of a model that the token may not list. */
async function mayBeClaimedUnseen(state: State, asset: string, isClaimed: boolean): Promise<boolean> {
  const known = state.key('writes', 'known-assets');
  const [isKnown] = await state.run<[number]>([[isClaimed ? 'SADD' : 'SISMEMBER', known, asset]]);
  return !isClaimed && !isKnown && mayMissModels(state);
}
