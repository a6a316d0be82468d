import DataLoader from 'dataloader';
import { REVERSE_EDGE_ASPECTS } from '../facts/aspects.ts';
import type { Baselines } from '../facts/baselines.ts';
import type { CatalogSource } from '../facts/catalog.ts';
import type { Entity } from '../facts/entity.ts';
import { FactStore } from '../facts/fact-store.ts';
import type { Projection } from '../facts/project.ts';
import { factsOf, fetchSnapshots } from './gms-snapshots.ts';
import type { Gms } from './gms.ts';
import { SchemaVersions } from './schema-versions.ts';
import { entityTypeOf } from './urn.ts';

/** Listed in full: the graph has no edge for a job's column lineage or an endpoint's ARN, and incidents sit on anything. */
const LISTED_TYPES = ['mlModel', 'mlModelDeployment', 'mlFeatureTable', 'dataJob', 'incident'];

/** Too many to list, so the graph index is asked which of them point at an entity. */
const RELATIONSHIPS: Partial<Record<string, string[]>> = {
  dataset: ['Produces', 'DataProcessInstanceProduces', 'SiblingOf', 'Asserts'],
  mlModel: ['Produces', 'DataProcessInstanceProduces'],
};

/** A live GMS as a catalog, for one run of `check`. Each entity is fetched once, however many models read it. */
export class GmsCatalog implements CatalogSource {
  readonly baselines: Baselines;
  readonly #gms: Gms;
  readonly #projection: Projection;
  readonly #store: FactStore;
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
    for await (const { entities } of this.#gms.list(type, aspect)) {
      for (const update of entities.flatMap((entity) => factsOf(entity, this.#projection))) this.#store.put(update);
    }
  }

  async #fetch(urns: readonly string[]): Promise<null[]> {
    const snapshots = await fetchSnapshots(this.#gms, urns, this.#projection);
    for (const update of [...snapshots.values()].flat()) this.#store.put(update);
    return urns.map(() => null);
  }

  /** The index only names candidates. An edge counts if the stored aspect of its source still asserts it. */
  async #fetchIncoming(urn: string): Promise<null> {
    const relationships = RELATIONSHIPS[entityTypeOf(urn)];
    const sources = relationships ? await this.#gms.pointingAt(urn, relationships) : [];
    await Promise.all(sources.map((source) => this.#snapshots.load(source)));
    return null;
  }
}
