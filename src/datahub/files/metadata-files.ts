import { aspectsRead, isTimeseries, keyAspectOf } from '../../core/facts/aspects.ts';
import { withBuildsAsWrites } from '../../core/facts/builds.ts';
import { formerUpstreamsIn, isEmptyLineage } from '../../core/facts/emptied-lineage.ts';
import { FactStore } from '../../core/facts/fact-store.ts';
import { type FactUpdate, MalformedAspect, type Projection, dated, project } from '../../core/facts/project.ts';
import { getOrCreate } from '../../core/support/collections.ts';
import { SetupError } from '../../core/support/errors.ts';
import { entityTypeOf, isDataset } from '../../core/urn/urn.ts';
import { readTextFile } from '../../util/text-file.ts';
import type { AspectSource, StoredEntity } from '../gms/client.ts';
import { otherFieldPaths } from '../gms/respelled-columns.ts';
import { FileBaselines } from './baselines.ts';
import { SiblingHook } from './dbt-siblings.ts';
import { parseJsonRecords } from './json-records.ts';
import { applyPatch } from './patch.ts';
import { type FileProposal, dateOf, forEachRecord, proposalsIn } from './records.ts';

interface HeldAspect {
  value: unknown;
  recordedAt?: number;
  /** Absent after a patch: a table's lineage may come as thousands, and only the last result is projected. */
  updates?: FactUpdate[];
  /** Of a lineage that a record emptied: what it named before. */
  former?: FactUpdate;
}

/** Reads DataHub metadata files, in order. */
export async function readAspects(paths: readonly string[], projection: Projection): Promise<AspectLog> {
  const aspects = new AspectLog(projection);
  for (const path of paths)
    forEachRecord(path, parseJsonRecords(path, await readTextFile(path)), (record) => aspects.apply(record));
  return aspects;
}

/** The aspects that a run of records leaves behind. Patches need the aspects themselves, not just their facts. */
export class AspectLog implements AspectSource {
  readonly siblingHook = new SiblingHook();
  readonly #projection: Projection;
  readonly #entities = new Map<string, Map<string, HeldAspect[]>>();
  readonly #baselines = new FileBaselines();

  constructor(projection: Projection) {
    this.#projection = projection;
  }

  apply(record: unknown): void {
    for (const proposal of proposalsIn(record)) this.#propose(proposal, dateOf(record));
  }

  get(_type: string, urns: readonly string[], names: readonly string[]): Promise<StoredEntity[]> {
    const entities = urns.map((urn) => {
      const held = [...(this.#entities.get(urn) ?? [])].filter(([name]) => names.includes(name));
      return { urn, aspects: new Map(held.map(([name, [aspect]]) => [name, { value: aspect?.value }])) };
    });
    return Promise.resolve(entities.filter(({ aspects }) => aspects.size > 0));
  }

  toFacts(): FactStore {
    const store = new FactStore(this.#baselines);
    const all: FactUpdate[] = [];
    for (const [urn, aspects] of this.#entities) {
      for (const [name, held] of aspects) {
        try {
          for (const { value, updates, recordedAt, former } of held)
            all.push(
              ...dated(updates ?? project(urn, name, value, this.#projection), recordedAt),
              ...(former ? [former] : []),
            );
        } catch (error) {
          throw error instanceof MalformedAspect
            ? new SetupError(`The patches for ${urn} leave ${error.message}.`)
            : error;
        }
      }
    }
    for (const update of withBuildsAsWrites(all)) store.put(update);
    for (const update of this.siblingHook.updates((urn) => store.entity(urn).facts)) store.put(update);
    for (const dataset of store.datasets()) {
      const paths = [...store.entity(dataset).columnFacts.keys()];
      if (paths.length > 0) store.put(otherFieldPaths(dataset, paths));
    }
    return store;
  }

  #propose({ urn, changeType, aspectName, value }: FileProposal, recordedAt?: number): void {
    const type = entityTypeOf(urn);
    const keyAspect = keyAspectOf(type);
    if (changeType === 'DELETE') {
      if (aspectName === keyAspect) this.#entities.delete(urn);
      else this.#entities.get(urn)?.delete(aspectName);
      return this.#runHook(urn, aspectName);
    }
    if (aspectsRead(type).length === 0 || (changeType === 'CREATE_ENTITY' && this.#entities.has(urn))) return;

    const aspects = getOrCreate(this.#entities, urn, () => new Map([[keyAspect, [{ value: {} }]]]));
    if (!aspectsRead(type).includes(aspectName) || (changeType === 'CREATE' && aspects.has(aspectName))) return;
    const content = changeType === 'PATCH' ? applyPatch(aspects.get(aspectName)?.[0]?.value, value) : value;
    // Projected now, while an error can still name its line.
    const isDeferred = changeType === 'PATCH' && !FileBaselines.follows(aspectName);
    const updates = isDeferred ? undefined : project(urn, aspectName, content, this.#projection);
    for (const update of dated(updates ?? [], recordedAt)) this.#baselines.note(update);
    const former = updates?.some(isEmptyLineage) ? this.#formerIn(urn, aspectName) : undefined;
    const next = { value: content, updates, recordedAt, former };
    if (isTimeseries(aspectName)) getOrCreate(aspects, aspectName, () => []).push(next);
    else aspects.set(aspectName, [next]);
    this.#runHook(urn, aspectName);
  }

  #formerIn(urn: string, aspectName: string): FactUpdate | undefined {
    const [held] = this.#entities.get(urn)?.get(aspectName) ?? [];
    const [before] = held ? (held.updates ?? project(urn, aspectName, held.value, this.#projection)) : [];
    return (before && formerUpstreamsIn(before)) ?? held?.former;
  }

  #runHook(urn: string, aspectName: string): void {
    if (isDataset(urn))
      this.siblingHook.note(urn, aspectName, (name) => this.#entities.get(urn)?.get(name)?.[0]?.value);
  }
}
