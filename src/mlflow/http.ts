import { readFileSync } from 'node:fs';
import pLimit from 'p-limit';
import { Agent, type Dispatcher, errors, interceptors, request } from 'undici';
import { isRecord } from '../core/support/collections.ts';
import { SetupError, reasonOf } from '../core/support/errors.ts';
import { quoteOf } from '../core/support/secrets.ts';
import { parseJson } from '../core/support/text.ts';

export interface MlflowSettings {
  url: string;
  registryUrl: string;
  authorization?: string;
  workspace?: string;
  caFile?: string;
  /** A certificate and its key, in one PEM file. */
  clientCertificateFile?: string;
  isInsecure?: boolean;
}

const TIMEOUT_MS = 15_000;
const MAX_CONCURRENT = 4;
const MAX_ANSWER_BYTES = 64 * 2 ** 20;
/** After an outage, requests fail at once for this long, so that a thousand models do not each wait for a timeout. */
const FAIL_FAST_MS = 5000;

interface Call {
  method: 'GET' | 'POST' | 'DELETE';
  query?: object;
  body?: string;
}

export class MlflowError extends SetupError {
  /** The server as a whole is down, is no MLflow, or refuses the credentials. */
  readonly isOutage: boolean;

  constructor(message: string, isOutage: boolean) {
    super(message);
    this.isOutage = isOutage;
  }
}

/** Requests to one MLflow, with every failure worded for an operator. */
export class MlflowHttp {
  readonly #settings: MlflowSettings;
  readonly #signal?: AbortSignal;
  readonly #dispatcher: Dispatcher;
  readonly #limit = pLimit(MAX_CONCURRENT);
  #outage?: { error: MlflowError; until: number };

  constructor(settings: MlflowSettings, signal?: AbortSignal) {
    const identity = readPem(settings.clientCertificateFile, 'MLFLOW_TRACKING_CLIENT_CERT_PATH');
    const ca = readPem(settings.caFile, 'MLFLOW_TRACKING_SERVER_CERT_PATH');
    this.#settings = settings;
    this.#signal = signal;
    this.#dispatcher = new Agent({
      connect: { ca, cert: identity, key: identity, rejectUnauthorized: !settings.isInsecure, timeout: TIMEOUT_MS },
      headersTimeout: TIMEOUT_MS,
      bodyTimeout: TIMEOUT_MS,
      maxResponseSize: MAX_ANSWER_BYTES,
    }).compose(interceptors.retry({ maxRetries: 2, minTimeout: 200, maxTimeout: 5000, throwOnError: false }));
  }

  /** Undefined for what MLflow says does not exist. A file comes from the artifact store, which can fail by itself. */
  get(path: string, query: Record<string, string | undefined>, { isFile = false } = {}): Promise<string | undefined> {
    const given = Object.fromEntries(Object.entries(query).filter(([, value]) => value !== undefined));
    return this.#request(path, { method: 'GET', query: given }, isFile);
  }

  /** Undefined if MLflow says that what it is about does not exist. */
  write(method: 'POST' | 'DELETE', path: string, body: object): Promise<string | undefined> {
    return this.#request(path, { method, body: JSON.stringify(body) }, false);
  }

  #request(path: string, call: Call, isFile: boolean): Promise<string | undefined> {
    return this.#limit(async () => {
      if (this.#outage && performance.now() < this.#outage.until) throw this.#outage.error;
      try {
        return await this.#send(path, call, isFile);
      } catch (error) {
        if (error instanceof MlflowError && error.isOutage)
          this.#outage = { error, until: performance.now() + FAIL_FAST_MS };
        throw error;
      }
    });
  }

  notMlflow(): MlflowError {
    return new MlflowError(
      `${this.#settings.url} does not answer like MLflow; check mlflow.url or MLFLOW_TRACKING_URI.`,
      true,
    );
  }

  async #send(path: string, call: Call, isFile: boolean): Promise<string | undefined> {
    const { url, registryUrl, authorization, workspace } = this.#settings;
    const address = path.includes('/runs/') ? url : registryUrl;
    const { status, text } = await request(address + path, {
      ...call,
      headers: {
        'content-type': call.body && 'application/json',
        authorization,
        'x-mlflow-workspace': workspace,
        'user-agent': 'regate',
      },
      dispatcher: this.#dispatcher,
      signal: this.#signal,
    })
      .then(async ({ statusCode, body }) => ({ status: statusCode, text: await body.text() }))
      .catch((error: unknown) => {
        this.#signal?.throwIfAborted();
        const isOwnFault =
          isFile &&
          (error instanceof errors.HeadersTimeoutError || error instanceof errors.ResponseExceededMaxSizeError);
        throw new MlflowError(`Cannot reach MLflow at ${address} (${reasonOf(error)}).`, !isOwnFault);
      });
    if (status === 200) return text;

    const answer = parseJson(text);
    const { error_code: code, message } = isRecord(answer) ? answer : ({} as Record<string, unknown>);
    if (code === 'RESOURCE_DOES_NOT_EXIST') return undefined;
    if (status === 401) {
      const problem = authorization ? 'rejected the credentials; check' : 'needs credentials; set';
      const names = 'MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN';
      throw new MlflowError(`MLflow at ${address} ${problem} ${names}.`, true);
    }
    if (!isFile && code === undefined && (status < 400 || status === 404)) throw this.notMlflow();
    const detail = typeof message === 'string' ? ` (${quoteOf(message, 200)})` : '';
    const isOutage = status === 429 || status > 500 || (status === 500 && !isFile);
    throw new MlflowError(`MLflow at ${address} answered ${status} to ${path}${detail}.`, isOutage);
  }
}

function readPem(path: string | undefined, variable: string): string | undefined {
  try {
    return path && readFileSync(path, 'utf8');
  } catch (error) {
    throw new SetupError(`Cannot read the file that ${variable} names (${reasonOf(error)}).`);
  }
}
