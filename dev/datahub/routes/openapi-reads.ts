import type { HttpReply } from '../../services/http-server.ts';
import type { Gms } from '../gms.ts';
import { isTimeseries } from '../model/aspects.ts';
import { findEntityType } from '../model/entities.ts';
import type { Row } from '../model/records.ts';
import { parseUrn, typeNameIn } from '../model/urn.ts';
import { Refusal } from '../refusal.ts';
import { hasAspect, isOldest } from '../releases.ts';
import { entityBatch } from './envelopes.ts';
import { scrollPage } from './paging.ts';
import { type Call, type Route, flag, integer, ok, parseJson } from './router.ts';

/** Aspect names, each with the version to read. */
type Wanted = [aspect: string, version: number][];

const notFound: HttpReply = { status: 404, headers: { 'not-found-reason': 'ENTITY' } };

export function openApiReadRoutes(gms: Gms): Route[] {
  return [
    { on: 'POST /openapi/v3/entity/{type}/batchGet', handle: (call) => batchGet(gms, call) },
    { on: 'GET /openapi/v3/entity/{type}', handle: (call) => scroll(gms, call) },
    { on: 'GET /openapi/v3/entity/{type}/{urn}', handle: (call) => getEntity(gms, call) },
    { on: 'HEAD /openapi/v3/entity/{type}/{urn}', handle: (call) => exists(gms, call) },
    { on: 'GET /openapi/v3/entity/{type}/{urn}/{aspect}', handle: (call) => getAspect(gms, call) },
    { on: 'GET /openapi/v3/relationship/{type}/{urn}', handle: (call) => relationships(gms, call) },
  ];
}

/** An entity with none of the wanted aspects is left out. Unknown names are ignored, and no names means all. */
export function entityView(gms: Gms, urn: string, wanted: Wanted, query: URLSearchParams): object[] {
  const { type } = parseUrn(urn);
  checkNames(gms, urn, wanted);
  const known = wanted.filter(([aspect]) => type.aspects.has(aspect));
  const aspects = (known.length > 0 ? known : current(gms.table.aspectNames(urn))).flatMap(([aspect, version]) => {
    const row = isOldest(gms.release) && isTimeseries(aspect) ? undefined : gms.served(urn, aspect, version);
    return row ? [[aspect, aspectView(row, query)] as const] : [];
  });
  return aspects.length > 0 ? [{ urn, ...Object.fromEntries(aspects) }] : [];
}

function checkNames(gms: Gms, urn: string, wanted: Wanted): void {
  if (!isOldest(gms.release)) return;
  const { type } = parseUrn(urn);
  if ([type.keyAspect, ...wanted.map(([aspect]) => aspect)].some((aspect) => !hasAspect(gms.release, type, aspect)))
    throw new Refusal('internal', 'java.util.NoSuchElementException: No value present');
}

export function current(aspects: string[]): Wanted {
  return aspects.map((aspect) => [aspect, 0]);
}

function aspectView(row: Row, query: URLSearchParams): object {
  return flag(query, 'systemMetadata') ? row : { value: row.value };
}

function namedAspects(query: URLSearchParams): Wanted {
  return current(query.getAll('aspects').flatMap((names) => names.split(',')));
}

function batchGet(gms: Gms, { request, query }: Call): HttpReply {
  const wantedByUrn = new Map<string, Wanted>();
  for (const { urn, aspects } of parseJson(request.body, entityBatch)) {
    const wanted: Wanted = aspects.map(({ aspect, headers }) => [aspect, integer(headers?.['If-Version-Match'], 0)]);
    checkNames(gms, urn, wanted);
    wantedByUrn.set(urn, [...(wantedByUrn.get(urn) ?? []), ...wanted]);
  }
  gms.privileges.checkEntities([...wantedByUrn.keys()]);
  return ok([...wantedByUrn].flatMap(([urn, wanted]) => entityView(gms, urn, wanted, query)));
}

/** URNs come from the lagging index and aspects from the table, so a page can be short or empty before the end. */
function scroll(gms: Gms, { params: [typeName = ''], query, request }: Call): HttpReply {
  const type = findEntityType(typeName);
  if (!type) throw new Refusal('argument', `Unknown entity type ${typeName}`);
  gms.privileges.checkType(type.name);
  const hits = gms.hitsOf(request.path, flag(query, 'skipCache'), () =>
    gms.search.urns(type.name, flag(query, 'includeSoftDelete')),
  );
  const { page, scrollId } = scrollPage(hits, (urn) => urn, query);
  gms.privileges.checkEntities(page);
  const entities = page.flatMap((urn) => entityView(gms, urn, namedAspects(query), query));
  return ok({ scrollId, entities, totalCount: isOldest(gms.release) ? undefined : hits.length });
}

function getEntity(gms: Gms, { params: [, urn = ''], query }: Call): HttpReply {
  gms.privileges.checkEntities([urn]);
  const [entity] = entityView(gms, urn, namedAspects(query), query);
  return entity ? ok(entity) : notFound;
}

function exists(gms: Gms, { params: [, urn = ''] }: Call): HttpReply {
  return { status: gms.table.has(urn) && gms.read(urn, 'status')?.value.removed !== true ? 204 : 404 };
}

function getAspect(gms: Gms, { params: [, urn = '', aspect = ''], query }: Call): HttpReply {
  parseUrn(urn);
  gms.privileges.checkEntities([urn]);
  const row = gms.served(urn, aspect, integer(query.get('version'), 0));
  return row ? ok(aspectView(row, query)) : notFound;
}

function relationships(gms: Gms, { params: [, urn = ''], query }: Call): HttpReply {
  if (!typeNameIn(urn)) throw new Refusal('argument', `Invalid urn ${urn}`);
  const direction = query.get('direction')?.toUpperCase() ?? 'OUTGOING';
  if (direction !== 'INCOMING' && direction !== 'OUTGOING')
    throw new Refusal('argument', `Unknown direction ${direction}`);

  const types = query.getAll('relationshipType[]').flatMap((names) => names.split(','));
  const edges = gms.graph
    .edges(urn, direction === 'INCOMING' ? 'destination' : 'source')
    .filter((edge) => types.length === 0 || types.includes(edge.relationship));
  const { page, scrollId } = scrollPage(
    edges,
    (edge) => `${edge.source} ${edge.destination} ${edge.relationship}`,
    query,
  );
  gms.privileges.checkEntities([urn, ...page.flatMap((edge) => [edge.source, edge.destination])]);
  const results = page.map(({ relationship, source, destination }) => ({
    relationshipType: relationship,
    source: { entityType: typeNameIn(source), urn: source },
    destination: { entityType: typeNameIn(destination), urn: destination },
  }));
  return ok({ scrollId, results });
}
