import { type Catalog, CatalogReader, type CatalogSource } from '../../core/facts/catalog.ts';
import { isIngested, isRemoved } from '../../core/facts/entity.ts';
import { outcomeClaimOf } from '../../core/facts/label-names.ts';
import { namesOf } from '../../core/facts/labels.ts';
import { compareVersions } from '../../core/facts/versions.ts';
import { findModels } from '../../core/gate/find-model.ts';
import { policyDeclarationOf, traceModel } from '../../core/gate/trace-model.ts';
import { ColumnLabels } from '../../core/lineage/column-facts.ts';
import type { Column } from '../../core/lineage/columns.ts';
import { type Declaration, declarationOf, signatureOf } from '../../core/lineage/declarations.ts';
import { inputsOf, isFeature } from '../../core/lineage/inputs.ts';
import type { Lineage } from '../../core/lineage/lineage.ts';
import { type Table, hasSchema } from '../../core/lineage/tables.ts';
import { type Target, type WrittenName, urnOf } from '../../core/lineage/written-names.ts';
import type { Policy } from '../../core/policy/policy.ts';
import { compareText, getOrCreate, sortedUnique } from '../../core/support/collections.ts';
import { wordsOf } from '../../core/support/text.ts';
import { foldPath, toV1Path } from '../../core/urn/field-path.ts';
import { nameOf } from '../../core/urn/urn.ts';
import type { Schemas } from '../common/column-search.ts';
import { checkedTargets } from './check-declaration.ts';
import type { DraftPart } from './draft.ts';
import { suggestFor } from './suggest-policy.ts';

const MAX_GUESSES = 1000;
const TARGET_WORDS = ['label', 'target', 'outcome', 'y'];
/** Shorter words of a model's name, such as `ml` or `xgb`, would match by chance. */
const SHORTEST_STEM = 4;

/** Why a column is a candidate, strongest first. */
export const REASONS = [
  'declared',
  'feature',
  'job',
  'signature',
  'run-parameter',
  'marked-target',
  'guess',
  'other-version',
  'similar-name',
  'target-name',
  'model-name',
  'logged',
  'in-table',
] as const;
export type Reason = (typeof REASONS)[number];

/** Something recorded says that the model reads these. The rest are left for a person to choose. */
export const RECORDED: readonly Reason[] = ['declared', 'feature', 'job', 'signature'];

export interface Candidate {
  /** A column, or a whole table. */
  urn: string;
  reasons: Reason[];
}

/** What `declare --suggest --format json` prints. They are guesses, and nothing takes one up by itself. */
export interface Suggestions {
  schemaVersion: 1;
  model: string;
  /** The tables that were looked in. */
  tables: string[];
  inputs: Candidate[];
  labels: Candidate[];
  /** The names in the model's signature that no column answers to. */
  unmatched: string[];
  /** How many of the weakest candidates were left out. */
  omitted: number;
}

interface SuggestRequest {
  catalog: CatalogSource;
  /** Every model in the catalog, to find `name` among. */
  models: readonly string[];
  policy: Policy;
  /** A URN or an unambiguous name. */
  name: string;
  /** Tables to look in, besides those that the model is linked to. */
  tables?: readonly WrittenName[];
  /** Lets it search for a table by its columns. */
  schemas?: Schemas;
}

type Hint = [urn: string, reason: Reason];

