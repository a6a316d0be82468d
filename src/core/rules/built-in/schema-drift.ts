import type { Entity } from '../../facts/entity.ts';
import { type Input, isFeature } from '../../lineage/inputs.ts';
import type { Table } from '../../lineage/tables.ts';
import { type ReferenceTime, type TimeSource, materialisationOf, trainingTimeOf } from '../../lineage/training-time.ts';
import { Usage, type Use } from '../../lineage/usage.ts';
import { gather, groupBy } from '../../support/collections.ts';
import { listSome } from '../../support/text.ts';
import { formatInstant } from '../../support/time.ts';
import { toV1Path } from '../../urn/field-path.ts';
import { platformOf, shortName } from '../../urn/urn.ts';
import { INGEST_SCHEMA } from '../helpers/column-gaps.ts';
import { type TableOffence, furthestUpstream, independentRootCauses, weigh } from '../helpers/offenders.ts';
import type { ChangeKind } from '../helpers/schema-changes.ts';
import { type WeighedChange, changesOfTable } from '../helpers/schema-evidence.ts';
import { type RuleContext, type RuleFinding, type RuleGap, defineRule } from '../rule.ts';

const GAPS = ['no-training-time', 'no-baseline', 'no-schema', 'no-type', 'partial-schema'] as const;
type Gap = RuleGap<(typeof GAPS)[number]>;
type Finding = RuleFinding<Exclude<ChangeKind, 'untyped'> | 'table'>;

const EVENTS: Record<TimeSource, string> = {
  run: "the model's training run started",
  job: "the model's training job started",
  created: 'the model was registered',
  date: 'the model was made',
  materialisation: 'the feature was last materialised',
};

interface Drift extends WeighedChange {
  use: Use;
  table: Table;
  evidenceAt?: number;
}

/** Whether the columns are still what they were when the model learned from them. */
export const schemaDrift = defineRule({
  id: 'schema-drift',
  severities: { dropped: 'high', renamed: 'high', retyped: 'high', nullable: 'medium', table: 'medium' },
  gaps: GAPS,
  needsData: true,
  options: {},
  evaluate(context) {
    const { catalog, model, lineage, clock } = context;
    const trained = trainingTimeOf(catalog, model, clock.now);
    const referenceOf = ({ reader }: Input): ReferenceTime | undefined =>
      (isFeature(reader) ? materialisationOf(catalog, reader, clock.now) : undefined) ?? trained;

    const results = [...groupBy(lineage.candidates, (input) => referenceOf(input)?.time).values()].map((inputs) => {
      const [reference] = inputs.map(referenceOf);
      return reference ? driftSince(context, reference, inputs) : { findings: [], gaps: [noTrainingTime(model)] };
    });
    return { findings: gather(results, ({ findings }) => findings), gaps: gather(results, ({ gaps }) => gaps) };
  },
});

function driftSince(
  context: RuleContext<object>,
  reference: ReferenceTime,
  inputs: Input[],
): { findings: Finding[]; gaps: Gap[] } {
  const { catalog, lineage } = context;
  const usage = new Usage(catalog, lineage, inputs);
  const since = `${EVENTS[reference.source]} (${formatInstant(reference.time)})`;
  const gaps: Gap[] = [];

  const differences = gather(usage.tables, (table) => {
    // Each URN is compared with its own past, since dbt and the warehouse name one type differently.
    const described = table.members.filter(hasOwnSchema);
    const pasts = gather(described, (member) => {
      const baseline = catalog.schemaAt(member.urn, reference.time);
      return baseline ? [{ member, ...baseline }] : [];
    });
    if (described.length === 0) gaps.push(noSchema(table));
    else if (!pasts.some((past) => past.since <= reference.time)) {
      gaps.push(noBaseline(table, since, Math.min(...pasts.map((past) => past.since))));
    }
    return gather(pasts, (past) => {
      const { member, columns } = past;
      const changes = changesOfTable(past, pasts);
      if (changes.length === 0) return [];
      const useOf = usage.of(member.urn, columns);
      return gather(changes, (change): Drift[] => {
        const use = useOf(change.path, change.kind === 'dropped' || change.kind === 'renamed');
        return use ? [{ ...change, use, table, evidenceAt: member.recordedAt.get('schemaMetadata') }] : [];
      });
    });
  });
  const drifts = differences.filter(({ unprovenBecause }) => !unprovenBecause);
  for (const { use, unprovenBecause } of differences)
    if (unprovenBecause && use !== 'possible') gaps.push(partialSchema(use.subject, unprovenBecause, since));
  for (const { use, words } of drifts.filter(({ kind }) => kind === 'untyped'))
    if (use !== 'possible') gaps.push(noType(use.subject, words));
  return {
    findings: [...columnFindings(context, usage, drifts, since), ...tableFindings(context, drifts, since)],
    gaps,
  };
}

