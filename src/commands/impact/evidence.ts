import type { CatalogReader } from '../../core/facts/catalog.ts';
import { type Entity, isIngested, isUnreadable } from '../../core/facts/entity.ts';
import { siblingsOf } from '../../core/facts/siblings.ts';
import { type Gap, type ModelReport, identityOf } from '../../core/gate/report.ts';
import { type WalkLimits, walkUpstream } from '../../core/lineage/walk.ts';
import { unreadableGap } from '../../core/rules/built-in/lineage.ts';
import { schemaDrift } from '../../core/rules/built-in/schema-drift.ts';
import { distinctBy, getOrCreate, groupBy } from '../../core/support/collections.ts';
import { listSome, plural } from '../../core/support/text.ts';
import { isDataset, shortName, tableOrSelf } from '../../core/urn/urn.ts';
import type { Comparison } from './compare.ts';
import type { SchemaEdits } from './foresight.ts';
import type { EditedEntity } from './overlay.ts';
import type { ChangedAsset, Evidence } from './report.ts';

const STATUSES: Partial<Record<string, Evidence['status']>> = {
  limit: 'cut-short',
  forbidden: 'failed',
  unreadable: 'failed',
  'rule-error': 'failed',
};

/** These may hide any part of what a model depends on. */
const HIDES_ANYTHING = ['limit', 'forbidden', 'unreadable', 'rule-error', 'bad-declaration'];
/** These hide whether a model uses a column of that table, or of one further up. */
const HIDES_COLUMNS = ['no-schema', 'missing-column', 'missing-sibling', 'never-ingested', 'unknown-input'];
/** These hide only what is further up. */
const HIDES_SOURCES = ['no-column-lineage', 'lost-upstreams'];
/** These leave an input with no table behind it, so it may be any column. So does a link that was never ingested. */
const HIDES_AN_INPUT = ['no-source', 'unresolved-reference'];

/** What could be read of the changed assets themselves. `named` are those that must be there already. */
export function assetEvidence(
  reader: CatalogReader,
  assets: readonly ChangedAsset[],
  named: readonly string[],
): Evidence[] {
  const problems = assets.flatMap(({ urn }) =>
    [urn, ...siblingsOf(reader, urn)].flatMap((each): Evidence[] => {
      const entity = reader.entity(each);
      const about = (status: Evidence['status'], message: string): Evidence[] => [
        { about: 'asset', subject: each, status, message },
      ];
      if (isUnreadable(entity)) return about('failed', unreadableGap(entity).message);
      return named.includes(each) && !isIngested(entity)
        ? about('missing', `${shortName(each)} was never ingested.`)
        : [];
    }),
  );
  const read = assets.filter(({ urn }) => !problems.some(({ subject }) => subject === urn));
  const message = `What the catalog holds on ${listSome(read.map(({ urn }) => shortName(urn)))}.`;
  return [
    ...(read.length > 0 ? [{ about: 'asset', status: 'read', message } as const] : []),
    ...distinctBy(problems, ({ subject = '' }) => subject),
  ];
}

/** `inScope` is of the `asked` models, which are fewer than the `known` where a watcher says which read the assets. */
export function modelEvidence(
  counts: { known: number; asked: number; inScope: number },
  unlisted: readonly string[],
): Evidence[] {
  const { known, asked, inScope } = counts;
  const about = (status: Evidence['status'], message: string): Evidence => ({ about: 'models', status, message });
  if (unlisted.length > 0) return unlisted.map((message) => about('failed', message));
  if (inScope === 0 && asked >= known)
    return [
      about('missing', known === 0 ? 'The catalog holds no model.' : "The policy's scope leaves out every model."),
    ];
  return [about('read', `${plural(inScope, 'model')} in scope ${asked < known ? 'that may be concerned' : 'in all'}.`)];
}

interface LineageQuestion {
  /** Of the catalog as it is. */
  reader: CatalogReader;
  limits: WalkLimits;
  assets: readonly ChangedAsset[];
  edited: readonly EditedEntity[];
  schemaEdits: SchemaEdits;
  /** The changed tables and those known to be below them. */
  datasets: ReadonlySet<string>;
  comparisons: readonly Comparison[];
}

