import { z } from 'zod';
import { keyAspectOf } from '../../core/facts/aspects.ts';
import type { Proposal } from '../../core/gate/audit.ts';
import { type Hidden, describeHidden } from '../../core/gate/hidden.ts';
import { chunks, compareText, isRecord } from '../../core/support/collections.ts';
import { parseJson } from '../../core/support/text.ts';
import { encodeUrn } from '../../core/urn/urn.ts';
import { GmsFeatures } from './features.ts';
import { GmsError, GmsHttp, type GmsSettings } from './http.ts';
import { blocksOf, nextPage } from './offset-pages.ts';
import { GmsWrites } from './proposals.ts';
import { bisect, isForbidden } from './refusals.ts';

/** The graph index serves no more for one entity. */
export const MAX_EDGES = 10_000;

const BATCH_SIZE = 100;
export const PAGE_SIZE = 500;
/** How many a search is asked about at once. */
export const TABLES_PER_SEARCH = 100;
const URN_PAGE_SIZE = 2000;
const BEYOND_THE_END = 1_000_000_000;

export interface StoredAspect {
  value: unknown;
  version?: string;
  /** When this value began. */
  recordedAt?: number;
  /** The ingestion run that last wrote it. */
  run?: { runId?: string; lastObserved?: number };
}

export interface StoredEntity {
  urn: string;
  aspects: Map<string, StoredAspect>;
  /** In a listing: GMS named it, but refuses to show its aspects. */
  isForbidden?: true;
}

export interface EntityPage {
  entities: StoredEntity[];
  total?: number;
  /** GMS withheld entities without naming them. */
  isIncomplete?: boolean;
}

interface ServerDescription {
  /** As the server gives it, for people to read. */
  version?: string;
  /** What it lacks, and what follows from that. What it lacks for writes is known only once they have been tried. */
  missing: string[];
}

interface UrnPage {
  urns: string[];
  total?: number;
  isIncomplete: boolean;
}

/** Where the current aspects that a write is compared against come from: GMS, or metadata files. */
export type AspectSource = Pick<Gms, 'get'>;

const storedAspect = z.object({
  value: z.unknown(),
  systemMetadata: z
    .object({ version: z.string().nullish(), runId: z.string().nullish(), lastObserved: z.number().nullish() })
    .nullish(),
  auditStamp: z.object({ time: z.number().nullish() }).nullish(),
});
const entities = z.array(z.looseObject({ urn: z.string() })).transform((items) =>
  items.map(({ urn, ...fields }): StoredEntity => {
    const aspects = Object.entries(fields).flatMap(([name, field]): [string, StoredAspect][] => {
      const { data } = storedAspect.safeParse(field);
      if (!data) return [];
      const version = data.systemMetadata?.version ?? undefined;
      const run = {
        runId: data.systemMetadata?.runId ?? undefined,
        lastObserved: data.systemMetadata?.lastObserved ?? undefined,
      };
      return [[name, { value: data.value, version, recordedAt: data.auditStamp?.time ?? undefined, run }]];
    });
    return { urn, aspects: new Map(aspects) };
  }),
);
const entityPage = z.object({
  scrollId: z.string().nullish(),
  entities: entities.nullish(),
  totalCount: z.number().nullish(),
});
const versioned = z.object({ versions: z.record(z.string(), z.object({ version: z.string().nullish() })) });
const urnPage = z.object({ value: z.object({ entities: z.array(z.string()), total: z.number() }) });
const edgePage = z.object({ total: z.number(), relationships: z.array(z.object({ entity: z.string() })) });
const searchHits = z.object({ value: z.object({ entities: z.array(z.object({ entity: z.string() })) }) });
const timeseriesValues = z.object({
  value: z.object({ values: z.array(z.object({ aspect: z.object({ value: z.string() }) })) }),
});

