import { aspectsRead, isTimeseries, keyAspectOf } from '../facts/aspects.ts';
import { type FactUpdate, MalformedAspect, type Projection, project } from '../facts/project.ts';
import type { FactEdits } from '../gate/impact/overlay.ts';
import { getOrCreate, groupBy } from '../support/collections.ts';
import { SetupError } from '../support/errors.ts';
import { type FileProposal, forEachRecord, proposalsIn } from './file-records.ts';
import type { AspectSource } from './gms.ts';
import type { JsonRecord } from './json-records.ts';
import { AspectLog } from './metadata-files.ts';
import { entityTypeOf } from './urn.ts';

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
  return { removals, updates };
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
