import { z } from 'zod';
import type { HttpReply, HttpRequest } from '../../services/http-server.ts';
import type { Gms } from '../gms.ts';
import { recordName } from '../model/aspects.ts';
import { entityType } from '../model/entities.ts';
import { type Row, systemActor } from '../model/records.ts';
import { parseUrn } from '../model/urn.ts';
import { Refusal } from '../refusal.ts';
import { type Call, type Route, errorReply, flag, integer, ok, parseJson } from './router.ts';

const listUrnsBody = z.object({ entity: z.string(), start: z.int().min(0), count: z.int().min(0) });
const criterion = z.object({
  field: z.string(),
  values: z.array(z.string()),
  condition: z.enum(['EQUAL', 'IEQUAL']).optional(),
});
/** Only filters and sorting by a number are imitated, and no text search. */
const searchBody = listUrnsBody.extend({
  input: z.literal('*'),
  filter: z.object({ or: z.array(z.object({ and: z.array(criterion) })) }).optional(),
  sort: z.object({ field: z.string(), order: z.enum(['ASCENDING', 'DESCENDING']) }).optional(),
  searchFlags: z.object({ includeSoftDeleted: z.boolean().optional(), skipCache: z.boolean().optional() }).optional(),
});

export function restliReadRoutes(gms: Gms): Route[] {
  return [
    { on: 'GET /entitiesV2/{urn}', handle: (call) => ok(entityResponse(gms, urnInPath(call), call)) },
    {
      on: 'GET /entitiesV2',
      handle(call) {
        const urns = listParameter(call.request, 'ids') ?? [];
        const results = Object.fromEntries(urns.map((urn) => [urn, entityResponse(gms, urn, call)]));
        return ok({ results, statuses: {}, errors: {} });
      },
    },
    { on: 'GET /aspects/{urn}', handle: (call) => getAspect(gms, call) },
    { on: 'GET /relationships', handle: (call) => relationships(gms, call) },
    { on: 'POST /entities?action=listUrns', handle: (call) => listUrns(gms, call) },
    { on: 'POST /entities?action=search', handle: (call) => search(gms, call) },
  ];
}

/** A missing entity is not an error: it gets a key aspect made up from its URN. */
function entityResponse(gms: Gms, urn: string, { request, query }: Call): object {
  const { type, key } = parseUrn(urn);
  gms.privileges.checkEntities([urn]);
  const rows = new Map<string, Row>();
  if (flag(query, 'alwaysIncludeKeyAspect', true)) {
    rows.set(type.keyAspect, { value: key, systemMetadata: {}, auditStamp: { time: Date.now(), actor: systemActor } });
  }
  for (const name of listParameter(request, 'aspects') ?? gms.table.aspectNames(urn)) {
    const row = gms.table.get(urn, name);
    if (row) rows.set(name, row);
  }
  const aspects = [...rows].map(
    ([name, { value, auditStamp, systemMetadata }]) =>
      [name, { name, type: 'VERSIONED', version: 0, value, created: auditStamp, systemMetadata }] as const,
  );
  return { entityName: type.name, urn, aspects: Object.fromEntries(aspects) };
}

function getAspect(gms: Gms, call: Call): HttpReply {
  const urn = urnInPath(call);
  gms.privileges.checkEntities([urn]);
  const aspect = call.query.get('aspect') ?? '';
  if (!call.query.has('version')) throw new Refusal('internal', 'No version was given');
  const asked = integer(call.query.get('version'), 0);
  if (urn === 'urn:li:telemetry:clientId' && aspect === 'telemetryClientId' && asked === 0)
    return ok({ version: 0, aspect: { [recordName(aspect)]: { clientId: gms.clientId } } });
  // Negative versions count back from the newest archived row.
  const newestArchived = Number(gms.table.get(urn, aspect)?.systemMetadata.version ?? 1) - 1;
  const version = asked < 0 ? newestArchived + asked + 1 : asked;
  const row = version !== 0 && gms.quirks.keepsNoHistory ? undefined : gms.table.get(urn, aspect, version);
  if (!row) return errorReply(call.request, 404, `No ${aspect} of version ${asked} for ${urn}`);
  return ok({ version, aspect: { [recordName(aspect)]: row.value } });
}

