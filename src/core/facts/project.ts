import { z } from 'zod';
import { getOrCreate, sortedUnique } from '../support/collections.ts';
import { mainIssue } from '../support/schemas.ts';
import { entityTypeOf, parseColumnUrn, renamed, splitColumnUrn, tableOrSelf } from '../urn/urn.ts';
import { type Facts, REVERSE_EDGE_ASPECTS, aspectsRead, isTimeseries, keyAspectOf, versionedFacts } from './aspects.ts';
import { splitOutputs } from './builds.ts';
import { CLASSIFICATION, isClassifier } from './classification.ts';
import { targetTablesOf } from './column-lineage.ts';
import { type Edge, type EdgeKind, slotName } from './entity.ts';
import { inLowerCase } from './letter-case.ts';
import { ownSlot, splitOwn } from './own-facts.ts';
import { isBelievable, timeseriesFacts } from './timeseries-facts.ts';

/** A fact and its place. */
export interface FactUpdate {
  /** The entity that holds it. A column's facts are held by its table, so that one read gives all about a table. */
  holder: string;
  slot: string;
  /** Undefined where the aspect says nothing that a rule reads. */
  fact: unknown;
  /** The reverse edges that the fact asserts. */
  edges: Edge[];
  /** Timeseries only: the point with the highest rank stays. */
  rank?: number;
  /** When DataHub recorded it, or a point's own time. Kept beside the fact, so that a new stamp wakes nobody. */
  recordedAt?: number;
}

export interface Projection {
  /** The namespace of our own tags. */
  prefix: string;
  now: number;
}

export class MalformedAspect extends Error {}

const compiled = new Map<z.ZodType, z.ZodType>();
const SLOTS_WITH_EDGES = new Set<string>(['key', ...Object.values(REVERSE_EDGE_ASPECTS)]);

/** Reduces an aspect to facts. Gives none for an aspect that no rule reads; throws for one of the wrong shape. */
export function project(urn: string, aspectName: string, value: unknown, { prefix, now }: Projection): FactUpdate[] {
  const type = entityTypeOf(urn);
  if (!aspectsRead(type).includes(aspectName)) return [];
  if (aspectName === keyAspectOf(type)) return type === 'schemaField' ? [] : [place(urn, 'key', true)];

  if (isTimeseries(aspectName)) {
    const point = parse(aspectName, timeseriesFacts[aspectName], value);
    if (!point || !isBelievable(point.time, now)) return [];
    const { fact, rank, time, partition } = point;
    return [{ holder: urn, slot: slotName(aspectName, partition), fact, edges: [], rank, recordedAt: time }];
  }

  const schema: z.ZodType = versionedFacts[aspectName as keyof typeof versionedFacts];
  const fact = parse(aspectName, schema, value);
  if (aspectName === 'dataProcessInstanceOutput') {
    const { others, parts } = splitOutputs(urn, fact as string[]);
    return [place(urn, aspectName, others), ...parts];
  }
  const split = splitOwn({ urn, aspectName, value, fact, prefix });
  if (!split) return [place(urn, aspectName, fact)];
  return [
    place(urn, aspectName, split.theirs),
    ...(type === 'schemaField' ? [] : [place(urn, ownSlot(aspectName), split.ours)]),
  ];
}

/** A point keeps its own time. */
export function dated(updates: FactUpdate[], time: number | undefined): FactUpdate[] {
  return updates.map(({ holder, slot, fact, edges, rank, recordedAt = time || undefined }) => ({
    holder,
    slot,
    fact,
    edges,
    rank,
    recordedAt,
  }));
}

/** Names the place of a fact that an event leaves as it is. */
export function unchanged(urn: string, aspectName: string): FactUpdate {
  const { dataset: holder, column } = splitColumnUrn(urn);
  return { holder, slot: slotName(aspectName, column), fact: undefined, edges: [] };
}

/** Stands in for an aspect that DataHub holds but we cannot read, so that its readers report a gap. */
export function unreadable(urn: string, aspectName: string): FactUpdate {
  return { ...unchanged(urn, aspectName), fact: { unreadable: true } };
}

function parse<T>(aspectName: string, schema: z.ZodType<T>, value: unknown): T {
  const result = (getOrCreate(compiled, schema, () => z.compile(schema)) as z.ZodType<T>).safeParse(value);
  if (result.success) return result.data;
  const { keys, problem } = mainIssue(result.error);
  throw new MalformedAspect(`${[aspectName, ...keys].join('.')}: ${problem}`);
}

function place(urn: string, name: string, fact: unknown): FactUpdate {
  const column = parseColumnUrn(urn);
  if (column) return { holder: column.dataset, slot: slotName(name, column.column), fact, edges: [] };
  return {
    holder: urn,
    slot: name,
    fact,
    edges: SLOTS_WITH_EDGES.has(name) ? reverseEdges(urn, { [name]: fact }) : [],
  };
}

/** SageMaker's models name an endpoint by its ARN, while the endpoint is written under its name. */
function arnLinkOf(deployment: string, facts: Facts): string | undefined {
  const arn = facts.mlModelDeploymentProperties?.properties?.['EndpointArn'];
  return arn && renamed(deployment, arn);
}

export function reverseEdges(urn: string, facts: Facts): Edge[] {
  const job = facts.dataJobInputOutput;
  const targets: Record<
    Exclude<EdgeKind, 'namesakes' | 'spellings' | 'formerWriters'>,
    (string | undefined)[] | undefined
  > = {
    writers: job?.outputs ?? facts.dataProcessInstanceOutput,
    columnWriters: targetTablesOf(job?.columns),
    siblings: facts.siblings,
    assertions: [facts.assertionInfo?.target],
    incidents: facts.incidentInfo?.entities.map(tableOrSelf),
    endpoints: [arnLinkOf(urn, facts)],
    members: facts.mlModelProperties?.groups,
    classifiers: isClassifier(urn, facts) ? [CLASSIFICATION] : [],
    featureTables: facts.mlFeatureTableProperties?.members,
  };
  const edges = Object.entries(targets).flatMap(([kind, urns = []]) =>
    sortedUnique(urns.filter((urn) => urn !== undefined)).map((target): Edge => [kind as EdgeKind, target]),
  );
  // These may name a table in a letter case under which it was never ingested, so that no key leads to that spelling.
  const named = job || facts.assertionInfo || facts.incidentInfo ? edges.map(([, target]) => target) : [];
  const folded = named.filter((target) => inLowerCase(target) !== target).map(inLowerCase);
  return [...edges, ...sortedUnique(folded).map((target): Edge => ['spellings', target])];
}

/** The main fact of an earlier version or a single point, which says nothing if it is missing or malformed. */
export function factIfReadable(
  urn: string,
  aspectName: string,
  value: unknown,
  projection: Projection,
): FactUpdate | undefined {
  try {
    return value === undefined ? undefined : project(urn, aspectName, value, projection)[0];
  } catch (error) {
    if (error instanceof MalformedAspect) return undefined;
    throw error;
  }
}

/** For an aspect that DataHub already holds, where one that is malformed becomes a gap and not an error. */
export function projectStored(urn: string, name: string, value: unknown, projection: Projection): FactUpdate[] {
  try {
    return project(urn, name, value, projection);
  } catch (error) {
    if (error instanceof MalformedAspect) return [unreadable(urn, name)];
    throw error;
  }
}
