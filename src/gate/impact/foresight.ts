import { shortName, tableOrSelf } from '../../datahub/urn.ts';
import { shapesOf } from '../../facts/baselines.ts';
import type { CatalogSource } from '../../facts/catalog.ts';
import type { Entity } from '../../facts/entity.ts';
import { modelFacts } from '../../facts/model-facts.ts';
import type { ColumnFact } from '../../facts/table-facts.ts';
import { schemaDrift } from '../../rules/schema-drift.ts';
import { type EvaluateOptions, evaluateModel } from '../evaluate.ts';
import { type Finding, type ModelReport, verdictOf } from '../report.ts';
import { schemaChangesOf } from './changed-assets.ts';
import type { Operation } from './operation.ts';
import type { EditedEntity } from './overlay.ts';

export type SchemaEdits = ReadonlyMap<string, { before: readonly ColumnFact[]; after: ColumnFact[] }>;

/** Stands for the columns that a table with no schema keeps. */
const THE_REST: ColumnFact = { path: '' };

const WORDS: Record<string, string> = { nullable: 'become nullable', renamed: 'be dropped or renamed' };

/** The schemas that the change breaks. Where a table has none, the change itself says that the column was there. */
export function schemaEditsOf(edited: readonly EditedEntity[], unapplied: readonly Operation[]): SchemaEdits {
  const edits = new Map(
    edited
      .filter((entity) => schemaChangesOf(entity).length > 0)
      .map(({ before, after }) => [
        before.urn,
        { before: before.facts.schemaMetadata ?? [], after: after.facts.schemaMetadata ?? [] },
      ]),
  );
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
  if (!report.upstreamDatasets.some((table) => edits.has(table) && isBlindAt(table))) return report;

  const seen = report.findings.filter(({ rule }) => rule === schemaDrift.id);
  const sighted = await evaluateModel(withTodayAsBaseline(source, report.urn, edits, options.clock.now), report.urn, {
    ...options,
    ignoreScope: true,
  });
  const foreseen = (sighted.report?.findings ?? [])
    .filter(({ rule, subject }) => rule === schemaDrift.id && isBlindAt(tableOrSelf(subject)))
    .filter(({ subject }) => !seen.some(({ path }) => path.includes(subject)))
    .map(reworded);
  if (foreseen.length === 0) return report;
  const findings = [...foreseen, ...report.findings];
  return { ...report, findings, verdict: verdictOf(findings, report.gaps) };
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
