import type { Catalog, CatalogReader } from '../../core/facts/catalog.ts';
import type { ColumnLineage } from '../../core/facts/column-lineage.ts';
import { isRemoved } from '../../core/facts/entity.ts';
import { namesOf } from '../../core/facts/labels.ts';
import { ownersOf } from '../../core/facts/owners.ts';
import { siblingsOf } from '../../core/facts/siblings.ts';
import { type WalkLimits, jobLineageInto, ownLineageOf } from '../../core/lineage/walk.ts';
import { unreadableGap } from '../../core/rules/built-in/lineage.ts';
import {
  compareText,
  distinctBy,
  getOrCreate,
  groupBy,
  nonEmpty,
  reachable,
  sortedUnique,
} from '../../core/support/collections.ts';
import { SetupError, reasonOf } from '../../core/support/errors.ts';
import { listSome } from '../../core/support/text.ts';
import { foldPath, toV1Path } from '../../core/urn/field-path.ts';
import { entityTypeOf, isDataset, platformOf, shortName } from '../../core/urn/urn.ts';
import type { Description, DownstreamSource } from './downstream.ts';
import type { BlastRadius, ChangedAsset, Dependant, Evidence, OwnerToTell } from './report.ts';

/** The types that can be read by something, and those of them that have facts. */
const WALKED = ['dataset', 'dataJob', 'chart', 'dashboard'];
const hasFacts = (urn: string): boolean => isDataset(urn) || entityTypeOf(urn) === 'dataJob';

interface Downstream {
  dependants: Dependant[];
  /** Every URN of the changed tables and of those below them. */
  datasets: Set<string>;
  evidence: Evidence[];
}

/**
 * All that is downstream of the changed assets today. It goes by table, since column lineage leaves out the columns
 * that a query only joins or filters on, and those break it just the same.
 */
export async function walkDownstream(
  reader: CatalogReader,
  source: DownstreamSource | undefined,
  assets: readonly ChangedAsset[],
  limits: WalkLimits,
): Promise<Downstream> {
  const starts = assets.map(({ urn }) => urn).filter((urn) => WALKED.includes(entityTypeOf(urn)));
  const own = await reader.settle(() => reachable(starts, (urn) => siblingsOf(reader, urn)));
  const datasets = new Set([...own].filter(isDataset));
  if (starts.length === 0) return { dependants: [], datasets, evidence: [] };
  if (!source) {
    const message = 'There is no DataHub to ask what reads the changed assets.';
    return { dependants: [], datasets, evidence: [{ about: 'downstream', status: 'missing', message }] };
  }

  const walk = new DownstreamWalk(reader, source, limits);
  await walk.from(own);
  for (const urn of walk.via.keys()) if (isDataset(urn)) datasets.add(urn);
  await walk.addQueries([...datasets]);
  const dependants = await reader.settle(() => dependantsOf(reader, walk, assets));
  return { dependants, datasets, evidence: walk.evidence() };
}

class DownstreamWalk {
  /** Each dependant with what it reads, nearest first. */
  readonly via = new Map<string, string>();
  readonly descriptions = new Map<string, Description>();
  readonly #reader: CatalogReader;
  readonly #source: DownstreamSource;
  readonly #limits: WalkLimits;
  readonly #problems: Evidence[] = [];

  constructor(reader: CatalogReader, source: DownstreamSource, limits: WalkLimits) {
    this.#reader = reader;
    this.#source = source;
    this.#limits = limits;
  }

