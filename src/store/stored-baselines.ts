import DataLoader from 'dataloader';
import type { Baselines, DatedSchema } from '../core/facts/baselines.ts';
import type { Settings } from '../core/facts/deployment-settings.ts';
import { compareText } from '../core/support/collections.ts';
import { digestOf } from '../core/support/digest.ts';
import type { History } from '../datahub/gms/aspect-history.ts';
import { abbreviate, expand } from './abbreviations.ts';
import { toPairs } from './encoding.ts';
import type { State } from './state.ts';

/** A table's columns, and the times that they answer for, both ends included. */
export interface SchemaBaseline extends DatedSchema {
  from: number;
  until: number;
}

export interface DeploymentBaseline {
  deployment: string;
  seenAt: number;
  settings: Settings;
}

/**
 * The watcher's memory, which outlasts the versions that DataHub keeps.
 *
 * `schemas:<dataset>` holds under `<from> <until> <since>` the digest of the columns that answer for the times from `from`
 * to `until`, and `schema-columns` each list of columns once, abbreviated. So forty models, or two siblings, share one copy.
 * `deployments:<model>` holds each deployment's settings, and when they were seen, so that an import can tell the older.
 */
export class StoredBaselines implements Baselines {
  readonly #state: State;
  readonly #history: History;
  readonly #schemas: DataLoader<string, SchemaBaseline[]>;

  constructor(state: State, history: History) {
    this.#state = state;
    this.#history = history;
    this.#schemas = new DataLoader((datasets) => readSchemaBaselines(state, datasets), {
      cache: false,
      maxBatchSize: 500,
    });
  }

  async schemaAt(dataset: string, time: number): Promise<DatedSchema | undefined> {
    const stored = answerAt(await this.#schemas.load(dataset), time);
    if (stored) return stored;

    const askedAt = Date.now();
    const span = await this.#history.schemaAt(dataset, time);
    if (!span) return undefined;
    const { since, until = askedAt, columns } = span;
    const fields = schemaFieldsOf({ since, from: Math.min(since, time), until: Math.max(until - 1, time), columns });
    await this.#state.run([
      ['HSET', this.#state.key('schema-columns'), fields.digest, fields.columns],
      ['HSET', this.#state.key('schemas', dataset), fields.times, fields.digest],
    ]);
    return { since, columns };
  }

  async firstSettings(model: string, deployment: string, current?: Settings): Promise<Settings | undefined> {
    const key = this.#state.key('deployments', model);
    const [stored] = await this.#state.run<[string | null]>([['HGET', key, deployment]]);
    if (stored) return JSON.parse(stored) as Settings;

    const askedAt = Date.now();
    const { settings = current, finalAt = 0 } = (await this.#history.firstSettings(model, deployment)) ?? {};
    if (!settings || finalAt > askedAt) return settings;
    const [, , first] = await this.#state.run<[number, number, string]>([
      ['HSETNX', key, deployment, JSON.stringify(settings)],
      ['HSETNX', key, seenAtField(deployment), askedAt],
      ['HGET', key, deployment],
    ]);
    return JSON.parse(first) as Settings;
  }
}

/** Of several answers the oldest wins: a later one stood in for a schema that DataHub had pruned by then. */
export function answerAt(baselines: readonly SchemaBaseline[], time: number): DatedSchema | undefined {
  const [oldest] = baselines.filter(({ from, until }) => from <= time && time <= until).sort(oldestFirst);
  return oldest && { since: oldest.since, columns: oldest.columns };
}

function oldestFirst(a: SchemaBaseline, b: SchemaBaseline): number {
  return a.since - b.since || a.until - b.until || a.from - b.from;
}

export function schemaFieldsOf(baseline: SchemaBaseline): { digest: string; columns: string; times: string } {
  const { from, until, since, columns } = baseline;
  return {
    digest: digestOf(columns).slice(0, 32),
    columns: abbreviate(JSON.stringify(columns)),
    times: `${from} ${until} ${since}`,
  };
}

/** For each table, oldest first. */
export async function readSchemaBaselines(state: State, datasets: readonly string[]): Promise<SchemaBaseline[][]> {
  const hashes = await state.run<string[][]>(datasets.map((urn) => ['HGETALL', state.key('schemas', urn)]));
  const spans = hashes.map(toPairs);
  const digests = [...new Set(spans.flat().map(([, digest]) => digest))];
  const texts =
    digests.length === 0
      ? []
      : await state.run<string[]>(digests.map((digest) => ['HGET', state.key('schema-columns'), digest]));
  const lists = new Map(
    digests.map((digest, i) => [digest, JSON.parse(expand(texts[i] as string)) as DatedSchema['columns']]),
  );
  const baselineOf = ([times, digest]: [string, string]): SchemaBaseline => {
    const [from = NaN, until = NaN, since = NaN] = times.split(' ').map(Number);
    return { since, from, until, columns: lists.get(digest) ?? [] };
  };
  return spans.map((some) => some.map(baselineOf).sort(oldestFirst));
}

export function seenAtField(deployment: string): string {
  return `#seen ${deployment}`;
}

/** Those in the hash of a model. */
export function deploymentBaselinesIn(fields: ReadonlyMap<string, string>): DeploymentBaseline[] {
  return [...fields]
    .filter(([field]) => !field.startsWith('#'))
    .sort(([a], [b]) => compareText(a, b))
    .map(([deployment, json]) => ({
      deployment,
      seenAt: Number(fields.get(seenAtField(deployment))),
      settings: JSON.parse(json) as Settings,
    }));
}
