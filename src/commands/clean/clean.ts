import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { z } from 'zod';
import { pluck } from '../../core/facts/aspect-shapes.ts';
import { keyAspectOf } from '../../core/facts/aspects.ts';
import { ALERT_RECORD_PARTS, OWN_PROPERTIES, alertRecordUrn, isOwnId } from '../../core/facts/own-writes.ts';
import type { Decision } from '../../core/gate/audit.ts';
import { chunks, sortedUnique } from '../../core/support/collections.ts';
import { SetupError, reasonOf } from '../../core/support/errors.ts';
import { entityTypeOf } from '../../core/urn/urn.ts';
import type { Gms } from '../../datahub/gms/client.ts';
import { hasPlatformResources } from '../../datahub/gms/platform-resources.ts';
import { type Target, WRITE_KINDS, proposal } from '../../datahub/writes/change.ts';
import { dropErasedModels } from '../../datahub/writes/erased-models.ts';
import { hostsOf } from '../../datahub/writes/incidents.ts';
import { definedTags, ownIncidents, taggedEntities } from '../../datahub/writes/leftovers.ts';
import { propertyUrn } from '../../datahub/writes/properties.ts';
import { readTarget } from '../../datahub/writes/targets.ts';
import { writerLeaseUrn } from '../../sinks/datahub/writer-lease.ts';
import type { OneOffWriter } from '../edits/one-off-writer.ts';

const CONCURRENT_DELETES = 8;
const MAX_SUMMARY_LAG_MS = 60_000;
const SUMMARY_POLL_MS = 500;

const activeIncidents = z.object({ activeIncidentDetails: pluck('urn') });

const KINDS: Record<string, string> = {
  incident: 'incidents',
  dataProcessInstance: 'runs',
  platformResource: 'alertRecord',
  tag: 'tags',
  structuredProperty: 'properties',
};

interface CleanOptions {
  prefix: string;
  /** Also erase the definitions of the properties, whose fields DataHub then leaves behind in its search index. */
  withDefinitions: boolean;
  warn: (message: string) => void;
}

/** Removes all that an installation has written. It asks DataHub alone, so it works after Redis is gone. */
export async function cleanCatalog(
  gms: Gms,
  writer: OneOffWriter,
  { prefix, withDefinitions, warn }: CleanOptions,
): Promise<void> {
  const settings = { prefix, kinds: WRITE_KINDS };
  const targets = sortedUnique([...(await gms.urnsOf('mlModel', () => true)), ...(await taggedEntities(gms, prefix))]);
  for (const some of chunks(targets, 500)) {
    const entities = await writer.read(some, WRITE_KINDS);
    await writer.reconcile(
      entities.map((entity) => ({ entity, wanted: { claims: new Map() }, settings, now: Date.now() })),
    );
  }

  const erase = async (urn: string): Promise<void> => {
    await writer.announce(erasureOf(urn));
    if (entityTypeOf(urn) === 'incident') {
      const entity = await readTarget(gms, urn, undefined, WRITE_KINDS);
      const situation = { entity, wanted: { claims: new Map() }, settings, now: Date.now() };
      await resolve(gms, (await dropErasedModels(gms, situation, warn)).entity);
    }
    await gms.erase(urn);
  };
  const eraseAll = async (urns: readonly string[]): Promise<void> =>
    writer.record(
      await pLimit(CONCURRENT_DELETES).map(urns, (urn) => erasure(gms, urn, writer.isDryRun ? undefined : erase)),
    );
  await eraseAll([
    ...(await ownIncidents(gms, prefix)),
    ...(await gms.urnsOf('dataProcessInstance', (urn) => isOwnId(urn, prefix) || urn === writerLeaseUrn(prefix))),
    ...(await alertRecordOf(gms, prefix)),
  ]);
  // A definition is what the next attempt would find its leftovers by.
  if (writer.decisions.some(({ outcome }) => outcome === 'failed')) return;
  const properties = await gms.get(
    'structuredProperty',
    withDefinitions ? OWN_PROPERTIES.map((name) => propertyUrn(name, prefix)) : [],
    ['propertyDefinition'],
  );
  await eraseAll([...(await definedTags(gms, prefix)), ...properties.map(({ urn }) => urn)]);
}

async function alertRecordOf(gms: Gms, prefix: string): Promise<string[]> {
  if (!(await hasPlatformResources(gms))) return [];
  const urns = ALERT_RECORD_PARTS.map((part) => alertRecordUrn(part, prefix));
  return (await gms.get('platformResource', urns, ['platformResourceInfo'])).map(({ urn }) => urn);
}

function erasureOf(urn: string): Omit<Decision, 'outcome'> {
  return { kind: KINDS[entityTypeOf(urn)] ?? entityTypeOf(urn), target: urn, summary: 'delete it' };
}

/** With nothing to erase it by, it is a dry run. */
async function erasure(gms: Gms, urn: string, erase?: (urn: string) => Promise<void>): Promise<Decision> {
  const type = entityTypeOf(urn);
  const decision = erasureOf(urn);
  if (!erase) return { ...decision, outcome: 'dry-run' };
  try {
    await erase(urn);
    if ((await gms.get(type, [urn], [keyAspectOf(type)])).length > 0)
      throw new SetupError('DataHub accepted the deletion but did not apply it.');
    return { ...decision, outcome: 'done' };
  } catch (error) {
    return { ...decision, outcome: 'failed', reason: reasonOf(error) };
  }
}

/** DataHub does not take a deleted incident out of its asset's summary, so it is first resolved, and that is waited for. */
async function resolve(gms: Gms, incident: Target): Promise<void> {
  const { urn } = incident;
  const [host] = hostsOf(incident);
  const info = incident.aspects.get('incidentInfo')?.value as { status?: object } | undefined;
  if (host === undefined || incident.hasLostItsAsset) return;
  await gms.propose([
    proposal('UPSERT', urn, 'incidentInfo', { ...info, status: { ...info?.status, state: 'RESOLVED' } }),
  ]);

  for (const deadline = Date.now() + MAX_SUMMARY_LAG_MS; Date.now() < deadline; await sleep(SUMMARY_POLL_MS)) {
    const [asset] = await gms.get(entityTypeOf(host), [host], ['incidentsSummary']);
    const active = activeIncidents.safeParse(asset?.aspects.get('incidentsSummary')?.value).data?.activeIncidentDetails;
    if (!active?.includes(urn)) return;
  }
  throw new SetupError(`It is resolved, but ${host} still lists it as active; try again later.`);
}
