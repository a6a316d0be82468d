import { z } from 'zod';
import { parseJson } from '../../core/support/text.ts';

/** The offset of the next event in each partition of one topic. It is what the feed's `offsetId` holds. */
export type FeedCursor = ReadonlyMap<string, number>;

const offsets = z.record(z.string().regex(/-\d+$/), z.int().min(0));

export function decodeCursor(offsetId: string): FeedCursor | undefined {
  const entries = Object.entries(offsets.safeParse(parseJson(Buffer.from(offsetId, 'base64').toString())).data ?? {});
  return entries.length > 0 ? new Map(entries) : undefined;
}

export function encodeCursor(cursor: FeedCursor): string {
  return Buffer.from(JSON.stringify(Object.fromEntries(cursor))).toString('base64');
}

/** How many offsets `to` is ahead of `from`, over the partitions in which it is ahead. */
export function distance(from: FeedCursor, to: FeedCursor): number {
  return [...to].reduce((sum, [partition, offset]) => sum + Math.max(offset - (from.get(partition) ?? 0), 0), 0);
}
