import { outcomeClaimOf } from '../../facts/label-names.ts';
import type { ColumnWalk } from '../../lineage/column-walk.ts';
import { type Column, identityOfColumn } from '../../lineage/columns.ts';
import { isFeature, isKnown } from '../../lineage/inputs.ts';
import type { LabelTrace } from '../../lineage/label.ts';
import type { Lineage } from '../../lineage/lineage.ts';
import { rootCauses } from '../../lineage/root-causes.ts';
import type { Table } from '../../lineage/tables.ts';
import { distinctBy, reachable, sortedUnique } from '../../support/collections.ts';
import { columnUrn, listByTable, shortName } from '../../urn/urn.ts';
import { COLUMN_GAPS, describeColumnGaps, lostUpstreamsGaps } from '../helpers/column-gaps.ts';
import { cutAt, cutOf, describeLeakFix } from '../helpers/edges-to-cut.ts';
import { describeFlow } from '../helpers/flow.ts';
import { LABEL_EVIDENCE, labelFinder, labelOptions } from '../helpers/label-finder.ts';
import { labelJoins } from '../helpers/label-joins.ts';
import { LabelledData } from '../helpers/labelled-data.ts';
import { rootColumns } from '../helpers/offenders.ts';
import { type RuleContext, type RuleFinding, type RuleGap, defineRule } from '../rule.ts';

const GAPS = ['no-label', 'possible-inputs', 'lost-upstreams', ...COLUMN_GAPS] as const;
type Gap = RuleGap<(typeof GAPS)[number]>;
type Finding = RuleFinding<'direct' | 'forbidden' | 'label-source' | 'shared-ancestor'>;

/** Whether lineage shows an input that gives the answer away. */
export const leakage = defineRule({
  id: 'leakage',
  severities: {
    direct: 'critical',
    forbidden: 'critical',
    'label-source': 'high',
    'shared-ancestor': 'medium',
    'label-join': 'medium',
  },
  gaps: GAPS,
  evidence: [...LABEL_EVIDENCE, 'upstreamLineage'],
  needsData: true,
  isRequired: (lineage) => lineage.label !== undefined,
  options: labelOptions,
  evaluate(context) {
    const { catalog, model, lineage, options, isWaived } = context;
    if (lineage.datasets.length === 0) return {};
    const walk = lineage.columnsFrom(lineage.inputs.filter(isKnown));
    const outcomes = new LabelledData(context, labelFinder(catalog, outcomeClaimOf, options));

    const labels = walk.columns.filter((column) => lineage.label?.isSameAs(column));
    const flowingFrom = (columns: Column[]): Set<Column> => reachable(columns, (each) => walk.downstreamsOf(each));
    const forbidden = walk.columns.filter((column) => outcomes.onColumn(column));
    const leaks: Finding[] = [
      ...(lineage.label ? directLeaks(context, lineage.label, walk) : []),
      // The label is often marked `is_target` itself, and that is the same leak.
      ...rootColumns(context, walk, forbidden, () => 'forbidden')
        .filter((column) => !labels.includes(column))
        .map((column) => ({
          ...outcomes.columnFinding('forbidden', walk, column),
          fix: describeLeakFix(cutOf(context, walk, column), 'its use is approved'),
        })),
      ...outcomes.tableFindings('forbidden', tablesSurelyUsed(lineage, walk)),
    ];
    const tainted = flowingFrom([
      ...labels,
      ...forbidden.filter(({ urn }) => !isWaived('forbidden', urn)),
      ...walk.columns.filter(
        ({ table }) => leaks.some(({ subject }) => subject === table.urn) && !isWaived('forbidden', table.urn),
      ),
    ]);
    const others = walk.knownInputs.filter((input) => !tainted.has(input) && !lineage.index.isKey(input));
    const kin = lineage.label ? kinship(lineage, lineage.label, walk, others) : [];

    return {
      findings: [
        ...leaks,
        ...outcomes.featureFindings('forbidden', leaks),
        ...kin.map((finding) => withRemoval(context, walk, finding)),
        ...(lineage.label ? labelJoins(context, lineage.label, walk) : []),
      ],
      gaps: [
        ...labelGaps(model, lineage),
        ...possibleInputGaps(model, lineage, outcomes, walk),
        ...describeColumnGaps([...walk.gaps, ...(lineage.label?.columns.gaps ?? [])]),
      ],
    };
  },
});

/** The places where the label's values leave the chain of copies that leads to it, for an input or as one. */
export function leakingLabels(label: LabelTrace, walk: ColumnWalk): Column[] {
  const itself = walk.columns.filter((column) => label.is(column));
  const originals = walk.columns.filter((column) => label.isSameAs(column) && !label.is(column));
  return [
    ...rootCauses(itself, (column) => walk.downstreamsOf(column)),
    ...originals.filter(
      (column) => walk.knownInputs.includes(column) || walk.downstreamsOf(column).some((next) => !label.isSameAs(next)),
    ),
  ];
}

