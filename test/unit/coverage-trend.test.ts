import { expect, test } from 'vitest';
import { thinned } from '../../src/store/coverage-trend.ts';

const hourly = (hours: number) =>
  Array.from({ length: hours }, (_, i) => ({
    time: new Date(Date.UTC(2026, 0, 1, i)).toISOString(),
    serving: hours,
    checked: i,
  }));

test('the trend keeps its start, the last point of each day, and the latest thirty', () => {
  const kept = thinned(hourly(96)).map(({ checked }) => checked);
  expect(kept.slice(0, 4)).toEqual([0, 23, 47, 66]);
  expect(kept).toHaveLength(33);
  expect(thinned(hourly(24 * 1000))).toHaveLength(430);
});