function listUrns(gms: Gms, { request }: Call): HttpReply {
  const { entity, start, count } = parseJson(request.body, listUrnsBody);
  gms.privileges.checkType(entityType(entity).name);
  const prefix = `urn:li:${entityType(entity).name}:`;
  const urns = gms.table
    .urns()
    .filter((urn) => urn.startsWith(prefix))
    .sort();
  const first = gms.quirks.onCassandra ? start - (start % count) : start;
  const entities = urns.slice(first, first + count);
  gms.privileges.checkEntities(entities);
  return ok({ value: { entities, start, count: entities.length, total: urns.length } });
}

/** From the lagging index. One hit that may not be read fails the whole page. */
function search(gms: Gms, { request }: Call): HttpReply {
  const { entity, filter, sort, searchFlags, start, count } = parseJson(request.body, searchBody);
  const { name } = entityType(entity);
  gms.privileges.checkType(name);
  if (start + count > 10_000) throw new Refusal('internal', 'Result window is too large');
  const meets = (urn: string, { field, values, condition }: z.output<typeof criterion>): boolean => {
    const compared = (value: unknown): unknown =>
      condition === 'IEQUAL' && typeof value === 'string' ? value.toLowerCase() : value;
    const held = gms.search.valuesOf(urn, field).map(compared);
    return values.some((value) => held.includes(compared(value)));
  };
  const hits = gms.hitsOf(request.body, searchFlags?.skipCache ?? false, () =>
    gms.search
      .urns(name, searchFlags?.includeSoftDeleted ?? false)
      .filter((urn) => !filter || filter.or.some(({ and }) => and.every((each) => meets(urn, each)))),
  );
  if (sort) {
    const sign = sort.order === 'ASCENDING' ? 1 : -1;
    // Documents that lack the field come last in either order.
    const keyOf = (urn: string): number => sign * Number(gms.search.valuesOf(urn, sort.field)[0] ?? sign * 2 ** 53);
    hits.sort((a, b) => keyOf(a) - keyOf(b));
  }
  const page = hits.slice(start, start + count);
  gms.privileges.checkEntities(page);
  const entities = page.map((urn) => ({ entity: urn }));
  return ok({ value: { entities, from: start, pageSize: count, numEntities: hits.length, metadata: {} } });
}

function relationships(gms: Gms, { request, query }: Call): HttpReply {
  const [urn, direction, types] = [query.get('urn'), query.get('direction'), listParameter(request, 'types')];
  if (!urn || !direction || !types) throw new Refusal('argument', 'urn, direction and types are required');
  if (speaksProtocol2(request) && /[?&]urn=[^&]*[(),]/.test(request.path)) throw unescaped(urn);
  // Unlike the OpenAPI route, this one does not ask about the far ends.
  gms.privileges.checkEntities([urn]);
  const [start, count] = [integer(query.get('start'), 0), integer(query.get('count'), 100)];
  if (start + count > 10_000) throw new Refusal('internal', 'Result window is too large');

  const [near, far] =
    direction === 'INCOMING' ? (['destination', 'source'] as const) : (['source', 'destination'] as const);
  const edges = gms.graph.edges(urn, near).filter((edge) => types.includes(edge.relationship));
  const page = edges.slice(start, start + count).map((edge) => ({ type: edge.relationship, entity: edge[far] }));
  return ok({ start, count: page.length, total: edges.length, relationships: page });
}

function urnInPath({ params: [urn = ''], request }: Call): string {
  if (speaksProtocol2(request) && /^[^?]*[(),]/.test(request.path)) throw unescaped(urn);
  return urn;
}

/** Reads `name=List(a,b)`, which is split before it is decoded, or without the protocol header `name=a&name=b`. */
function listParameter(request: HttpRequest, name: string): string[] | undefined {
  const given = [...request.path.matchAll(new RegExp(`[?&]${name}=([^&]*)`, 'g'))].map(([, value = '']) => value);
  if (given[0] === undefined) return undefined;
  if (!speaksProtocol2(request)) return given.map(decodeURIComponent);
  const elements = /^List\(([^()]*)\)$/.exec(given[0])?.[1];
  if (elements === undefined) throw unescaped(given[0]);
  return elements.split(',').filter(Boolean).map(decodeURIComponent);
}

function speaksProtocol2(request: HttpRequest): boolean {
  return request.headers['x-restli-protocol-version'] === '2.0.0';
}

function unescaped(text: string): Refusal {
  return new Refusal('argument', `Cannot parse ${text}: parentheses and commas in a value must be percent-encoded`);
}