function directLeaks(context: RuleContext<object>, label: LabelTrace, walk: ColumnWalk): Finding[] {
  return leakingLabels(label, walk).map((column) => {
    const { relation } = describeFlow(walk, column);
    const cut = cutOf(context, walk, column, (each) => label.isSameAs(each));
    const name = shortName(column.urn);
    return {
      kind: 'direct',
      subject: column.urn,
      path: walk.trace(column).path,
      labelPath: label.is(column) ? undefined : label.pathFrom(column),
      message: label.is(column)
        ? `The label ${name} ${relation}.`
        : `The label ${shortName(columnUrn(label.declared))} is a copy of ${name}, which ${relation}.`,
      fix: describeLeakFix(cut, 'only earlier values of the label are used'),
      ...cut,
    };
  });
}

/** An input that the label is computed from is wrong only as an input. */
function withRemoval(context: RuleContext<object>, walk: ColumnWalk, finding: Finding): Finding {
  if (finding.kind !== 'label-source') return finding;
  const inputs = walk.knownInputs.filter(({ urn }) => urn === finding.subject);
  return { ...finding, ...cutAt(context, inputs, [{ from: finding.subject, to: context.model }]) };
}

/** Whichever column a feature is, it comes from its source. A run may read a table for its label alone. */
function tablesSurelyUsed({ inputs, tables }: Lineage, walk: ColumnWalk): Set<Table> {
  const read = inputs.filter((input) => isKnown(input) || isFeature(input.reader));
  return new Set([
    ...read.flatMap(({ dataset }) => tables.behindReferences(tables.tableOf(dataset))),
    ...walk.columns.map((column) => column.table),
  ]);
}

/** The inputs that the label is computed from, and the columns that it shares with the rest. Keys join, and give nothing away. */
export function kinship({ index }: Lineage, label: LabelTrace, walk: ColumnWalk, inputs: Column[]): Finding[] {
  const sources = inputs.filter((input) => label.descendsFrom(input));
  const rest = new Set(inputs.filter((input) => !label.descendsFrom(input)));
  const shared = [...reachable(rest, (column) => walk.upstreamsOf(column))].filter(
    (column) => label.descendsFrom(column) && !index.isKey(column),
  );
  const roots = rootCauses(shared, (column) => walk.downstreamsOf(column));
  const labelName = shortName(columnUrn(label.declared));
  return [
    ...sources.map((input): Finding => ({
      kind: 'label-source',
      subject: input.urn,
      path: walk.trace(input).path,
      labelPath: label.pathFrom(input),
      message: `The label ${labelName} is computed from ${shortName(input.urn)}, which ${describeFlow(walk, input).relation}.`,
      fix: `Remove ${shortName(input.urn)} from the model's inputs, or waive this finding if the model sees only its value from before the outcome.`,
    })),
    ...distinctBy(roots, identityOfColumn).map((ancestor): Finding => {
      const fed = walk.knownInputsFedBy(ancestor).filter((input) => rest.has(input));
      const names = listByTable(fed.map(({ urn }) => urn));
      return {
        kind: 'shared-ancestor',
        subject: ancestor.urn,
        path: walk.trace(ancestor).path,
        labelPath: label.pathFrom(ancestor),
        inputs: sortedUnique(fed.map(({ urn }) => urn)),
        message: `The label ${labelName} and the ${fed.length > 1 ? 'inputs' : 'input'} ${names} ${fed.length > 1 ? 'all' : 'both'} descend from ${shortName(ancestor.urn)}.`,
        fix: `Check that ${names} can hold only what is known before the outcome. If so, waive this finding.`,
      };
    }),
  ];
}

function labelGaps(model: string, { label }: Lineage): Gap[] {
  if (label) return lostUpstreamsGaps(label.tables, label.tablesOnPaths);
  const fix =
    'Log the label as the run parameter target, or declare it: regate declare --all --suggest drafts that for every model.';
  return [{ kind: 'no-label', subject: model, message: `${shortName(model)} has no declared label.`, fix }];
}

/** Names what would be a leak if the model did read it. The label itself is no suspect: training has to read it. */
function possibleInputGaps(model: string, lineage: Lineage, outcomes: LabelledData, known: ColumnWalk): Gap[] {
  const possible = lineage.inputs.filter((input) => !isKnown(input));
  if (possible.length === 0) return [];
  const walk = lineage.columns;
  const sources = walk.columns.filter(
    (column) => lineage.label?.isSameAs(column) || outcomes.onColumn(column) || outcomes.onTable(column.table),
  );
  const read = new Set(possible.map(({ dataset }) => lineage.tables.tableOf(dataset)));
  const suspects = [...reachable(sources, (column) => walk.downstreamsOf(column))]
    .filter((column) => read.has(column.table) && !lineage.isLabel(column) && !known.knownInputs.includes(column))
    .map(({ urn }) => urn);
  const tables = listByTable(sortedUnique([...read].map(({ urn }) => urn)));
  const warning =
    suspects.length > 0
      ? ` ${listByTable(sortedUnique(suspects), 10)} would leak the outcome if it did read ${suspects.length > 1 ? 'them' : 'it'}.`
      : '';
  return [
    {
      kind: 'possible-inputs',
      subject: model,
      message: `Nothing says which columns of ${tables} the model reads.${warning}`,
      fix: 'Log a signature with the model, or declare the columns that it reads: regate declare --all --suggest drafts that for every model.',
    },
  ];
}