/** The few GMS calls that regate makes. */
export class Gms {
  readonly #http: GmsHttp;
  readonly #features: GmsFeatures;
  readonly #writes: GmsWrites;
  readonly #warn: (message: string) => void;
  readonly #hidden = new Map<string, Hidden>();

  /** `warn` is told when a listing is incomplete. */
  constructor(
    settings: GmsSettings,
    signal?: AbortSignal,
    warn = (message: string): void => process.emitWarning(message),
  ) {
    this.#http = new GmsHttp(settings, signal);
    this.#features = new GmsFeatures(this.#http);
    this.#writes = new GmsWrites(this.#http, this.#features, this);
    this.#warn = warn;
  }

  /** `/config` shows that this is GMS, but needs no token; only a real read shows that the token is good. */
  async verify(): Promise<void> {
    const config = await this.#http.read('/config').catch((error: unknown) => {
      throw error instanceof GmsError && error.status === 404 ? this.#http.notGms() : error;
    });
    if (!isRecord(config) || config['noCode'] !== 'true') throw this.#http.notGms();
    await this.#http
      .readAs(entityPage, '/openapi/v3/entity/mlModel?count=1&aspects=mlModelKey')
      .catch(async (error: unknown) => {
        // Only the first model may be forbidden.
        if (!isForbidden(error) || (await this.count('mlModel')) === undefined) throw error;
      });
  }

  async describe(): Promise<ServerDescription> {
    const [config] = await Promise.all([this.#http.read('/config'), this.#features.readsSelectively()]);
    const [version] = Object.values(versioned.safeParse(config).data?.versions ?? {}).map((each) => each.version);
    return { version: version && version !== 'null' ? version : undefined, missing: this.#features.missing };
  }

  /** What the latest listing of each type could not show. */
  get hidden(): Hidden[] {
    return [...this.#hidden.values()].sort((a, b) => compareText(a.type, b.type));
  }

  /** Current values from SQL. An entity that has none of the aspects is left out. A missing timeseries aspect proves nothing. */
  async get(type: string, urns: readonly string[], aspects: readonly string[]): Promise<StoredEntity[]> {
    if (urns.length === 0) return [];
    const wanted = Object.fromEntries(aspects.map((name) => [name, {}]));
    const requests = urns.map((urn) => ({ urn, ...wanted }));
    const probed =
      urns.length <= BATCH_SIZE ? await this.#features.readAsProbe(batchPathOf(type), requests) : undefined;
    if (await this.#features.readsSelectively()) return entities.safeParse(probed).data ?? this.#getAll(type, requests);
    // v0.14 fails on a name that it does not know. Given no names it returns all, so nothing rests on a guess.
    const unnamed = urns.map((urn) => ({ urn }));
    return (await this.#getAll(type, unnamed))
      .map((entity) => ({
        ...entity,
        aspects: new Map([...entity.aspects].filter(([name]) => aspects.includes(name))),
      }))
      .filter((entity) => entity.aspects.size > 0);
  }

  /** One version of an aspect for each URN, where GMS still has it. Version 0 is the current one. */
  getVersions(type: string, aspect: string, versions: ReadonlyMap<string, number>): Promise<StoredEntity[]> {
    const wanted = (version: number): object => (version ? { headers: { 'If-Version-Match': `${version}` } } : {});
    return this.#getAll(
      type,
      [...versions].map(([urn, version]) => ({ urn, [aspect]: wanted(version) })),
    );
  }

  /** Every entity of a type, soft-deleted ones too. Pages may repeat an entity. It goes on past forbidden ones. */
  list(type: string, aspect: string, pageSize = PAGE_SIZE): AsyncGenerator<EntityPage> {
    const aspects = [keyAspectOf(type), aspect];
    this.#hidden.delete(type);
    // Search shows only the latest version of a model, which need not be the one that is serving.
    return type === 'mlModel' ? this.#listStored(type, aspects) : this.#scroll(type, aspects, pageSize);
  }

  /**
   * The entities that the graph index says point at this one. The index lags, keeps edges that are gone, and gives no more than `MAX_EDGES`.
   * Over Rest.li, because the OpenAPI route confuses the two directions from v1.4 on.
   */
  async pointingAt(urn: string, relationships: readonly string[], most = MAX_EDGES): Promise<string[]> {
    const query = `urn=${encodeUrn(urn)}&direction=INCOMING&types=List(${relationships.join(',')})&count=${PAGE_SIZE}`;
    const sources: string[] = [];
    for (let start = 0; ; start += PAGE_SIZE) {
      const page = await this.#http.readAs(edgePage, `/relationships?${query}&start=${start}`);
      sources.push(...page.relationships.map((edge) => edge.entity));
      if (start + PAGE_SIZE >= Math.min(page.total, most)) return sources;
    }
  }

  /** The runs that list one of the datasets in `outputs`, latest first, as DataHub's own Runs tab finds them. The index lags. */
  latestRunsInto(datasets: readonly string[], start: number, count: number): Promise<string[]> {
    return this.#search({
      entity: 'dataProcessInstance',
      filter: filterOn('outputs.keyword', 'EQUAL', datasets),
      sort: { field: 'created', order: 'DESCENDING' },
      searchFlags: { skipCache: true, skipAggregates: true, includeSoftDeleted: true },
      start,
      count,
    });
  }

  /** The datasets that have these URNs in any letter case. The index lags. */
  spellingsOf(datasets: readonly string[]): Promise<string[]> {
    return this.#search({
      entity: 'dataset',
      filter: filterOn('urn', 'IEQUAL', datasets),
      searchFlags: { skipCache: true, skipAggregates: true },
      start: 0,
      count: PAGE_SIZE,
    });
  }

  /** The points of a timeseries aspect, greatest `sortField` first, from `until` down. */
  async timeseries(
    type: string,
    urn: string,
    aspect: string,
    sortField: string,
    limit: number,
    until?: number,
  ): Promise<unknown[]> {
    const bound =
      sortField === 'timestampMillis' || until === undefined
        ? { endTimeMillis: until }
        : { filter: filterOn(sortField, 'LESS_THAN_OR_EQUAL_TO', [`${until}`]) };
    const body = { urn, entity: type, aspect, limit, ...bound, sort: { field: sortField, order: 'DESCENDING' } };
    const { value } = await this.#http.readAs(timeseriesValues, '/aspects?action=getTimeseriesAspectValues', body);
    // Rest.li sends bytes as one character each.
    return value.values.map((point) => parseJson(Buffer.from(point.aspect.value, 'latin1').toString('utf8')));
  }

  /** GMS may skip a proposal and still answer 200, so read back what matters. */
  async propose(proposals: readonly Proposal[]): Promise<void> {
    await this.#writes.propose(proposals);
  }

  async erase(urn: string): Promise<void> {
    await this.#http.send('/entities?action=delete', { urn });
  }

  /** From SQL, so soft-deleted entities and those not yet indexed are there too. */
  async urnsOf(type: string, isWanted: (urn: string) => boolean): Promise<string[]> {
    const urns = new Set<string>();
    for await (const page of this.#urnPages(type, URN_PAGE_SIZE))
      for (const urn of page.urns.filter(isWanted)) urns.add(urn);
    return [...urns];
  }

  async #search(query: object): Promise<string[]> {
    const { value } = await this.#http.readAs(searchHits, '/entities?action=search', { ...query, input: '*' });
    return value.entities.map(({ entity }) => entity);
  }

  async #getAll(type: string, requests: readonly object[]): Promise<StoredEntity[]> {
    return (await Promise.all(chunks(requests, BATCH_SIZE).map((batch) => this.#getBatch(type, batch)))).flat();
  }

  /** No entity can have a URN that GMS cannot parse, so such a one is left out. */
  async #getBatch(type: string, requests: readonly object[]): Promise<StoredEntity[]> {
    const isBadUrn = ({ status, said }: GmsError): boolean => status === 400 && /\burn\b/i.test(said);
    return (await bisect(requests, isBadUrn, (some) => this.#http.readAs(entities, batchPathOf(type), some))).results;
  }

  async *#listStored(type: string, aspects: readonly string[]): AsyncGenerator<EntityPage> {
    for await (const { urns, ...page } of this.#urnPages(type, PAGE_SIZE)) {
      const { results, refused } = await bisect(urns, isForbidden, (some) => this.get(type, some, aspects));
      const unread = [...refused.keys()].map((urn): StoredEntity => ({ urn, aspects: new Map(), isForbidden: true }));
      yield { ...page, entities: [...results, ...unread] };
    }
  }

  async *#urnPages(type: string, size: number): AsyncGenerator<UrnPage> {
    const hidden = new Set<number>();
    for (let next = 0; ;) {
      const { start, count } = nextPage(next, size);
      const page = await this.#listUrns(type, start, count).catch(unlessForbidden);
      const total = page?.total ?? (await this.count(type));
      if (total === undefined) {
        this.#noteHidden({ type, count: null, total: null });
        return yield { urns: [], isIncomplete: true };
      }
      const blocks = await Promise.all(
        (page ? [] : blocksOf(start, count)).map((offsets) =>
          bisect(offsets, isForbidden, async ([first = total, ...rest]) =>
            first < total ? (await this.#listUrns(type, first, rest.length + 1)).entities : [],
          ),
        ),
      );
      const refused = blocks.flatMap((block) => [...block.refused.keys()]);
      for (const offset of refused) hidden.add(offset);
      yield {
        urns: page?.entities ?? blocks.flatMap(({ results }) => results),
        total,
        isIncomplete: refused.length > 0,
      };
      next = start + count;
      if (next < total) continue;
      if (hidden.size > 0) this.#noteHidden({ type, count: hidden.size, total });
      return;
    }
  }

  async #listUrns(type: string, start: number, count: number): Promise<z.output<typeof urnPage>['value']> {
    return (await this.#http.readAs(urnPage, '/entities?action=listUrns', { entity: type, start, count })).value;
  }

  /** How many entities of a type there are. An empty page holds nothing forbidden, so this is undefined only if the whole type is. */
  async count(type: string): Promise<number | undefined> {
    return (await this.#listUrns(type, BEYOND_THE_END, 1).catch(unlessForbidden))?.total;
  }

  #noteHidden(hidden: Hidden): void {
    this.#hidden.set(hidden.type, hidden);
    this.#warn(describeHidden(hidden));
  }

  /** From the search index, which lags. A short or empty page is not the end; only a missing `scrollId` is. */
  async *#scroll(type: string, aspects: readonly string[], pageSize: number): AsyncGenerator<EntityPage> {
    const query = new URLSearchParams({
      count: `${pageSize}`,
      systemMetadata: 'true',
      includeSoftDelete: 'true',
      skipCache: 'true',
    });
    for (const name of aspects) query.append('aspects', name);
    for (;;) {
      const page = await this.#http
        .readAs(entityPage, `/openapi/v3/entity/${type}?${query.toString()}`)
        .catch(unlessForbidden);
      // A refused page gives no `scrollId` to go on from, while offsets can step over it.
      if (!page) return yield* this.#listStored(type, aspects);
      yield { entities: page.entities ?? [], total: page.totalCount ?? undefined };
      if (!page.scrollId) return;
      query.set('scrollId', page.scrollId);
    }
  }
}

/** Older releases require `value`, and read it only when `values` is empty. */
function filterOn(field: string, condition: string, values: readonly string[]): object {
  return { or: [{ and: [{ field, condition, value: values[0], values }] }] };
}

function batchPathOf(type: string): string {
  return `/openapi/v3/entity/${type}/batchGet?systemMetadata=true`;
}

function unlessForbidden(error: unknown): undefined {
  if (!isForbidden(error)) throw error;
  return undefined;
}
