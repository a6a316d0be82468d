import { aspectsRead, isTimeseries, keyAspectOf } from '../../core/facts/aspects.ts';
import { nodesByRunIn, withBuildsAsWrites } from '../../core/facts/builds.ts';
import { assembleEntity } from '../../core/facts/entity.ts';
import { type FactUpdate, MalformedAspect, type Projection, project } from '../../core/facts/project.ts';
import { getOrCreate, groupBy } from '../../core/support/collections.ts';
import { SetupError } from '../../core/support/errors.ts';
import { entityTypeOf, isDbt } from '../../core/urn/urn.ts';
import { PAIRING_ASPECTS, type SiblingHook } from '../../datahub/files/dbt-siblings.ts';
import type { JsonRecord } from '../../datahub/files/json-records.ts';
import { AspectLog } from '../../datahub/files/metadata-files.ts';
import { type FileProposal, forEachRecord, proposalsIn } from '../../datahub/files/records.ts';
import type { AspectSource } from '../../datahub/gms/client.ts';
import { factsOf } from '../../datahub/gms/snapshots.ts';
import type { FactEdits } from './overlay.ts';

/** What these do depends on what is stored. */
const CONDITIONAL = ['PATCH', 'CREATE', 'CREATE_ENTITY'];

/** What ingesting some records would do to the facts. `stored` is asked for the aspects that they patch. */
export async function editsOfRecords(
  path: string,
  records: readonly JsonRecord[],
  stored: AspectSource,
  projection: Projection,
): Promise<FactEdits> {
  const proposals: FileProposal[] = [];
  forEachRecord(path, records, (record) => proposals.push(...proposalsIn(record)));
  const read = proposals.filter(({ urn, aspectName }) => aspectsRead(entityTypeOf(urn)).includes(aspectName));

  const log = new AspectLog(projection);
  // Whether a dbt node is a source with a table depends on two aspects, of which the records may have only one.
  const pairing = read
    .filter(({ urn, aspectName }) => isDbt(urn) && PAIRING_ASPECTS.includes(aspectName))
    .flatMap((proposal) => PAIRING_ASPECTS.map((aspectName) => ({ ...proposal, aspectName })));
  const seeded = await seed(
    log,
    [...read.filter(({ changeType }) => CONDITIONAL.includes(changeType)), ...pairing],
    stored,
  );
  forEachRecord(path, records, (record) => log.apply(record));

  const removals: FactEdits['removals'] = [];
  const written = new Map<string, Set<string>>();
  const points = new Map<string, FactUpdate[]>();
  for (const { urn, changeType, aspectName, value } of proposals) {
    const keyAspect = keyAspectOf(entityTypeOf(urn));
    if (!aspectsRead(entityTypeOf(urn)).includes(keyAspect)) continue;
    if (changeType === 'DELETE') {
      removals.push({ urn, aspect: aspectName === keyAspect ? undefined : aspectName });
      if (aspectName === keyAspect || isTimeseries(aspectName)) points.delete(urn);
    } else if (changeType !== 'CREATE_ENTITY' || !seeded.has(urn) || removals.some((each) => each.urn === urn)) {
      const aspects = getOrCreate(written, urn, () => new Set([keyAspect]));
      if (isTimeseries(aspectName))
        getOrCreate(points, urn, () => []).push(...project(urn, aspectName, value, projection));
      else aspects.add(aspectName);
    }
  }

  const updates = [...points.values()].flat();
  for (const [urn, names] of written) {
    const [entity] = await log.get(entityTypeOf(urn), [urn], [...names]);
    for (const [name, { value }] of entity?.aspects ?? []) {
      try {
        updates.push(...project(urn, name, value, projection));
      } catch (error) {
        throw error instanceof MalformedAspect
          ? new SetupError(`${path}: the patches for ${urn} leave ${error.message}.`)
          : error;
      }
    }
  }
  // A run that only builds dbt nodes changes nothing but the time of their last write.
  const builds = nodesByRunIn(updates);
  for (const { holder, edges } of updates) if (edges.length > 0) builds.delete(holder);
  const kept = withBuildsAsWrites(updates).filter(({ holder }) => !builds.has(holder));
  return {
    removals,
    updates: [...kept, ...(await derivedSiblings(log.siblingHook, { removals, updates: kept }, stored, projection))],
  };
}

/** The siblings that GMS would derive, beyond those that are stored or edited. */
async function derivedSiblings(
  hook: SiblingHook,
  { removals, updates }: FactEdits,
  stored: AspectSource,
  projection: Projection,
): Promise<FactUpdate[]> {
  const isKept = ({ holder, slot }: FactUpdate): boolean =>
    !removals.some(({ urn, aspect = slot }) => urn === holder && aspect === slot);
  const entities = await stored.get('dataset', hook.datasets, ['datasetKey', 'siblings']);
  const earlier = entities.flatMap((entity) => factsOf(entity, projection)).filter(isKept);
  const byHolder = groupBy([...earlier, ...updates], ({ holder }) => holder);
  return hook.updates(
    (urn) => assembleEntity(urn, new Map(byHolder.get(urn)?.map(({ slot, fact }) => [slot, fact]))).facts,
  );
}

/** Returns the URNs that are stored. */
async function seed(log: AspectLog, proposals: readonly FileProposal[], stored: AspectSource): Promise<Set<string>> {
  const found = new Set<string>();
  for (const [type, ofType] of groupBy(proposals, ({ urn }) => entityTypeOf(urn))) {
    const names = new Set([
      keyAspectOf(type),
      ...ofType.map(({ aspectName }) => aspectName).filter((name) => !isTimeseries(name)),
    ]);
    for (const { urn, aspects } of await stored.get(type, [...new Set(ofType.map((each) => each.urn))], [...names])) {
      found.add(urn);
      for (const [aspectName, { value }] of aspects) {
        try {
          // A patch is made in place.
          log.apply({ entityUrn: urn, aspectName, aspect: { json: structuredClone(value) } });
        } catch (error) {
          throw error instanceof MalformedAspect
            ? new SetupError(`What is stored for ${urn} cannot be patched: ${error.message}.`)
            : error;
        }
      }
    }
  }
  return found;
}
