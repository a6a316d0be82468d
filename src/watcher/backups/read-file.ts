import { createReadStream } from 'node:fs';
import { getBOMEncoding } from '@exodus/bytes/encoding.js';
import type { z } from 'zod';
import { isRecord } from '../../core/support/collections.ts';
import { SetupError } from '../../core/support/errors.ts';
import { parseJson, plural } from '../../core/support/text.ts';
import type { CatalogIdentity } from '../../datahub/gms/identity.ts';
import { compareIds } from '../../store/logs.ts';
import { cannotRead } from '../../util/text-file.ts';
import { Checksum } from './checksum.ts';
import {
  FORMAT_NAME,
  FORMAT_VERSION,
  RECORDS,
  type RecordType,
  type StateRecord,
  header,
  origin,
  trailer,
} from './format.ts';

const MAX_LINE = 64 * 2 ** 20;

/** The bytes of a file, or of standard input for `-`. */
export async function* bytesOf(path: string): AsyncGenerator<Buffer> {
  try {
    yield* (path === '-' ? process.stdin : createReadStream(path)) as AsyncIterable<Buffer>;
  } catch (error) {
    throw cannotRead(path, error);
  }
}

export function shownAs(path: string): string {
  return path === '-' ? 'standard input' : path;
}

/** The records of an export. Damage may show only at the end, so nothing may be changed before that is reached. */
export async function* readStateFile(
  name: string,
  bytes: AsyncIterable<Buffer>,
  onCatalog?: (catalog: CatalogIdentity) => void,
): AsyncGenerator<StateRecord> {
  const checksum = new Checksum();
  const lastIds = new Map<RecordType, string>();
  let part: 'header' | 'records' | 'end' = 'header';
  let [lineNumber, records] = [0, 0];

  const refusal = (problem: string): SetupError => new SetupError(`${name}:${lineNumber}: ${problem}.`);
  const checked = <T>(schema: z.ZodType<T>, value: unknown, what: string): T => {
    const result = schema.safeParse(value);
    if (result.success) return result.data;
    const [issue] = result.error.issues;
    throw refusal(`${what} is damaged at ${issue?.path.join('.')}: ${issue?.message.replace('Invalid input: ', '')}`);
  };

  for await (const untrimmed of linesOf(name, bytes)) {
    lineNumber++;
    const line = untrimmed.trim();
    if (line === '') continue;
    const value = parseJson(line);
    if (part === 'end') throw refusal('there is more after the end record; give each export a file of its own');

    if (part === 'header') {
      if (!isRecord(value) || value['format'] !== FORMAT_NAME)
        throw refusal(
          `not a file from regate export, which has one record a line and begins {"format":"${FORMAT_NAME}"`,
        );
      const { version } = checked(header, value, 'the header');
      if (version > FORMAT_VERSION)
        throw refusal(
          `the file is in version ${version}, and this release reads up to ${FORMAT_VERSION}; upgrade regate`,
        );
      const { catalog } = checked(origin, value, 'the header');
      if (catalog) onCatalog?.(catalog);
      part = 'records';
    } else if (!isRecord(value)) {
      throw refusal('not a whole JSON object; the file is damaged or cut short');
    } else if (value['type'] === 'end') {
      const end = checked(trailer, value, 'the end record');
      if (end.records !== records)
        throw refusal(`the file holds ${plural(records, 'record')} and its end record counts ${end.records}`);
      if (end.sha256 !== undefined && end.sha256 !== checksum.digest())
        throw refusal('the file has changed since it was exported; if that was meant, take sha256 out of this line');
      part = 'end';
      continue;
    } else {
      const type = Object.keys(RECORDS).find((each) => each === value['type']) as RecordType | undefined;
      if (!type) throw refusal(`the type of a record must be one of ${Object.keys(RECORDS).join(', ')}`);
      const record = checked<StateRecord>(RECORDS[type], value, `the ${type} record`);
      if ('id' in record) {
        const last = lastIds.get(type);
        if (last && compareIds(last, record.id) >= 0)
          throw refusal(`the ${type} ${record.id} comes after ${last}, and ids must rise`);
        lastIds.set(type, record.id);
      }
      records++;
      yield record;
    }
    try {
      checksum.add(value);
    } catch {
      throw refusal('the record is nested too deeply');
    }
  }
  if (part === 'header') throw new SetupError(`${name} is empty.`);
  if (part === 'records') throw refusal('the file stops here without its end record, so it was cut short');
}

/** In UTF-8, or the encoding that a byte order mark names. Not by `readline`, which also breaks at a U+2028 in a name. */
async function* linesOf(name: string, bytes: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let unfinished = '';
  for await (const chunk of bytes) {
    decoder ??= new TextDecoder(getBOMEncoding(chunk) ?? 'utf-8');
    const [first, ...others] = decoder.decode(chunk, { stream: true }).split('\n');
    const lines = [unfinished + first, ...others];
    unfinished = lines.pop() ?? '';
    yield* lines;
    if (unfinished.length > MAX_LINE) throw new SetupError(`${name} has a line of over 64 MiB, so it is no export.`);
  }
  unfinished += decoder?.decode() ?? '';
  if (unfinished !== '') yield unfinished;
}
