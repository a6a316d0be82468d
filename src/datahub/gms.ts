import { z } from 'zod';
import { keyAspectOf } from '../facts/aspects.ts';
import { chunks, isRecord } from '../support/collections.ts';
import { parseJson, unicodeEscape } from '../support/text.ts';
import { GmsError, GmsHttp, type GmsSettings } from './gms-http.ts';
import { encodeUrn } from './urn.ts';

const BATCH_SIZE = 100;
const PAGE_SIZE = 500;
const URN_PAGE_SIZE = 2000;
/** Pages by offset overlap, so that an entity erased in between does not make the next one slip through. */
const PAGE_OVERLAP = 50;

export interface StoredAspect {
  value: unknown;
  version?: string;
  /** When this value began. */
  recordedAt?: number;
}

export interface StoredEntity {
  urn: string;
  aspects: Map<string, StoredAspect>;
}

export interface EntityPage {
  entities: StoredEntity[];
  total?: number;
}

export interface Proposal {
  entityType: string;
  entityUrn: string;
  changeType: 'CREATE' | 'PATCH' | 'UPSERT';
  aspectName: string;
  aspect: { contentType: string; value: string };
  headers?: Record<string, string>;
}

/** Where the current aspects that a write is compared against come from: GMS, or metadata files. */
export type AspectSource = Pick<Gms, 'get'>;

const storedAspect = z.object({
  value: z.unknown(),
  systemMetadata: z.object({ version: z.string().nullish() }).nullish(),
  auditStamp: z.object({ time: z.number().nullish() }).nullish(),
});
const entities = z.array(z.looseObject({ urn: z.string() })).transform((items) =>
  items.map(({ urn, ...fields }): StoredEntity => {
    const aspects = Object.entries(fields).flatMap(([name, field]): [string, StoredAspect][] => {
      const { data } = storedAspect.safeParse(field);
      if (!data) return [];
      const version = data.systemMetadata?.version ?? undefined;
      return [[name, { value: data.value, version, recordedAt: data.auditStamp?.time ?? undefined }]];
    });
    return { urn, aspects: new Map(aspects) };
  }),
);
const entityPage = z.object({
  scrollId: z.string().nullish(),
  entities: entities.nullish(),
  totalCount: z.number().nullish(),
});
const urnPage = z.object({ value: z.object({ entities: z.array(z.string()), total: z.number() }) });
const edgePage = z.object({ total: z.number(), relationships: z.array(z.object({ entity: z.string() })) });
const timeseriesValues = z.object({
  value: z.object({ values: z.array(z.object({ aspect: z.object({ value: z.string() }) })) }),
});

/** The few GMS calls that regate makes. */
export class Gms {
  readonly #http: GmsHttp;

  constructor(settings: GmsSettings, signal?: AbortSignal) {
    this.#http = new GmsHttp(settings, signal);
  }