/** Candidates for a model's inputs and label, from names, signatures and what its other versions declare. */
export async function suggestDeclarations(request: SuggestRequest): Promise<Suggestions> {
  const { catalog, policy } = request;
  const { group, versions } = await findModels(request, request.models, request.name);
  const model = versions.at(-1) ?? '';
  const draft = request.schemas && (await suggestFor(request, model, request.schemas));
  const drafted = (part?: DraftPart): Hint[] =>
    (part?.status === 'known' ? [] : [...(part?.urns ?? []), ...(part?.candidates.flat() ?? [])]).map((urn) => [
      urn,
      'guess',
    ]);
  const reader = new CatalogReader(catalog, policy.aliases);
  const declared = (urn: string): Declaration => declarationOf(reader, urn, policyDeclarationOf(reader, urn, policy));
  const lineage = await traceModel(reader, model, policy);
  const named = request.tables?.length
    ? await checkedTargets(reader, model, { inputs: request.tables }, policy)
    : undefined;

  return reader.settle(() => {
    const tables = sortedUnique(lineage.tables.tablesBehind(model).map(({ urn }) => urn));
    const columns = [
      ...columnsIn(lineage, tables),
      ...(named ? columnsIn(named.lineage, datasetsOf(named.targets)) : []),
    ];
    const signature = signatureOf(reader, model);
    const matched = signature.map((name) => namesakes(name, columns));
    const others = otherVersionsOf(reader, model).map(declared);
    const own = lineage.declaration;

    const inputs = ranked([
      ...hintsAt(own.inputs, 'declared'),
      ...hintsAt(
        own.logged?.reads.filter(({ origin }) => origin === 'training-frame'),
        'signature',
      ),
      ...drafted(draft?.inputs),
      ...recordedInputs(reader, lineage),
      ...matched.flat(),
      ...hintsAt(others.find((each) => each.inputs)?.inputs, 'other-version'),
      ...loggedColumns(lineage, tables).map(({ urn }): Hint => [urn, 'logged']),
      ...[...columns, ...schemaless(lineage, tables)].map(({ urn }): Hint => [urn, 'in-table']),
    ]);
    const labels = ranked([
      ...hintsAt(own.label && [own.label], own.labelOrigin === 'run' ? 'run-parameter' : 'declared'),
      ...drafted(draft?.label),
      ...signatureOf(reader, model, 'outputs').flatMap((name) => namesakes(name, columns)),
      ...hintsAt(others.flatMap(({ label }) => label ?? []).slice(0, 1), 'other-version'),
      ...likelyLabels(reader, model, columns),
    ]);
    const kept = { inputs: capped(inputs), labels: capped(labels) };
    return {
      schemaVersion: 1,
      model: group ?? model,
      tables: sortedUnique([...tables, ...datasetsOf(named?.targets ?? [])]),
      ...kept,
      unmatched: signature.filter((_, i) => matched[i]?.length === 0),
      omitted: inputs.length + labels.length - kept.inputs.length - kept.labels.length,
    };
  });
}

/** Only guesses are cut: a recorded input that is missing from the file would no longer be checked once that is declared. */
function capped(candidates: readonly Candidate[]): Candidate[] {
  let room = MAX_GUESSES;
  return candidates.filter(({ reasons }) => reasons.some((reason) => RECORDED.includes(reason)) || room-- > 0);
}

function datasetsOf(targets: readonly Target[]): string[] {
  return targets.map(({ dataset }) => dataset);
}

/** Those of the real tables, where a model is linked to MLflow's record of one. */
function columnsIn({ tables, index }: Lineage, datasets: readonly string[]): Column[] {
  return datasets
    .flatMap((dataset) => tables.behindReferences(tables.tableOf(dataset)))
    .flatMap((table) => index.columnsOf(table))
    .filter(({ inSchema }) => inSchema);
}

/** These have no columns to list, and can only be declared whole. */
function schemaless({ tables }: Lineage, datasets: readonly string[]): Table[] {
  return datasets
    .flatMap((dataset) => tables.behindReferences(tables.tableOf(dataset)))
    .filter((table) => !hasSchema(table) && table.members.some(isIngested));
}

/** MLflow's record of an input lists the columns of the frame that training was given, often with the label. */
function loggedColumns({ tables, index }: Lineage, datasets: readonly string[]): Column[] {
  return datasets
    .map((dataset) => tables.tableOf(dataset))
    .filter((table) => tables.isReference(table) && hasSchema(table))
    .flatMap((table) => index.columnsOf(table))
    .flatMap((column) => index.behindReferences(column))
    .filter(({ inSchema }) => inSchema);
}

