import { z } from 'zod';
import type { HttpReply } from '../../services/http-server.ts';
import type { Gms } from '../gms.ts';
import type { Proposal } from '../model/records.ts';
import { parseUrn } from '../model/urn.ts';
import { checkIncident } from '../releases.ts';
import { deleteAspect, deleteEntity } from '../storage/maintenance.ts';
import { admit } from '../storage/writes.ts';
import { type AspectEnvelope, aspectEnvelope, entityBatch } from './envelopes.ts';
import { current, entityView } from './openapi-reads.ts';
import { type Call, type Route, flag, ok, parseJson } from './router.ts';

export function openApiWriteRoutes(gms: Gms): Route[] {
  const entity = '/openapi/v3/entity/{type}';
  const routes: Route[] = [
    { on: `POST ${entity}`, handle: (call) => writeBatch(gms, call, 'UPSERT') },
    { on: `PATCH ${entity}`, handle: (call) => writeBatch(gms, call, 'PATCH') },
    {
      on: `POST ${entity}/{urn}/{aspect}`,
      handle(call) {
        const changeType = flag(call.query, 'createIfNotExists', true) ? 'CREATE' : 'UPSERT';
        return writeAspect(gms, call, changeType, parseJson(call.request.body, aspectEnvelope));
      },
    },
    {
      on: `PATCH ${entity}/{urn}/{aspect}`,
      handle: (call) => writeAspect(gms, call, 'PATCH', { value: parseJson(call.request.body, z.unknown()) }),
    },
    {
      on: `DELETE ${entity}/{urn}`,
      handle: ({ params: [, urn = ''], actor }) => gms.announce(deleteEntity(gms.table, urn, actor)).then(() => ok()),
    },
    {
      on: `DELETE ${entity}/{urn}/{aspect}`,
      handle: ({ params: [, urn = '', aspect = ''] }) =>
        gms.announce(deleteAspect(gms.table, urn, aspect)).then(() => ok()),
    },
  ];
  return routes.map((route) => ({ ...route, writes: true }));
}

/** Asynchronous unless told otherwise. An aspect the entity type lacks is dropped without a word. */
async function writeBatch(
  gms: Gms,
  { request, query, actor }: Call,
  changeType: 'UPSERT' | 'PATCH',
): Promise<HttpReply> {
  const batch = parseJson(request.body, entityBatch).flatMap(({ urn, aspects }) => {
    const { type } = parseUrn(urn);
    return aspects
      .filter(({ aspect }) => type.aspects.has(aspect))
      .map((item) => admit({ ...item, value: item.value, entityType: type.name, urn, changeType }));
  });

  for (const { aspect, value } of batch) checkIncident(gms.release, aspect, value);
  if (flag(query, 'async', true)) {
    gms.enqueue(batch);
    if (changeType === 'PATCH') return { status: 202 };
    return { status: 202, body: batch.map(({ urn, aspect, value }) => ({ urn, [aspect]: { value } })) };
  }
  await gms.write(batch, actor);
  const written = new Map<string, string[]>();
  for (const { urn, aspect } of batch) written.set(urn, [...(written.get(urn) ?? []), aspect]);
  return ok([...written].flatMap(([urn, aspects]) => entityView(gms, urn, current(aspects), query)));
}

async function writeAspect(
  gms: Gms,
  call: Call,
  changeType: Proposal['changeType'],
  envelope: Partial<AspectEnvelope>,
): Promise<HttpReply> {
  const [entityType = '', urn = '', aspect = ''] = call.params;
  const batch = [admit({ ...envelope, value: envelope.value, entityType, urn, aspect, changeType })];
  checkIncident(gms.release, aspect, envelope.value);
  if (flag(call.query, 'async')) {
    gms.enqueue(batch);
    return { status: 202 };
  }
  await gms.write(batch, call.actor);
  return ok(entityView(gms, urn, current([aspect]), call.query)[0] ?? { urn });
}
