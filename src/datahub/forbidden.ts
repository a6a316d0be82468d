import { chunks } from '../support/collections.ts';
import { GmsError } from './gms-http.ts';

export function isForbidden(error: unknown): error is GmsError {
  return error instanceof GmsError && error.status === 403;
}

/** One forbidden entity fails its whole batch, so a refused batch is halved until each such one stands alone. */
export async function readAround<Item, Result>(
  items: readonly Item[],
  read: (some: readonly Item[]) => Promise<Result[]>,
): Promise<{ results: Result[]; forbidden: Item[] }> {
  try {
    return { results: await read(items), forbidden: [] };
  } catch (error) {
    if (!isForbidden(error)) throw error;
    if (items.length <= 1) return { results: [], forbidden: [...items] };
    const halves = await Promise.all(chunks(items, Math.ceil(items.length / 2)).map((half) => readAround(half, read)));
    return { results: halves.flatMap((half) => half.results), forbidden: halves.flatMap((half) => half.forbidden) };
  }
}