/** Where the way from a changed asset to a model cannot be followed, so that an unchanged verdict proves nothing. */
export async function lineageEvidence(question: LineageQuestion): Promise<Evidence[]> {
  const { reader, assets, datasets, comparisons } = question;
  if (assets.length === 0) return [];
  const changed = new Set(assets.map(({ urn }) => urn));
  const withSiblings = (urns: readonly string[]): Promise<Set<string>> =>
    reader.settle(() => new Set(urns.flatMap((urn) => [urn, ...siblingsOf(reader, urn)])));
  const withColumns = await withSiblings(assets.filter(concernsColumns).map(({ urn }) => urn));
  const rewired = await withSiblings(rewiredTables(question));
  const orphaned = question.edited.filter(losesItsSources).map(({ before }) => before);
  const walks = new Map<string, ReturnType<typeof walkUpstream>>();
  const isBelow = async (table: string, tops: ReadonlySet<string>): Promise<boolean> => {
    const { upstreams } = await getOrCreate(walks, table, () =>
      walkUpstream(reader, table, (_, recorded) => recorded, question.limits),
    );
    return [...upstreams.keys()].some((urn) => tops.has(urn));
  };

  const doubts: { model: string; evidence: Evidence }[] = [];
  let reached = 0;
  for (const { urn: model, before, after } of comparisons) {
    if (!before || !after) continue;
    const isReached =
      changed.has(model) || before.upstreamDatasets.some((urn) => datasets.has(urn) || rewired.has(urn));
    reached += Number(isReached);
    const hidesChange = async ({ kind, subject }: Gap): Promise<boolean> => {
      const table = tableOrSelf(subject);
      // What is behind a feature or a job that may not be read is not known at all.
      if (HIDES_ANYTHING.includes(kind)) return isReached || (kind === 'forbidden' && !isDataset(table));
      if (!isReached || withColumns.size === 0) return false;
      if (HIDES_AN_INPUT.includes(kind) || (kind === 'never-ingested' && !isDataset(table))) return true;
      if (withColumns.has(table)) return HIDES_COLUMNS.includes(kind);
      return breaksTheTrail(kind) && (datasets.has(table) || (await isBelow(table, withColumns)));
    };
    const hidesNewSources = async ({ kind, subject }: Gap): Promise<boolean> =>
      isReached && rewired.size > 0 && breaksTheTrail(kind) && (await isBelow(tableOrSelf(subject), rewired));

    // A waiver accepts a gap, and supplies nothing of what is missing. An unwaived new gap counts by itself.
    const hiding: Gap[] = [];
    for (const gap of [...before.gaps, ...after.gaps.filter(({ waived }) => waived)])
      if (await hidesChange(gap)) hiding.push(gap);
    // Of `after`, since new lineage may be just what closes the gap.
    for (const gap of after.gaps) if (await hidesNewSources(gap)) hiding.push(gap);
    doubts.push(
      ...[
        ...hiding.map(ofGap),
        ...alteredGaps(before, after),
        ...unknownUse(after, question),
        ...lostLineage(before, orphaned),
      ].map((evidence) => ({ model, evidence })),
    );
  }

  if (doubts.length === 0) {
    const message = `The ways to the ${plural(reached, 'model')} in scope that ${reached === 1 ? 'is' : 'are'} downstream.`;
    return [
      {
        about: 'lineage',
        status: 'read',
        message: reached > 0 ? message : 'No model in scope is downstream of a changed table.',
      },
    ];
  }
  return [...groupBy(doubts, ({ evidence }) => `${evidence.subject} ${evidence.status}`).values()].map((alike) => {
    const models = listSome([...new Set(alike.map(({ model }) => shortName(model)))]);
    const [{ evidence }] = alike;
    return { ...evidence, message: `${evidence.message} This concerns ${models}.` };
  });
}

function breaksTheTrail(kind: string): boolean {
  return HIDES_COLUMNS.includes(kind) || HIDES_SOURCES.includes(kind);
}

/** Those whose own lineage would change, or that of a job that writes them. */
function rewiredTables({ assets, edited }: LineageQuestion): string[] {
  const rewired = new Set(
    assets
      .filter(({ aspects }) => aspects.includes('upstreamLineage') || aspects.includes('dataJobInputOutput'))
      .map(({ urn }) => urn),
  );
  return edited
    .filter(({ before }) => rewired.has(before.urn))
    .flatMap(({ before, after }) => [before, after])
    .flatMap(({ urn, facts }) => [urn, ...(facts.dataJobInputOutput?.outputs ?? [])])
    .filter(isDataset);
}

/** A table's label reaches a model through the columns that it uses. */
function concernsColumns({ columns, aspects }: ChangedAsset): boolean {
  return columns.length > 0 || aspects.includes('globalTags') || aspects.includes('glossaryTerms');
}

/** The same gap, and so the same verdict, may come to hide more: a possible input that would now be a leak. */
function alteredGaps(before: ModelReport, after: ModelReport): Evidence[] {
  const earlier = new Map(before.gaps.map((gap) => [identityOf(gap), gap.message]));
  return after.gaps.filter((gap) => (earlier.get(identityOf(gap)) ?? gap.message) !== gap.message).map(ofGap);
}

function ofGap({ kind, subject, message }: Gap): Evidence {
  return { about: 'lineage', subject, status: STATUSES[kind] ?? 'missing', message };
}

/** One finding stands for all the drift in and below a table whose used columns are not known, so more drift adds none. */
function unknownUse({ findings }: ModelReport, { schemaEdits }: LineageQuestion): Evidence[] {
  return findings
    .filter(({ rule, kind }) => rule === schemaDrift.id && kind === 'table')
    .flatMap(({ path }) => path.filter((urn) => schemaEdits.has(urn)))
    .map((subject) => ({
      about: 'lineage',
      subject,
      status: 'missing',
      message: `Which columns of ${shortName(subject)} are used is not known.`,
    }));
}

function losesItsSources({ before, after }: EditedEntity): boolean {
  const hasSources = ({ urn, facts }: Entity): boolean =>
    [...(facts.upstreamLineage?.upstreams ?? []), ...(facts.dataJobInputOutput?.inputs ?? [])].some(
      (each) => each !== urn,
    );
  return hasSources(before) && !hasSources(after);
}

/** Without a watcher's memory, a table that loses its lineage passes for a source, and what was behind it for fixed. */
function lostLineage({ upstreamDatasets }: ModelReport, orphaned: readonly Entity[]): Evidence[] {
  const used = new Set(upstreamDatasets);
  return orphaned
    .filter(({ urn, facts }) => [urn, ...(facts.dataJobInputOutput?.outputs ?? [])].some((each) => used.has(each)))
    .map(({ urn }) => ({
      about: 'lineage',
      subject: urn,
      status: 'missing',
      message: `${shortName(urn)} would lose all its upstreams.`,
    }));
}
