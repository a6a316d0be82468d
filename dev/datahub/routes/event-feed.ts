import { z } from 'zod';
import type { HttpReply } from '../../services/http-server.ts';
import { changeLogAsJson } from '../changelog/encode.ts';
import type { Entry, EventLog, Partition } from '../changelog/event-log.ts';
import type { Layout } from '../changelog/layouts.ts';
import type { Gms } from '../gms.ts';
import { isOldest } from '../releases.ts';
import { type Route, errorReply, integer, ok } from './router.ts';

const poolSize = 5;
const dayMs = 86_400_000;

type Offsets = Record<string, number>;

/** GMS's event feed: a Kafka consumer from a small pool, put at the caller's offsets for the length of one call. */
export function eventFeedRoute(gms: Gms, log: EventLog, layout: () => Layout): Route {
  let borrowed = 0;
  return {
    on: 'GET /openapi/v1/events/poll',
    async handle({ query, request }) {
      if (isOldest(gms.release)) return errorReply(request, 404, `No endpoint GET ${request.path}.`);
      if (gms.release === 'v1.2.0' || gms.privileges.denied.eventFeed) return { status: 403 };
      const partitions = log.topics.get(query.get('topic') ?? '');
      if (!partitions) return failure(`Unsupported events topic provided: ${query.get('topic')}`);

      const limit = Math.min(integer(query.get('limit'), 100), 5000);
      const timeoutMs = Math.min(integer(query.get('pollTimeoutSeconds'), 5), 10) * 1000;
      const deadline = Date.now() + timeoutMs;
      // Waiting for a consumer takes from the same time, so with none there is no consumer either.
      if (timeoutMs <= 0 || borrowed >= poolSize)
        return { status: 429, body: { errorMessage: 'Too many simultaneous requests, retry again later.' } };

      const offsetId = query.get('offsetId');
      const offsets =
        offsetId === null ? firstOffsets(partitions, integer(query.get('lookbackWindowDays'), 0)) : decoded(offsetId);
      if (!offsets) return failure(`Failed to decode and parse offsetId: ${offsetId}`);
      const stranger = Object.keys(offsets).find((name) => !partitions.some((each) => each.name === name));
      if (stranger) return failure(`No current assignment for partition ${stranger}`);

      borrowed++;
      const entries = await consume(log, partitions, offsets, limit, deadline).finally(() => borrowed--);
      if (entries.some((entry) => entry.isUnreadable))
        return failure('Cannot invoke "org.apache.avro.generic.GenericRecord.getSchema()" because "record" is null');
      return ok({
        offsetId: Buffer.from(JSON.stringify(offsets)).toString('base64'),
        count: entries.length,
        events: entries.map(({ event }) => ({
          contentType: 'application/json',
          value: changeLogAsJson(event, layout()),
        })),
      });
    },
  };
}

/** Waits until it has `limit` entries or time is up. `offsets` moves only in a partition that gave one. */
async function consume(
  log: EventLog,
  partitions: Partition[],
  offsets: Offsets,
  limit: number,
  deadline: number,
): Promise<Entry[]> {
  // With an offset that is out of range, or with none, the consumer silently starts at the end.
  const readers = partitions.map(({ name, entries, start }) => {
    const offset = offsets[name] ?? -1;
    return { name, entries, position: offset >= start && offset <= entries.length ? offset : entries.length };
  });
  const taken: Entry[] = [];
  for (;;) {
    for (const reader of readers) {
      const some = reader.entries.slice(reader.position, reader.position + Math.max(limit - taken.length, 0));
      taken.push(...some);
      if (some.length > 0) offsets[reader.name] = reader.position += some.length;
    }
    if (taken.length >= limit || Date.now() >= deadline || log.isClosed) return taken;
    await log.news(deadline - Date.now());
  }
}

/** The ends or, with a lookback, the first entries that are so recent. A partition with none starts at its beginning. */
function firstOffsets(partitions: Partition[], lookbackDays: number): Offsets {
  const since = Date.now() - lookbackDays * dayMs;
  const firstOf = ({ entries, start }: Partition): number =>
    lookbackDays > 0
      ? Math.max(
          entries.findIndex(({ appendedAt }, offset) => offset >= start && appendedAt >= since),
          start,
        )
      : entries.length;
  return Object.fromEntries(partitions.map((partition) => [partition.name, firstOf(partition)]));
}

function decoded(offsetId: string): Offsets | undefined {
  try {
    return z.record(z.string().regex(/-\d+$/), z.int()).parse(JSON.parse(atob(offsetId)));
  } catch {
    return undefined;
  }
}

function failure(reason: string): HttpReply {
  return { status: 500, body: { errorMessage: `An unexpected error occurred: ${reason}` } };
}
