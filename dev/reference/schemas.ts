import { z } from 'zod';
import { formatDuration } from '../../src/core/support/duration.ts';

export interface Key {
  path: string;
  description?: string;
  /** Those that win over the file. */
  variables: string[];
  usual?: string;
}

/** What a schema of the configuration says of itself besides its description. */
interface Notes {
  description?: string;
  /** Several have spaces between them. */
  variable?: string;
  /** The default, where that is applied only once the variables are known. */
  usual?: string;
}

/** The keys of a mapping. One that holds a mapping stands for its own keys, unless it is among `whole`. */
export function keysOf(schema: z.ZodType, whole: readonly string[] = [], prefix = ''): Key[] {
  return Object.entries(shapeOf(schema) ?? {}).flatMap(([name, own]) => {
    const path = prefix + name;
    if (shapeOf(own) && !whole.includes(path)) return keysOf(own, whole, `${path}.`);
    const { description, variable, usual = defaultOf(own) } = (own.meta() ?? {}) as Notes;
    return [{ path, description, variables: variable?.split(' ') ?? [], usual }];
  });
}

export function shapeOf(schema: z.ZodType): Record<string, z.ZodType> | undefined {
  if (schema instanceof z.ZodObject) return schema.shape;
  const isWrapper = schema instanceof z.ZodOptional || schema instanceof z.ZodPrefault;
  return isWrapper ? shapeOf(schema.unwrap() as z.ZodType) : undefined;
}

function defaultOf(schema: z.ZodType): string | undefined {
  const value: unknown = schema instanceof z.ZodDefault ? schema.def.defaultValue : undefined;
  if (typeof value === 'number' && schema.safeParse('1h').success)
    return value === Infinity ? 'never' : formatDuration(value);
  return ['string', 'number', 'boolean'].includes(typeof value) ? String(value) : undefined;
}