  async from(starts: ReadonlySet<string>): Promise<void> {
    const seen = new Set(starts);
    const cut = new Set<string>();
    for (let level = [...starts], depth = 0; level.length > 0; depth++) {
      const found = new Map<string, string>();
      const onwards = await this.#reader.settle(() => level.map((urn) => onwardsByFacts(this.#reader, urn)));
      const readers = await Promise.all(level.map((urn) => this.#readersOf(urn)));
      for (const [i, urn] of level.entries()) {
        const next = sortedUnique([...(onwards[i] ?? []), ...(readers[i] ?? [])]);
        for (const reader of next.filter((each) => !seen.has(each) && WALKED.includes(entityTypeOf(each)))) {
          if (depth >= this.#limits.maxDepth || seen.size - starts.size >= this.#limits.maxEntities) cut.add(urn);
          else {
            seen.add(reader);
            found.set(reader, urn);
          }
        }
      }
      level = await this.#admit(found, 'downstream');
    }
    if (cut.size > 0) {
      const message = `The policy's limits cut the walk downstream at ${listSome([...cut].map(shortName))}.`;
      this.#problems.push({ about: 'downstream', status: 'cut-short', message });
    }
  }

  async addQueries(datasets: readonly string[]): Promise<void> {
    const found = await this.#attempt('queries', () => this.#source.queriesOn(datasets));
    if (found?.isCutShort)
      this.#problems.push({
        about: 'queries',
        status: 'cut-short',
        message: 'There are more saved queries than were read.',
      });
    const queries = (found?.items ?? []).toSorted((a, b) => compareText(a.urn, b.urn));
    const nearest = (subjects: string[]): string => datasets.find((urn) => subjects.includes(urn)) ?? '';
    await this.#admit(new Map(queries.map(({ urn, subjects }) => [urn, nearest(subjects)])), 'queries');
  }

  evidence(): Evidence[] {
    const queries = [...this.via.keys()].filter((urn) => entityTypeOf(urn) === 'query').length;
    const read: Evidence[] = [
      { about: 'downstream', status: 'read', message: 'Lineage was followed downstream to its ends.' },
      { about: 'queries', status: 'read', message: `Saved queries on those tables: ${queries}.` },
    ];
    // An outage fails every question in the same words.
    const problems = distinctBy(this.#problems, ({ about, message }) => about + message);
    return [...read.filter(({ about }) => !problems.some((each) => each.about === about)), ...problems];
  }

  async #readersOf(urn: string): Promise<string[]> {
    const found = await this.#attempt('downstream', () => this.#source.readersOf(urn), urn);
    if (found?.isCutShort) {
      const message = `${shortName(urn)} has more readers than DataHub will list.`;
      this.#problems.push({ about: 'downstream', subject: urn, status: 'cut-short', message });
    }
    return found?.items ?? [];
  }

  /** Edges outlive a deleted entity, which nothing can break any more. */
  async #admit(found: ReadonlyMap<string, string>, about: Evidence['about']): Promise<string[]> {
    const urns = [...found.keys()];
    const others = urns.filter((urn) => !hasFacts(urn));
    const described = others.length > 0 ? await this.#attempt(about, () => this.#source.describe(others)) : [];
    for (const description of described ?? []) this.descriptions.set(description.urn, description);
    const entities = await this.#reader.settle(() => urns.filter(hasFacts).map((urn) => this.#reader.entity(urn)));
    for (const entity of entities.filter(({ facts }) => facts.forbidden))
      this.#problems.push({ about, subject: entity.urn, status: 'failed', message: unreadableGap(entity).message });

    const removed = new Set(entities.filter(isRemoved).map(({ urn }) => urn));
    const live = [...found].filter(([urn]) => !removed.has(urn) && !this.descriptions.get(urn)?.isRemoved);
    for (const [urn, via] of live) this.via.set(urn, via);
    return live.map(([urn]) => urn);
  }

  async #attempt<T>(about: Evidence['about'], ask: () => Promise<T>, subject?: string): Promise<T | undefined> {
    try {
      return await ask();
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      this.#problems.push({ about, subject, status: 'failed', message: reasonOf(error) });
      return undefined;
    }
  }
}

/** What a job writes, and a table's other URNs. */
function onwardsByFacts(catalog: Catalog, urn: string): string[] {
  return hasFacts(urn)
    ? [...(catalog.entity(urn).facts.dataJobInputOutput?.outputs ?? []), ...siblingsOf(catalog, urn)]
    : [];
}

