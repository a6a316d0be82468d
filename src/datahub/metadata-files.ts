import { aspectsRead, isTimeseries, keyAspectOf } from '../facts/aspects.ts';
import { FactStore } from '../facts/fact-store.ts';
import { type FactUpdate, MalformedAspect, type Projection, dated, project } from '../facts/project.ts';
import { getOrCreate, isRecord } from '../support/collections.ts';
import { SetupError } from '../support/errors.ts';
import { readTextFile } from '../support/text-file.ts';
import { didYouMean, parseJson } from '../support/text.ts';
import { inMilliseconds } from '../support/time.ts';
import { FileBaselines } from './file-baselines.ts';
import { applyPatch } from './file-patch.ts';
import { forEachRecord } from './file-records.ts';
import type { AspectSource, StoredEntity } from './gms.ts';
import { parseJsonRecords } from './json-records.ts';
import { entityTypeOf, isUrn } from './urn.ts';

const CHANGE_TYPES = ['UPSERT', 'CREATE', 'CREATE_ENTITY', 'UPDATE', 'DELETE', 'PATCH', 'RESTATE'];

/** Snapshots name an aspect by its record, and these records lack the start of their aspect's name. */
const MODEL_CARD_RECORDS = [
  'TrainingData',
  'EvaluationData',
  'Metrics',
  'QuantitativeAnalyses',
  'EthicalConsiderations',
  'CaveatsAndRecommendations',
];

interface Proposal {
  urn: string;
  changeType: string;
  aspectName: string;
  value: unknown;
}

interface HeldAspect {
  value: unknown;
  recordedAt?: number;
  /** Absent after a patch: a table's lineage may come as thousands, and only the last result is projected. */
  updates?: FactUpdate[];
}

/** Reads DataHub metadata files, in order, into a catalog. */
export async function readMetadataFiles(paths: readonly string[], projection: Projection): Promise<FactStore> {
  return (await readAspects(paths, projection)).toFacts();
}

export async function readAspects(paths: readonly string[], projection: Projection): Promise<AspectLog> {
  const aspects = new AspectLog(projection);
  for (const path of paths)
    forEachRecord(path, parseJsonRecords(path, await readTextFile(path)), (record) => aspects.apply(record));
  return aspects;
}

