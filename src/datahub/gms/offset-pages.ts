import { chunks } from '../../core/support/collections.ts';

// On Cassandra, GMS rounds a page's `start` down to a multiple of its `count`. So every page here starts at one.

/** Pages overlap, so that an entity erased in between does not make the next one slip through. */
const MIN_OVERLAP = 50;
/** A power of two, so that each half of a block starts at a multiple of its length too. */
const BLOCK_SIZE = 128;

/** Of the pages of at most `size` that overlap what came before `next`, the one that reaches furthest. */
export function nextPage(next: number, size: number): { start: number; count: number } {
  let best = { start: next - (next % size), count: size };
  let furthest = next;
  for (let count = size; count > MIN_OVERLAP; count--) {
    const start = next - (next % count);
    if (next - start < MIN_OVERLAP || start + count <= furthest) continue;
    best = { start, count };
    furthest = start + count;
  }
  return best;
}

/** Runs of offsets that cover a page, and that can be halved down to single ones. */
export function blocksOf(start: number, count: number): number[][] {
  const first = start - (start % BLOCK_SIZE);
  const length = Math.ceil((start + count - first) / BLOCK_SIZE) * BLOCK_SIZE;
  return chunks(
    Array.from({ length }, (_, i) => first + i),
    BLOCK_SIZE,
  );
}
