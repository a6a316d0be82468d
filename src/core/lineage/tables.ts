import { hasColumns, isLesserSpelling } from '../facts/case-twins.ts';
import type { Catalog } from '../facts/catalog.ts';
import { type Entity, isIngested } from '../facts/entity.ts';
import { inLowerCase } from '../facts/letter-case.ts';
import { selects } from '../facts/selector.ts';
import { siblingsOf } from '../facts/siblings.ts';
import { Slot, cachedOn } from '../support/cache.ts';
import { compareText, distinct, gather, getOrCreate, reachable, sortedUnique } from '../support/collections.ts';
import { isDataset, isDbt, platformOf } from '../urn/urn.ts';
import type { Walk } from './walk.ts';
import { inputsCopiedElsewhere } from './writers.ts';

/** One table, under all its URNs: dbt and the warehouse each describe it, as siblings. */
export interface Table {
  /** The warehouse's URN. */
  urn: string;
  platform?: string;
  members: Entity[];
}

const shared = new Slot<Entity, Table>();

/** A walk seen as tables and what feeds them. */
export class TableGraph {
  readonly walk: Walk;
  readonly #catalog: Catalog;
  readonly #tables = new Map<string, Table>();
  readonly #siblings = new Map<string, string[]>();
  readonly #writers = new Map<Table, string[]>();
  readonly #feeders = new Map<Table, Table[]>();

