import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { z } from 'zod';
import { LIMITS } from '../../commands/api/limits.ts';
import type { Batch, DiffFeed } from './diff-feed.ts';
import { HttpError } from './http-error.ts';

/** Proxies close a connection that is silent for long. */
const KEEP_ALIVE_EVERY_MS = 15_000;

export const diffId = z.string().regex(/^(0|\d{1,15}-\d{1,15})$/, "expected a diff's id, or 0");

/** Sends diffs as server-sent events until the client leaves, or is too slow to take them. */
export async function streamDiffs(
  feed: Pick<DiffFeed, 'clients' | 'follow'>,
  after: string | undefined,
  response: ServerResponse,
  slowClientMs: number = LIMITS.slowClientMs,
): Promise<void> {
  if (feed.clients >= LIMITS.streams) throw new HttpError(429, `${LIMITS.streams} streams are open already.`);
  const left = new AbortController();
  if (response.destroyed) return;
  response.once('close', () => left.abort());
  response.writeHead(200, {
    'Content-Type': 'text/event-stream',
    'Cache-Control': 'no-store',
    'X-Accel-Buffering': 'no',
  });

  const send = async (text: string): Promise<void> => {
    if (response.write(text)) return;
    const giveUp = setTimeout(() => response.destroy(), slowClientMs);
    await once(response, 'drain', { signal: left.signal }).finally(() => clearTimeout(giveUp));
  };
  const keepAlive = setInterval(() => response.writableNeedDrain || response.write(':\n\n'), KEEP_ALIVE_EVERY_MS);
  try {
    for await (const batch of feed.follow(after, left.signal)) for (const event of eventsOf(batch)) await send(event);
    response.end();
  } catch {
    // Whatever failed, the client comes back with the last id that it got.
    response.destroy();
  } finally {
    clearInterval(keepAlive);
  }
}

function eventsOf({ diffs, hasGap, position }: Batch): string[] {
  return [
    ...(hasGap ? ['event: gap\ndata: {}\n\n'] : []),
    // It gives a client that has had no diff yet an id to come back with.
    ...(diffs.length === 0 ? [`event: ready\nid: ${position}\ndata: {}\n\n`] : []),
    ...diffs.map(({ id, json }) => `event: diff\nid: ${id}\ndata: ${json}\n\n`),
  ];
}
