import DataLoader from 'dataloader';
import type { SchemaVersions } from '../datahub/schema-versions.ts';
import type { Baselines, DatedSchema } from '../facts/baselines.ts';
import type { Settings } from '../facts/deployment-settings.ts';
import { digestOf } from '../support/digest.ts';
import { type State, toPairs } from './state.ts';

/**
 * The watcher's memory, which outlasts the versions that DataHub keeps.
 *
 * `schemas:<dataset>` holds each list of columns once, under its digest, and under `<from> <until> <since>` the digest
 * that answers for the times from `from` to `until`. So forty models trained on one schema share one copy.
 */
export class StoredBaselines implements Baselines {
  readonly #state: State;
  readonly #versions: Pick<SchemaVersions, 'at'>;
  readonly #schemas: DataLoader<string, Map<string, string>>;

  constructor(state: State, versions: Pick<SchemaVersions, 'at'>) {
    this.#state = state;
    this.#versions = versions;
    this.#schemas = new DataLoader(
      async (datasets) => {
        const hashes = await state.run<string[][]>(datasets.map((urn) => ['HGETALL', state.key('schemas', urn)]));
        return hashes.map((hash) => new Map(toPairs(hash)));
      },
      { cache: false, maxBatchSize: 500 },
    );
  }

  async schemaAt(dataset: string, time: number): Promise<DatedSchema | undefined> {
    const stored = answerIn(await this.#schemas.load(dataset), time);
    if (stored) return stored;

    const askedAt = Date.now();
    const span = await this.#versions.at(dataset, time);
    if (!span) return undefined;
    const { since, until = askedAt, columns } = span;
    const digest = digestOf(columns).slice(0, 32);
    const times = [Math.min(since, time), Math.max(until - 1, time), since].join(' ');
    await this.#state.run([
      ['HSET', this.#state.key('schemas', dataset), digest, JSON.stringify(columns), times, digest],
    ]);
    return { since, columns };
  }

  async firstSettings(model: string, deployment: string, current?: Settings): Promise<Settings | undefined> {
    const key = this.#state.key('deployments', model);
    const replies = await this.#state.run<(string | null)[]>([
      ...(current ? [['HSETNX', key, deployment, JSON.stringify(current)]] : []),
      ['HGET', key, deployment],
    ]);
    return JSON.parse(replies.at(-1) ?? 'null') ?? undefined;
  }
}

/** Of several answers the oldest wins: a later one stood in for a schema that DataHub had pruned by then. */
function answerIn(fields: ReadonlyMap<string, string>, time: number): DatedSchema | undefined {
  const [oldest] = [...fields]
    .flatMap(([field, digest]) => {
      const [from = NaN, until = NaN, since = NaN] = field.split(' ').map(Number);
      return from <= time && time <= until ? [{ since, digest }] : [];
    })
    .sort((a, b) => a.since - b.since);
  const columns = oldest && fields.get(oldest.digest);
  return columns ? { since: oldest.since, columns: JSON.parse(columns) as DatedSchema['columns'] } : undefined;
}
