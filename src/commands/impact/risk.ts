import type { Risk } from './report.ts';

/** Points for each one counted, and the most that a factor can give. The latter add up to 100. */
export const RISK_FACTORS = {
  'blocked-models': { each: 20, most: 40 },
  'weakened-models': { each: 5, most: 15 },
  'incomplete-evidence': { each: 5, most: 15 },
  'broken-assets': { each: 5, most: 10 },
  datasets: { each: 1, most: 5 },
  jobs: { each: 1, most: 5 },
  'charts-and-dashboards': { each: 1, most: 5 },
  queries: { each: 1, most: 5 },
};

/** For ranking changes against each other. The decision does not rest on it. */
export function riskOf(counts: Record<keyof typeof RISK_FACTORS, number>): Risk {
  const factors = Object.entries(RISK_FACTORS)
    .map(([factor, { each, most }]) => {
      const count = counts[factor as keyof typeof RISK_FACTORS];
      return { factor, count, each, most, points: Math.min(count * each, most) };
    })
    .filter(({ points }) => points > 0);
  return { score: factors.reduce((sum, { points }) => sum + points, 0), factors };
}
