import { z } from 'zod';
import { DAY } from './duration.ts';

const isoDate = z.iso.date();
const isoDateTime = z.iso.datetime({ offset: true, local: true });

/** An ISO 8601 date or time, in UTC unless it names an offset, so that no result depends on the machine's zone. */
export function parseInstant(written: string, bareDate: 'start-of-day' | 'end-of-day'): number | undefined {
  const text = written
    .trim()
    .toUpperCase()
    .replace(' ', 'T')
    .replace(/T\d\d:\d\d(?=[Z+-])/, '$&:00');
  if (text === '') return undefined;
  if (isoDate.safeParse(text).success) return Date.parse(text) + (bareDate === 'end-of-day' ? DAY : 0);
  if (!isoDateTime.safeParse(text).success) return undefined;
  return Date.parse(/Z$|[+-]\d\d:\d\d$/.test(text) ? text : `${text}Z`);
}
