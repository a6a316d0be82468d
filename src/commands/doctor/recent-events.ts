import { type ChangeLogRecord, Undecodable } from '../../changelog/decode.ts';
import { plural } from '../../core/support/text.ts';
import { shortName } from '../../core/urn/urn.ts';
import { type Outcome, failure, warning } from './checklist.ts';

/** How many events are read from the end of a partition, and from how many partitions. */
export const SAMPLE = { events: 10, partitions: 3 };

/** Says how well the latest events of a topic decode. `how` ends the first sentence. */
export async function describeEvents(
  topic: string,
  decoders: readonly (() => ChangeLogRecord | Promise<ChangeLogRecord>)[],
  how = '',
): Promise<string | Outcome> {
  if (decoders.length === 0)
    return warning(`${topic} holds no event to decode; change something in DataHub, and try again.`);
  const records: ChangeLogRecord[] = [];
  let reason = '';
  for (const decode of decoders) {
    try {
      records.push(await decode());
    } catch (error) {
      if (!(error instanceof Undecodable)) throw error;
      reason = error.message;
    }
  }

  const newest = records.toSorted((a, b) => (a.created?.time ?? 0) - (b.created?.time ?? 0)).at(-1);
  if (!newest) return failure(`No recent event of ${topic} can be decoded: ${reason}.`);
  const unread = decoders.length - records.length;
  if (unread > 0) {
    return warning(
      `Of ${decoders.length} recent events of ${topic}, ${unread} cannot be decoded (${reason}). The watcher sets such events aside and asks GMS; find out what else writes to the topic.`,
    );
  }
  const time = new Date(newest.created?.time ?? NaN).toJSON() as string | null;
  const subject = newest.entityUrn ? shortName(newest.entityUrn) : newest.entityType;
  return `Decoded ${plural(records.length, 'recent event')} of ${topic}${how}. The newest is ${newest.aspectName ?? newest.changeType} of ${subject}${time ? `, at ${time}` : ''}.`;
}
