import { isDeepStrictEqual } from 'node:util';
import { isTimeseries } from '../model/aspects.ts';
import { defaultAspects } from '../model/default-aspects.ts';
import type { JsonObject } from '../model/json.ts';
import type { AuditStamp, ChangeLog, Proposal, Row, SystemMetadata } from '../model/records.ts';
import { isLineage } from '../model/relationships.ts';
import { parseUrn } from '../model/urn.ts';
import { validated } from '../model/validate.ts';
import { Refusal } from '../refusal.ts';
import { type Release, isOldest } from '../releases.ts';
import type { AspectTable } from './aspect-table.ts';
import { withOwnerTypes } from './owner-types.ts';
import { type Patch, applyPatch, parsePatch } from './patch.ts';
import { checkPreconditions } from './preconditions.ts';
import { checkStructuredProperties, withoutSoftDeleted } from './structured-properties.ts';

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
export function commit(table: AspectTable, batch: Admitted[], stamp: AuditStamp, release: Release): ChangeLog[] {
  const staged = new Map<string, Row>();
  const puts: Parameters<AspectTable['put']>[] = [];
  const events: ChangeLog[] = [];

  // GMS drops a proposal for the key aspect, and its preconditions with it.
  const kept = batch.filter((proposal) => !isKey(proposal));
  for (const proposal of [...defaultsFor(table, batch), ...kept]) {
    const { entityType, urn, aspect, headers, patch } = proposal;
    const event = { entityType, entityUrn: urn, aspectName: aspect, headers, created: stamp };
    const observed = observation(proposal.systemMetadata, stamp);
    if (isTimeseries(aspect)) {
      events.push({ ...event, changeType: 'UPSERT', aspect: proposal.value, systemMetadata: withDefaults(observed) });
      continue;
    }

    const previous = staged.get(`${aspect} ${urn}`) ?? table.get(urn, aspect);
    if (checkPreconditions(proposal, previous, table.has(urn)) === 'drop') continue;
    // v0.14 patches the value that a reader is shown, and so loses what is hidden from readers.
    const base = previous && isOldest(release) ? withoutSoftDeleted(table, aspect, previous) : previous;
    const proposed = patch ? validated(aspect, applyPatch(aspect, base?.value, patch)) : proposal.value;
    const value = aspect === 'ownership' && !isOldest(release) ? withOwnerTypes(proposed) : proposed;
    checkStructuredProperties(table, { urn, aspect, value, isPatch: patch !== undefined }, release);

    const row = nextRow(previous, value, observed, stamp, release);
    staged.set(`${aspect} ${urn}`, row);
    puts.push([urn, aspect, row]);

    const changed = row.systemMetadata.version !== previous?.systemMetadata.version;
    if (!changed && !isLineage(aspect)) continue;
    events.push({
      ...event,
      changeType: changed ? 'UPSERT' : 'RESTATE',
      aspect: value,
      // The event carries this writer's properties, while the row keeps those of the first.
      systemMetadata: withDefaults({ ...row.systemMetadata, properties: observed.properties }),
      previousAspectValue: previous?.value,
      previousSystemMetadata: previous && withDefaults(previous.systemMetadata),
    });
  }

  for (const put of puts) table.put(...put);
  return events;
}

function isKey({ urn, aspect }: Admitted): boolean {
  return aspect === parseUrn(urn).type.keyAspect;
}

/** Any write to an unknown URN creates the entity, even if it was deleted a moment ago. */
function defaultsFor(table: AspectTable, batch: Admitted[]): Admitted[] {
  const proposed = new Set(batch.filter((proposal) => !isKey(proposal)).map(({ urn, aspect }) => `${aspect} ${urn}`));
  // They take the run id of the entity's first proposal.
  const newcomers = new Map<string, Admitted>();
  for (const proposal of batch) {
    if (!table.has(proposal.urn) && !newcomers.has(proposal.urn)) newcomers.set(proposal.urn, proposal);
  }
  return [...newcomers.values()].flatMap(({ entityType, urn, systemMetadata }) =>
    defaultAspects(urn)
      .filter(([aspect]) => !proposed.has(`${aspect} ${urn}`))
      .map(([aspect, value]): Admitted => ({ entityType, urn, aspect, changeType: 'UPSERT', value, systemMetadata })),
  );
}

function observation(given: SystemMetadata | undefined, stamp: AuditStamp): SystemMetadata {
  return {
    lastObserved: given?.lastObserved || stamp.time,
    runId: given?.runId,
    lastRunId: given?.lastRunId,
    pipelineName: given?.pipelineName,
    properties: given?.properties,
  };
}

/** The schema's defaults, which a first write does not store. */
function withDefaults(metadata: SystemMetadata): SystemMetadata {
  return { ...metadata, runId: metadata.runId ?? noRunId, lastRunId: metadata.lastRunId ?? noRunId };
}

function nextRow(
  previous: Row | undefined,
  value: JsonObject,
  observed: SystemMetadata,
  stamp: AuditStamp,
  release: Release,
): Row {
  if (!previous) {
    const systemMetadata = { ...observed, version: '1', schemaVersion: 1, aspectCreated: stamp, aspectModified: stamp };
    return { value, systemMetadata, auditStamp: stamp };
  }
  const isUnchanged = isDeepStrictEqual(previous.value, value);
  // From v1.0 on, even an unchanged write takes the aspect away from the run that wrote it.
  const { runId } = !isOldest(release) ? withDefaults(observed) : isUnchanged ? previous.systemMetadata : observed;
  const { lastObserved } = observed;
  const seenAgain = { ...previous.systemMetadata, lastObserved, runId, lastRunId: previous.systemMetadata.runId };
  if (isUnchanged) return { ...previous, systemMetadata: seenAgain };
  const version = `${Number(previous.systemMetadata.version) + 1}`;
  return { value, systemMetadata: { ...seenAgain, version, aspectModified: stamp }, auditStamp: stamp };
}