  constructor(catalog: Catalog, walk: Walk) {
    this.#catalog = catalog;
    this.walk = walk;
    // Both ways, since an alias may be known only from the side that names it.
    for (const urn of [...walk.upstreams.keys()].filter(isDataset)) {
      for (const sibling of siblingsOf(catalog, urn).filter((each) => this.has(each))) {
        getOrCreate(this.#siblings, urn, () => []).push(sibling);
        getOrCreate(this.#siblings, sibling, () => []).push(urn);
      }
    }
  }

  has(urn: string): boolean {
    return this.walk.upstreams.has(urn);
  }

  tableOf(dataset: string): Table {
    const known = this.#tables.get(dataset);
    if (known) return known;
    const urns = this.#siblings.has(dataset) ? reachable([dataset], (urn) => this.#siblings.get(urn) ?? []) : [dataset];
    const all = [...urns].map((urn) => this.#catalog.entity(urn));
    const table = this.#tableMadeOf(all);
    for (const urn of urns) this.#tables.set(urn, table);
    return table;
  }

  /** Models that see the same members share the table, and with it the columns that were resolved in it. */
  #tableMadeOf(all: readonly Entity[]): Table {
    const hasAlias = all.some(({ urn }) => this.#isAlias(urn));
    const known = all[0] && !hasAlias ? shared.get(all[0]) : undefined;
    if (known?.members.length === all.length && known.members.every((member) => all.includes(member))) return known;

    const rank = (member: Entity): number =>
      this.#isAlias(member.urn) ? 4 : 2 * Number(isDbt(member.urn)) + Number(isLesserSpelling(member, all));
    const members = all.toSorted((a, b) => rank(a) - rank(b) || compareText(a.urn, b.urn));
    const preferred = members[0]?.urn ?? '';
    const table = { urn: preferred, platform: platformOf(preferred), members };
    if (!hasAlias) for (const member of members) shared.set(member, table);
    return table;
  }

  /** The entity itself, and the features, jobs and runs between it and the nearest tables upstream. */
  linksFrom(urn: string): string[] {
    return this.#upstreamsOf(urn).every(isDataset) ? [urn] : [...reachable([urn], (each) => this.linksInto(each))];
  }

  /** The features, jobs, runs and models that flow straight into an entity. */
  linksInto(urn: string): string[] {
    return this.#upstreamsOf(urn).filter((upstream) => !isDataset(upstream));
  }

  /** The datasets that an entity names or is named by, with nothing in between. */
  datasetsReadBy(urn: string): string[] {
    return this.#upstreamsOf(urn).filter(isDataset);
  }

  /** The nearest tables upstream of an entity, through any jobs and runs. */
  tablesBehind(urn: string): Table[] {
    const datasets = gather(this.linksFrom(urn), (link) => this.datasetsReadBy(link));
    return distinct(datasets.map((dataset) => this.tableOf(dataset)));
  }

  /** The other tables that flow straight into this one. */
  feedersOf(table: Table): Table[] {
    return getOrCreate(this.#feeders, table, () => {
      const isOwn = (output: string): boolean => table.members.some(({ urn }) => urn === output);
      const readFor = (link: string): string[] => {
        if (isDataset(link)) return this.datasetsReadBy(link);
        const task = this.#catalog.entity(link).facts.dataProcessInstanceRelationships ?? link;
        const elsewhere = this.has(task) ? inputsCopiedElsewhere(this.#catalog.entity(task), isOwn) : [];
        const read = this.datasetsReadBy(link);
        return elsewhere.length > 0 ? read.filter((dataset) => !elsewhere.includes(dataset)) : read;
      };
      const datasets = gather(table.members, ({ urn }) => gather(this.linksFrom(urn), readFor));
      return distinct(datasets.map((dataset) => this.tableOf(dataset))).filter((feeder) => feeder !== table);
    });
  }

  /** The jobs and runs that write a table. */
  writersOf(table: Table): string[] {
    return getOrCreate(this.#writers, table, () => distinct(gather(table.members, ({ urn }) => this.linksInto(urn))));
  }

  /** The datasets of other tables that one URN of a table is a COPY of. */
  copiedBy({ urn, facts }: Entity): string[] {
    const copies = facts.upstreamLineage?.copies ?? [];
    return copies.filter((original) => this.has(original) && this.tableOf(original) !== this.tableOf(urn));
  }

  /** The other tables that this one is a COPY of. */
  originalsOf(table: Table): Table[] {
    return gather(table.members, (member) => this.copiedBy(member)).map((original) => this.tableOf(original));
  }

  /** MLflow's record of a logged input. It stands for the real table, and has no owner or writes of its own. */
  isReference(table: Table): boolean {
    return table.platform === 'mlflow' && this.originalsOf(table).length > 0;
  }

  /** A logged input that DataHub could not tie to a real table, as for a local file or a data frame. */
  isUnresolvedReference(table: Table): boolean {
    return table.platform === 'mlflow' && this.feedersOf(table).length === 0;
  }

  /** The table itself or, for a reference, the tables it stands for. */
  behindReferences(table: Table): Table[] {
    if (!this.isReference(table)) return [table];
    const originalsOf = (each: Table): Table[] => (this.isReference(each) ? this.originalsOf(each) : []);
    return [...reachable([table], originalsOf)].filter((each) => !this.isReference(each));
  }

  /** The URNs of a table that nothing describes. An alias or another spelling is only a name, and needs no description of its own. */
  neverIngestedIn({ members }: Table): string[] {
    if (members.every(isIngested)) return [];
    const absent = members.filter((member) => !isIngested(member));
    const isOnlyAName = (member: Entity): boolean => this.#isAlias(member.urn) || isLesserSpelling(member, members);
    const missing = absent.length === members.length ? absent.slice(0, 1) : absent.filter((each) => !isOnlyAName(each));
    return missing.map(({ urn }) => urn);
  }

  /** It once had upstreams and now has none, and the policy does not name it as a source. */
  hasLostUpstreams(table: Table): boolean {
    if (this.feedersOf(table).length > 0 || this.wasCutAt(table)) return false;
    // Until their siblings arrive, a dbt source seems to have its own table upstream, and a seed's table its dbt node.
    const readsItsSibling = ({ urn, facts }: Entity): boolean =>
      table.members.some((other) => other.urn !== urn && facts.upstreamLineage?.upstreams.includes(other.urn));
    const hasLost =
      table.members.some((member) => member.hadUpstreams && !readsItsSibling(member)) ||
      this.formerUpstreamsOf(table) !== undefined;
    return (
      hasLost &&
      !table.members.some(({ urn }) => this.walk.sources.some((source) => selects(this.#catalog, source, urn)))
    );
  }

  /** What DataHub's history says flowed into a table before its lineage was emptied. Empty if that was not kept. */
  formerUpstreamsOf({ members }: Table): string[] | undefined {
    const jobs = gather(members, ({ incoming }) => incoming.formerWriters ?? []).map((job) =>
      this.#catalog.entity(job),
    );
    const lists = [...members, ...jobs].map(({ facts }) => facts.formerUpstreams).filter((list) => list !== undefined);
    const others = sortedUnique(lists.flat()).filter((urn) => !members.some((member) => member.urn === urn));
    return others.length > 0 || lists.some(({ length }) => length === 0) ? others : undefined;
  }

  /** It has no recorded upstream. A table whose lineage was never recorded looks the same, so reports name these. */
  isAssumedSource(table: Table): boolean {
    return (
      this.feedersOf(table).length === 0 &&
      !isDerived(table) &&
      this.neverIngestedIn(table).length === 0 &&
      !this.wasCutAt(table)
    );
  }

  /** A limit hid something that flows into the table. */
  wasCutAt(table: Table): boolean {
    const { cut } = this.walk;
    return cut.size > 0 && table.members.some(({ urn }) => this.linksFrom(urn).some((link) => cut.has(link)));
  }

  #isAlias(urn: string): boolean {
    return this.#catalog.aliasesOf(urn).some((alias) => alias.isPreferred);
  }

  #upstreamsOf(urn: string): readonly string[] {
    return this.walk.upstreams.get(urn) ?? [];
  }
}

/** A view, a dbt model, a logged input or its own upstream comes from something, whether or not lineage says from what. */
export const isDerived = cachedOn((table: Table): boolean => {
  if (table.platform === 'mlflow') return true;
  return table.members.some(({ urn, facts }) => {
    if (facts.upstreamLineage?.upstreams.some((upstream) => inLowerCase(upstream) === inLowerCase(urn))) return true;
    const kinds = [...(facts.subTypes ?? []), facts.datasetProperties?.dbtNodeType ?? ''];
    if (isDbt(urn) && kinds.some((kind) => kind === 'source' || kind === 'seed')) return false;
    return (
      facts.viewProperties || kinds.some((kind) => /\bview\b/.test(kind) || (isDbt(urn) && /model|snapshot/.test(kind)))
    );
  });
});

export function hasSchema(table: Table): boolean {
  return table.members.some(hasColumns);
}
