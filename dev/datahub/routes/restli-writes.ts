import { z } from 'zod';
import type { HttpReply } from '../../services/http-server.ts';
import type { Gms } from '../gms.ts';
import { recordName } from '../model/aspects.ts';
import { parseUrn } from '../model/urn.ts';
import { Refusal } from '../refusal.ts';
import { type Release, checkAgainstRelease } from '../releases.ts';
import { deleteEntity } from '../storage/maintenance.ts';
import { type Admitted, admit } from '../storage/writes.ts';
import { maybe, proposalHeaders, writersMetadata } from './envelopes.ts';
import { type Call, type Route, ok, parseJson } from './router.ts';

const wireProposal = z.object({
  entityType: z.string(),
  entityUrn: z.string(),
  changeType: z.enum(['UPSERT', 'PATCH', 'CREATE', 'CREATE_ENTITY', 'UPDATE']),
  aspectName: z.string(),
  aspect: z.object({
    contentType: z.string(),
    value: z.string().refine((text) => !/[\u0100-\uffff]/.test(text), 'bytes must be sent as one character each'),
  }),
  systemMetadata: writersMetadata,
  headers: proposalHeaders,
});
const asyncFlag = maybe(z.string());
const oneProposal = z.object({ proposal: wireProposal, async: asyncFlag });
const manyProposals = z.object({ proposals: z.array(wireProposal), async: asyncFlag });
const snapshot = z.object({ urn: z.string(), aspects: z.array(z.record(z.string(), z.unknown())) });
const oneSnapshot = z.object({
  entity: z.object({ value: z.record(z.string(), snapshot) }),
  systemMetadata: writersMetadata,
});
const oneUrn = z.object({ urn: z.string(), aspectName: z.never().optional() });

export function restliWriteRoutes(gms: Gms): Route[] {
  const routes: Route[] = [
    {
      on: 'POST /aspects?action=ingestProposal',
      handle({ request, actor }) {
        const body = parseJson(request.body, oneProposal);
        return ingest(gms, { proposals: [body.proposal], async: body.async }, actor);
      },
    },
    {
      on: 'POST /aspects?action=ingestProposalBatch',
      handle: ({ request, actor }) => ingest(gms, parseJson(request.body, manyProposals), actor),
    },
    { on: 'POST /entities?action=ingest', handle: (call) => ingestSnapshot(gms, call) },
    { on: 'POST /entities?action=delete', handle: (call) => hardDelete(gms, call) },
  ];
  return routes.map((route) => ({ ...route, writes: true }));
}

async function ingest(gms: Gms, body: z.infer<typeof manyProposals>, actor: string): Promise<HttpReply> {
  const batch = body.proposals.flatMap((proposal) => admitOrSkip(gms.release, proposal));
  if (body.async === 'true') gms.enqueue(batch);
  else await gms.write(batch, actor);
  return ok({ value: 'success' });
}

/** A proposal with an illegal argument is skipped, and the call still succeeds. An invalid one sinks its batch. */
function admitOrSkip(
  release: Release,
  { entityUrn, aspectName, aspect, ...proposal }: z.infer<typeof wireProposal>,
): Admitted[] {
  if (proposal.changeType !== 'PATCH' && aspect.contentType !== 'application/json') return [];
  try {
    const value = parseJson(Buffer.from(aspect.value, 'latin1').toString('utf8'), z.unknown());
    checkAgainstRelease(release, entityUrn, aspectName, value);
    return [admit({ ...proposal, urn: entityUrn, aspect: aspectName, value })];
  } catch (error) {
    if (error instanceof Refusal && error.reason === 'argument') return [];
    throw error;
  }
}

async function ingestSnapshot(gms: Gms, { request, actor }: Call): Promise<HttpReply> {
  const { entity, systemMetadata } = parseJson(request.body, oneSnapshot);
  const batch = Object.values(entity.value).flatMap(({ urn, aspects }) => {
    const { type } = parseUrn(urn);
    return aspects
      .flatMap((union) => Object.entries(union))
      .map(([record, value]) => {
        const aspect = [...type.aspects].find((name) => recordName(name) === record) ?? record;
        return admit({ entityType: type.name, urn, aspect, changeType: 'UPSERT', value, systemMetadata });
      });
  });
  await gms.write(batch, actor);
  return ok();
}

async function hardDelete(gms: Gms, { request, actor }: Call): Promise<HttpReply> {
  const { urn } = parseJson(request.body, oneUrn);
  const value = { urn, rows: gms.table.aspectNames(urn).length, timeseriesRows: gms.timeseries.count(urn) };
  await gms.announce(deleteEntity(gms.table, urn, actor));
  return ok({ value });
}
