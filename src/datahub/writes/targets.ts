import { keyAspectOf } from '../../core/facts/aspects.ts';
import { groupBy } from '../../core/support/collections.ts';
import { entityTypeOf, isModel } from '../../core/urn/urn.ts';
import type { AspectSource, StoredEntity } from '../gms/client.ts';
import { isSoftDeleted } from '../gms/hidden-values.ts';
import type { Change, Situation, Target, Wanted, WriteKind } from './change.ts';
import { dossierChanges } from './dossier.ts';
import { GUARD_ASPECTS } from './guard.ts';
import { hostsOf, incidentChanges } from './incidents.ts';
import { linkChanges } from './link.ts';
import { propertyChanges } from './properties.ts';
import { tagChanges } from './tags.ts';

type Reconciler = [kind: WriteKind, aspects: string[], changes: (situation: Situation) => Change[]];

const ON_A_MODEL: Reconciler[] = [
  ['tags', ['status', 'globalTags'], tagChanges],
  ['properties', ['status', 'structuredProperties'], propertyChanges],
  // A run is an entity of its own. Whether one is due depends on the verdict that the properties show.
  ['runs', ['status', 'structuredProperties'], () => []],
  ['link', ['status', 'institutionalMemory'], linkChanges],
  ['dossier', ['status', 'editableMlModelProperties', 'mlModelProperties'], dossierChanges],
];

function reconcilersOf(urn: string, kinds: readonly WriteKind[]): Reconciler[] {
  const onAnother: Reconciler =
    entityTypeOf(urn) === 'incident'
      ? ['incidents', ['incidentInfo'], incidentChanges]
      : ['assetTags', ['status', 'globalTags'], tagChanges];
  return (isModel(urn) ? ON_A_MODEL : [onAnother]).filter(([kind]) => kinds.includes(kind));
}

/** Every entity, with what writes to it are compared against. One that DataHub does not have has no aspects. */
export async function readTargets(
  source: AspectSource,
  claimed: ReadonlyMap<string, Pick<Wanted, 'claims'> | undefined>,
  kinds: readonly WriteKind[],
): Promise<Target[]> {
  const found = await readAll(source, [...claimed.keys()], (urn) =>
    reconcilersOf(urn, kinds).flatMap(([kind, names]) => (kind === 'incidents' ? names : [...names, ...GUARD_ASPECTS])),
  );
  const hostOf = (urn: string): string | undefined =>
    entityTypeOf(urn) === 'incident' && isRead(urn, kinds)
      ? (hostsOf(found.get(urn))[0] ?? [...(claimed.get(urn)?.claims.values() ?? [])].flat()[0]?.asset)
      : undefined;
  const hosts = await readAll(
    source,
    [...claimed.keys()].flatMap((urn) => hostOf(urn) ?? []),
    () => ['status'],
  );
  return [...claimed.keys()].map((urn) => {
    const host = hostOf(urn);
    return {
      urn,
      aspects: found.get(urn)?.aspects ?? new Map(),
      hasLostItsAsset: host !== undefined && !hosts.has(host),
    };
  });
}

export async function readTarget(
  source: AspectSource,
  urn: string,
  wanted: Pick<Wanted, 'claims'> | undefined,
  kinds: readonly WriteKind[],
): Promise<Target> {
  const [target] = await readTargets(source, new Map([[urn, wanted]]), kinds);
  return target as Target;
}

async function readAll(
  source: AspectSource,
  urns: string[],
  aspectsOf: (urn: string) => string[],
): Promise<Map<string, StoredEntity>> {
  const batches = [...groupBy(new Set(urns), entityTypeOf)].map(async ([type, ofType]) => {
    const aspects = new Set(aspectsOf(ofType[0] ?? ''));
    return aspects.size > 0 ? source.get(type, ofType, [keyAspectOf(type), ...aspects]) : [];
  });
  return new Map((await Promise.all(batches)).flat().map((entity) => [entity.urn, entity]));
}

/**
 * Any write would bring an erased entity back to life, and so would one to an incident on it, which DataHub notes on
 * the asset. A deleted entity only has things taken off.
 */
export function isGone({ urn, aspects, hasLostItsAsset }: Target): 'erased' | 'deleted' | undefined {
  if (entityTypeOf(urn) === 'incident') return hasLostItsAsset ? 'erased' : undefined;
  if (aspects.size === 0) return 'erased';
  return isSoftDeleted({ urn, aspects }) ? 'deleted' : undefined;
}

export function changesFor(situation: Situation): Change[] {
  const { entity, wanted, settings } = situation;
  const state = isGone(entity);
  if (state === 'erased') return [];
  const possible =
    state === 'deleted' ? { ...situation, wanted: { claims: new Map(), isPartial: wanted.isPartial } } : situation;
  // A model that was not checked may be another's upstream. That adds a tag, and says nothing of its own verdict.
  const isOnlyClaimed = state === undefined && isModel(entity.urn) && wanted.isPartial && !wanted.verdict;
  return reconcilersOf(entity.urn, settings.kinds)
    .filter(([kind]) => !isOnlyClaimed || kind === 'tags')
    .flatMap(([, , changes]) => changes(possible));
}

/** Whether any kind of write that is switched on concerns the entity. */
export function isRead(urn: string, kinds: readonly WriteKind[]): boolean {
  return reconcilersOf(urn, kinds).length > 0;
}