function hasOwnSchema({ urn, facts }: Entity): boolean {
  return (facts.schemaMetadata?.length ?? 0) > 0 && platformOf(urn) !== 'mlflow';
}

function columnFindings(context: RuleContext<object>, usage: Usage, drifts: Drift[], since: string): Finding[] {
  const known = gather(drifts, ({ use, kind, ...drift }) =>
    use === 'possible' || kind === 'untyped' ? [] : [{ ...drift, ...use, kind }],
  );
  return gather([...groupBy(known, ({ kind }) => kind)], ([kind, ofKind]) => {
    // The warehouse's comes first, and speaks for its sibling.
    const byColumn = groupBy(ofKind, ({ column }) => column);
    const roots = independentRootCauses(
      [...byColumn.keys()],
      (column) => usage.known.downstreamsOf(column),
      (column) => weigh(context, kind, byColumn.get(column)?.[0]?.subject ?? column.urn),
    );
    return gather(roots, (column) => byColumn.get(column)?.slice(0, 1) ?? []).map(
      ({ subject, way, words, evidenceAt }) => ({
        kind,
        subject,
        path: way,
        evidenceAt,
        message: `${shortName(subject)} ${words} after ${since}, and the model depends on it.`,
        fix: 'Undo the change, or train the model again on the table as it is now.',
      }),
    );
  });
}

function tableFindings(context: RuleContext<object>, drifts: Drift[], since: string): Finding[] {
  const breaking = drifts.filter(({ use, kind }) => use === 'possible' && kind !== 'nullable' && kind !== 'untyped');
  const offences = [...groupBy(breaking, ({ table }) => table)].map(([table, changes]): TableOffence<'table'> => {
    const words = [...new Set(changes.map((change) => `${toV1Path(change.path)} ${change.words}`))];
    return {
      table,
      kind: 'table',
      evidenceAt: changes[0]?.evidenceAt,
      message: `In ${shortName(table.urn)}, ${listSome(words)} after ${since}. Which of its columns the model uses is not known.`,
      fix: 'Check whether the model uses these columns. Declared inputs and column-level lineage would settle it.',
    };
  });
  return furthestUpstream(context, offences);
}

function noTrainingTime(model: string): Gap {
  const fix = 'Link it to its training run, or set created in its mlModelProperties.';
  return {
    kind: 'no-training-time',
    subject: model,
    message: `Nothing records when ${shortName(model)} was trained.`,
    fix,
  };
}

function noSchema({ urn }: Table): Gap {
  return {
    kind: 'no-schema',
    subject: urn,
    message: `${shortName(urn)} has no schema to compare.`,
    fix: INGEST_SCHEMA,
  };
}

function noType(column: string, words: string): Gap {
  return {
    kind: 'no-type',
    subject: column,
    message: `${shortName(column)} ${words}.`,
    fix: 'Ingest its schema with the types.',
  };
}

function partialSchema(column: string, reason: string, since: string): Gap {
  return {
    kind: 'partial-schema',
    subject: column,
    message: `${shortName(column)} is no longer listed as it was when ${since}, but ${reason}.`,
    fix: "Look at the column itself, or ingest a full schema: with dbt's catalog.json, or with a larger sample and maxSchemaSize.",
  };
}

function noBaseline({ urn }: Table, since: string, oldest: number): Gap {
  const seen = Number.isFinite(oldest) ? `; only changes since ${formatInstant(oldest)} can be seen` : '';
  return {
    kind: 'no-baseline',
    subject: urn,
    message: `No schema of ${shortName(urn)} is known from when ${since}${seen}.`,
    fix: 'The next version that is trained will have one. Until then, compare the columns yourself and waive this gap.',
  };
}
