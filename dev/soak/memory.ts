import type { Redis } from 'ioredis';

/** In bytes. */
export interface Memory {
  rss: number;
  heap: number;
  redis: number;
}

/** Scrapes the watcher as Prometheus would. */
export async function memoryOf(watcherUrl: string, redis: Redis): Promise<Memory> {
  const [metrics, info] = await Promise.all([
    fetch(new URL('/metrics', watcherUrl), { signal: AbortSignal.timeout(30_000) }).then((reply) => reply.text()),
    redis.info('memory'),
  ]);
  return {
    rss: figureIn(metrics, 'process_resident_memory_bytes'),
    heap: figureIn(metrics, 'nodejs_heap_size_used_bytes'),
    redis: figureIn(info, 'used_memory'),
  };
}

function figureIn(text: string, name: string): number {
  const [, figure] = new RegExp(`^\\w*${name}(?:\\{.*\\})?[ :](\\d+)`, 'm').exec(text) ?? [];
  if (figure === undefined) throw new Error(`There is no figure for ${name}.`);
  return Number(figure);
}
