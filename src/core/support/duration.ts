import { z } from 'zod';
import { writtenAs } from './schemas.ts';

const UNITS = { w: 604_800_000, d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 } as const;
const DURATION = /^(\d+(?:\.\d+)?)\s*(ms|[smhdw])$/i;

export const DAY = UNITS.d;

function parseDuration(text: string): number | undefined {
  const [, amount, unit] = DURATION.exec(text.trim()) ?? [];
  return unit === undefined ? undefined : Math.round(Number(amount) * UNITS[unit.toLowerCase() as keyof typeof UNITS]);
}

export function formatDuration(ms: number): string {
  const [unit, size] = Object.entries(UNITS).find(([name, each]) => name !== 'w' && ms % each === 0) ?? ['ms', 1];
  return `${ms / size}${unit}`;
}

/** A duration such as `90s` or `24h` in milliseconds, or one of the given words. A bare number has no unit, so is refused. */
export function duration<const Word extends string = never>(...words: Word[]): z.ZodType<number | NoInfer<Word>> {
  const schema = z.unknown().transform((value, context) => {
    const text = typeof value === 'string' || typeof value === 'number' ? String(value) : '';
    const parsed = text === '0' ? 0 : (words.find((word) => word === text.trim().toLowerCase()) ?? parseDuration(text));
    if (parsed !== undefined) return parsed;
    const alternatives = words.map((word) => `, or ${word}`).join('');
    context.addIssue({ code: 'custom', message: `expected a duration such as 90s, 24h or 7d${alternatives}` });
    return z.NEVER;
  });
  return writtenAs(schema, () => z.union([z.string().regex(DURATION), z.literal([0, ...words])]));
}
