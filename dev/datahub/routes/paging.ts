import { integer } from './router.ts';

const defaultPageSize = 10;

/** Asking the indexes for too much is not an error: it quietly gives less. */
export function cappedCount(count: number): number {
  return count < 0 || count > 10_000 ? 5_000 : count;
}

/** One page of distinct items in key order. A full page always has a scroll id, so the last page may be empty. */
export function scrollPage<T>(
  items: T[],
  keyOf: (item: T) => string,
  query: URLSearchParams,
): { page: T[]; scrollId?: string } {
  const count = cappedCount(integer(query.get('count'), defaultPageSize));
  const after = Buffer.from(query.get('scrollId') ?? '', 'base64').toString('utf8');
  const entries = [...new Map(items.map((item) => [keyOf(item), item]))]
    .filter(([key]) => key > after)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .slice(0, count);
  const lastKey = entries[count - 1]?.[0];
  return { page: entries.map(([, item]) => item), scrollId: lastKey && Buffer.from(lastKey).toString('base64') };
}
