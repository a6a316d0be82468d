import { randomUUID } from 'node:crypto';
import { Backlog } from './backlog.ts';
import { GraphIndex } from './indexes/graph.ts';
import { incidentSummaries } from './indexes/incident-summaries.ts';
import { SearchCache } from './indexes/search-cache.ts';
import { SearchIndex } from './indexes/search.ts';
import { siblingPairing } from './indexes/siblings.ts';
import { TimeseriesIndex } from './indexes/timeseries.ts';
import { isTimeseries } from './model/aspects.ts';
import { type ChangeLog, type Proposal, type Row, systemActor } from './model/records.ts';
import { Privileges } from './privileges.ts';
import type { Quirks } from './quirks.ts';
import type { Release } from './releases.ts';
import { AspectTable } from './storage/aspect-table.ts';
import { withoutSoftDeleted } from './storage/structured-properties.ts';
import { type Admitted, admit, commit } from './storage/writes.ts';

const proposalQueueDelayMs = 50;
/** The longest chain of deferred work: a queued proposal, its indexing, and the indexing of a hook's write. */
const longestChain = 3;

export type Publish = (events: ChangeLog[]) => Promise<void>;

/** The metadata service behind the routes: it commits, then publishes, and indexes some time later. */
export class Gms {
  readonly table = new AspectTable();
  readonly search = new SearchIndex();
  readonly graph = new GraphIndex();
  readonly timeseries = new TimeseriesIndex();
  readonly privileges = new Privileges();
  /** GMS stores this at its first start, unless its telemetry is turned off. */
  clientId: string = randomUUID();
  release: Release;
  pairsSiblings = true;
  quirks: Quirks = {};
  /** Where the events of writes made from now on go, with those of the deferred work they cause. */
  publish: Publish;
  readonly #searchCache = new SearchCache();
  readonly #backlog = new Backlog();
  readonly #indexLagMs: number;

  constructor(publish: Publish, indexLagMs: number, release: Release) {
    this.release = release;
    this.publish = publish;
    this.#indexLagMs = indexLagMs;
  }

  /** For a timeseries aspect, `version` is an end time. */
  read(urn: string, aspect: string, version = 0): Row | undefined {
    if (isTimeseries(aspect)) return this.timeseries.points(urn, aspect, { to: version || undefined })[0];
    const row = this.table.get(urn, aspect, version);
    return row && withoutSoftDeleted(this.table, aspect, row);
  }

  /** What the routes that read an aspect give of it. */
  served(urn: string, aspect: string, version = 0): Row | undefined {
    const isLost = isTimeseries(aspect)
      ? this.quirks.timeseriesIndexFails
      : version !== 0 && this.quirks.keepsNoHistory;
    return isLost ? undefined : this.read(urn, aspect, version);
  }

  hitsOf(request: string, skipsCache: boolean, search: () => string[]): string[] {
    return this.quirks.cachesSearches && !skipsCache ? this.#searchCache.hitsOf(request, search) : search();
  }

  async write(batch: Admitted[], actor: string, publish = this.publish): Promise<void> {
    await this.announce(commit(this.table, batch, { time: Date.now(), actor }, this.release), publish);
  }

  /** An asynchronous write: each proposal is applied later, alone and by the system actor, and may fail unheard. */
  enqueue(batch: Admitted[]): void {
    const { publish } = this;
    for (const proposal of batch) {
      this.#backlog.add(proposalQueueDelayMs, () => this.write([proposal], systemActor, publish));
    }
  }

  /** Publishes the events of changes already made to the table. */
  async announce(events: ChangeLog[], publish = this.publish): Promise<void> {
    if (events.length === 0) return;
    this.#backlog.add(this.#indexLagMs, () => this.#index(events, publish));
    await publish(events);
  }

  async caughtUp(): Promise<void> {
    for (let link = 0; link < longestChain; link++) await this.#backlog.drain();
  }

  stop(): void {
    this.#backlog.cancel();
  }

  async #index(events: ChangeLog[], publish: Publish): Promise<void> {
    for (const event of events) {
      for (const index of [this.search, this.graph, this.timeseries]) index.apply(event);
    }
    await Promise.allSettled(
      events.map(async (event) => {
        const proposals = this.#hooksOn(event);
        if (proposals.length > 0) await this.write(proposals.map(admit), systemActor, publish);
      }),
    );
  }

  #hooksOn(event: ChangeLog): Proposal[] {
    if (event.aspectName === 'incidentInfo') return incidentSummaries(this.table, event);
    return this.pairsSiblings ? siblingPairing(this.table, event) : [];
  }
}
