import { inspect } from 'node:util';
import { scrub, scrubQuoted } from './secrets.ts';

/** Something an operator can put right. Its message is one sentence that names the cause, shown without a stack. */
export class SetupError extends Error {
  override readonly name: string = 'SetupError';

  constructor(message: string, options?: ErrorOptions) {
    super(scrub(message), options);
  }
}

/** The most telling text of an error, without secrets. Network failures keep theirs in `cause` or `errors`. */
export function reasonOf(error: unknown): string {
  if (!(error instanceof Error)) return scrubQuoted(typeof error === 'string' ? error : inspect(error));
  if (error instanceof SetupError) return error.message;
  if (error instanceof AggregateError && error.errors.length > 0) return reasonOf(error.errors[0]);
  return error.cause instanceof Error ? reasonOf(error.cause) : scrubQuoted(error.message);
}

/** An address fit to show: no user, password or query. */
export function withoutCredentials(address: string): string {
  return address.replace(/\/\/[^/]*@/, '//').replace(/\?.*$/, '');
}
