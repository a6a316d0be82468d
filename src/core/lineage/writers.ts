import type { Catalog } from '../facts/catalog.ts';
import { type ColumnLineage, lineageByTarget, sourceTablesOf } from '../facts/column-lineage.ts';
import { type Entity, isRemoved } from '../facts/entity.ts';
import { allUrnsOf } from '../facts/siblings.ts';
import { compareText, gather, groupBy } from '../support/collections.ts';
import { DAY } from '../support/duration.ts';
import { entityTypeOf, isDataset, isDbt } from '../urn/urn.ts';

/** Of the runs that wrote a table, no more than the latest so many are looked at. */
export const MAX_RUNS = 100;
/** A mapped task starts several runs at about the same time, and each may read another table. */
const SIDE_BY_SIDE_MS = 30 * 60_000;

/** The jobs and runs that write an entity now. DataHub keeps the edges of every one that ever did. */
export function currentWritersOf(catalog: Catalog, urn: string): readonly string[] {
  const { writers = [] } = catalog.entity(urn).incoming;
  if (writers.length === 0 || !isDataset(urn)) return writers;
  const all = writers.map((writer) => catalog.entity(writer));
  const candidates = [...all.filter((each) => !isRun(each)), ...latestRuns(catalog, urn, all.filter(isRun))];
  return candidates.filter((writer) => !isReplaced(catalog, urn, writer, candidates)).map((writer) => writer.urn);
}

/** The jobs whose column lineage into a table still holds. */
export function currentColumnWritersOf(catalog: Catalog, dataset: string): readonly string[] {
  const { columnWriters = [], writers = [] } = catalog.entity(dataset).incoming;
  if (!columnWriters.some((job) => isRemoved(catalog.entity(job)))) return columnWriters;
  const all = [...columnWriters, ...writers].map((writer) => catalog.entity(writer));
  return columnWriters.filter((job) => !isReplaced(catalog, dataset, catalog.entity(job), all));
}

/** A retired writer stays for as long as nothing else says where the table's rows come from now. */
function isReplaced(catalog: Catalog, dataset: string, writer: Entity, others: readonly Entity[]): boolean {
  if (!isRetired(catalog, dataset, writer)) return false;
  // A run from before a task's last lineage is no successor to it.
  const succeeds = (other: Entity): boolean =>
    inputsOf(other).length > 0 &&
    !isRetired(catalog, dataset, other) &&
    (!isRun(other) || isRun(writer) || startOf(other) > (writer.recordedAt.get('dataJobInputOutput') ?? 0));
  if (others.some(succeeds)) return true;

  const urns = allUrnsOf(catalog, dataset);
  return [...urns].some((urn) => {
    const upstreams = (catalog.entity(urn).facts.upstreamLineage?.upstreams ?? []).filter((each) => !urns.has(each));
    // Lineage that agrees with the writer's may be what the warehouse saw of that same writer.
    return upstreams.length > 0 && (isDbt(urn) || inputsOf(writer).some((input) => !upstreams.includes(input)));
  });
}

/** The last runs of each task that say what they read, unless the task has said something newer. */
function latestRuns(catalog: Catalog, dataset: string, runs: readonly Entity[]): Entity[] {
  const latest = runs.toSorted((a, b) => startOf(b) - startOf(a) || compareText(a.urn, b.urn)).slice(0, MAX_RUNS);
  const telling = latest.filter((run) => inputsOf(run).length > 0 && !isRemoved(run));
  // Runs of no known task, or with no known time, cannot be put in order.
  const seriesOf = (run: Entity): string => (startOf(run) > 0 && run.facts.dataProcessInstanceRelationships) || run.urn;
  const current = gather(groupBy([...telling, ...latest], seriesOf).values(), ([last, ...others]) => [
    last,
    ...others.filter((run) => telling.includes(run) && startOf(last) - startOf(run) < SIDE_BY_SIDE_MS),
  ]);
  return [...new Set(current)].filter((run) => {
    const task = taskOf(catalog, run);
    if (!task?.facts.dataJobInputOutput?.outputs.includes(dataset) || inputsOf(task).length === 0 || startOf(run) === 0)
      return true;
    // A task's lineage is often written as its run ends, which may be hours after the start.
    return (task.recordedAt.get('dataJobInputOutput') ?? 0) < startOf(run) + DAY;
  });
}

/** It is deleted, or it is the run of a task that is deleted or now writes elsewhere. */
function isRetired(catalog: Catalog, dataset: string, writer: Entity): boolean {
  const task = taskOf(catalog, writer);
  const outputs = task?.facts.dataJobInputOutput?.outputs ?? [];
  const hasMoved = outputs.length > 0 && !outputs.some((output) => allUrnsOf(catalog, dataset).has(output));
  return isRemoved(writer) || (task !== undefined && isRemoved(task)) || hasMoved;
}

function inputsOf({ facts }: Entity): string[] {
  return ((facts.dataJobInputOutput ?? facts.dataProcessInstanceInput)?.inputs ?? []).filter(isDataset);
}

/** A run's template may also be a whole flow, which has no lineage of its own. */
function taskOf(catalog: Catalog, { facts }: Entity): Entity | undefined {
  const template = facts.dataProcessInstanceRelationships ?? '';
  return entityTypeOf(template) === 'dataJob' ? catalog.entity(template) : undefined;
}

function isRun({ urn }: Entity): boolean {
  return entityTypeOf(urn) === 'dataProcessInstance';
}

function startOf({ facts }: Entity): number {
  return facts.dataProcessInstanceProperties?.startedAt ?? 0;
}

/**
 * The inputs of a job that go only into its other outputs. A loader such as Fivetran is one job for a whole database,
 * and its column lineage shows that it copies each table on its own.
 */
export function inputsCopiedElsewhere({ facts }: Entity, isOwn: (output: string) => boolean): string[] {
  const columns = facts.dataJobInputOutput?.columns;
  const byTarget = [...lineageByTarget(columns)];
  const own = byTarget.filter(([to]) => isOwn(to));
  if (own.length === 0 || own.length === byTarget.length) return [];
  const hasOneOrigin = (lineages: readonly ColumnLineage[]): boolean =>
    lineages.every(({ from }) => from.length <= 1 && from[0] === lineages[0]?.from[0]);
  if (!byTarget.every(([, lineages]) => hasOneOrigin(lineages))) return [];
  const origins = gather(own, ([, [lineage]]) => lineage?.from ?? []);
  return sourceTablesOf(columns).filter((from) => !origins.includes(from));
}
