import { SetupError } from '../../core/support/errors.ts';
import { GmsError } from '../../datahub/gms/http.ts';
import { AuditLogError } from '../../sinks/audit.ts';
import { StateLost } from '../../store/state.ts';
import { WatcherBehind } from '../../watcher/catch-up.ts';
import { NotPending, OwnRequest } from '../../watcher/grant-reviews.ts';

type Status = 400 | 401 | 403 | 404 | 405 | 409 | 413 | 415 | 429 | 500 | 502 | 503;

/** A request that is not answered, with the sentence that says why. */
export class HttpError extends SetupError {
  readonly status: Status;
  readonly headers: Record<string, string>;

  constructor(status: Status, message: string, headers: Record<string, string> = {}) {
    super(message);
    this.status = status;
    this.headers = status === 429 || status === 503 ? { 'Retry-After': '5', ...headers } : headers;
  }
}

/** Undefined for a fault of regate's own. */
export function refusalOf(error: unknown): HttpError | undefined {
  if (error instanceof HttpError) return error;
  if (error instanceof AuditLogError) return undefined;
  if (error instanceof OwnRequest) return new HttpError(403, error.message);
  if (error instanceof NotPending) return new HttpError(409, error.message);
  if (error instanceof WatcherBehind) return new HttpError(503, error.message);
  if (error instanceof StateLost) return new HttpError(503, `${error.message}, and the watcher is starting again.`);
  if (error instanceof GmsError) return new HttpError(502, error.message);
  return error instanceof SetupError ? new HttpError(400, error.message) : undefined;
}

/** For a look-up by name, whose complaint is that there is no such thing. */
export async function orNotFound<T>(find: () => T | Promise<T>): Promise<T> {
  try {
    return await find();
  } catch (error) {
    const refusal = refusalOf(error);
    throw refusal?.status === 400 ? new HttpError(404, refusal.message) : error;
  }
}

/** A query that names a parameter or a value which the route does not have. */
export class WrongParameter extends HttpError {
  readonly parameter: string;

  constructor(parameter: string, message: string) {
    super(400, message);
    this.parameter = parameter;
  }
}
