import DataLoader from 'dataloader';
import { type VersionedUpdate, factsOf, fetchSnapshots } from '../datahub/gms-snapshots.ts';
import type { Gms } from '../datahub/gms.ts';
import { entityTypeOf } from '../datahub/urn.ts';
import { REVERSE_EDGE_ASPECTS } from '../facts/aspects.ts';
import type { Projection } from '../facts/project.ts';
import { groupBy } from '../support/collections.ts';
import { encodeUpdate } from './changes.ts';
import type { State } from './state.ts';

const BATCH_SIZE = 100;

/** Brings entities from GMS into the mirror. An entity that an event overtakes meanwhile is left for the next try. */
export class Fetcher {
  readonly #state: State;
  readonly #gms: Gms;
  readonly #prefix: string;
  readonly #loader: DataLoader<string, null>;

  constructor(state: State, gms: Gms, prefix: string) {
    this.#state = state;
    this.#gms = gms;
    this.#prefix = prefix;
    // Models share upstreams. The short wait lets concurrent jobs share a request, and the cache holds only those in flight.
    this.#loader = new DataLoader((urns) => this.#loadBatch(urns), {
      maxBatchSize: BATCH_SIZE,
      batchScheduleFn: (dispatch) => setTimeout(dispatch, 2),
    });
  }

  /** Loads entities for the first time. From here on the mirror follows their events. */
  async load(urns: readonly string[]): Promise<void> {
    await Promise.all(urns.map((urn) => this.#loader.load(urn)));
  }

  /** Settles a batch of doubts. Returns how many it took up. */
  async refetchDoubted(): Promise<number> {
    const [urns] = await this.#state.run<[string[]]>([['HRANDFIELD', this.#state.key('refetch'), BATCH_SIZE]]);
    if (urns.length > 0) await this.#fetch(urns);
    return urns.length;
  }

  async #loadBatch(urns: readonly string[]): Promise<null[]> {
    try {
      // The mark comes before the request, so that an event arriving in between is not dropped as unwatched.
      await this.#state.run(urns.map((urn) => ['HSETNX', this.#state.key('entity', urn), '#load', 'loading']));
      await this.#fetch(urns);
      return urns.map(() => null);
    } finally {
      for (const urn of urns) this.#loader.clear(urn);
    }
  }

  async #fetch(urns: readonly string[]): Promise<void> {
    const marks = await this.#state.run<[string | null, string | null][]>(
      urns.map((urn) => ['HMGET', this.#state.key('entity', urn), '#touched', '#load']),
    );
    const wanted = urns.map((holder, i) => ({
      holder,
      touched: marks[i]?.[0] ?? '0',
      isWhole: Boolean(marks[i]?.[1]),
    }));
    const holders = (isWhole: boolean): string[] =>
      wanted.filter((each) => each.isWhole === isWhole).map((each) => each.holder);

    const projection = { prefix: this.#prefix, now: Date.now() };
    const [whole, edgesOnly] = await Promise.all([
      fetchSnapshots(this.#gms, holders(true), projection),
      this.#fetchEdgeFacts(holders(false), projection),
    ]);
    await this.#state.script('store-snapshots', {
      now: `${Date.now()}`,
      snapshots: wanted.map((each) => ({
        ...each,
        updates: ((each.isWhole ? whole : edgesOnly).get(each.holder) ?? []).map(encodeUpdate),
      })),
    });
  }

  async #fetchEdgeFacts(urns: string[], projection: Projection): Promise<Map<string, VersionedUpdate[]>> {
    const batches = [...groupBy(urns, entityTypeOf)].flatMap(([type, ofType]) => {
      const aspect = REVERSE_EDGE_ASPECTS[type];
      return aspect ? [this.#gms.get(type, ofType, [aspect])] : [];
    });
    const entities = (await Promise.all(batches)).flat();
    return new Map(entities.map((entity) => [entity.urn, factsOf(entity, projection)]));
  }
}
