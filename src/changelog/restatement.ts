import type { ChangeLogRecord } from './decode.ts';

/** The large aspects that each ingestion writes again. Each gives one fact, and no audit stamp goes into it. */
export const STAMPED_ASPECTS: readonly string[] = [
  'schemaMetadata',
  'editableSchemaMetadata',
  'upstreamLineage',
  'dataJobInputOutput',
  'ownership',
  'glossaryTerms',
];

/** Inside a JSON string the closing quote would be escaped, so this matches no text from the catalog. */
const STAMP_TIME = Buffer.from('"time":');

/** The version of the aspect that a record only repeats, with at most new audit stamps. Such a record need not be parsed. */
export function versionRestatedBy(record: ChangeLogRecord): string | undefined {
  const { changeType, aspectName, aspect, previousAspectValue: previous } = record;
  if (!aspect || aspect.value.length !== previous?.value.length || !STAMPED_ASPECTS.includes(aspectName ?? ''))
    return undefined;
  const version = record.previousSystemMetadata?.version ?? undefined;
  const step = Number(record.systemMetadata?.version ?? NaN) - Number(version);
  // A rollback shows the restored value on both sides although the data changed. It is an UPSERT with equal versions.
  if (step !== (changeType === 'RESTATE' ? 0 : 1)) return undefined;
  return differOnlyInTimes(aspect.value, previous.value) ? version : undefined;
}

/** Both are of one length. */
function differOnlyInTimes(a: Buffer, b: Buffer): boolean {
  for (let from = 0; ;) {
    const stamp = a.indexOf(STAMP_TIME, from);
    const to = stamp < 0 ? a.length : stamp + STAMP_TIME.length;
    if (a.compare(b, from, to, from, to) !== 0) return false;
    if (stamp < 0) return true;
    for (from = to; isDigit(a[from]) && isDigit(b[from]);) from++;
  }
}

function isDigit(byte = 0): boolean {
  return byte >= 0x30 && byte <= 0x39;
}
