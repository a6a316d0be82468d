import type { z } from 'zod';
import { SetupError } from '../core/support/errors.ts';

export type Variables = Record<string, string | undefined>;

/** An empty variable counts as unset, since Compose and Helm pass those on. The value is never quoted: it may be secret. */
export function variable<T>(variables: Variables, name: string, schema: z.ZodType<T>): T | undefined {
  const text = variables[name]?.trim();
  if (!text) return undefined;
  const result = schema.safeParse(text);
  if (!result.success) throw new SetupError(`${name}: ${result.error.issues[0]?.message}.`);
  return result.data;
}
