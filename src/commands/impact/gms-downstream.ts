import { z } from 'zod';
import { chunks, groupBy } from '../../core/support/collections.ts';
import { entityTypeOf } from '../../core/urn/urn.ts';
import { Gms, MAX_EDGES } from '../../datahub/gms/client.ts';
import { GmsHttp, type GmsSettings } from '../../datahub/gms/http.ts';
import { DESCRIBING_ASPECTS, describe, subjectsOf } from './dependants.ts';
import type { Description, DownstreamSource, Found } from './downstream.ts';

const MAX_QUERIES = 1000;
const DATASETS_PER_SEARCH = 100;

const READS = ['DownstreamOf', 'Consumes', 'Contains', 'DashboardContainsDashboard'];

const hits = z.object({
  value: z.object({ numEntities: z.number(), entities: z.array(z.object({ entity: z.string() })) }),
});

/** Who reads what, by a live DataHub's graph and search indexes, which lag behind writes by some seconds. */
export class GmsDownstream implements DownstreamSource {
  readonly #gms: Gms;
  readonly #http: GmsHttp;

  constructor(settings: GmsSettings, signal?: AbortSignal) {
    this.#gms = new Gms(settings, signal);
    this.#http = new GmsHttp(settings, signal);
  }

  async readersOf(urn: string): Promise<Found<string>> {
    const items = await this.#gms.pointingAt(urn, READS, MAX_EDGES);
    return { items, isCutShort: items.length >= MAX_EDGES };
  }

  /** A query's subjects make no edges in the graph, so search is asked, as DataHub's own Queries tab does. */
  async queriesOn(datasets: readonly string[]): ReturnType<DownstreamSource['queriesOn']> {
    const pages = await Promise.all(chunks(datasets, DATASETS_PER_SEARCH).map((some) => this.#searchQueries(some)));
    const urns = new Set(pages.flatMap(({ entities }) => entities.map(({ entity }) => entity)));
    const wanted = new Set(datasets);
    const items = (await this.#gms.get('query', [...urns], ['querySubjects']))
      .map((query) => ({ urn: query.urn, subjects: subjectsOf(query).filter((urn) => wanted.has(urn)) }))
      .filter(({ subjects }) => subjects.length > 0);
    return { items, isCutShort: pages.some(({ numEntities }) => numEntities > MAX_QUERIES) };
  }

  async describe(urns: readonly string[]): Promise<Description[]> {
    const reads = [...groupBy(urns, entityTypeOf)].map(([type, ofType]) =>
      this.#gms.get(type, ofType, DESCRIBING_ASPECTS[type] ?? ['status']),
    );
    return (await Promise.all(reads)).flat().map(describe);
  }

  async #searchQueries(datasets: readonly string[]): Promise<z.output<typeof hits>['value']> {
    // Older releases require `value`, and read it only when `values` is empty.
    const criterion = (field: string, values: readonly string[]): object => ({
      field,
      value: '',
      values,
      condition: 'EQUAL',
    });
    const filter = { or: [{ and: [criterion('entities', datasets), criterion('source', ['MANUAL'])] }] };
    const body = {
      entity: 'query',
      input: '*',
      filter,
      searchFlags: { skipCache: true },
      start: 0,
      count: MAX_QUERIES,
    };
    return (await this.#http.readAs(hits, '/entities?action=search', body)).value;
  }
}
