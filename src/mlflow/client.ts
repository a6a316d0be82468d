import { z } from 'zod';
import { list, optional } from '../core/facts/aspect-shapes.ts';
import type { RegistryKey } from '../core/facts/registry.ts';
import { parseJson } from '../core/support/text.ts';
import { MlflowHttp, type MlflowSettings } from './http.ts';

const API = '/api/2.0/mlflow';
/** The most that MLflow gives of registered models. */
const PAGE_SIZE = 1000;

/** Protobuf's JSON may write a 64-bit number as text. */
const time = optional(z.coerce.number());
const pairs = list(z.object({ key: z.string(), value: optional(z.string()) }));

const registeredModel = z.object({
  name: z.string(),
  last_updated_timestamp: time,
  aliases: list(z.object({ alias: z.string(), version: z.coerce.string() })),
});
const modelVersion = z.object({
  name: z.string(),
  version: z.coerce.string(),
  creation_timestamp: time,
  run_id: optional(z.string()),
});
const dataset = z.object({ name: z.string(), source: optional(z.string()), schema: optional(z.string()) });
const run = z.object({
  data: optional(z.object({ params: pairs, tags: pairs })),
  inputs: optional(z.object({ dataset_inputs: list(z.object({ tags: pairs, dataset })) })),
});

export type RegisteredModel = z.output<typeof registeredModel>;
export type ModelVersion = z.output<typeof modelVersion>;
export type Run = z.output<typeof run>;

/** The few calls that regate makes to MLflow. */
export class Mlflow {
  readonly address: string;
  readonly #http: MlflowHttp;
  readonly #pageSize: number;

  constructor(settings: MlflowSettings, signal?: AbortSignal, pageSize = PAGE_SIZE) {
    this.address = settings.url;
    this.#http = new MlflowHttp(settings, signal);
    this.#pageSize = pageSize;
  }

  /** With their aliases, which a search for versions leaves out. */
  registeredModels(): Promise<RegisteredModel[]> {
    return this.#search('registered-models', registeredModel);
  }

  async registeredModel(name: string): Promise<RegisteredModel | undefined> {
    return (await this.#read(z.object({ registered_model: registeredModel }), 'registered-models/get', { name }))
      ?.registered_model;
  }

  async versionsOf(name: string): Promise<ModelVersion[]> {
    // A filter has no way to escape a quote, so any one character stands in for it.
    const filter = /['"\\]/.test(name) ? `name LIKE '${name.replace(/['"\\]/g, '_')}'` : `name = '${name}'`;
    // Oldest first, so that a version that is registered meanwhile moves no other to the next page.
    const found = await this.#search('model-versions', modelVersion, { filter, order_by: 'version_number ASC' });
    return found.filter((version) => version.name === name);
  }

  versionsTagged(key: string): Promise<(RegistryKey & { tags: z.output<typeof pairs> })[]> {
    const filter = `tags.\`${key}\` LIKE '%'`;
    return this.#search('model-versions', modelVersion.extend({ tags: pairs }), { filter });
  }

  /** Without a value, the tag is deleted. False if the version is gone. */
  async setTag({ name, version }: RegistryKey, key: string, value?: string): Promise<boolean> {
    const [method, route] = value === undefined ? (['DELETE', 'delete-tag'] as const) : (['POST', 'set-tag'] as const);
    return (
      (await this.#http.write(method, `${API}/model-versions/${route}`, { name, version, key, value })) !== undefined
    );
  }

  async run(id: string): Promise<Run | undefined> {
    return (await this.#read(z.object({ run }), 'runs/get', { run_id: id }))?.run;
  }

  /** The YAML that describes a version and holds its signature. The server fetches it from its artifact store. */
  modelFile(name: string, version: string): Promise<string | undefined> {
    return this.#http.get('/model-versions/get-artifact', { name, version, path: 'MLmodel' }, { isFile: true });
  }

  async #search<T>(kind: string, item: z.ZodType<T>, query: Record<string, string> = {}): Promise<T[]> {
    const key = kind.replace('-', '_');
    const page = z
      .record(z.string(), z.unknown())
      .transform((answer) => ({ items: answer[key], next: answer['next_page_token'] }))
      .pipe(z.object({ items: list(item), next: optional(z.string()) }));
    const all: T[] = [];
    const tokens = new Set<string | undefined>();
    for (let token: string | undefined; !tokens.has(token);) {
      tokens.add(token);
      const answer = await this.#read(page, `${kind}/search`, {
        ...query,
        max_results: `${this.#pageSize}`,
        page_token: token,
      });
      if (!answer) break;
      all.push(...answer.items);
      if (!answer.next) return all;
      token = answer.next;
    }
    throw this.#http.notMlflow();
  }

  async #read<T>(
    schema: z.ZodType<T>,
    route: string,
    query: Record<string, string | undefined>,
  ): Promise<T | undefined> {
    const text = await this.#http.get(`${API}/${route}`, query);
    if (text === undefined) return undefined;
    const result = schema.safeParse(parseJson(text));
    if (!result.success) throw this.#http.notMlflow();
    return result.data;
  }
}
