import { inflateSync } from 'node:zlib';
import type { Type } from 'avsc';
import { isUrn } from '../core/urn/urn.ts';
import { stopAvroAtEndOfBuffer } from './avro-bounds.ts';
import { HEAD_LAYOUT, KNOWN_LAYOUTS } from './layouts.ts';
import type { WriterSchemas } from './registry.ts';

stopAvroAtEndOfBuffer();

/** The mark, then the schema's id. */
const CONFLUENT = { mark: 0, bytes: 5 };
/** The mark, a byte that names the compression, then the UUID of the schema's version. */
const GLUE = { mark: 3, bytes: 18, uncompressed: 0, zlib: 5 };
/** Several times what DataHub's limit of 5 MiB for a message lets through uncompressed. */
const LARGEST_RECORD_BYTES = 32 * 2 ** 20;

export interface RecordHead {
  entityType: string;
  entityUrn: string | null;
  changeType: string;
  aspectName: string | null;
}

export interface ChangeLogRecord extends RecordHead {
  aspect: { value: Buffer } | null;
  systemMetadata: { version?: string | null } | null;
  previousAspectValue?: { value: Buffer } | null;
  previousSystemMetadata?: { version?: string | null } | null;
  created: { time: number; actor: string } | null;
}

/** The record's own fault: trying again would not help. */
export class Undecodable extends Error {}

/** Reads what a record is about, without its values and without the registry. */
export function peek(value: Buffer | null): RecordHead {
  const { body } = unframe(value);
  const head = attempt(() => HEAD_LAYOUT.decode(body).value as RecordHead | undefined);
  // Stray bytes can happen to parse, and would then be dropped as an entity type that no rule reads.
  if (!head || !/^[a-zA-Z]\w*$/.test(head.entityType) || (head.entityUrn !== null && !isUrn(head.entityUrn))) {
    throw new Undecodable('it is not a MetadataChangeLog record');
  }
  return head;
}

/** Throws `Undecodable` for bad bytes, and `RegistryUnavailable` when it cannot yet tell. */
export async function decode(
  value: Buffer,
  schemas: Pick<WriterSchemas, 'cached' | 'fetch'>,
): Promise<ChangeLogRecord> {
  const { id, body } = unframe(value);
  const asCached = id === undefined ? undefined : read(body, schemas.cached(id));
  if (asCached) return asCached;
  const served = id === undefined ? undefined : await schemas.fetch(id);
  const record = read(body, served) ?? byKnownLayout(body);
  if (record && (served || isAligned(record))) return record;
  if (served) throw new Undecodable(`it fits neither schema ${id} nor any known MetadataChangeLog layout`);
  throw new Undecodable(
    id === undefined
      ? 'it fits no known MetadataChangeLog layout; upgrade regate'
      : `the schema registry has no schema with id ${id}, and it fits no known MetadataChangeLog layout; check SCHEMA_REGISTRY_URL, or upgrade regate`,
  );
}

/** The Avro in a message, and the id of its schema if a Confluent registry has it. */
function unframe(value: Buffer | null): { body: Buffer; id?: number } {
  const isGlue = value?.[0] === GLUE.mark;
  if (!value || value.length <= (isGlue ? GLUE : CONFLUENT).bytes)
    throw new Undecodable('it has no value, or too short a one');
  if (value[0] === CONFLUENT.mark) return { body: value.subarray(CONFLUENT.bytes), id: value.readInt32BE(1) };
  if (!isGlue)
    throw new Undecodable(
      'it is not Confluent-framed Avro, nor framed by AWS Glue; check that the topic is a MetadataChangeLog',
    );

  const body = value.subarray(GLUE.bytes);
  if (value[1] === GLUE.uncompressed) return { body };
  if (value[1] !== GLUE.zlib) throw new Undecodable(`its AWS Glue compression, ${value[1]}, is not supported`);
  const inflated = attempt(() => inflateSync(body, { maxOutputLength: LARGEST_RECORD_BYTES }));
  if (inflated) return { body: inflated };
  throw new Undecodable(`its zlib data is damaged, or holds more than ${LARGEST_RECORD_BYTES / 2 ** 20} MiB`);
}

function byKnownLayout(body: Buffer): ChangeLogRecord | undefined {
  for (const type of KNOWN_LAYOUTS) {
    const record = read(body, type);
    if (record) return record;
  }
  return undefined;
}

/** A future layout can fit a known one by chance, with its fields shifted. GMS ends every record with its stamp. */
function isAligned({ systemMetadata, created }: ChangeLogRecord): boolean {
  return created !== null && isUrn(created.actor) && /^\d+$/.test(systemMetadata?.version ?? '1');
}

/** `fromBuffer` fails unless the layout uses every byte, which is what tells the layouts apart. */
function read(body: Buffer, type?: Type): ChangeLogRecord | undefined {
  const record = attempt(() => type?.fromBuffer(body) as ChangeLogRecord | undefined);
  return typeof record?.changeType === 'string' ? record : undefined;
}

function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
