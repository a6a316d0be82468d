import type { IncomingMessage } from 'node:http';
import { z } from 'zod';
import { LIMITS } from '../../commands/api/limits.ts';
import { parseJson } from '../../core/support/text.ts';
import { HttpError, WrongParameter } from './http-error.ts';

export async function readJsonBody(request: IncomingMessage): Promise<unknown> {
  // No other site can make a browser send this type without first asking, and that question is never answered.
  if (!/^application\/json\s*(;|$)/i.test(request.headers['content-type'] ?? ''))
    throw new HttpError(415, 'The body must be JSON, sent with "Content-Type: application/json".');
  const refuseOver = (bytes: number): void => {
    if (bytes > LIMITS.bodyBytes) throw new HttpError(413, `The body is larger than ${LIMITS.bodyBytes} bytes.`);
  };
  refuseOver(Number(request.headers['content-length']));

  const parts: Buffer[] = [];
  let bytes = 0;
  // The connection has to outlast a refusal, to carry it.
  for await (const part of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    refuseOver((bytes += part.length));
    parts.push(part);
  }
  const value = parseJson(Buffer.concat(parts).toString());
  if (value === undefined) throw new HttpError(400, 'The body is not valid JSON.');
  return value;
}

export function validated<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const result = schema.safeParse(value, { error: ({ input }) => (input === undefined ? 'missing' : undefined) });
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const path = [...(issue?.path ?? []), ...(issue?.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [])];
  const place = path.length > 0 ? ` at ${z.core.toDotPath(path).slice(0, 200)}` : '';
  const problem = issue?.code === 'invalid_value' ? `expected ${issue.values.join(' or ')}` : issue?.message;
  const message = `Wrong ${what}${place}: ${problem}.`;
  throw what === 'query' && typeof path[0] === 'string'
    ? new WrongParameter(path[0].slice(0, 200), message)
    : new HttpError(400, message);
}
