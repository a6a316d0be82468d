import DataLoader from 'dataloader';
import { versionedFacts } from '../../core/facts/aspects.ts';
import { type DatedSchema, shapesOf } from '../../core/facts/baselines.ts';
import { type FirstSettings, type PropertiesVersion, firstSettingsIn } from '../../core/facts/deployment-history.ts';
import { groupBy } from '../../core/support/collections.ts';
import { entityTypeOf } from '../../core/urn/urn.ts';
import type { Gms, StoredAspect } from './client.ts';
import { bisect, isForbidden } from './refusals.ts';

const CURRENT = 0;
/** GMS keeps 20 unless told otherwise. */
const MAX_VERSIONS = 200;

type Aspect = 'schemaMetadata' | 'mlModelProperties' | 'mlModelDeploymentProperties';

interface VersionKey {
  urn: string;
  aspect: Aspect;
  version: number;
}

interface SchemaSpan extends DatedSchema {
  /** When the next version began. Absent for the current one. */
  until?: number;
}

/** What DataHub's earlier versions of aspects say. */
export type History = Pick<AspectHistory, 'schemaAt' | 'firstSettings'>;

/** Reads the past from the versions that GMS keeps, newest first and no further back than needed. */
export class AspectHistory {
  readonly #gms: Gms;
  readonly #loader: DataLoader<VersionKey, StoredAspect | undefined, string>;

  constructor(gms: Gms, { cache }: { cache: boolean }) {
    this.#gms = gms;
    this.#loader = new DataLoader((keys) => this.#fetch(keys), { cache, cacheKeyFn: idOf });
  }

  /** The schema in force at that time or, if GMS has none so old, its oldest. */
  async schemaAt(dataset: string, time: number): Promise<SchemaSpan | undefined> {
    let oldest: SchemaSpan | undefined;
    let until: number | undefined;
    for await (const { value, since } of this.#versions(dataset, 'schemaMetadata')) {
      const columns = versionedFacts.schemaMetadata.safeParse(value).data ?? [];
      if (columns.length > 0) oldest = { since, until, columns: shapesOf(columns) };
      if (since <= time) break;
      until = since;
    }
    return oldest;
  }

  /** A deployment's settings when it first served the model or, if GMS has none so old, its oldest. */
  async firstSettings(model: string, deployment: string): Promise<FirstSettings | undefined> {
    const [ofDeployment, ofModel] = await Promise.all([
      this.#properties(deployment, 'mlModelDeploymentProperties'),
      this.#properties(model, 'mlModelProperties'),
    ]);
    return firstSettingsIn(deployment, ofDeployment, ofModel);
  }

  async #properties(urn: string, aspect: Exclude<Aspect, 'schemaMetadata'>): Promise<PropertiesVersion[]> {
    const versions: PropertiesVersion[] = [];
    for await (const { value, since } of this.#versions(urn, aspect)) {
      const { data } = versionedFacts[aspect].safeParse(value);
      if (data) versions.unshift({ facts: { [aspect]: data }, since, position: since });
    }
    return versions;
  }

  async *#versions(urn: string, aspect: Aspect): AsyncGenerator<{ value: unknown; since: number }> {
    let stored = await this.#loader.load({ urn, aspect, version: CURRENT });
    const newest = Number(stored?.version) || 1;
    for (let version = newest - 1; stored; version--) {
      // With no stamp, nothing shows that the value is older than this moment.
      yield { value: stored.value, since: stored.recordedAt ?? Date.now() };
      if (version === 0 || newest - version > MAX_VERSIONS) return;
      stored = await this.#loader.load({ urn, aspect, version });
    }
  }

  async #fetch(keys: readonly VersionKey[]): Promise<(StoredAspect | undefined)[]> {
    const found = new Map<string, StoredAspect | undefined>();
    const distinct = new Map(keys.map((key) => [idOf(key), key])).values();
    for (const [aspect, ofAspect] of groupBy(distinct, (key) => key.aspect)) {
      // GMS merges the requests for one URN, so each version of an entity goes in a request of its own.
      const byUrn = [...groupBy(ofAspect, ({ urn }) => urn).values()];
      const type = entityTypeOf(ofAspect[0]?.urn ?? '');
      for (let round = 0; byUrn.some(({ length }) => length > round); round++) {
        const wanted = byUrn.flatMap((all) => all.slice(round, round + 1));
        const versions = new Map(wanted.map(({ urn, version }) => [urn, version]));
        // A forbidden entity has no past to show, which its readers report as a gap.
        const { results } = await bisect([...versions], isForbidden, (some) =>
          this.#gms.getVersions(type, aspect, new Map(some)),
        );
        for (const { urn, aspects } of results)
          found.set(idOf({ urn, aspect, version: versions.get(urn) ?? CURRENT }), aspects.get(aspect));
      }
    }
    return keys.map((key) => found.get(idOf(key)));
  }
}

function idOf({ urn, aspect, version }: VersionKey): string {
  return `${version} ${aspect} ${urn}`;
}