/** The aspects that a run of records leaves behind. Patches need the aspects themselves, not just their facts. */
export class AspectLog implements AspectSource {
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
    for (const [urn, aspects] of this.#entities) {
      for (const [name, held] of aspects) {
        try {
          const all = held.flatMap(({ value, updates, recordedAt }) =>
            dated(updates ?? project(urn, name, value, this.#projection), recordedAt),
          );
          for (const update of all) store.put(update);
        } catch (error) {
          throw error instanceof MalformedAspect
            ? new SetupError(`The patches for ${urn} leave ${error.message}.`)
            : error;
        }
      }
    }
    return store;
  }

  #propose({ urn, changeType, aspectName, value }: Proposal, recordedAt?: number): void {
    const type = entityTypeOf(urn);
    const keyAspect = keyAspectOf(type);
    if (changeType === 'DELETE') {
      if (aspectName === keyAspect) this.#entities.delete(urn);
      else this.#entities.get(urn)?.delete(aspectName);
      return;
    }
    if (aspectsRead(type).length === 0 || (changeType === 'CREATE_ENTITY' && this.#entities.has(urn))) return;

    const aspects = getOrCreate(this.#entities, urn, () => new Map([[keyAspect, [{ value: {} }]]]));
    if (!aspectsRead(type).includes(aspectName) || (changeType === 'CREATE' && aspects.has(aspectName))) return;
    const content = changeType === 'PATCH' ? applyPatch(aspects.get(aspectName)?.[0]?.value, value) : value;
    // Projected now, while an error can still name its line.
    const isDeferred = changeType === 'PATCH' && !FileBaselines.follows(aspectName);
    const updates = isDeferred ? undefined : project(urn, aspectName, content, this.#projection);
    for (const update of dated(updates ?? [], recordedAt)) this.#baselines.note(update);
    const next = { value: content, updates, recordedAt };
    if (isTimeseries(aspectName)) getOrCreate(aspects, aspectName, () => []).push(next);
    else aspects.set(aspectName, [next]);
  }
}

/** A change log record has an audit stamp, which says more than when the value was last seen. */
function dateOf(record: unknown): number | undefined {
  const { created, systemMetadata } = isRecord(record) ? record : ({} as Record<string, unknown>);
  const time = (isRecord(created) && created['time']) || (isRecord(systemMetadata) && systemMetadata['lastObserved']);
  if (!time) return undefined;
  // Taken as undated, a schema that changed after training would pass for the one before it.
  if (!Number.isSafeInteger(Number(time)) || Number.isNaN(new Date(Number(time)).getTime()))
    throw new MalformedAspect(`the record's time, ${JSON.stringify(time)}, is not a number of milliseconds`);
  return inMilliseconds(Number(time));
}

export function proposalsIn(record: unknown): Proposal[] {
  if (isRecord(record) && isRecord(record['proposedSnapshot'])) {
    return Object.values(record['proposedSnapshot']).flatMap(proposalsInSnapshot);
  }
  if (!isRecord(record) || !('entityUrn' in record)) {
    throw new MalformedAspect('not a DataHub metadata record: expected entityUrn or proposedSnapshot');
  }

  const urn = requireUrn(record['entityUrn']);
  const written = record['changeType'] ?? 'UPSERT';
  const changeType = typeof written === 'string' ? written.trim().toUpperCase() : JSON.stringify(written);
  if (!CHANGE_TYPES.includes(changeType)) {
    throw new MalformedAspect(`unknown changeType ${changeType}${didYouMean(changeType, CHANGE_TYPES)}`);
  }
  const name = record['aspectName'] ?? (changeType === 'DELETE' ? keyAspectOf(entityTypeOf(urn)) : undefined);
  if (typeof name !== 'string') throw new MalformedAspect('the record has no aspectName');
  const aspectName = knownSpelling(urn, name);
  if (changeType === 'DELETE' || !aspectsRead(entityTypeOf(urn)).includes(aspectName)) {
    return [{ urn, changeType, aspectName, value: undefined }];
  }

  const { json, value: text } = isRecord(record['aspect']) ? record['aspect'] : ({} as Record<string, unknown>);
  const value = json ?? (typeof text === 'string' ? parseJson(text) : text);
  if (value == null)
    throw new MalformedAspect(`${aspectName} needs its content as JSON in aspect.json or aspect.value`);
  return [{ urn, changeType, aspectName, value }];
}

function proposalsInSnapshot(snapshot: unknown): Proposal[] {
  if (!isRecord(snapshot) || !Array.isArray(snapshot['aspects'])) {
    throw new MalformedAspect('a snapshot needs a urn and a list of aspects');
  }
  const urn = requireUrn(snapshot['urn']);
  const aspects = snapshot['aspects'].flatMap((union: unknown) => (isRecord(union) ? Object.entries(union) : []));
  return [[keyAspectOf(entityTypeOf(urn)), {}] as const, ...aspects].map(([recordName, value]) => {
    const name = recordName.slice(recordName.lastIndexOf('.') + 1);
    return {
      urn,
      changeType: 'UPSERT',
      aspectName: knownSpelling(urn, MODEL_CARD_RECORDS.includes(name) ? `mlModel${name}` : name),
      value,
    };
  });
}

/** Unknown aspects are skipped, so one in the wrong letter case must not be mistaken for unknown. */
function knownSpelling(urn: string, name: string): string {
  const wanted = name.trim().toLowerCase();
  return aspectsRead(entityTypeOf(urn)).find((known) => known.toLowerCase() === wanted) ?? name;
}

function requireUrn(value: unknown): string {
  if (typeof value === 'string' && isUrn(value) && value === value.trim()) return value;
  throw new MalformedAspect(`${JSON.stringify(value)} is not a URN`);
}
