import type { Fault } from './injector.ts';
import { isLoss } from './plan.ts';

export interface Delivery {
  /** When Slack accepted it. */
  at: number;
  sender: string;
  /** When its sender logged that it had recorded it, if it ever did. */
  recordedAt?: number;
}

/** A process can be seen to end just before its last post is noted. */
const IN_FLIGHT_MS = 250;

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
