import { isRecord } from '../../../core/support/collections.ts';

/** The server gives up after 60 s itself. */
const MAX_ANSWER_MS = 65_000;

export class ApiError extends Error {
  /** Undefined when there was no answer. */
  readonly status?: number;

  /** The part of the query that was refused. */
  readonly parameter?: string;

  constructor(message: string, status?: number, parameter?: string) {
    super(message);
    this.status = status;
    this.parameter = parameter;
  }
}

export interface ApiOptions {
  /** The page's own address, which the API's is relative to. */
  pageUrl: string;
  token?: string;
  /** Told when the API does not let this reader in at all. */
  onRefused(error: ApiError): void;
}

/** The watcher's API. It rejects only with an `ApiError`. */
export class Api {
  readonly #options: ApiOptions;
  /** By route, since one may be full while the others answer. */
  readonly #pauses = new Map<string, { until: number; error: ApiError }>();

  constructor(options: ApiOptions) {
    this.#options = options;
  }

  async get<T>(path: string, signal: AbortSignal, timeoutMs = MAX_ANSWER_MS): Promise<T> {
    const ending = new AbortController();
    const end = (): void => ending.abort();
    const timer = setTimeout(end, timeoutMs);
    signal.addEventListener('abort', end);
    try {
      return (await (await this.open(path, ending.signal)).json()) as T;
    } catch (error) {
      throw error instanceof ApiError ? error : new ApiError("The watcher's answer could not be read.");
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', end);
    }
  }

  async post<T>(path: string, body: object): Promise<T> {
    const response = await this.open(path, AbortSignal.timeout(MAX_ANSWER_MS), JSON.stringify(body));
    return response
      .json()
      .catch(() => Promise.reject(new ApiError("The watcher's answer could not be read."))) as Promise<T>;
  }

  /** A POST if there is a body. */
  async open(path: string, signal: AbortSignal, body?: string): Promise<Response> {
    const { pageUrl, token } = this.#options;
    const [route = ''] = path.split('?');
    const pause = this.#pauses.get(route);
    if (pause && Date.now() < pause.until) throw pause.error;
    const headers = {
      ...(token && { Authorization: `Bearer ${token}` }),
      ...(body && { 'Content-Type': 'application/json' }),
    };
    const response = await fetch(new URL(`api/v1${path}`, pageUrl), {
      method: body ? 'POST' : 'GET',
      headers,
      body,
      signal,
    }).catch(() => {
      throw new ApiError('The watcher does not answer.');
    });
    if (response.ok) return response;

    const { status } = response;
    const answer: unknown = await response.json().catch(() => undefined);
    const said = (field: string): string | undefined =>
      isRecord(answer) && typeof answer[field] === 'string' ? answer[field] : undefined;
    const error = new ApiError(said('error') ?? `The server answers with status ${status}.`, status, said('parameter'));
    if (status === 429)
      this.#pauses.set(route, { until: Date.now() + 1000 * Number(response.headers.get('Retry-After')), error });
    if (status === 401 || (status === 403 && !body)) this.#options.onRefused(error);
    throw error;
  }
}
