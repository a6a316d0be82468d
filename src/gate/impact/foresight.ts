import { PathMatcher } from '../../datahub/field-path.ts';
import { columnUrn, shortName, tableOrSelf } from '../../datahub/urn.ts';
import { shapesOf } from '../../facts/baselines.ts';
import type { CatalogSource } from '../../facts/catalog.ts';
import type { Entity } from '../../facts/entity.ts';
import { modelFacts } from '../../facts/model-facts.ts';
import type { ColumnFact } from '../../facts/table-facts.ts';
import { schemaChanges } from '../../rules/schema-changes.ts';
import { schemaDrift } from '../../rules/schema-drift.ts';
import { type EvaluateOptions, evaluateModel } from '../evaluate.ts';
import { type Finding, type ModelReport, verdictOf } from '../report.ts';
import { schemaChangesOf } from './changed-assets.ts';
import type { Operation } from './operation.ts';
import type { EditedEntity } from './overlay.ts';

export type SchemaEdits = ReadonlyMap<string, { before: readonly ColumnFact[]; after: ColumnFact[] }>;

/** Keeps a schema from being empty, which the gate takes for no schema. */
const THE_REST: ColumnFact = { path: '' };

const WORDS: Record<string, string> = { nullable: 'become nullable', renamed: 'be dropped or renamed' };

/** The schemas that the change breaks. Where a table has none, the change itself says that the column was there. */
export function schemaEditsOf(edited: readonly EditedEntity[], unapplied: readonly Operation[]): SchemaEdits {
  const edits = new Map<string, { before: readonly ColumnFact[]; after: ColumnFact[] }>();
  for (const entity of edited.filter((each) => schemaChangesOf(each).length > 0)) {
    const [before = [], after] = [entity.before.facts.schemaMetadata, entity.after.facts.schemaMetadata];
    // A schema that is erased tells nothing of the columns.
    if (after)
      edits.set(
        entity.before.urn,
        after.length > 0 ? { before, after } : { before: [THE_REST, ...before], after: [THE_REST] },
      );
  }
  for (const operation of unapplied) {
    if (operation.op !== 'drop-column' && operation.op !== 'rename-column') continue;
    const before = [...(edits.get(operation.dataset)?.before ?? [THE_REST]), { path: operation.column }];
    edits.set(operation.dataset, { before, after: [THE_REST] });
  }
  return edits;
}

/**
 * The gate sees drift only against a schema from training time. A change that is still to come needs none: whenever the
 * model was trained, it was before. So where the gate would be blind, today's schema is the baseline.
 */
export async function withForeseenDrift(
  report: ModelReport,
  source: CatalogSource,
  edits: SchemaEdits,
  options: EvaluateOptions,
): Promise<ModelReport> {
  const blindAt = new Set(
    report.gaps
      .filter(
        ({ rule, kind }) => rule === schemaDrift.id && ['no-training-time', 'no-baseline', 'no-schema'].includes(kind),
      )
      .flatMap(({ subject, siblings = [] }) => [subject, ...siblings]),
  );
  const isBlindAt = (table: string): boolean => blindAt.has(table) || blindAt.has(report.urn);
  const tables = report.upstreamDatasets.filter((table) => edits.has(table));
  const newer = await columnsNewerThan(report, tables, source, edits);
  if (!tables.some(isBlindAt) && newer.size === 0) return report;

  const seen = report.findings.filter(({ rule }) => rule === schemaDrift.id);
  const sighted = await evaluateModel(withTodayAsBaseline(source, report.urn, edits, options.clock.now), report.urn, {
    ...options,
    ignoreScope: true,
  });
  const foreseen = (sighted.report?.findings ?? [])
    .filter(({ rule, subject }) => rule === schemaDrift.id && (isBlindAt(tableOrSelf(subject)) || newer.has(subject)))
    .filter(({ subject }) => !seen.some(({ path }) => path.includes(subject)))
    .map(reworded);
  if (foreseen.length === 0) return report;
  const findings = [...foreseen, ...report.findings];
  return { ...report, findings, verdict: verdictOf(findings, report.gaps) };
}

/** The changed columns that came after training. A model that reads a table as a whole never learned from those. */
async function columnsNewerThan(
  { trained, inputs }: ModelReport,
  tables: readonly string[],
  { baselines }: CatalogSource,
  edits: SchemaEdits,
): Promise<Set<string>> {
  const newer = new Set<string>();
  for (const dataset of tables.filter((table) => !inputs.some(({ urn }) => urn === table))) {
    const baseline = trained && (await baselines.schemaAt(dataset, Date.parse(trained.at)));
    const { before = [], after = [] } = edits.get(dataset) ?? {};
    const known = new PathMatcher(baseline?.columns.map(({ path }) => path) ?? []);
    for (const { path } of baseline ? schemaChanges(before, after) : [])
      if (known.match(path).length === 0) newer.add(columnUrn({ dataset, column: path }));
  }
  return newer;
}

function withTodayAsBaseline(source: CatalogSource, model: string, edits: SchemaEdits, now: number): CatalogSource {
  const adjusted = (entity: Entity): Entity => {
    const { urn, facts } = entity;
    const edit = edits.get(urn);
    if (edit) return { ...entity, facts: { ...facts, schemaMetadata: edit.after } };
    if (urn !== model) return entity;
    const properties = facts.mlModelProperties ?? modelFacts.mlModelProperties.parse({});
    return { ...entity, facts: { ...facts, mlModelProperties: { ...properties, created: now } } };
  };
  return {
    load: async (urns) => (await source.load(urns)).map(adjusted),
    baselines: {
      schemaAt(dataset) {
        const before = edits.get(dataset)?.before;
        return Promise.resolve(before && { since: 0, columns: shapesOf(before) });
      },
      firstSettings: () => Promise.resolve(undefined),
    },
  };
}

/** The rule's own words would name a training time that nothing records. */
function reworded(finding: Finding): Finding {
  const { kind, subject } = finding;
  const message =
    kind === 'table'
      ? `Columns of ${shortName(subject)} would be dropped, renamed or retyped. Which of its columns the model uses is not known.`
      : `${shortName(subject)} would ${WORDS[kind] ?? `be ${kind}`}, and the model depends on it.`;
  return { ...finding, message };
}
