import type { Fault } from './injector.ts';

export interface Delivery {
  /** When Slack accepted it. */
  at: number;
  sender: string;
  /** When its sender logged that it had recorded it, if it ever did. */
  recordedAt?: number;
}

export interface Repetition {
  /** The last message about the cause before the duplicate. */
  original?: Delivery;
  duplicate: Delivery;
  /** The last checkpoint. Whatever Slack accepted before it has been recorded, in DataHub too. */
  quietAt: number;
}

/** A killed process is seen to end before the relay has noted its last post. */
const IN_FLIGHT_MS = 250;

/** The fault that fell between Slack's accept and the record of one of the two messages, if any did. */
export function excuseFor({ original, duplicate, quietAt }: Repetition, faults: readonly Fault[]): Fault | undefined {
  const interrupts = ({ kind, victim, from, until }: Fault, post: Delivery): boolean =>
    (victim === post.sender || kind === 'redis restart') &&
    until + IN_FLIGHT_MS >= post.at &&
    from <= (post.recordedAt ?? duplicate.at + IN_FLIGHT_MS);
  const erasesRecord = ({ kind, from, until }: Fault, post: Delivery): boolean =>
    (kind === 'redis wipe' || kind === 'redis rewind') && post.at > quietAt && until >= post.at && from <= duplicate.at;

  return faults.find(
    (fault) =>
      (original && (interrupts(fault, original) || erasesRecord(fault, original))) ||
      // A process that lost its lease in a pause posts late, and cannot record it.
      (duplicate.recordedAt === undefined && fault.victim === duplicate.sender && interrupts(fault, duplicate)),
  );
}