  /** `/config` shows that this is GMS, but needs no token; only a real read shows that the token is good. */
  async verify(): Promise<void> {
    const config = await this.#http.read('/config').catch((error: unknown) => {
      throw error instanceof GmsError && error.status === 404 ? this.#http.notGms() : error;
    });
    if (!isRecord(config) || config['noCode'] !== 'true') throw this.#http.notGms();
    await this.#read(entityPage, '/openapi/v3/entity/mlModel?count=1&aspects=mlModelKey');
  }

  /** Current values from SQL. An entity that has none of the aspects is left out. */
  get(type: string, urns: readonly string[], aspects: readonly string[]): Promise<StoredEntity[]> {
    const wanted = Object.fromEntries(aspects.map((name) => [name, {}]));
    return this.#getAll(
      type,
      urns.map((urn) => ({ urn, ...wanted })),
    );
  }

  /** One version of an aspect for each URN, where GMS still has it. Version 0 is the current one. */
  getVersions(type: string, aspect: string, versions: ReadonlyMap<string, number>): Promise<StoredEntity[]> {
    const wanted = (version: number): object => (version ? { headers: { 'If-Version-Match': `${version}` } } : {});
    return this.#getAll(
      type,
      [...versions].map(([urn, version]) => ({ urn, [aspect]: wanted(version) })),
    );
  }

  /** Every entity of a type, soft-deleted ones too. Pages may repeat an entity. */
  list(type: string, aspect: string): AsyncGenerator<EntityPage> {
    const aspects = [keyAspectOf(type), aspect];
    // Search shows only the latest version of a model, which need not be the one that is serving.
    return type === 'mlModel' ? this.#listStored(type, aspects) : this.#scroll(type, aspects);
  }

  /**
   * The entities that the graph index says point at this one. The index lags, and keeps edges that are gone.
   * Over Rest.li, because the OpenAPI route confuses the two directions from v1.4 on.
   */
  async pointingAt(urn: string, relationships: readonly string[]): Promise<string[]> {
    const query = `urn=${encodeUrn(urn)}&direction=INCOMING&types=List(${relationships.join(',')})&count=${PAGE_SIZE}`;
    const sources: string[] = [];
    for (let start = 0; ; start += PAGE_SIZE) {
      const page = await this.#read(edgePage, `/relationships?${query}&start=${start}`);
      sources.push(...page.relationships.map((edge) => edge.entity));
      if (start + PAGE_SIZE >= page.total) return sources;
    }
  }

  /** The points of a timeseries aspect, greatest `sortField` first. */
  async timeseries(
    type: string,
    urn: string,
    aspect: string,
    sortField: string,
    limit: number,
    endTimeMillis?: number,
  ): Promise<unknown[]> {
    const body = { urn, entity: type, aspect, limit, endTimeMillis, sort: { field: sortField, order: 'DESCENDING' } };
    const { value } = await this.#read(timeseriesValues, '/aspects?action=getTimeseriesAspectValues', body);
    // Rest.li sends bytes as one character each.
    return value.values.map((point) => parseJson(Buffer.from(point.aspect.value, 'latin1').toString('utf8')));
  }

  /** GMS may skip a proposal and still answer 200, so read back what matters. */
  async propose(proposals: readonly Proposal[]): Promise<void> {
    await this.#http.send('/aspects?action=ingestProposalBatch', { proposals, async: 'false' });
  }

  async erase(urn: string): Promise<void> {
    await this.#http.send('/entities?action=delete', { urn });
  }

  /** From SQL, so soft-deleted entities and those not yet indexed are there too. */
  async urnsOf(type: string, isWanted: (urn: string) => boolean): Promise<string[]> {
    const urns = new Set<string>();
    for await (const page of this.#urnPages(type, URN_PAGE_SIZE))
      for (const urn of page.entities.filter(isWanted)) urns.add(urn);
    return [...urns];
  }

  async #getAll(type: string, requests: readonly object[]): Promise<StoredEntity[]> {
    return (await Promise.all(chunks(requests, BATCH_SIZE).map((batch) => this.#getBatch(type, batch)))).flat();
  }

  /** One URN that GMS cannot parse fails its whole batch. No entity can have such a URN, so it is left out. */
  async #getBatch(type: string, requests: readonly object[]): Promise<StoredEntity[]> {
    try {
      return await this.#read(entities, `/openapi/v3/entity/${type}/batchGet?systemMetadata=true`, requests);
    } catch (error) {
      if (!(error instanceof GmsError) || error.status !== 400 || !/\burn\b/i.test(error.said)) throw error;
      const halves = requests.length > 1 ? chunks(requests, Math.ceil(requests.length / 2)) : [];
      return (await Promise.all(halves.map((half) => this.#getBatch(type, half)))).flat();
    }
  }

  async *#listStored(type: string, aspects: readonly string[]): AsyncGenerator<EntityPage> {
    for await (const page of this.#urnPages(type, PAGE_SIZE))
      yield { entities: await this.get(type, page.entities, aspects), total: page.total };
  }

  async *#urnPages(type: string, count: number): AsyncGenerator<z.output<typeof urnPage>['value']> {
    for (let start = 0; ; start += count - PAGE_OVERLAP) {
      const { value } = await this.#read(urnPage, '/entities?action=listUrns', { entity: type, start, count });
      yield value;
      if (start + count >= value.total) return;
    }
  }

  /** From the search index, which lags. A short or empty page is not the end; only a missing `scrollId` is. */
  async *#scroll(type: string, aspects: readonly string[]): AsyncGenerator<EntityPage> {
    const query = new URLSearchParams({ count: `${PAGE_SIZE}`, systemMetadata: 'true', includeSoftDelete: 'true' });
    for (const name of aspects) query.append('aspects', name);
    for (;;) {
      const page = await this.#read(entityPage, `/openapi/v3/entity/${type}?${query.toString()}`);
      yield { entities: page.entities ?? [], total: page.totalCount ?? undefined };
      if (!page.scrollId) return;
      query.set('scrollId', page.scrollId);
    }
  }

  async #read<T>(schema: z.ZodType<T>, path: string, body?: unknown): Promise<T> {
    const result = schema.safeParse(await this.#http.read(path, body));
    if (!result.success) throw this.#http.notGms();
    return result.data;
  }
}

/** Rest.li reads the value one byte per character, so anything beyond ASCII has to be escaped. */
export function proposalBody(value: unknown, contentType: string): Proposal['aspect'] {
  return { contentType, value: JSON.stringify(value).replace(/[\u007f-\uffff]/g, unicodeEscape) };
}
