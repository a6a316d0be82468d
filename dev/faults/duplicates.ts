import type { Fault } from './injector.ts';
import { isLoss } from './plan.ts';

export interface Delivery {
  /** When Slack accepted it, or else when it was begun. */
  at: number;
  sender: string;
  /** When its sender logged that it had recorded it, or went on to the next. */
  recordedAt?: number;
}

/** A process can be seen to end just before its last post is noted. */
const IN_FLIGHT_MS = 250;
const SENDING = 'Sending a Slack message.';
export const SENT = 'Sent a Slack message.';

/**
 * The fault that fell between Slack's accept and our record of a message about the same cause, if any did.
 * `earlier` are those since the last checkpoint, by when everything had been recorded, in DataHub too.
 */
export function excuseFor(
  duplicate: Delivery,
  earlier: readonly Delivery[],
  faults: readonly Fault[],
): Fault | undefined {
  const interrupts = ({ kind, victim, from, until }: Fault, post: Delivery): boolean =>
    (victim === post.sender || kind === 'redis restart') &&
    until + IN_FLIGHT_MS >= post.at &&
    from <= (post.recordedAt ?? duplicate.at + IN_FLIGHT_MS);
  const erasesRecord = ({ kind, from, until }: Fault, post: Delivery): boolean =>
    isLoss(kind) && until + IN_FLIGHT_MS >= post.at && from <= duplicate.at;

  return faults.find(
    (fault) =>
      earlier.some((post) => interrupts(fault, post) || erasesRecord(fault, post)) ||
      // A process that lost its lease in a pause posts late, and cannot record it.
      (duplicate.recordedAt === undefined && fault.victim === duplicate.sender && interrupts(fault, duplicate)),
  );
}

/**
 * The posts about a cause that a process began and never recorded. One that did not reach Slack leaves the same doubt as
 * one that did, so the cause is told as it stands, which a reader may never have known otherwise.
 */
export function unfinishedPosts(alert: string, sender: string, logs: readonly Record<string, unknown>[]): Delivery[] {
  const lines = logs.filter(({ msg }) => msg === SENDING || msg === SENT);
  const timeOf = (line?: Record<string, unknown>): number | undefined => line && Date.parse(String(line['time']));
  return lines.flatMap((line, i) =>
    line['msg'] === SENDING && (line['alerts'] as string[]).includes(alert) && lines[i + 1]?.['msg'] !== SENT
      ? { at: timeOf(line) as number, sender, recordedAt: timeOf(lines[i + 1]) }
      : [],
  );
}
