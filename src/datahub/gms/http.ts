import { setTimeout as sleep } from 'node:timers/promises';
import pRetry from 'p-retry';
import type { z } from 'zod';
import { isRecord } from '../../core/support/collections.ts';
import { SetupError, reasonOf, withoutCredentials } from '../../core/support/errors.ts';
import { quoteOf } from '../../core/support/secrets.ts';
import { parseJson } from '../../core/support/text.ts';
import type { HttpAnswer } from '../../util/http-request.ts';
import { Throttle } from './throttle.ts';

export interface GmsSettings {
  url: string;
  token?: string;
  requestsPerSecond?: number;
}

const TIMEOUT_MS = 30_000;
const RETRIES = { retries: 2, minTimeout: 200, factor: 5 };
const MAX_RETRY_AFTER_MS = 90_000;

export class GmsError extends SetupError {
  /** Absent when no answer came. */
  readonly status?: number;
  readonly retryAfterMs: number;
  /** The server's own words, in full. */
  readonly said: string;

  constructor(message: string, status?: number, retryAfterMs = 0, said = '') {
    super(message);
    this.said = said;
    this.status = status;
    this.retryAfterMs = retryAfterMs;
  }

  /** GMS is up, and one entity of a batch is enough to make it answer this way. */
  get mayBeOneEntity(): boolean {
    return this.status === 400 || this.status === 403 || this.status === 500;
  }

  /** The aspect is no longer at the version that the write named. */
  get isConflict(): boolean {
    return this.status === 412 || (this.status === 422 && this.said.includes('Expected version'));
  }

  get isTransient(): boolean {
    return this.status === undefined || this.status === 429 || this.status >= 500;
  }
}

/** The server's address, fit to show. */
export function addressOf({ url }: GmsSettings): string {
  return withoutCredentials(url).replace(/\/+$/, '');
}

/** JSON over HTTP to GMS, at a bounded rate, with every failure worded for an operator. */
export class GmsHttp {
  readonly address: string;
  readonly #settings: GmsSettings;
  readonly #signal?: AbortSignal;
  readonly #throttle: Throttle;

  constructor(settings: GmsSettings, signal?: AbortSignal) {
    this.address = addressOf(settings);
    this.#throttle = Throttle.of(this.address, settings.requestsPerSecond);
    this.#settings = settings;
    this.#signal = signal;
  }

  /** Tried again briefly when the failure may pass. */
  read(path: string, body?: unknown, mayPass: (error: GmsError) => boolean = () => true): Promise<unknown> {
    const signal = this.#signal;
    return pRetry(() => this.send(path, body), {
      ...RETRIES,
      signal,
      async shouldRetry({ error }) {
        if (!(error instanceof GmsError) || !error.isTransient || !mayPass(error)) return false;
        if (error.retryAfterMs > 0) await sleep(error.retryAfterMs, undefined, { signal });
        return true;
      },
    });
  }

  async readAs<T>(schema: z.ZodType<T>, path: string, body?: unknown): Promise<T> {
    const result = schema.safeParse(await this.read(path, body));
    if (!result.success) throw this.notGms();
    return result.data;
  }

  /** Sent once. */
  send(path: string, body?: unknown): Promise<unknown> {
    const request = async (): Promise<unknown> => {
      const response = await this.#fetch(path, body);
      const answer = parseJson(response.text);
      if (response.status === 429) this.#throttle.holdAfter(kindOf(path), retryAfterOf(response));
      if (response.status >= 300) throw this.#refusal(path, response, answer);
      if (answer === undefined) throw this.notGms();
      return answer;
    };
    return this.#throttle.run(kindOf(path), request, this.#signal);
  }

  notGms(): GmsError {
    const hint = "point DATAHUB_GMS_URL at GMS (usually port 8080), or at the UI's address followed by /api/gms";
    return new GmsError(`${this.address} does not answer like DataHub's GMS; ${hint}.`, 404);
  }

  async #fetch(path: string, body: unknown): Promise<HttpAnswer> {
    const { url, token } = this.#settings;
    // Loaded only now, so that a check of files does not pay for an HTTP client.
    const { requestText } = await import('../../util/http-request.ts');
    // Not `AbortSignal.any`, which on Node 20 leaks into the long-lived signal and can lose its timeout.
    const request = new AbortController();
    const abort = (): void => request.abort(new Error('stopping'));
    const timer = setTimeout(() => request.abort(new Error(`no answer within ${TIMEOUT_MS / 1000} s`)), TIMEOUT_MS);
    this.#signal?.throwIfAborted();
    this.#signal?.addEventListener('abort', abort);
    try {
      return await requestText(url.replace(/\/+$/, '') + path, {
        method: body === undefined ? 'GET' : 'POST',
        headers: {
          Accept: 'application/json',
          'Content-Type': 'application/json',
          'X-RestLi-Protocol-Version': '2.0.0',
          ...(token && { Authorization: `Bearer ${token}` }),
        },
        body: body === undefined ? undefined : JSON.stringify(body),
        signal: request.signal,
      });
    } catch (error) {
      this.#signal?.throwIfAborted();
      throw new GmsError(`Cannot reach DataHub at ${this.address} (${reasonOf(error)}); check DATAHUB_GMS_URL.`);
    } finally {
      clearTimeout(timer);
      this.#signal?.removeEventListener('abort', abort);
    }
  }

  #refusal(path: string, response: HttpAnswer, answer: unknown): GmsError {
    const { status } = response;
    if (status === 401) {
      const problem = this.#settings.token ? 'rejected the token; check' : 'needs a token; set';
      return new GmsError(`DataHub at ${this.address} ${problem} DATAHUB_GMS_TOKEN.`, status);
    }
    const said = isRecord(answer) ? (answer['message'] ?? answer['error'] ?? answer['errorMessage']) : undefined;
    const detail = typeof said === 'string' ? ` (${quoteOf(said, 300)})` : '';
    const advice = status === 403 ? "; the token's user lacks a privilege" : '';
    const route = path.replace(/\/urn%3A.*|\?(?!action).*/, '');
    return new GmsError(
      `DataHub at ${this.address} answered ${status} to ${route}${detail}${advice}.`,
      status,
      retryAfterOf(response),
      typeof said === 'string' ? said : '',
    );
  }
}

/** Each kind rests on another part of DataHub: SQL, the search index, the graph, the broker. One can hang alone. */
function kindOf(path: string): string {
  return /action=\w+|batchGet|^\/relationships|events\/poll/.exec(path)?.[0] ?? 'other';
}

/** GMS gives seconds; a proxy in front of it may give a date. */
function retryAfterOf({ retryAfter: given = '' }: HttpAnswer): number {
  const ms = /^[\d.]+$/.test(given) ? Number(given) * 1000 : Date.parse(given) - Date.now();
  return Math.min(Math.max(ms || 0, 0), MAX_RETRY_AFTER_MS);
}
