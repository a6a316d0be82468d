import { aspectsRead, keyAspectOf } from '../../core/facts/aspects.ts';
import { MalformedAspect } from '../../core/facts/project.ts';
import { isRecord } from '../../core/support/collections.ts';
import { SetupError } from '../../core/support/errors.ts';
import { didYouMean, parseJson } from '../../core/support/text.ts';
import { inMilliseconds } from '../../core/support/time.ts';
import { entityTypeOf, isUrn } from '../../core/urn/urn.ts';
import type { JsonRecord } from './json-records.ts';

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

/** What a record asks for one aspect. */
export interface FileProposal {
  urn: string;
  changeType: string;
  aspectName: string;
  value: unknown;
}

/** Runs `use` on each record of a file, and names the line of one that it finds malformed. */
export function forEachRecord(path: string, records: readonly JsonRecord[], use: (record: unknown) => void): void {
  for (const record of records) {
    try {
      use(record.value);
    } catch (error) {
      if (!(error instanceof MalformedAspect)) throw error;
      throw new SetupError(`${path}:${record.line()}: ${error.message}.`);
    }
  }
}

/** A change log record has an audit stamp, which says more than when the value was last seen. */
export function dateOf(record: unknown): number | undefined {
  const { created, systemMetadata } = isRecord(record) ? record : ({} as Record<string, unknown>);
  const time = (isRecord(created) && created['time']) || (isRecord(systemMetadata) && systemMetadata['lastObserved']);
  if (!time) return undefined;
  // Taken as undated, a schema that changed after training would pass for the one before it.
  if (!Number.isSafeInteger(Number(time)) || Number.isNaN(new Date(Number(time)).getTime()))
    throw new MalformedAspect(`the record's time, ${JSON.stringify(time)}, is not a number of milliseconds`);
  return inMilliseconds(Number(time));
}

export function proposalsIn(record: unknown): FileProposal[] {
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

  const value = contentOf(record);
  if (value == null)
    throw new MalformedAspect(`${aspectName} needs its content as JSON in aspect.json or aspect.value`);
  return [{ urn, changeType, aspectName, value }];
}

/** The aspect in a record that is no snapshot. */
export function contentOf(record: unknown): unknown {
  const aspect = isRecord(record) && isRecord(record['aspect']) ? record['aspect'] : {};
  const { json, value } = aspect;
  return json ?? (typeof value === 'string' ? parseJson(value) : value);
}

function proposalsInSnapshot(snapshot: unknown): FileProposal[] {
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
