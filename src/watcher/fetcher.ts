import DataLoader from 'dataloader';
import { REVERSE_EDGE_ASPECTS, aspectsFetched, isTimeseries, keyAspectOf } from '../core/facts/aspects.ts';
import { definesLabels } from '../core/facts/classification.ts';
import { isLookup } from '../core/facts/lookups.ts';
import type { Projection } from '../core/facts/project.ts';
import { chunks, groupBy } from '../core/support/collections.ts';
import { entityTypeOf, isModel } from '../core/urn/urn.ts';
import type { Gms } from '../datahub/gms/client.ts';
import { formerLineage } from '../datahub/gms/former-lineage.ts';
import { graphLinksTo } from '../datahub/gms/graph-links.ts';
import type { GmsError } from '../datahub/gms/http.ts';
import { bisect, isForbidden } from '../datahub/gms/refusals.ts';
import { type VersionedUpdate, factsOf, fetchColumns, fetchSnapshots } from '../datahub/gms/snapshots.ts';
import { invalidate } from '../store/changes.ts';
import { DueSet } from '../store/due-set.ts';
import {
  ASK_AGAIN_AFTER_MS,
  type Snapshot,
  markLoading,
  planFetches,
  postponeRefused,
  sampleInvalidated,
  storeForbiddenLinks,
  storeSnapshots,
} from '../store/fetches.ts';
import { hiddenTypes } from '../store/hidden.ts';
import type { State } from '../store/state.ts';

const BATCH_SIZE = 100;
const IDLE_WAIT_MS = 2;
const BUSY_WAIT_MS = 25;

/** The entities that GMS refused, when it answered for the rest. */
type Refusals = Map<string, GmsError>;

const mayBeOneEntity = (error: GmsError): boolean => error.mayBeOneEntity;

/** Brings entities from GMS into the mirror. An entity that an event overtakes meanwhile is left for the next try. */
export class Fetcher {
  readonly #state: State;
  readonly #gms: Gms;
  readonly #loader: DataLoader<string, null>;
  #batchesInFlight = 0;

