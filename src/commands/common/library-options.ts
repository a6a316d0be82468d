import { z } from 'zod';
import { mlflowAddress } from '../../config/mlflow-settings.ts';
import { values } from '../../config/values.ts';
import { SetupError } from '../../core/support/errors.ts';
import { mapping } from '../../core/support/schemas.ts';

// The library's callers may have no compiler, so their options are checked as a file's would be.

export function callback<T>(): z.ZodType<T | undefined> {
  return z.custom<T>((value) => typeof value === 'function', 'expected a function').optional();
}

export const sharedOptions = {
  from: z.array(z.string()).min(1, 'must not be empty').optional(),
  datahub: mapping({ url: values.httpUrl, token: values.token.optional() }).optional(),
  mlflow: mlflowAddress.optional(),
  policy: z.string().optional(),
  config: z.string().optional(),
  confirm: z.boolean().default(false),
  onWarning: callback<(message: string) => void>(),
};

/** The error quotes the value only for a key in `quotable`, since another may be a secret. */
export function parseOptions<T>(schema: z.ZodType<T>, options: unknown, quotable: readonly string[] = []): T {
  const result = schema.safeParse(options, { reportInput: true });
  if (result.success) return result.data;
  const { issues } = result.error;
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0];
  const path = [...(issue?.path ?? []), ...(issue?.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [])];
  const key = path.filter((part) => typeof part === 'string').join('.') || 'options';
  const value = quotable.includes(key) && typeof issue?.input === 'string' ? ` ${JSON.stringify(issue.input)}` : '';
  throw new SetupError(`Wrong ${key}${value}: ${issue?.message.replace(/^Invalid input: /, '')}.`);
}
