import { isDataset, shortName, tableOrSelf } from '../../datahub/urn.ts';
import type { CatalogReader } from '../../facts/catalog.ts';
import { type Entity, isIngested } from '../../facts/entity.ts';
import { siblingsOf } from '../../facts/owners.ts';
import { type WalkLimits, walkUpstream } from '../../lineage/walk.ts';
import { schemaDrift } from '../../rules/schema-drift.ts';
import { distinctBy, groupBy } from '../../support/collections.ts';
import { listSome, plural } from '../../support/text.ts';
import { type Gap, type ModelReport, identityOf } from '../report.ts';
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

/** What could be read of the changed assets themselves. `named` are those that must be there already. */
export function assetEvidence(
  reader: CatalogReader,
  assets: readonly ChangedAsset[],
  named: readonly string[],
): Evidence[] {
  const problems = assets.flatMap(({ urn }) =>
    [urn, ...siblingsOf(reader, urn)].flatMap((each): Evidence[] => {
      const entity = reader.entity(each);
      const about = (status: Evidence['status'], words: string): Evidence[] => [
        { about: 'asset', subject: each, status, message: `${words}.` },
      ];
      if (entity.facts.forbidden) return about('failed', `DataHub does not let regate read ${shortName(each)}`);
      if (entity.unreadable.length > 0)
        return about(
          'failed',
          `DataHub holds ${entity.unreadable.join(', ')} for ${shortName(each)} in a shape that cannot be read`,
        );
      return named.includes(each) && !isIngested(entity)
        ? about('missing', `${shortName(each)} was never ingested`)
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

export interface LineageQuestion {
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
  const withColumns = await reader.settle(
    () => new Set(assets.filter(concernsColumns).flatMap(({ urn }) => [urn, ...siblingsOf(reader, urn)])),
  );
  const below = new Map<string, boolean>();
  const isBelow = async (table: string): Promise<boolean> => {
    if (!below.has(table)) {
      const { upstreams } = await walkUpstream(reader, table, () => [], question.limits);
      below.set(table, datasets.has(table) || [...withColumns].some((urn) => upstreams.has(urn)));
    }
    return below.get(table) ?? false;
  };

  const doubts: { model: string; evidence: Evidence }[] = [];
  let reached = 0;
  for (const { urn: model, before, after } of comparisons) {
    if (!before || !after) continue;
    const isReached = changed.has(model) || before.upstreamDatasets.some((urn) => datasets.has(urn));
    reached += Number(isReached);
    const hides = async ({ kind, subject }: Gap): Promise<boolean> => {
      const table = tableOrSelf(subject);
      // What is behind a feature or a job that may not be read is not known at all.
      if (HIDES_ANYTHING.includes(kind)) return isReached || (kind === 'forbidden' && !isDataset(table));
      if (!isReached || withColumns.size === 0) return false;
      if (withColumns.has(table)) return HIDES_COLUMNS.includes(kind);
      return [...HIDES_COLUMNS, ...HIDES_SOURCES].includes(kind) && (await isBelow(table));
    };
    for (const gap of before.gaps) if (!gap.waived && (await hides(gap))) doubts.push({ model, evidence: ofGap(gap) });
    doubts.push(
      ...[...alteredGaps(before, after), ...unknownUse(after, question), ...lostLineage(before, question)].map(
        (evidence) => ({ model, evidence }),
      ),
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
  return [...groupBy(doubts, ({ evidence }) => `${evidence.subject} ${evidence.status}`).values()].flatMap((alike) => {
    const models = listSome([...new Set(alike.map(({ model }) => shortName(model)))]);
    return alike
      .slice(0, 1)
      .map(({ evidence }) => ({ ...evidence, message: `${evidence.message} This concerns ${models}.` }));
  });
}

/** A table's label reaches a model through the columns that it uses. */
function concernsColumns({ columns, aspects }: ChangedAsset): boolean {
  return columns.length > 0 || aspects.includes('globalTags') || aspects.includes('glossaryTerms');
}

/** The same gap, and so the same verdict, may come to hide more: a possible input that would now be a leak. */
function alteredGaps(before: ModelReport, after: ModelReport): Evidence[] {
  const earlier = new Map(before.gaps.map((gap) => [identityOf(gap), gap.message]));
  return after.gaps
    .filter((gap) => !gap.waived && (earlier.get(identityOf(gap)) ?? gap.message) !== gap.message)
    .map(ofGap);
}

function ofGap({ kind, subject, message }: Gap): Evidence {
  return { about: 'lineage', subject, status: STATUSES[kind] ?? 'missing', message };
}

/** One finding stands for all the drift in and below a table whose used columns are not known, so more drift adds none. */
function unknownUse({ findings }: ModelReport, { schemaEdits }: LineageQuestion): Evidence[] {
  return findings
    .filter(({ rule, kind, waived }) => rule === schemaDrift.id && kind === 'table' && !waived)
    .flatMap(({ path }) => path.filter((urn) => schemaEdits.has(urn)))
    .map((subject) => ({
      about: 'lineage',
      subject,
      status: 'missing',
      message: `Which columns of ${shortName(subject)} are used is not known.`,
    }));
}

/** Without a watcher's memory, a table that loses its lineage passes for a source, and what was behind it for fixed. */
function lostLineage({ upstreamDatasets }: ModelReport, { edited }: LineageQuestion): Evidence[] {
  const sourcesOf = ({ urn, facts }: Entity): string[] =>
    [...(facts.upstreamLineage?.upstreams ?? []), ...(facts.dataJobInputOutput?.inputs ?? [])].filter(
      (each) => each !== urn,
    );
  const isUsed = ({ urn, facts }: Entity): boolean =>
    [urn, ...(facts.dataJobInputOutput?.outputs ?? [])].some((each) => upstreamDatasets.includes(each));
  return edited
    .filter(({ before, after }) => sourcesOf(before).length > 0 && sourcesOf(after).length === 0 && isUsed(before))
    .map(({ before: { urn } }) => ({
      about: 'lineage',
      subject: urn,
      status: 'missing',
      message: `${shortName(urn)} would lose all its upstreams.`,
    }));
}
