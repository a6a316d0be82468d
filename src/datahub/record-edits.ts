import { type Facts, aspectsRead, isTimeseries, keyAspectOf } from '../facts/aspects.ts';
import { nodesByRunIn, withBuildsAsWrites } from '../facts/builds.ts';
import { assembleEntity } from '../facts/entity.ts';
import { type FactUpdate, MalformedAspect, type Projection, project } from '../facts/project.ts';
import type { FactEdits } from '../gate/impact/overlay.ts';
import { getOrCreate, groupBy, sortedUnique } from '../support/collections.ts';
import { SetupError } from '../support/errors.ts';
import { pairOf, siblingUpdates } from './dbt-siblings.ts';
import { type FileProposal, forEachRecord, proposalsIn } from './file-records.ts';
import { factsOf } from './gms-snapshots.ts';
import type { AspectSource } from './gms.ts';
import type { JsonRecord } from './json-records.ts';
import { AspectLog } from './metadata-files.ts';
import { entityTypeOf, isDbt } from './urn.ts';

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
  const seeded = await seed(
    log,
    read.filter(({ changeType }) => CONDITIONAL.includes(changeType)),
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
  return { removals, updates: [...kept, ...(await derivedSiblings(kept, removals, stored, projection))] };
}

/** What GMS's hook would add on seeing these updates. It also goes by what is stored. */
async function derivedSiblings(
  updates: readonly FactUpdate[],
  removals: FactEdits['removals'],
  stored: AspectSource,
  projection: Projection,
): Promise<FactUpdate[]> {
  const byHolder = groupBy(updates, ({ holder }) => holder);
  const factsAfter = async (urns: string[], names: string[]): Promise<Map<string, Facts>> => {
    const entities = await stored.get('dataset', urns, names);
    const earlier = new Map(entities.map((entity) => [entity.urn, factsOf(entity, projection)]));
    return new Map(
      urns.map((urn) => {
        const isKept = ({ slot }: FactUpdate): boolean =>
          !removals.some((each) => each.urn === urn && (each.aspect ?? slot) === slot);
        const all = [...(earlier.get(urn) ?? []).filter(isKept), ...(byHolder.get(urn) ?? [])];
        return [urn, assembleEntity(urn, new Map(all.map(({ slot, fact }) => [slot, fact]))).facts];
      }),
    );
  };
  const seen = updates.filter(
    ({ holder, slot }) => slot === 'upstreamLineage' || (slot === 'subTypes' && isDbt(holder)),
  );
  const tables = await factsAfter(sortedUnique(seen.map(({ holder }) => holder)), ['upstreamLineage', 'subTypes']);
  const pairs = [...tables].map(([urn, facts]) => pairOf(urn, facts));
  const paired = await factsAfter(sortedUnique(pairs.flatMap((pair) => pair ?? [])), ['datasetKey', 'siblings']);
  return siblingUpdates(pairs, (urn) => paired.get(urn) ?? {});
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