/** A table and its siblings are one dependant, under the warehouse's URN. */
function dependantsOf(
  catalog: Catalog,
  { via, descriptions }: DownstreamWalk,
  assets: readonly ChangedAsset[],
): Dependant[] {
  const derived = derivedColumns(catalog, [...via.keys()].filter(isDataset), assets);
  const listed = new Set<string>();
  return [...via].flatMap(([first, reads]): Dependant[] => {
    if (listed.has(first)) return [];
    if (!hasFacts(first)) {
      const { name = shortName(first), owners = [] } = descriptions.get(first) ?? {};
      return [{ urn: first, name, via: reads, owners }];
    }
    const members = [...reachable([first], (each) => siblingsOf(catalog, each).filter((sibling) => via.has(sibling)))];
    for (const member of members) listed.add(member);
    const urn = members.find((member) => platformOf(member) !== 'dbt') ?? first;
    const columns = new Map(members.flatMap((member) => [...(derived.get(member) ?? [])]));
    return [
      {
        urn,
        name: shortName(urn),
        via: reads,
        siblings: nonEmpty(members.filter((member) => member !== urn)),
        columns: nonEmpty(sortedUnique(columns.values())),
        owners: ownersOf(catalog, urn)?.urns ?? [],
      },
    ];
  });
}

/** By dataset, the columns that descend from a changed one: each one's name by its folded path. */
function derivedColumns(
  catalog: Catalog,
  datasets: readonly string[],
  assets: readonly ChangedAsset[],
): Map<string, Map<string, string>> {
  type Place = { dataset: string; column: string };
  const keyOf = ({ dataset, column }: Place): string => `${dataset} ${foldPath(column)}`;
  // An entry's targets are listed once, however many sources it has, and are followed once.
  const targets = new Map<ColumnLineage['sources'], Place[]>();
  for (const dataset of datasets) {
    for (const { sources, columns } of [...ownLineageOf(catalog.entity(dataset)), ...jobLineageInto(catalog, dataset)])
      for (const column of columns) getOrCreate(targets, sources, () => []).push({ dataset, column });
  }
  const feeds = new Map<string, Place[][]>();
  for (const [sources, places] of targets) {
    for (const { dataset, column } of sources)
      if (dataset && column) getOrCreate(feeds, keyOf({ dataset, column }), () => []).push(places);
  }

  const derived = new Map<string, Map<string, string>>();
  const queue = assets.flatMap(({ urn, columns }) => columns.map((column): Place => ({ dataset: urn, column })));
  for (const { dataset, column } of queue) {
    const columns = getOrCreate(derived, dataset, () => new Map<string, string>());
    if (columns.has(foldPath(column))) continue;
    columns.set(foldPath(column), toV1Path(column));
    for (const places of feeds.get(keyOf({ dataset, column })) ?? [])
      for (const place of places.splice(0)) queue.push(place);
    queue.push(...siblingsOf(catalog, dataset).map((sibling) => ({ dataset: sibling, column })));
  }
  return derived;
}

/** `concerned` are the changed assets and the models whose verdict would change. */
export function blastRadiusOf(
  catalog: Catalog,
  dependants: readonly Dependant[],
  concerned: readonly string[],
): BlastRadius {
  const ofType = (type: string): Dependant[] => dependants.filter(({ urn }) => entityTypeOf(urn) === type);
  const owned = [...concerned.map((urn) => ({ urn, owners: ownersOf(catalog, urn)?.urns ?? [] })), ...dependants];
  const pairs = owned.flatMap(({ urn, owners }) => owners.map((owner) => ({ owner, urn })));
  const owners = [...groupBy(pairs, ({ owner }) => owner)]
    .map(([urn, theirs]): OwnerToTell => ({
      urn,
      name: namesOf(catalog, urn).at(-1) ?? urn,
      assets: [...new Set(theirs.map((each) => each.urn))],
    }))
    .sort((a, b) => b.assets.length - a.assets.length || compareText(a.urn, b.urn));
  return {
    datasets: ofType('dataset'),
    jobs: ofType('dataJob'),
    charts: ofType('chart'),
    dashboards: ofType('dashboard'),
    queries: ofType('query'),
    owners,
  };
}
