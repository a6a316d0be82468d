import DataLoader from 'dataloader';
import { type Facts, REVERSE_EDGE_ASPECTS } from '../../core/facts/aspects.ts';
import { type Baselines, type DatedSchema, shapesOf } from '../../core/facts/baselines.ts';
import type { CatalogSource } from '../../core/facts/catalog.ts';
import { CLASSIFICATION, LABEL_DEFINITIONS } from '../../core/facts/classification.ts';
import type { Edge, Entity } from '../../core/facts/entity.ts';
import { FactStore } from '../../core/facts/fact-store.ts';
import { isLookup, parseLookup } from '../../core/facts/lookups.ts';
import { ownSlot } from '../../core/facts/own-facts.ts';
import { holderOfPoints } from '../../core/facts/points.ts';
import type { Projection } from '../../core/facts/project.ts';
import type { Hidden } from '../../core/gate/hidden.ts';
import { getOrCreate } from '../../core/support/collections.ts';
import { entityTypeOf, isDataset } from '../../core/urn/urn.ts';
import { AspectHistory } from './aspect-history.ts';
import type { Gms } from './client.ts';
import { sourcesLostByErasure } from './erased-links.ts';
import { formerLineage } from './former-lineage.ts';
import { assumedEdge, sourcesOf } from './graph-links.ts';
import { GmsError } from './http.ts';
import { fetchPointsOf } from './points.ts';
import { bisect, isForbidden } from './refusals.ts';
import { factsOf, fetchSnapshots, forbiddenFact } from './snapshots.ts';

/**
 * Listed in full, like the models: the graph has no edge for a job's column lineage or an endpoint's ARN, incidents sit on anything, and
 * erasing a table takes its assertions' edges, which do not return with it.
 */
const LISTED_TYPES = ['mlFeatureTable', 'dataJob', 'incident', 'assertion'];
/** These have one small aspect each and can be very many, so they are read in the largest pages that GMS gives by default. */
const PAGE_SIZES: Partial<Record<string, number>> = { incident: 5000, assertion: 5000 };
/** These point only at their own kind, so they are listed once one is asked for. */
const DEPLOYMENTS = 'mlModelDeployment';

