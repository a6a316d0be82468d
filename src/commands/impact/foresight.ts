import { shapesOf } from '../../core/facts/baselines.ts';
import { CatalogReader, type CatalogSource } from '../../core/facts/catalog.ts';
import type { Entity } from '../../core/facts/entity.ts';
import { modelFacts } from '../../core/facts/model-facts.ts';
import { allUrnsOf } from '../../core/facts/siblings.ts';
import type { ColumnFact } from '../../core/facts/table-facts.ts';
import { type EvaluateOptions, evaluateModel } from '../../core/gate/evaluate.ts';
import { type Finding, type ModelReport, identityOf, verdictOf } from '../../core/gate/report.ts';
import { schemaDrift } from '../../core/rules/built-in/schema-drift.ts';
import { schemaChanges } from '../../core/rules/helpers/schema-changes.ts';
import { isAtLeast } from '../../core/rules/rule.ts';
import { PathMatcher, foldPath } from '../../core/urn/field-path.ts';
import { shortName, splitColumnUrn, tableOrSelf } from '../../core/urn/urn.ts';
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
  const newer = await columnsNewerThan(report, tables, source, edits, options);
  if (!tables.some(isBlindAt) && newer.size === 0) return report;

  const seen = report.findings.filter(({ rule }) => rule === schemaDrift.id);
  const sighted = await evaluateModel(withTodayAsBaseline(source, report.urn, edits, options.clock.now), report.urn, {
    ...options,
    ignoreScope: true,
  });
  const foreseen = (sighted.report?.findings ?? [])
    .filter(
      ({ rule, subject }) =>
        rule === schemaDrift.id && (isBlindAt(tableOrSelf(subject)) || newer.has(keyOf(splitColumnUrn(subject)))),
    )
    .filter((finding) => !seen.some((each) => standsFor(each, finding)))
    .map(reworded);
  if (foreseen.length === 0) return report;
  const findings = [...foreseen, ...report.findings];
  return { ...report, findings, verdict: verdictOf(findings, report.gaps) };
}

/** One that is waived, milder or of another kind must not hide what is still to come. */
function standsFor(seen: Finding, foreseen: Finding): boolean {
  if (identityOf(seen) === identityOf(foreseen)) return true;
  const { waived, kind, severity, path } = seen;
  return !waived && kind === foreseen.kind && isAtLeast(severity, foreseen.severity) && path.includes(foreseen.subject);
}

/** Siblings may spell a column differently. */
function keyOf({ dataset, column = '' }: { dataset: string; column?: string }): string {
  return `${dataset} ${foldPath(column)}`;
}

/** The changed columns that came after training. A model that reads a table as a whole never learned from those. */
async function columnsNewerThan(
  { trained, inputs }: ModelReport,
  tables: readonly string[],
  source: CatalogSource,
  edits: SchemaEdits,
  { policy }: EvaluateOptions,
): Promise<Set<string>> {
  const newer = new Set<string>();
  const reader = new CatalogReader(source, policy.aliases);
  for (const dataset of tables) {
    // A finding names the warehouse's column, whichever sibling changed.
    const members = await reader.settle(() => allUrnsOf(reader, dataset));
    if (inputs.some(({ urn }) => members.has(urn))) continue;
    const baseline = trained && (await source.baselines.schemaAt(dataset, Date.parse(trained.at)));
    const { before = [], after = [] } = edits.get(dataset) ?? {};
    const known = new PathMatcher(baseline?.columns.map(({ path }) => path) ?? []);
    for (const { path } of baseline ? schemaChanges(before, after) : [])
      if (known.match(path).length === 0)
        for (const member of members) newer.add(keyOf({ dataset: member, column: path }));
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
