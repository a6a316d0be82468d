import DataLoader from 'dataloader';
import { type DatedSchema, shapesOf } from '../facts/baselines.ts';
import { tableFacts } from '../facts/table-facts.ts';
import { groupBy } from '../support/collections.ts';
import type { Gms, StoredAspect } from './gms.ts';
import { isForbidden, readAround } from './refusals.ts';

const ASPECT = 'schemaMetadata';
const CURRENT = 0;
/** GMS keeps 20 unless told otherwise. */
const MOST_VERSIONS = 200;

interface VersionKey {
  dataset: string;
  version: number;
}

interface SchemaSpan extends DatedSchema {
  /** When the next version began. Absent for the current one. */
  until?: number;
}

/** Reads a table's past schemas from the versions that GMS keeps, newest first and no further back than needed. */
export class SchemaVersions {
  readonly #gms: Gms;
  readonly #loader: DataLoader<VersionKey, StoredAspect | undefined, string>;

  constructor(gms: Gms, { cache }: { cache: boolean }) {
    this.#gms = gms;
    this.#loader = new DataLoader((keys) => this.#fetch(keys), {
      cache,
      cacheKeyFn: ({ dataset, version }) => `${version} ${dataset}`,
    });
  }

  /** The schema in force at that time or, if GMS has none so old, its oldest. */
  async at(dataset: string, time: number): Promise<SchemaSpan | undefined> {
    let stored = await this.#loader.load({ dataset, version: CURRENT });
    const newest = Number(stored?.version) || 1;
    let oldest: SchemaSpan | undefined;
    let until: number | undefined;
    for (let version = newest - 1; stored; version--) {
      // With no stamp, nothing shows that the value is older than this moment.
      const since = stored.recordedAt ?? Date.now();
      const columns = tableFacts.schemaMetadata.safeParse(stored.value).data ?? [];
      if (columns.length > 0) oldest = { since, until, columns: shapesOf(columns) };
      if (since <= time || version === 0 || newest - version > MOST_VERSIONS) break;
      until = since;
      stored = await this.#loader.load({ dataset, version });
    }
    return oldest;
  }

  /** GMS merges the requests for one URN, so each version of a table goes in a request of its own. */
  async #fetch(keys: readonly VersionKey[]): Promise<(StoredAspect | undefined)[]> {
    const wanted = [...groupBy(keys, ({ dataset }) => dataset)].map(([dataset, ofTable]) => ({
      dataset,
      versions: [...new Set(ofTable.map(({ version }) => version))],
    }));
    const found = new Map<string, StoredAspect | undefined>();
    for (let round = 0; ; round++) {
      const versions = new Map(
        wanted.flatMap(({ dataset, versions: all }) =>
          all.slice(round, round + 1).map((each) => [dataset, each] as const),
        ),
      );
      if (versions.size === 0) return keys.map(({ dataset, version }) => found.get(`${version} ${dataset}`));
      // A forbidden table has no past to show, which its readers report as a gap.
      const { results } = await readAround([...versions], isForbidden, (some) =>
        this.#gms.getVersions('dataset', ASPECT, new Map(some)),
      );
      for (const { urn, aspects } of results) found.set(`${versions.get(urn)} ${urn}`, aspects.get(ASPECT));
    }
  }
}
