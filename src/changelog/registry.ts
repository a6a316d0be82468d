import { SchemaRegistry } from '@kafkajs/confluent-schema-registry';
import type { Type } from 'avsc';
import { isRecord } from '../support/collections.ts';
import { SetupError, reasonOf, withoutCredentials } from '../support/errors.ts';
import { parseJson } from '../support/text.ts';

const TIMEOUT_MS = 10_000;
const ASK_AGAIN_AFTER_MS = 60_000;

/** Says nothing about the record, which must be tried again and never skipped. */
export class RegistryUnavailable extends SetupError {}

export interface RegistrySettings {
  url: string;
}

/** The schemas that producers wrote with, by id. */
export class WriterSchemas {
  readonly #url: string;
  readonly #client: SchemaRegistry;
  readonly #known = new Map<number, { type?: Type; askedAt: number }>();

  constructor({ url }: RegistrySettings) {
    this.#url = url.replace(/\/+$/, '');
    this.#client = new SchemaRegistry({
      host: this.#url,
      retry: { retries: 0 },
      // The client would otherwise wait for ever on a silent server.
      middlewares: [() => ({ prepareRequest: async (next) => (await next()).enhance({ timeout: TIMEOUT_MS }) })],
    });
  }

  /** Checks that the address is a registry. A Confluent one that has not seen the topic yet says so with an error code. */
  async verify(topic: string): Promise<void> {
    const url = `${this.#url}/subjects/${encodeURIComponent(topic)}-value/versions/latest`;
    let answer: unknown;
    let status: number;
    try {
      const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
      status = response.status;
      answer = parseJson(await response.text());
    } catch (error) {
      throw this.#unavailable(reasonOf(error));
    }
    if (status >= 500 || status === 401 || status === 403) throw this.#unavailable(`it answered ${status}`);
    if (isRecord(answer) && ('schema' in answer || (status === 404 && 'error_code' in answer))) return;
    throw new SetupError(
      `${withoutCredentials(this.#url)} does not answer like a schema registry that serves ${topic}; check SCHEMA_REGISTRY_URL (DataHub's own is GMS's address followed by /schema-registry/api).`,
    );
  }

  /** The schema, if it has been fetched. */
  cached(id: number): Type | undefined {
    return this.#known.get(id)?.type;
  }

  /** Asks the registry, unless it was asked a moment ago. Undefined if it has no Avro schema under this id. */
  async fetch(id: number): Promise<Type | undefined> {
    const known = this.#known.get(id);
    if (known && Date.now() - known.askedAt < ASK_AGAIN_AFTER_MS) return known.type;
    this.#client.cache.clear();
    const type = await this.#client.getSchema(id).then(
      (schema) => schema as unknown as Type,
      (error: Error & { status?: number }) => {
        if (error.status === 404) return undefined;
        throw this.#unavailable(error.message.replace(/^\S+ - /, ''));
      },
    );
    this.#known.set(id, { type, askedAt: Date.now() });
    return type;
  }

  #unavailable(reason: string): RegistryUnavailable {
    return new RegistryUnavailable(
      `Cannot reach the schema registry at ${withoutCredentials(this.#url)} (${reason}); check SCHEMA_REGISTRY_URL.`,
    );
  }
}
