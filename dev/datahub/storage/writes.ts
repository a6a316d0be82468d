import { isDeepStrictEqual } from 'node:util';
import { isTimeseries } from '../model/aspects.ts';
import { defaultAspects } from '../model/default-aspects.ts';
import type { JsonObject } from '../model/json.ts';
import type { AuditStamp, ChangeLog, Proposal, Row, SystemMetadata } from '../model/records.ts';
import { isLineage } from '../model/relationships.ts';
import { parseUrn } from '../model/urn.ts';
import { validated } from '../model/validate.ts';
import { Refusal } from '../refusal.ts';
import type { AspectTable } from './aspect-table.ts';
import { applyPatch, type Patch, parsePatch } from './patch.ts';
import { checkPreconditions } from './preconditions.ts';
import { checkStructuredProperties } from './structured-properties.ts';

const noRunId = 'no-run-id-provided';

/** A proposal that passed the checks made on arrival, with either its patch or its validated value. */
export type Admitted = Omit<Proposal, 'value'> &
  ({ patch: Patch; value?: never } | { patch?: never; value: JsonObject });

export function admit({ value, ...proposal }: Proposal): Admitted {
  const { entityType, urn, aspect, changeType } = proposal;
  const { type } = parseUrn(urn);
  if (entityType.toLowerCase() !== type.name.toLowerCase()) {
    throw new Refusal('validation', `Entity type ${entityType} does not match the urn ${urn}`);
  }
  if (!type.aspects.has(aspect)) throw new Refusal('validation', `Unknown aspect ${aspect} for entity ${type.name}`);
  if (isTimeseries(aspect) && changeType !== 'UPSERT') {
    throw new Refusal('validation', `${changeType} is not supported for the timeseries aspect ${aspect}`);
  }

  const admitted = { ...proposal, entityType: type.name };
  if (changeType !== 'PATCH') return { ...admitted, value: validated(aspect, value) };
  const patch = parsePatch(value);
  // GMS rebuilds a generic patch as a bare upsert, losing its preconditions and run id.
  return patch.genericKeys
    ? { ...admitted, patch, headers: undefined, systemMetadata: undefined }
    : { ...admitted, patch };
}

/** Commits a batch, all of it or none, and returns the events it causes. */
export function commit(table: AspectTable, batch: Admitted[], stamp: AuditStamp): ChangeLog[] {
  const staged = new Map<string, Row>();
  const puts: Parameters<AspectTable['put']>[] = [];
  const events: ChangeLog[] = [];

  for (const proposal of [...defaultsFor(table, batch), ...batch]) {
    const { entityType, urn, aspect, headers, patch } = proposal;
    const event = { entityType, entityUrn: urn, aspectName: aspect, headers, created: stamp };
    const observed = observation(proposal.systemMetadata, stamp);
    if (isTimeseries(aspect)) {
      events.push({ ...event, changeType: 'UPSERT', aspect: proposal.value, systemMetadata: observed });
      continue;
    }

    const previous = staged.get(`${aspect} ${urn}`) ?? table.get(urn, aspect);
    if (checkPreconditions(proposal, previous, table.has(urn)) === 'drop') continue;
    const value = patch ? validated(aspect, applyPatch(aspect, previous?.value, patch)) : proposal.value;
    checkStructuredProperties(table, urn, aspect, value);

    const row = nextRow(previous, value, observed, stamp);
    staged.set(`${aspect} ${urn}`, row);
    puts.push([urn, aspect, row]);

    const changed = row.systemMetadata.version !== previous?.systemMetadata.version;
    if (!changed && !isLineage(aspect)) continue;
    events.push({
      ...event,
      changeType: changed ? 'UPSERT' : 'RESTATE',
      aspect: value,
      // The event carries this writer's properties, while the row keeps those of the first.
      systemMetadata: { ...row.systemMetadata, properties: observed.properties },
      previousAspectValue: previous?.value,
      previousSystemMetadata: previous?.systemMetadata,
    });
  }

  for (const put of puts) table.put(...put);
  return events;
}

/** Any write to an unknown URN creates the entity, even if it was deleted a moment ago. */
function defaultsFor(table: AspectTable, batch: Admitted[]): Admitted[] {
  const proposed = new Set(batch.map(({ urn, aspect }) => `${aspect} ${urn}`));
  const newcomers = new Map(batch.filter(({ urn }) => !table.has(urn)).map((proposal) => [proposal.urn, proposal]));
  return [...newcomers.values()].flatMap(({ entityType, urn, systemMetadata }) =>
    defaultAspects(urn)
      .filter(([aspect]) => !proposed.has(`${aspect} ${urn}`))
      .map(([aspect, value]): Admitted => ({ entityType, urn, aspect, changeType: 'UPSERT', value, systemMetadata })),
  );
}

function observation(given: SystemMetadata | undefined, stamp: AuditStamp): SystemMetadata {
  return {
    lastObserved: given?.lastObserved || stamp.time,
    runId: given?.runId ?? noRunId,
    lastRunId: given?.lastRunId ?? noRunId,
    pipelineName: given?.pipelineName,
    properties: given?.properties,
  };
}

function nextRow(previous: Row | undefined, value: JsonObject, observed: SystemMetadata, stamp: AuditStamp): Row {
  if (!previous) {
    const systemMetadata = { ...observed, version: '1', schemaVersion: 1, aspectCreated: stamp, aspectModified: stamp };
    return { value, systemMetadata, auditStamp: stamp };
  }
  const { lastObserved, runId } = observed;
  const seenAgain = { ...previous.systemMetadata, lastObserved, runId, lastRunId: previous.systemMetadata.runId };
  if (isDeepStrictEqual(previous.value, value)) return { ...previous, systemMetadata: seenAgain };
  const version = `${Number(previous.systemMetadata.version) + 1}`;
  return { value, systemMetadata: { ...seenAgain, version, aspectModified: stamp }, auditStamp: stamp };
}
