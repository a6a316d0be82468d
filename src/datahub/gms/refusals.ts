import { chunks } from '../../core/support/collections.ts';
import { GmsError } from './http.ts';

export function isForbidden(error: unknown): error is GmsError {
  return error instanceof GmsError && error.status === 403;
}

/** One entity can fail its whole batch, so a refused batch is halved until each such one stands alone. */
export async function bisect<Item, Result>(
  items: readonly Item[],
  isRefusal: (error: GmsError) => boolean,
  read: (some: readonly Item[]) => Promise<Result[]>,
): Promise<{ results: Result[]; refused: Map<Item, GmsError> }> {
  try {
    return { results: await read(items), refused: new Map() };
  } catch (error) {
    if (!(error instanceof GmsError && isRefusal(error))) throw error;
    if (items.length <= 1) return { results: [], refused: new Map(items.map((item) => [item, error])) };
    const halves = await Promise.all(
      chunks(items, Math.ceil(items.length / 2)).map((half) => bisect(half, isRefusal, read)),
    );
    return {
      results: halves.flatMap(({ results }) => results),
      refused: new Map(halves.flatMap(({ refused }) => [...refused])),
    };
  }
}
