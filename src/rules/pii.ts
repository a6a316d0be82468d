import { shortName } from '../datahub/urn.ts';
import type { Catalog } from '../facts/catalog.ts';
import { containersOf, labelsIn, namesOf, withAncestors } from '../facts/labels.ts';
import { ColumnLabels } from '../lineage/column-facts.ts';
import type { ColumnWalk } from '../lineage/column-walk.ts';
import type { Column } from '../lineage/columns.ts';
import type { Lineage } from '../lineage/lineage.ts';
import { rootCauses } from '../lineage/root-causes.ts';
import type { Table } from '../lineage/tables.ts';
import { matchesAny } from '../policy/selector.ts';
import { getOrCreate, reachable } from '../support/collections.ts';
import { oneOrMany, word } from '../support/schemas.ts';
import { listSome } from '../support/text.ts';
import { describeColumnGap } from './column-gaps.ts';
import { piiClaimOf } from './pii-names.ts';
import { type RuleFinding, defineRule } from './rule.ts';

type Kind = 'column' | 'possible' | 'table';

/** The display name of the first label that marks personal data. */
type FindPiiLabel = (labels: readonly string[]) => string | undefined;

/** Whether personal data reaches the model. */
export const pii = defineRule({
  id: 'pii',
  severities: { column: 'critical', possible: 'medium', table: 'low' },
  needsData: true,
  options: {
    labels: oneOrMany(word).default([]),
    ignoreLabels: oneOrMany(word).default([]),
  },
  evaluate({ catalog, lineage, options, isWaived }) {
    const findLabel = piiLabelFinder(catalog, options.labels, options.ignoreLabels);
    const columnLabels = new ColumnLabels(catalog);
    const inColumns = columnFindings(lineage, columnLabels, findLabel, isWaived);
    return {
      findings: [
        ...inColumns,
        ...featureFindings(catalog, lineage, findLabel, inColumns),
        ...tableFindings(catalog, lineage, columnLabels, findLabel),
      ],
      gaps: lineage.columns.gaps.flatMap(describeColumnGap),
    };
  },
});

function piiLabelFinder(catalog: Catalog, extra: string[], ignored: string[]): FindPiiLabel {
  const known = new Map<string, boolean>();
  const isListed = (globs: string[], label: string): boolean =>
    [label, ...namesOf(catalog, label)].some((name) => matchesAny(globs, name));
  const saysOf = (label: string): (boolean | undefined)[] => namesOf(catalog, label).map(piiClaimOf);
  // A term that denies being PII may well stand under a node that is named for PII.
  const isPii = (label: string): boolean =>
    !isListed(ignored, label) &&
    (isListed(extra, label) || !saysOf(label).includes(false)) &&
    withAncestors(catalog, label).some(
      (each) => !isListed(ignored, each) && (isListed(extra, each) || saysOf(each).includes(true)),
    );
  return (labels) => {
    // Not `find`: looking at every label at once lets their names load in one batch.
    const [label] = labels.filter((each) => getOrCreate(known, each, () => isPii(each)));
    return label && namesOf(catalog, label).at(-1);
  };
}

/** The furthest labelled columns upstream. A waiver of one covers its copies, but not a column that mixes in other data. */
function rootColumns(walk: ColumnWalk, labelled: Column[], isWaived: (column: Column) => boolean): Column[] {
  const downstreamsOf = (column: Column): readonly Column[] => walk.downstreamsOf(column);
  const roots = rootCauses(labelled, downstreamsOf);
  const waived = roots.filter(isWaived);
  if (waived.length === 0) return roots;

  const covered = new Set(waived);
  for (const column of covered) {
    for (const next of downstreamsOf(column))
      if (walk.upstreamsOf(next).every((source) => covered.has(source))) covered.add(next);
  }
  return [
    ...waived,
    ...rootColumns(
      walk,
      labelled.filter((column) => !covered.has(column)),
      isWaived,
    ),
  ];
}

