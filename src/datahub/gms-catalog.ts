import DataLoader from 'dataloader';
import { REVERSE_EDGE_ASPECTS } from '../facts/aspects.ts';
import type { Baselines } from '../facts/baselines.ts';
import type { CatalogSource } from '../facts/catalog.ts';
import type { Edge, Entity } from '../facts/entity.ts';
import { FactStore } from '../facts/fact-store.ts';
import type { Projection } from '../facts/project.ts';
import { getOrCreate } from '../support/collections.ts';
import { isForbidden, readAround } from './forbidden.ts';
import { factsOf, fetchSnapshots, forbiddenFact } from './gms-snapshots.ts';
import type { Gms } from './gms.ts';
import { assumedEdge, sourcesOf } from './graph-links.ts';
import { SchemaVersions } from './schema-versions.ts';

/**
 * Listed in full: the graph has no edge for a job's column lineage or an endpoint's ARN, incidents sit on anything, and
 * erasing a table takes its assertions' edges, which do not return with it.
 */
const LISTED_TYPES = ['mlModel', 'mlModelDeployment', 'mlFeatureTable', 'dataJob', 'incident', 'assertion'];

/** A live GMS as a catalog, for one run of `check`. Each entity is fetched once, however many models read it. */
export class GmsCatalog implements CatalogSource {
  readonly baselines: Baselines;
  readonly #gms: Gms;
  readonly #projection: Projection;
  readonly #store: FactStore;
  /** The entities that GMS refused, with the edges that the graph says they have. */
  readonly #forbidden = new Map<string, Edge[]>();
  #areIncidentsHidden = false;
  readonly #snapshots = new DataLoader((urns: readonly string[]) => this.#fetch(urns));
  readonly #incoming = new DataLoader((urns: readonly string[]) =>
    Promise.all(urns.map((urn) => this.#fetchIncoming(urn))),
  );

  private constructor(gms: Gms, projection: Projection) {
    this.#gms = gms;
    this.#projection = projection;
    const versions = new SchemaVersions(gms, { cache: true });
    this.baselines = {
      schemaAt: (dataset, time) => versions.at(dataset, time),
      // Only a watcher was there to see them.
      firstSettings: () => Promise.resolve(undefined),
    };
    this.#store = new FactStore(this.baselines);
  }

  static async open(gms: Gms, projection: Projection): Promise<GmsCatalog> {
    const catalog = new GmsCatalog(gms, projection);
    await gms.verify();
    const listed = Object.entries(REVERSE_EDGE_ASPECTS).filter(([type]) => LISTED_TYPES.includes(type));
    await Promise.all(listed.map(([type, aspect]) => catalog.#list(type, aspect)));
    return catalog;
  }

  models(): string[] {
    return this.#store.models();
  }

  async load(urns: readonly string[]): Promise<Entity[]> {
    await Promise.all(urns.flatMap((urn) => [this.#snapshots.load(urn), this.#incoming.load(urn)]));
    return this.#store.load(urns);
  }

  async #list(type: string, aspect: string): Promise<void> {
    for await (const { entities, isIncomplete } of this.#gms.list(type, aspect)) {
      for (const update of entities.flatMap((entity) => factsOf(entity, this.#projection))) this.#store.put(update);
      this.#areIncidentsHidden ||= type === 'incident' && (isIncomplete || entities.some((each) => each.isForbidden));
    }
  }

  async #fetch(urns: readonly string[]): Promise<null[]> {
    const { results, forbidden } = await readAround(urns, async (some) =>
      [...(await fetchSnapshots(this.#gms, some, this.#projection)).values()].flat(),
    );
    for (const update of results) this.#store.put(update);
    for (const urn of forbidden) this.#markForbidden(urn);
    return urns.map(() => null);
  }

  /** The other types are too many to list, so the graph is asked. An edge counts if the stored aspect of its source asserts it, or cannot be read. */
  async #fetchIncoming(urn: string): Promise<null> {
    try {
      const sources = await sourcesOf(this.#gms, urn, this.#areIncidentsHidden);
      await Promise.all(sources.map((source) => this.#snapshots.load(source)));
      for (const source of sources) {
        const edge = assumedEdge(source, urn);
        if (edge && this.#forbidden.has(source)) this.#markForbidden(source, edge);
      }
    } catch (error) {
      if (!isForbidden(error)) throw error;
      this.#markForbidden(urn);
    }
    return null;
  }

  #markForbidden(urn: string, ...more: Edge[]): void {
    const edges = getOrCreate(this.#forbidden, urn, (): Edge[] => []);
    edges.push(...more);
    this.#store.put(forbiddenFact(urn, [...edges]));
  }
}
