export interface Flatness {
  middle: number;
  last: number;
  isFlat: boolean;
}

/** Less is noise: the timing of the collector, or of the allocator. */
const MOST_GROWTH = 0.1;

/**
 * The first third is warm-up. The median of the last third may exceed that of the middle third by a tenth, or by
 * `allowance` if that is more.
 */
export function flatnessOf(samples: readonly number[], allowance: number): Flatness {
  const third = Math.floor(samples.length / 3);
  if (third < 2) throw new Error(`${samples.length} samples are too few to judge.`);
  const [middle, last] = [median(samples.slice(-2 * third, -third)), median(samples.slice(-third))];
  return { middle, last, isFlat: last - middle <= Math.max(middle * MOST_GROWTH, allowance) };
}

function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? NaN;
}