/** A live GMS as a catalog, for one run of `check`. Each entity is fetched once, however many models read it. */
export class GmsCatalog implements CatalogSource {
  readonly baselines: Baselines;
  readonly #gms: Gms;
  readonly #projection: Projection;
  readonly #store: FactStore;
  /** The entities that GMS refused, with the edges that the graph says they have. */
  readonly #forbidden = new Map<string, Edge[]>();
  readonly #hiddenTypes = new Set<string>();
  readonly #listings = new Map<string, Promise<void>>();
  #classifierSought?: Promise<void>;
  #hasRuns = true;
  #namesIndexed?: Promise<void>;
  readonly #snapshots = new DataLoader((urns: readonly string[]) => this.#fetch(urns));
  readonly #incoming = new DataLoader((urns: readonly string[]) =>
    Promise.all(urns.map((urn) => this.#fetchIncoming(urn))),
  );
  readonly #points = new DataLoader((urns: readonly string[]) =>
    Promise.all(urns.map((urn) => this.#fetchPoints(urn))),
  );
  readonly #unlinked = new DataLoader(async (datasets: readonly string[]) => {
    const sources = await sourcesLostByErasure(this.#gms, this.#store, datasets, this.#hasRuns);
    await Promise.all(sources.map((source) => this.#snapshots.load(source)));
    return datasets.map(() => null);
  });

  private constructor(gms: Gms, projection: Projection) {
    this.#gms = gms;
    this.#projection = projection;
    const history = new AspectHistory(gms, { cache: true });
    this.baselines = {
      schemaAt: async (dataset, time) => this.#currentSchema(dataset, time) ?? history.schemaAt(dataset, time),
      firstSettings: async (model, deployment) => (await history.firstSettings(model, deployment))?.settings,
    };
    this.#store = new FactStore(this.baselines);
  }

  static async open(gms: Gms, projection: Projection): Promise<GmsCatalog> {
    const catalog = new GmsCatalog(gms, projection);
    // A wrong address or token shows as a failure or as no models, and `verify` says which it is.
    await catalog.#list('mlModel').catch(async (error: unknown) => {
      if (!(error instanceof GmsError && error.isTransient)) await gms.verify();
      throw error;
    });
    if (catalog.models().length === 0) await gms.verify();
    const [runs] = await Promise.all([
      gms.count('dataProcessInstance'),
      ...LISTED_TYPES.map((type) => catalog.#list(type)),
    ]);
    catalog.#hasRuns = runs !== 0;
    return catalog;
  }

  models(): string[] {
    return this.#store.models();
  }

  /** What an installation with this prefix has written on a model that has been loaded. */
  ownProperties(model: string): NonNullable<Facts['structuredProperties']> {
    return (this.#store.factIn(model, ownSlot('structuredProperties')) as Facts['structuredProperties']) ?? [];
  }

  /** What the listings so far could not show. */
  hidden(): Hidden[] {
    return this.#gms.hidden;
  }

  async load(urns: readonly string[]): Promise<Entity[]> {
    if (urns.some((urn) => entityTypeOf(urn) === DEPLOYMENTS)) await this.#list(DEPLOYMENTS);
    // Any table may have a twin in another letter case.
    if (urns.some((urn) => isDataset(urn) || parseLookup(urn)?.kind === 'table-name'))
      await (this.#namesIndexed ??= this.#indexNames());
    if (urns.includes(CLASSIFICATION)) await (this.#classifierSought ??= this.#findClassifier());
    const entities = urns.filter((urn) => !isLookup(urn));
    await Promise.all(entities.flatMap((urn) => [this.#snapshots.load(urn), this.#incoming.load(urn)]));
    await Promise.all(entities.filter(isDataset).map((urn) => this.#unlinked.load(urn)));
    return Promise.all(
      urns.map(async (urn) => {
        const holder = holderOfPoints(urn);
        if (holder !== undefined) await this.#points.load(holder);
        return holder === undefined ? this.#store.entity(urn) : { ...this.#store.entity(holder), urn };
      }),
    );
  }

  async #fetchPoints(urn: string): Promise<null> {
    try {
      await this.#snapshots.load(urn);
      for (const point of await fetchPointsOf(this.#gms, urn, this.#projection)) this.#store.put(point);
      this.#store.put({ holder: urn, slot: 'partialPoints', fact: undefined, edges: [] });
    } catch (error) {
      if (!isForbidden(error)) throw error;
      this.#markForbidden(urn);
    }
    return null;
  }

  /** If it was in force at that time already. */
  #currentSchema(dataset: string, time: number): DatedSchema | undefined {
    const { facts, recordedAt } = this.#store.entity(dataset);
    const since = recordedAt.get('schemaMetadata') ?? Infinity;
    return since <= time && facts.schemaMetadata?.length
      ? { since, columns: shapesOf(facts.schemaMetadata) }
      : undefined;
  }

  /** From a list of all URNs, since search lags and matches names by its own rules. */
  async #indexNames(): Promise<void> {
    for (const dataset of await this.#gms.urnsOf('dataset', () => true)) this.#store.indexName(dataset);
  }

  /** One is enough to show that the catalog classifies, so most catalogs are asked for a page or two. */
  async #findClassifier(): Promise<void> {
    for (const [type, aspect] of Object.entries(LABEL_DEFINITIONS)) {
      for await (const { entities } of this.#gms.list(type, aspect)) {
        for (const update of entities.flatMap((entity) => factsOf(entity, this.#projection))) this.#store.put(update);
        if (this.#store.entity(CLASSIFICATION).incoming.classifiers) return;
      }
    }
  }

  #list(type: string): Promise<void> {
    return getOrCreate(this.#listings, type, () => this.#readListing(type));
  }

  async #readListing(type: string): Promise<void> {
    for await (const { entities, isIncomplete } of this.#gms.list(
      type,
      REVERSE_EDGE_ASPECTS[type] ?? '',
      PAGE_SIZES[type],
    )) {
      const facts = entities.flatMap((entity) => factsOf(entity, this.#projection));
      for (const update of [...facts, ...(await formerLineage(this.#gms, facts, this.#projection))])
        this.#store.put(update);
      if (isIncomplete || entities.some((each) => each.isForbidden)) this.#hiddenTypes.add(type);
    }
  }

  async #fetch(urns: readonly string[]): Promise<null[]> {
    const options = { mayBePartial: () => true, hidesTables: this.hidden().some(({ type }) => type === 'dataset') };
    const { results, refused } = await bisect(urns, isForbidden, async (some) =>
      [...(await fetchSnapshots(this.#gms, some, this.#projection, options)).values()].flat(),
    );
    for (const update of results) this.#store.put(update);
    for (const urn of refused.keys()) this.#markForbidden(urn);
    return urns.map(() => null);
  }

  /** The other types are too many to list, so the graph is asked. An edge counts if the stored aspect of its source asserts it, or cannot be read. */
  async #fetchIncoming(urn: string): Promise<null> {
    try {
      const question = { hiddenTypes: [...this.#hiddenTypes], prefix: this.#projection.prefix, hasRuns: this.#hasRuns };
      const { sources, cutShort } = await sourcesOf(this.#gms, urn, question);
      await Promise.all([
        ...sources.map((source) => this.#snapshots.load(source)),
        ...cutShort.map((type) => this.#list(type)),
      ]);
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
