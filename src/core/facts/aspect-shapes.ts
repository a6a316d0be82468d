import { z } from 'zod';
import { compareText, isRecord, sortedUnique } from '../support/collections.ts';
import { inMilliseconds } from '../support/time.ts';

// Pieces that DataHub's aspects share. An optional field may be absent or null, and both mean the same.

export function optional<T>(schema: z.ZodType<T>): z.ZodType<T | undefined> {
  return schema.nullish().transform((value) => value ?? undefined);
}

export function list<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return optional(z.array(item)).transform((items) => items ?? []);
}

/** The sorted values of one key across a list of records. */
export function pluck(key: string): z.ZodType<string[]> {
  return list(z.object({ [key]: z.string() })).transform((items) => sortedUnique(items.map((item) => item[key] ?? '')));
}

/** Files in Avro's own JSON wrap an optional string as `{ "string": "x" }`. */
export const text = z.preprocess(
  (value) => (isRecord(value) ? (value['string'] ?? value) : value),
  optional(z.string()),
);
/** The value of an enum, in any letter case. */
export const symbol = text.transform((value) => value?.trim().toUpperCase());
export const flag = optional(z.boolean());
export const strings = list(z.string()).transform(sortedUnique);
export const edges = list(z.object({ destinationUrn: text })).transform((items) =>
  items.flatMap((edge) => edge.destinationUrn ?? []),
);
export const customProperties = optional(z.record(z.string(), text)).transform((map) => map ?? {});

/** A property that is blank says nothing, and counts as absent. */
export function filledIn(properties: Record<string, string | undefined>): Record<string, string> | undefined {
  const filled = Object.entries(properties).filter((entry): entry is [string, string] => !!entry[1]?.trim());
  return filled.length > 0 ? Object.fromEntries(filled.sort(([a], [b]) => compareText(a, b))) : undefined;
}

/** Connectors write 0 for a time they do not know. */
export const epochTime = optional(z.number()).transform((value) => (value ? inMilliseconds(value) : undefined));
export const stampTime = optional(z.object({ time: epochTime })).transform((stamp) => stamp?.time);
