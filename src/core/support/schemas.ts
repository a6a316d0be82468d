import { z } from 'zod';
import { didYouMean } from './text.ts';

/** What people write for the schemas whose own input says nothing. The JSON Schema for editors is made from these. */
export const writtenForms = new WeakMap<object, () => z.ZodType>();

export function writtenAs<Schema extends z.ZodType>(schema: Schema, form: () => z.ZodType): Schema {
  writtenForms.set(schema, form);
  return schema;
}

/** One of the words, in any letter case. */
export function oneOf<const Word extends string>(words: readonly Word[]): z.ZodType<Word> {
  const schema = z.unknown().transform((value, context) => {
    const typed = typeof value === 'string' ? value.trim() : '';
    const word = words.find((each) => each.toLowerCase() === typed.toLowerCase());
    if (word !== undefined) return word;
    const hint = typed ? didYouMean(typed, words) : '';
    context.addIssue({ code: 'custom', message: `expected one of ${words.join(', ')}${hint}` });
    return z.NEVER;
  });
  return writtenAs(schema, () => z.enum(words));
}

/** A list, which may be written as its only item. */
export function oneOrMany<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  const schema = z.preprocess(
    (value) => (value === undefined || Array.isArray(value) ? value : [value]),
    z.array(item),
  );
  return writtenAs(schema, () => z.union([z.array(item), item]));
}

/** A mapping that refuses a key it does not know, and suggests the one that was meant. */
export function mapping<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodObject<z.core.util.Writeable<Shape>, z.core.$strict> {
  const known = Object.keys(shape);
  return z.strictObject(shape, {
    error: (issue) => {
      const key = issue.code === 'unrecognized_keys' ? issue.keys[0] : undefined;
      return key === undefined ? undefined : `unknown key${didYouMean(key, known) || ` (known: ${known.join(', ')})`}`;
    },
  });
}

/** YAML reads `2026` or `1.10` as a number; where a name is wanted, a whole number is taken as written, unless it is so long that it was rounded. */
export const word: z.ZodType<string> = writtenAs(
  z.preprocess(
    (value) => (Number.isSafeInteger(value) ? String(value) : value),
    z
      .string({ error: ({ input }) => (typeof input === 'number' ? 'expected text; put it in quotes' : undefined) })
      .trim()
      .min(1, 'must not be empty'),
  ),
  () => z.union([z.string().min(1), z.int()]),
);

/** The one issue to tell of. A misspelt key also leaves the right one missing, and the misspelling says more. */
export function mainIssue({ issues }: z.ZodError): { keys: PropertyKey[]; problem: string; isUnknownKey: boolean } {
  const unknown = issues.find((issue) => issue.code === 'unrecognized_keys');
  const { path = [], message = '' } = unknown ?? issues[0] ?? {};
  return {
    keys: [...path, ...(unknown?.keys.slice(0, 1) ?? [])],
    problem: message.replace(/^Invalid input: /, ''),
    isUnknownKey: unknown !== undefined,
  };
}
