export interface FlatnessRule {
  /** Which sample stands for a third of the run: 0.5 is its median. */
  quantile: number;
  /** Growth below this passes, however small the whole is. */
  allowance: number;
}

export interface Flatness {
  middle: number;
  last: number;
  isFlat: boolean;
}

/** Less is noise: the timing of the collector, or of the allocator. */
const MAX_GROWTH = 0.1;

/** The first third is warm-up. The last third may exceed the middle one by a tenth, or by the allowance if that is more. */
export function flatnessOf(samples: readonly number[], { quantile, allowance }: FlatnessRule): Flatness {
  const third = Math.floor(samples.length / 3);
  if (third < 2) throw new Error(`${samples.length} samples are too few to judge.`);
  const levelOf = (some: number[]): number => some.sort((a, b) => a - b)[Math.floor(third * quantile)] ?? NaN;
  const [middle, last] = [levelOf(samples.slice(-2 * third, -third)), levelOf(samples.slice(-third))];
  return { middle, last, isFlat: last - middle <= Math.max(middle * MAX_GROWTH, allowance) };
}
