import { inspect } from 'node:util';

/** Something an operator can put right. Its message is one sentence that names the cause, shown without a stack. */
export class SetupError extends Error {
  override readonly name: string = 'SetupError';
}

/** The most telling text of an error: network failures keep theirs in `cause` or `errors`. */
export function reasonOf(error: unknown): string {
  if (!(error instanceof Error)) return typeof error === 'string' ? error : inspect(error);
  if (error instanceof SetupError) return error.message;
  if (error instanceof AggregateError && error.errors.length > 0) return reasonOf(error.errors[0]);
  return error.cause instanceof Error ? reasonOf(error.cause) : error.message;
}

/** An address fit to show: no user, password or query. */
export function withoutCredentials(address: string): string {
  return address.replace(/\/\/[^/]*@/, '//').replace(/\?.*$/, '');
}
