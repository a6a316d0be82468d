import { nameOf } from '../urn/urn.ts';
import { lookupUrn } from './lookups.ts';

const FILE_ENDINGS = new Set('parquet pq csv tsv json jsonl orc avro feather gz zip snappy'.split(' '));

/** The parts of a table's or file's name in lower case, without quotes. */
export function partsOfName(name: string): string[] {
  return name
    .toLowerCase()
    .replace(/["`[\]]/g, '')
    .split(/[./\\]/)
    .map((part) => part.trim())
    .filter(Boolean);
}

/** The last part of a name, without a file's ending. */
export function stemOfName(name: string): string {
  const parts = partsOfName(name);
  return parts.findLast((part) => !FILE_ENDINGS.has(part)) ?? parts.at(-1) ?? '';
}

/**
 * The lookup whose `namesakes` are the datasets with this stem. Reading it subscribes a model to tables that get such a
 * name later. It may still list a dataset that has been erased.
 */
export function nameLookup(name: string): string {
  return lookupUrn('table-name', stemOfName(name));
}

export function nameLookupOf(dataset: string): string {
  return nameLookup(nameOf(dataset));
}
