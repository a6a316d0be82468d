import type { Type } from 'avsc';
import { isUrn } from '../datahub/urn.ts';
import { stopAvroAtEndOfBuffer } from './avro-bounds.ts';
import { HEAD_LAYOUT, KNOWN_LAYOUTS } from './layouts.ts';
import type { WriterSchemas } from './registry.ts';

stopAvroAtEndOfBuffer();

/** A zero byte, then the schema's id. */
const FRAME_BYTES = 5;

export interface RecordHead {
  entityType: string;
  entityUrn: string | null;
  changeType: string;
  aspectName: string | null;
}

export interface ChangeLogRecord extends RecordHead {
  aspect: { value: Buffer } | null;
  systemMetadata: { version?: string | null } | null;
  created: { time: number; actor: string } | null;
}

/** The record's own fault: trying again would not help. */
export class Undecodable extends Error {}

/** Reads what a record is about, without its values and without the registry. */
export function peek(value: Buffer | null): RecordHead {
  if (!value || value.length <= FRAME_BYTES) throw new Undecodable('it has no value, or too short a one');
  if (value[0] !== 0)
    throw new Undecodable('it is not Confluent-framed Avro; check that the topic is a MetadataChangeLog');
  const head = attempt(() => HEAD_LAYOUT.decode(value, FRAME_BYTES).value as RecordHead | undefined);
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
  const id = value.readInt32BE(1);
  const body = value.subarray(FRAME_BYTES);
  // `fromBuffer` fails unless the layout uses every byte, which is what tells the layouts apart.
  const read = (type?: Type): ChangeLogRecord | undefined => {
    const record = attempt(() => type?.fromBuffer(body) as ChangeLogRecord | undefined);
    return typeof record?.changeType === 'string' ? record : undefined;
  };

  const asCached = read(schemas.cached(id));
  if (asCached) return asCached;
  const served = await schemas.fetch(id);
  if (!served) throw new Undecodable(`the schema registry has no schema with id ${id}`);
  for (const type of [served, ...KNOWN_LAYOUTS]) {
    const record = read(type);
    if (record) return record;
  }
  throw new Undecodable(`it fits neither schema ${id} nor any known MetadataChangeLog layout`);
}

function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
