import { type FeedClient, isFeedFailure } from './client.ts';
import type { FeedCursor } from './cursor.ts';
import { FeedEvent } from './event.ts';

/** Reading this many events again costs no more than one further step of the search. */
const CLOSE_ENOUGH = 100;
/** A single event may carry an older time than its neighbours. */
const SAMPLE_SIZE = 10;

/**
 * A cursor from shortly before an instant. GMS itself can only go back a whole day, or through all of an idle
 * partition, so each partition is bisected by the times in its events. Every doubt is settled by starting earlier.
 */
export async function cursorAt(feed: FeedClient, time: number): Promise<FeedCursor> {
  const starts = await feed.startsBefore(time);
  const ends = await feed.ends();
  const cursor = new Map<string, number>();
  for (const [partition, end] of ends) {
    let [before, after] = [starts.get(partition) ?? 0, end];
    while (after - before > CLOSE_ENOUGH) {
      const middle = Math.floor((before + after) / 2);
      // The other partitions are put at their ends, and as late as can be, so that they have nothing to add.
      const place = new Map(await feed.ends()).set(partition, middle);
      if (await isOlder(feed, place, time)) before = middle;
      else after = middle;
    }
    cursor.set(partition, before);
  }
  return cursor;
}

async function isOlder(feed: FeedClient, place: FeedCursor, time: number): Promise<boolean> {
  try {
    const { events } = await feed.read(place, SAMPLE_SIZE);
    return events.length > 0 && events.every((text) => (new FeedEvent(text).time ?? Infinity) < time);
  } catch (error) {
    if (isFeedFailure(error)) return false;
    throw error;
  }
}
