import { expect, test } from 'vitest';
import { parseInstant } from '../../src/core/support/parse-instant.ts';

test.for([
  '2026-12-25T21:00Z',
  '2026-12-25 21:00',
  '2026-12-25T22:30+01:30',
  '2026-12-25T16:00-05:00',
  '2026-12-25T21:00:00Z',
])('%s is an instant', (written) => expect(parseInstant(written, 'start-of-day')).toBe(Date.UTC(2026, 11, 25, 21)));

test.for(['2026-12-25T21Z', '2026-12-25T21:60Z'])('%s is none', (written) =>
  expect(parseInstant(written, 'start-of-day')).toBeUndefined(),
);