function columnFindings(
  lineage: Lineage,
  labels: ColumnLabels,
  findLabel: FindPiiLabel,
  isWaived: (kind: Kind, subject: string) => boolean,
): RuleFinding<Kind>[] {
  const walk = lineage.columns;
  const labelOf = (column: Column): string | undefined =>
    findLabel(column.spellings.flatMap((each) => labels.of(each)));
  const isColumnWaived = (column: Column): boolean =>
    isWaived(walk.trace(column).input.origin === 'possible' ? 'possible' : 'column', column.urn);
  return rootColumns(walk, walk.columns.filter(labelOf), isColumnWaived).map((column) => {
    const { input, path } = walk.trace(column);
    const finding = { subject: column.urn, path };
    const isTheInput = column.table === lineage.tables.tableOf(input.dataset);
    const labelled = `${shortName(column.urn)} is labelled ${labelOf(column)}`;
    if (input.origin === 'possible') {
      return {
        ...finding,
        kind: 'possible',
        message: `${labelled} and ${isTheInput ? 'is in' : 'flows into'} ${shortName(input.dataset)}, which the model reads. The evidence is table-level: its input columns are not known.`,
        fix: 'Declare the columns that the model reads (regate.inputs, or source_column on a feature) to settle it.',
      };
    }
    const inputs = walk.knownInputsFedBy(column);
    const names = listSome(inputs.map(({ urn }) => shortName(urn)));
    const relation =
      inputs[0] === column
        ? 'is an input of the model'
        : `flows into the ${inputs.length > 1 ? 'inputs' : 'input'} ${names}`;
    return {
      ...finding,
      kind: 'column',
      message: `${labelled} and ${relation}${input.origin === 'name' ? ' (matched by name)' : ''}.`,
      fix: `Remove ${names} from the model's inputs, or waive this finding if its use is approved.`,
    };
  });
}

function featureFindings(
  catalog: Catalog,
  lineage: Lineage,
  findLabel: FindPiiLabel,
  inColumns: RuleFinding<Kind>[],
): RuleFinding<Kind>[] {
  const explained = new Set(inColumns.flatMap(({ kind, path }) => (kind === 'column' ? path : [])));
  return lineage.features.flatMap((feature) => {
    const label = findLabel(labelsIn(catalog, catalog.entity(feature).facts));
    if (!label || explained.has(feature)) return [];
    return {
      kind: 'column',
      subject: feature,
      path: lineage.pathFrom(feature),
      message: `${shortName(feature)} is labelled ${label} and is an input of the model.`,
      fix: 'Remove the feature from the model, or waive this finding if its use is approved.',
    };
  });
}

/** Once some column of a labelled table carries the label too, the columns say more than the table does. */
function tableFindings(
  catalog: Catalog,
  lineage: Lineage,
  labels: ColumnLabels,
  findLabel: FindPiiLabel,
): RuleFinding<Kind>[] {
  const { tables } = lineage;
  const labelOf = (table: Table): string | undefined =>
    findLabel(
      table.members
        .flatMap(({ urn, facts }) => [urn, facts.logicalParent ?? [], containersOf(catalog, urn)].flat())
        .flatMap((urn) => labelsIn(catalog, catalog.entity(urn).facts)),
    );
  const copiesOf = (table: Table): Table[] => [
    ...tables.originalsOf(table),
    ...lineage.consumersOf(table).filter((consumer) => tables.originalsOf(consumer).includes(table)),
  ];
  const hasLabelledColumn = (table: Table): boolean =>
    table.members.some(({ urn }) => findLabel([...labels.inTable(urn).values()].flat()));

  const offenders = lineage.covered.filter(
    (table) => labelOf(table) && ![...reachable([table], copiesOf)].some(hasLabelledColumn),
  );
  return rootCauses(offenders, (table) => lineage.consumersOf(table)).map((table) => ({
    kind: 'table',
    subject: table.urn,
    path: lineage.pathFrom(table.urn),
    message: `${shortName(table.urn)} is labelled ${labelOf(table)} as a whole, but none of its columns is.`,
    fix: 'Label the columns that hold personal data, or take the label off the table.',
  }));
}
