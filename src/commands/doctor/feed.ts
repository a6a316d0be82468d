import { FEED_TOPICS, FeedClient } from '../../changelog/feed/client.ts';
import { distance } from '../../changelog/feed/cursor.ts';
import { FeedEvent } from '../../changelog/feed/event.ts';
import { plural } from '../../core/support/text.ts';
import type { GmsSettings } from '../../datahub/gms/http.ts';
import type { Checklist } from './checklist.ts';
import { SAMPLE, describeEvents } from './recent-events.ts';

export async function checkFeed(list: Checklist, settings: GmsSettings, signal: AbortSignal): Promise<void> {
  for (const [i, topic] of FEED_TOPICS.entries()) {
    const kind = i === 0 ? 'versioned' : 'timeseries';
    const feed = new FeedClient(settings, topic, signal);
    const isServed = await list.run(
      kind,
      async () => `The HTTP feed serves ${topic}, with ${plural((await feed.ends()).size, 'partition')}.`,
    );
    if (isServed) await list.run(`${kind}-events`, () => decodeRecent(feed));
    else list.skip([`${kind}-events`], `source.${kind}`);
  }
}

async function decodeRecent(feed: FeedClient): ReturnType<typeof describeEvents> {
  const starts = await feed.startsBefore(0);
  const ends = await feed.ends();
  const from = new Map(ends);
  const filled = [...ends].filter(([partition, end]) => (starts.get(partition) ?? 0) < end);
  for (const [partition, end] of filled.slice(0, SAMPLE.partitions))
    from.set(partition, Math.max(starts.get(partition) ?? 0, end - SAMPLE.events));
  const { events } = filled.length > 0 ? await feed.read(from, distance(from, ends)) : { events: [] };
  return describeEvents(
    feed.topic,
    events.map((text) => () => new FeedEvent(text).decode()),
  );
}
