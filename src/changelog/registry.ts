import { SchemaRegistry } from '@kafkajs/confluent-schema-registry';
import type { Type } from 'avsc';
import { isRecord } from '../core/support/collections.ts';
import { SetupError, reasonOf, withoutCredentials } from '../core/support/errors.ts';
import { quoteOf } from '../core/support/secrets.ts';
import { parseJson } from '../core/support/text.ts';

const TIMEOUT_MS = 10_000;
const ASK_AGAIN_AFTER_MS = 60_000;

/** Says nothing about the record, which must be tried again and never skipped. */
export class RegistryUnavailable extends SetupError {}

export interface RegistrySettings {
  url: string;
  auth?: { username: string; password: string };
  /** DataHub's, where the registry is at GMS's address. The UI's proxy asks for it on every path. */
  token?: string;
  /** Nobody named a registry, so `url` is GMS's own. If GMS has none, records are read by the known layouts. */
  isDefault?: boolean;
  /** AWS Glue is never asked, and neither is `url`: its records are read by the known layouts. */
  isGlue?: boolean;
}

/** The schemas that producers wrote with, by id. */
export class WriterSchemas {
  readonly #url: string;
  readonly #isGlue: boolean;
  readonly #isDefault: boolean;
  readonly #headers: Record<string, string>;
  readonly #client: SchemaRegistry;
  readonly #known = new Map<number, { type?: Type; askedAt: number }>();

  constructor({ url, auth, token, isDefault = false, isGlue = false }: RegistrySettings) {
    const login = auth && Buffer.from(`${auth.username}:${auth.password}`).toString('base64');
    const headers: Record<string, string> = login
      ? { authorization: `Basic ${login}` }
      : token
        ? { authorization: `Bearer ${token}` }
        : {};
    this.#isDefault = isDefault;
    this.#headers = headers;
    this.#isGlue = isGlue;
    this.#url = url.replace(/\/+$/, '');
    this.#client = new SchemaRegistry({
      host: this.#url,
      retry: { retries: 0 },
      // The client would otherwise wait for ever on a silent server.
      middlewares: [
        () => ({ prepareRequest: async (next) => (await next()).enhance({ timeout: TIMEOUT_MS, headers }) }),
      ],
    });
  }

  /**
   * Checks that the address is a registry, and returns false if records are to be read without one. A Confluent one
   * that has not seen the topic yet says so with an error code.
   */
  async verify(topic: string): Promise<boolean> {
    if (this.#isGlue) return false;
    const url = `${this.#url}/subjects/${encodeURIComponent(topic)}-value/versions/latest`;
    let answer: unknown;
    let status: number;
    try {
      const response = await fetch(url, { headers: this.#headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
      status = response.status;
      answer = parseJson(await response.text());
    } catch (error) {
      throw this.#unavailable(reasonOf(error));
    }
    if (status === 401 || status === 403) throw this.#denied(status);
    if (status >= 500) throw this.#unavailable(`it answered ${status}`);
    if (isRecord(answer) && ('schema' in answer || (status === 404 && 'error_code' in answer))) return true;
    if (this.#isDefault && status === 404) return false;
    throw new SetupError(
      `${withoutCredentials(this.#url)} does not answer like a schema registry that serves ${topic}; check SCHEMA_REGISTRY_URL (DataHub's own is GMS's address followed by /schema-registry/api), or leave it unset.`,
    );
  }

  /** The schema, if it has been fetched. */
  cached(id: number): Type | undefined {
    return this.#known.get(id)?.type;
  }

  /** Asks the registry, unless it was asked a moment ago. Undefined if it has no Avro schema under this id. */
  async fetch(id: number): Promise<Type | undefined> {
    if (this.#isGlue) return undefined;
    const known = this.#known.get(id);
    if (known && Date.now() - known.askedAt < ASK_AGAIN_AFTER_MS) return known.type;
    this.#client.cache.clear();
    const type = await this.#client.getSchema(id).then(
      (schema) => schema as unknown as Type,
      (error: Error & { status?: number }) => {
        // Where GMS has no registry, the log need not wait for GMS.
        if (error.status === 404 || (this.#isDefault && known && !known.type)) return undefined;
        if (error.status === 401 || error.status === 403) throw this.#denied(error.status);
        throw this.#unavailable(quoteOf(error.message.replace(/^\S+ - /, ''), 300));
      },
    );
    this.#known.set(id, { type, askedAt: Date.now() });
    return type;
  }

  #denied(status: number): RegistryUnavailable {
    const scheme = this.#headers['authorization']?.split(' ')[0];
    if (scheme === 'Bearer' || (this.#isDefault && !scheme)) {
      const problem = scheme ? 'rejected the token; check' : 'needs a token; set';
      return new RegistryUnavailable(
        `DataHub's schema registry at ${withoutCredentials(this.#url)} ${problem} DATAHUB_GMS_TOKEN.`,
      );
    }
    const problem = scheme
      ? `${status === 401 ? 'rejected the user and password' : 'does not let this user read schemas'}; check`
      : 'needs a user and password; set';
    return new RegistryUnavailable(
      `The schema registry at ${withoutCredentials(this.#url)} ${problem} KAFKA_PROPERTIES_BASIC_AUTH_USER_INFO, or check SCHEMA_REGISTRY_URL.`,
    );
  }

  #unavailable(reason: string): RegistryUnavailable {
    return new RegistryUnavailable(
      `Cannot reach the schema registry at ${withoutCredentials(this.#url)} (${reason}); check SCHEMA_REGISTRY_URL.`,
    );
  }
}