/** What features and jobs say, which a declaration would take the place of. */
function recordedInputs(catalog: Catalog, { tables, index }: Lineage): Hint[] {
  return inputsOf(catalog, tables, index, () => ({ problems: [] })).flatMap(
    ({ dataset, column, origin, reader, isRuledOut }) => {
      const isOfFeature = origin === 'feature' || (origin === 'name' && isFeature(reader));
      if (column === undefined || isRuledOut || !(isOfFeature || origin === 'job')) return [];
      return index
        .resolve({ dataset, column })
        .filter(({ inSchema }) => inSchema)
        .map(({ urn }): Hint => [urn, isOfFeature ? 'feature' : 'job']);
    },
  );
}

/** The columns of that name or, failing any, of the same letters: `tenureDays` for `tenure_days`. */
function namesakes(name: string, columns: readonly Column[]): Hint[] {
  const same = columns.filter((column) => foldPath(column.name) === name.toLowerCase());
  if (same.length > 0) return same.map(({ urn }) => [urn, 'signature']);
  const letters = wordsOf(name).join('');
  return columns
    .filter((column) => letters !== '' && wordsOf(toV1Path(column.name)).join('') === letters)
    .map(({ urn }) => [urn, 'similar-name']);
}

function likelyLabels(catalog: Catalog, model: string, columns: readonly Column[]): Hint[] {
  const columnLabels = new ColumnLabels(catalog);
  const groups = catalog.entity(model).facts.mlModelProperties?.groups ?? [];
  const stems = [model, ...groups]
    .flatMap((urn) => wordsOf(nameOf(urn).split('.').at(-1) ?? ''))
    .filter((word) => word.length >= SHORTEST_STEM && word !== 'model');
  return columns.flatMap((column) => {
    const words = wordsOf(toV1Path(column.name));
    const marks = columnLabels.of(column).flatMap((label) => namesOf(catalog, label));
    const tests: [Reason, boolean][] = [
      ['marked-target', marks.some((name) => outcomeClaimOf(name) === true && wordsOf(name).includes('target'))],
      ['target-name', words.some((word) => TARGET_WORDS.includes(word))],
      ['model-name', words.at(-1) !== 'id' && words.some((word) => stems.some((stem) => word.startsWith(stem)))],
    ];
    return tests.filter(([, holds]) => holds).map(([reason]): Hint => [column.urn, reason]);
  });
}

/** Newest first. */
function otherVersionsOf(catalog: Catalog, model: string): string[] {
  const groups = catalog.entity(model).facts.mlModelProperties?.groups ?? [];
  return sortedUnique(groups.flatMap((group) => catalog.entity(group).incoming.members ?? []))
    .map((urn) => catalog.entity(urn))
    .filter((other) => other.urn !== model && !isRemoved(other))
    .sort((a, b) => compareVersions(b, a))
    .map(({ urn }) => urn);
}

function hintsAt(targets: readonly Target[] | undefined, reason: Reason): Hint[] {
  return (targets ?? []).map((target) => [urnOf(target), reason]);
}

function ranked(hints: readonly Hint[]): Candidate[] {
  const found = new Map<string, Set<Reason>>();
  for (const [urn, reason] of hints) getOrCreate(found, urn, () => new Set()).add(reason);
  const rankOf = ({ reasons: [best = 'in-table'] }: Candidate): number => REASONS.indexOf(best);
  return [...found]
    .map(([urn, own]) => ({
      urn,
      // Being in a table says something only where nothing else does.
      reasons: REASONS.filter((reason) => own.has(reason) && (reason !== 'in-table' || own.size === 1)),
    }))
    .sort((a, b) => rankOf(a) - rankOf(b) || compareText(a.urn, b.urn));
}
