import { REVERSE_EDGE_ASPECTS } from '../core/facts/aspects.ts';
import { RUN_EVENT, isBuildPart } from '../core/facts/builds.ts';
import { definesLabels } from '../core/facts/classification.ts';
import { FORMER_UPSTREAMS, holdsLineage, isEmptyLineage } from '../core/facts/emptied-lineage.ts';
import { nameEdgesOf } from '../core/facts/letter-case.ts';
import { isLookup } from '../core/facts/lookups.ts';
import { ownSlot } from '../core/facts/own-facts.ts';
import type { FactUpdate } from '../core/facts/project.ts';
import { nonEmpty } from '../core/support/collections.ts';
import { entityTypeOf, isDataset, tableOrSelf } from '../core/urn/urn.ts';
import type { VersionedUpdate } from '../datahub/gms/snapshots.ts';
import { abbreviate } from './abbreviations.ts';
import type { LogEntry } from './logs.ts';
import type { State } from './state.ts';

/** The change in DataHub that woke a model, as diffs name it. */
export interface ChangeOrigin {
  urn: string;
  aspect?: string;
  changeType?: string;
  actor?: string;
  time?: string;
  topic: string;
  /** The HTTP feed gives neither. */
  partition?: number;
  offset?: string;
}

/** What one event, or one aspect met in a scan, says. */
export interface Change {
  urn: string;
  /** `doubtful`: the event only shows that something happened, and GMS must be asked what. */
  updates: FactUpdate[] | 'doubtful';
  /** It is a hard delete of the whole entity. */
  erases?: boolean;
  version?: string;
  /** The facts are those of this version of the aspect, and the updates only name their slots. */
  restates?: string;
  time?: number;
  origin?: ChangeOrigin;
}

export interface SetAsideRecord {
  topic: string;
  partition?: number;
  offset?: string;
  urn?: string;
  reason: string;
}

export interface CursorMove {
  field: string;
  from: string;
  to: string;
}

/** Stores facts, updates reverse edges, marks their readers due and moves the cursor, in one step. */
export async function applyChanges(
  state: State,
  changes: readonly Change[],
  { cursor, setAside = [] }: { cursor?: CursorMove; setAside?: readonly SetAsideRecord[] } = {},
): Promise<'applied' | 'cursor-moved'> {
  const outcome = await state.script('apply-changes', {
    now: `${Date.now()}`,
    cursor,
    setAside: setAside.map((record) => JSON.stringify(record)),
    changes: [
      ...changes.map((change) => ({
        holder: tableOrSelf(change.urn),
        everywhere: isMirroredEverywhere(change),
        nameEdges: isNewDataset(change) ? nameEdgesOf(change.urn) : undefined,
        build: buildPartOf(change),
        doubtful: change.updates === 'doubtful',
        erases: change.erases,
        lineage: lineageStateOf(change),
        version: change.version,
        restates: change.restates,
        time: change.time,
        origin: change.origin && JSON.stringify(change.origin),
        updates: factsIn(change).map(encodeUpdate),
      })),
      // A column that no schema lists is loaded as an entity of its own. For any other, this does nothing.
      ...changes
        .filter(({ urn }) => tableOrSelf(urn) !== urn)
        .map(({ urn, origin }) => ({
          holder: urn,
          doubtful: true,
          origin: origin && JSON.stringify(origin),
          updates: [],
        })),
    ],
  });
  return outcome as 'applied' | 'cursor-moved';
}

/** The entities that some model has asked for. Of the others, only what is mirrored everywhere is applied. */
export async function watchedAmong(state: State, urns: readonly string[]): Promise<Set<string>> {
  const answers = (await state.script('find-watched', urns)) as string;
  return new Set(urns.filter((_, i) => answers[i] === '1'));
}

/** Has GMS asked about these entities again. */
export async function invalidate(state: State, urns: readonly string[]): Promise<void> {
  await applyChanges(
    state,
    urns.filter((urn) => !isLookup(urn)).map((urn) => ({ urn, updates: 'doubtful' })),
  );
}

/** Lets these datasets be found by name, in case the events of their creation were lost. */
export async function indexNames(state: State, datasets: readonly string[]): Promise<void> {
  const changes = datasets.map((holder) => ({ holder, nameEdges: nameEdgesOf(holder), updates: [] }));
  await state.script('apply-changes', { now: `${Date.now()}`, changes });
}

function factsIn({ updates }: Change): FactUpdate[] {
  return updates === 'doubtful' ? [] : updates.filter((update) => !isBuildPart(update));
}

function lineageStateOf(change: Change): 'emptied' | 'changed' | undefined {
  const lineage = factsIn(change).find(({ slot }) => holdsLineage(slot));
  return lineage && (Number(change.version) > 1 && isEmptyLineage(lineage) ? 'emptied' : 'changed');
}

function buildPartOf({ updates }: Change): [field: 'nodes' | 'succeededAt', json: string] | undefined {
  const part = updates === 'doubtful' ? undefined : updates.find(isBuildPart);
  return part && [part.slot === RUN_EVENT ? 'succeededAt' : 'nodes', JSON.stringify(part.fact)];
}

function isNewDataset({ urn, updates }: Change): boolean {
  return isDataset(urn) && updates !== 'doubtful' && updates.some(({ slot }) => slot === 'key');
}

/**
 * Other facts are kept only for entities that some model reads. These cannot be fetched reliably later:
 * reverse edges come from the graph index and timeseries points from the search index, and both lag.
 */
function isMirroredEverywhere({ urn, updates }: Change): boolean {
  const slots = slotsMirroredEverywhere(entityTypeOf(urn));
  if (updates === 'doubtful') return slots.length > 0;
  return updates.some((update) => update.rank !== undefined || slots.includes(update.slot));
}

export function slotsMirroredEverywhere(entityType: string): string[] {
  const aspect = REVERSE_EDGE_ASPECTS[entityType];
  if (aspect === undefined) return [];
  return [
    aspect,
    ownSlot(aspect),
    ...(definesLabels(entityType) ? ['key'] : []),
    ...(holdsLineage(aspect) ? [FORMER_UPSTREAMS] : []),
  ];
}

export function encodeUpdate({ slot, fact, edges, rank, version, recordedAt }: VersionedUpdate): object {
  return {
    slot,
    fact: fact === undefined ? undefined : abbreviate(JSON.stringify(fact)),
    edges: nonEmpty(edges),
    rank,
    version,
    recordedAt,
  };
}

/** Those that are still kept, oldest first. */
export async function setAsideRecords(state: State): Promise<SetAsideRecord[]> {
  const [entries] = await state.run<[LogEntry[]]>([['XRANGE', state.key('set-aside'), '-', '+']]);
  return entries.map(([, [, json = '']]) => JSON.parse(json) as SetAsideRecord);
}
