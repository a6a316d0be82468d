import { isRecord, sortedUnique } from '../../core/support/collections.ts';
import { entityTypeOf } from '../../core/urn/urn.ts';
import type { Gms } from '../gms/client.ts';
import { bisect, isForbidden } from '../gms/refusals.ts';
import { type Situation, type Target, proposal } from './change.ts';
import { entitiesOf, modelsOf } from './incidents.ts';
import { readTarget } from './targets.ts';

// When an incident changes, DataHub writes a summary on every entity that it names or named until then. That would bring
// an erased model back to life, so the incident is first replaced by a copy that never named it.

/** The situation of an incident that is about to be written, with no erased model left in it or in its claims. */
export async function dropErasedModels(
  gms: Gms,
  situation: Situation,
  warn: (message: string) => void,
): Promise<Situation> {
  const { entity, wanted } = situation;
  if (entityTypeOf(entity.urn) !== 'incident') return situation;
  const toName = [...wanted.claims].flatMap(([model, claims]) =>
    claims.some((claim) => claim.type === 'incident' && claim.namesModel) ? model : [],
  );
  const erased = await erasedAmong(gms, sortedUnique([...modelsOf(entity), ...toName]));
  if (erased.length === 0) return situation;
  return {
    ...situation,
    entity: await replaceWithout(gms, entity, erased, warn),
    wanted: { ...wanted, claims: new Map([...wanted.claims].filter(([model]) => !erased.includes(model))) },
  };
}

async function erasedAmong(gms: Gms, models: readonly string[]): Promise<string[]> {
  const { results, refused } = await bisect(models, isForbidden, (some) => gms.get('mlModel', some, ['mlModelKey']));
  const alive = new Set([...results.map(({ urn }) => urn), ...refused.keys()]);
  return models.filter((model) => !alive.has(model));
}

async function replaceWithout(
  gms: Gms,
  stale: Target,
  erased: readonly string[],
  warn: (message: string) => void,
): Promise<Target> {
  if (!modelsOf(stale).some((model) => erased.includes(model))) return stale;
  const read = (): Promise<Target> => readTarget(gms, stale.urn, undefined, ['incidents']);
  // A deletion takes no condition, so the copy is of the very latest version.
  const incident = await read();
  const info = incident.aspects.get('incidentInfo')?.value;
  if (!isRecord(info) || incident.hasLostItsAsset) return incident;
  try {
    await gms.erase(incident.urn);
  } catch (error) {
    if (!isForbidden(error)) throw error;
    warn(`Without DELETE_ENTITY on incidents, writing ${incident.urn} may bring back the erased ${erased.join(', ')}.`);
    return incident;
  }
  const entities = entitiesOf(incident).filter((urn) => !erased.includes(urn));
  await gms.propose([proposal('UPSERT', incident.urn, 'incidentInfo', { ...info, entities })]);
  return read();
}
