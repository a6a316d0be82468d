import { aspectsFetched, isTimeseries } from '../../core/facts/aspects.ts';
import { isBuildPart } from '../../core/facts/builds.ts';
import type { Edge } from '../../core/facts/entity.ts';
import { type FactUpdate, type Projection, projectStored } from '../../core/facts/project.ts';
import type { ColumnFact } from '../../core/facts/table-facts.ts';
import { groupBy, sortedUnique } from '../../core/support/collections.ts';
import { fieldEntityPaths } from '../../core/urn/field-path.ts';
import { columnUrn, entityTypeOf, isDataset } from '../../core/urn/urn.ts';
import type { Gms, StoredEntity } from './client.ts';
import { formerLineage } from './former-lineage.ts';
import { hiddenSpellings } from './hidden-spellings.ts';
import { fetchAllPoints, newestPoints } from './points.ts';
import { respelledColumns } from './respelled-columns.ts';

export interface VersionedUpdate extends FactUpdate {
  version?: string;
}

interface SnapshotOptions {
  /** The entities that may be left with `partialPoints`. */
  mayBePartial?: (urn: string) => boolean;
  /** The token may not list every dataset. */
  hidesTables?: boolean;
}

/** All the facts that GMS holds for each URN, those of a table's columns included. Empty for an unknown one. */
export async function fetchSnapshots(
  gms: Gms,
  urns: readonly string[],
  projection: Projection,
  { mayBePartial = () => false, hidesTables = false }: SnapshotOptions = {},
): Promise<Map<string, VersionedUpdate[]>> {
  const entities = await getAll(gms, urns);
  const facts = entities.flatMap((entity) => ownFactsOf(entity, projection));
  const [borrowed, respelled, former, hidden] = await Promise.all([
    borrowedSchemas(gms, facts, projection),
    respelledColumns(gms, facts),
    formerLineage(gms, facts, projection),
    hiddenSpellings(gms, hidesTables ? urns.filter(isDataset) : []),
  ]);
  const [columns, points] = await Promise.all([
    getAll(gms, [...facts, ...borrowed, ...respelled].flatMap(columnUrnsIn)),
    Promise.all(
      entities.map(
        async (entity) =>
          (mayBePartial(entity.urn) && newestPoints(entity, projection)) || fetchAllPoints(gms, entity, projection),
      ),
    ),
  ]);
  const all = [
    ...facts,
    ...respelled,
    ...former,
    ...hidden,
    ...columns.flatMap((column) => factsOf(column, projection)),
    ...points.flat(),
  ];
  const byHolder = groupBy(all, (update) => update.holder);
  return new Map(urns.map((urn) => [urn, byHolder.get(urn) ?? []]));
}

/** The facts of some columns' schemaField entities, by table. */
export async function fetchColumns(
  gms: Gms,
  pathsByTable: ReadonlyMap<string, readonly string[]>,
  projection: Projection,
): Promise<Map<string, VersionedUpdate[]>> {
  const columns = await getAll(
    gms,
    [...pathsByTable].flatMap(([dataset, paths]) => fieldEntityUrns(dataset, paths)),
  );
  return groupBy(
    columns.flatMap((column) => factsOf(column, projection)),
    (update) => update.holder,
  );
}

/** Whoever reads the entity reports a gap. */
export function forbiddenFact(holder: string, edges: Edge[] = []): FactUpdate {
  return { holder, slot: 'forbidden', fact: true, edges };
}

export function factsOf({ urn, aspects, isForbidden }: StoredEntity, projection: Projection): VersionedUpdate[] {
  if (isForbidden) return [forbiddenFact(urn)];
  return [...aspects].flatMap(([name, { value, version, recordedAt }]) =>
    isTimeseries(name)
      ? []
      : projectStored(urn, name, value, projection)
          .filter((update) => !isBuildPart(update))
          .map((update) => ({ ...update, version, recordedAt })),
  );
}

/** A column that is asked for by its own URN holds its facts itself, where otherwise its table does. */
function ownFactsOf(entity: StoredEntity, projection: Projection): VersionedUpdate[] {
  return factsOf(entity, projection).map((update) =>
    update.holder === entity.urn ? update : { ...update, holder: entity.urn, slot: update.slot.replace(/@.*/s, '') },
  );
}

async function getAll(gms: Gms, urns: readonly string[]): Promise<StoredEntity[]> {
  // Asked for no aspect that it knows, GMS would return all of them.
  const byType = [...groupBy(new Set(urns), entityTypeOf)].filter(([type]) => aspectsFetched(type).length > 0);
  return (await Promise.all(byType.map(([type, ofType]) => gms.get(type, ofType, aspectsFetched(type))))).flat();
}

/** A table with no schema has the columns of its siblings, and may have schemaField entities for them. */
async function borrowedSchemas(gms: Gms, facts: FactUpdate[], projection: Projection): Promise<FactUpdate[]> {
  const described = new Set(facts.filter((update) => columnUrnsIn(update).length > 0).map(({ holder }) => holder));
  const links = facts
    .filter(({ holder, slot, fact }) => slot === 'siblings' && Array.isArray(fact) && !described.has(holder))
    .flatMap(({ holder, fact }) => (fact as string[]).filter(isDataset).map((sibling) => ({ holder, sibling })));
  const lenders = await gms.get('dataset', sortedUnique(links.map(({ sibling }) => sibling)), ['schemaMetadata']);
  const schemas = new Map(lenders.map((lender) => [lender.urn, factsOf(lender, projection)]));
  return links.flatMap(({ holder, sibling }) => (schemas.get(sibling) ?? []).map((update) => ({ ...update, holder })));
}

function columnUrnsIn({ holder: dataset, slot, fact }: FactUpdate): string[] {
  if (slot === 'otherFieldPaths') return fieldEntityUrns(dataset, fact as string[]);
  const columns = slot === 'schemaMetadata' && Array.isArray(fact) ? (fact as ColumnFact[]) : [];
  return fieldEntityUrns(
    dataset,
    columns.map(({ path }) => path),
  );
}

function fieldEntityUrns(dataset: string, paths: readonly string[]): string[] {
  return paths.flatMap(fieldEntityPaths).flatMap((column) => (column ? columnUrn({ dataset, column }) : []));
}