  constructor(state: State, gms: Gms) {
    this.#state = state;
    this.#gms = gms;
    // Models share upstreams. The short wait lets concurrent jobs share a request, and the cache holds only those in flight.
    this.#loader = new DataLoader((urns) => this.#loadBatch(urns), {
      maxBatchSize: BATCH_SIZE,
      batchScheduleFn: (dispatch) => setTimeout(dispatch, this.#batchesInFlight > 0 ? BUSY_WAIT_MS : IDLE_WAIT_MS),
    });
  }

  /** Loads entities, and from here on the mirror follows their events. One that is loaded already gets all its points. */
  async load(urns: readonly string[]): Promise<void> {
    await Promise.all(urns.map((urn) => this.#loader.load(urn)));
  }

  /** Settles a batch of doubts. Returns whether there may be more, and what GMS said of any that it refused. */
  async refetchInvalidated(): Promise<{ isDrained: boolean; refusals: Refusals }> {
    const { urns, phase } = await sampleInvalidated(this.#state, BATCH_SIZE);
    // Those that were put off come last, or thousands of forbidden ones would keep a load from ever ending.
    if (urns.length < BATCH_SIZE && phase === 'ready') await this.#invalidatePostponed();
    const refusals: Refusals = urns.length > 0 ? await this.#fetchAndStore(urns) : new Map();
    await this.#markRefused(refusals);
    return { isDrained: urns.length === 0, refusals };
  }

  /** For a resync. `beforeStoring` lets events that are on their way arrive. Returns the entities that were wrong. */
  async repair(urns: readonly string[], beforeStoring: () => Promise<void>): Promise<string[]> {
    const batches: Snapshot[][] = [];
    for (const some of chunks(urns, BATCH_SIZE)) {
      const { results, refused } = await bisect(some, mayBeOneEntity, (part) => this.#fetch(part, { isResync: true }));
      if (results.length > 0) batches.push(results);
      await this.#markRefused(refused);
    }
    if (batches.length > 0) await beforeStoring();
    const repaired: string[] = [];
    for (const batch of batches) repaired.push(...(await storeSnapshots(this.#state, batch, { isResync: true })));
    return repaired;
  }

  async #invalidatePostponed(): Promise<void> {
    const postponed = new DueSet(this.#state, 'refetch:later');
    const claim = await postponed.claim(BATCH_SIZE, ASK_AGAIN_AFTER_MS);
    if (claim.members.length > 0) await invalidate(this.#state, claim.members);
    await postponed.settle(claim);
  }

  async #loadBatch(urns: readonly string[]): Promise<(Error | null)[]> {
    this.#batchesInFlight++;
    try {
      await markLoading(this.#state, urns);
      const refusals = await this.#fetchAndStore(urns);
      const forbidden = new Map([...refusals].filter(([, error]) => isForbidden(error)));
      await this.#markRefused(forbidden);
      return urns.map((urn) => (forbidden.has(urn) ? null : (refusals.get(urn) ?? null)));
    } finally {
      this.#batchesInFlight--;
      for (const urn of urns) this.#loader.clear(urn);
    }
  }

  /** Returns the entities that GMS refused. Each part of the others is stored as soon as it has come. */
  async #fetchAndStore(urns: readonly string[]): Promise<Refusals> {
    const { refused } = await bisect(urns, mayBeOneEntity, async (some) =>
      storeSnapshots(this.#state, await this.#fetch(some)),
    );
    return refused;
  }

  #markRefused(refusals: Refusals): Promise<void> {
    return postponeRefused(
      this.#state,
      [...refusals].map(([holder, error]) => ({ holder, isForbidden: isForbidden(error) })),
    );
  }

  async #fetch(urns: readonly string[], { isResync = false } = {}): Promise<Snapshot[]> {
    const [plans, withheld] = await Promise.all([planFetches(this.#state, urns), hiddenTypes(this.#state)]);
    const wanted = isResync ? plans.map((plan) => ({ ...plan, newColumns: undefined })) : plans;
    const newColumns = new Map(wanted.flatMap(({ holder, newColumns: paths }) => (paths ? [[holder, paths]] : [])));
    const holders = (isWhole: boolean): string[] =>
      wanted.filter((each) => each.isWhole === isWhole && !each.newColumns).map((each) => each.holder);

    const firstLoads = new Set(wanted.filter(({ isFirst }) => isFirst).map(({ holder }) => holder));
    const projection = { prefix: this.#state.name, now: Date.now() };
    const [whole, edgesOnly, columns] = await Promise.all([
      fetchSnapshots(this.#gms, holders(true), projection, {
        mayBePartial: (urn) => firstLoads.has(urn),
        hidesTables: withheld.includes('dataset'),
      }),
      this.#fetchEdgeFacts(holders(false), projection),
      fetchColumns(this.#gms, newColumns, projection),
      this.#linkForbidden(
        holders(true).filter((urn) => !isLookup(urn)),
        withheld,
      ),
    ]);
    return wanted.map((each) => ({
      ...each,
      hasPoints: each.isWhole && aspectsFetched(entityTypeOf(each.holder)).some(isTimeseries),
      updates: (each.newColumns ? columns : each.isWhole ? whole : edgesOnly).get(each.holder) ?? [],
    }));
  }

  /** What a scan may not list, it cannot link. Only then is the graph index asked what points at an entity. */
  async #linkForbidden(urns: readonly string[], withheld: string[]): Promise<void> {
    const areOnlyModels = withheld.every((type) => type === 'mlModel');
    const targets = areOnlyModels ? urns.filter((urn) => entityTypeOf(urn) === 'mlModelGroup') : urns;
    if (withheld.length === 0 || targets.length === 0) return;
    const links = await graphLinksTo(this.#gms, targets, { hiddenTypes: withheld, prefix: this.#state.name });
    await storeForbiddenLinks(this.#state, targets, links);
    // A version that only the graph names gets a verdict too.
    const versions = links.filter((link) => link.isForbidden && isModel(link.holder)).map(({ holder }) => holder);
    if (versions.length > 0) await invalidate(this.#state, versions);
  }

  async #fetchEdgeFacts(urns: string[], projection: Projection): Promise<Map<string, VersionedUpdate[]>> {
    const batches = [...groupBy(urns, entityTypeOf)].flatMap(([type, ofType]) => {
      const aspect = REVERSE_EDGE_ASPECTS[type];
      const key = definesLabels(type) ? [keyAspectOf(type)] : [];
      return aspect ? [this.#gms.get(type, ofType, [...key, aspect])] : [];
    });
    const facts = (await Promise.all(batches)).flat().flatMap((entity) => factsOf(entity, projection));
    return groupBy([...facts, ...(await formerLineage(this.#gms, facts, projection))], ({ holder }) => holder);
  }
}
