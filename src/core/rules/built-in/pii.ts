import { CLASSIFICATION } from '../../facts/classification.ts';
import { piiClaimOf } from '../../facts/label-names.ts';
import type { Table } from '../../lineage/tables.ts';
import { reachable } from '../../support/collections.ts';
import { shortName } from '../../urn/urn.ts';
import { COLUMN_GAPS, describeColumnGaps } from '../helpers/column-gaps.ts';
import { LABEL_EVIDENCE, labelFinder, labelOptions } from '../helpers/label-finder.ts';
import { LabelledData } from '../helpers/labelled-data.ts';
import { furthestUpstream } from '../helpers/offenders.ts';
import { suspectedFindings } from '../helpers/suspected-data.ts';
import { type RuleContext, type RuleFinding, type RuleGap, defineRule } from '../rule.ts';

/** Whether personal data reaches the model. */
export const pii = defineRule({
  id: 'pii',
  severities: { column: 'critical', possible: 'medium', suspected: 'medium', table: 'low' },
  gaps: ['no-classification', ...COLUMN_GAPS],
  evidence: LABEL_EVIDENCE,
  needsData: true,
  options: labelOptions,
  evaluate(context) {
    const { catalog, lineage, options } = context;
    const personal = new LabelledData(context, labelFinder(catalog, piiClaimOf, options));
    // A label that the policy ignores still shows that someone has looked at the column.
    const eitherWay = { labels: options.labels, ignoreLabels: [] };
    const classified = new LabelledData(
      context,
      labelFinder(catalog, (name) => piiClaimOf(name) !== undefined || undefined, eitherWay),
    );
    const labelled = [...personal.inputFindings(), ...tableFindings(context, personal)];
    const isClassified = labelled.length > 0 || options.labels.length > 0;
    return {
      findings: [...labelled, ...suspectedFindings(context, personal, classified)],
      gaps: [
        ...(isClassified ? [] : classificationGaps(context, classified)),
        ...describeColumnGaps(lineage.columns.gaps),
      ],
    };
  },
});

/** Where nothing is ever labelled, the lack of a label on the model's columns is no evidence. */
function classificationGaps(
  { catalog, model, lineage }: RuleContext<object>,
  classified: LabelledData,
): RuleGap<'no-classification'>[] {
  if (lineage.datasets.length === 0 || catalog.entity(CLASSIFICATION).incoming.classifiers) return [];
  // A label may be in use with no definition, as a property in dbt's meta always is.
  const tables = new Set(lineage.datasets.map((dataset) => lineage.tables.tableOf(dataset)));
  if ([...tables].some((table) => classified.onTable(table) || classified.isOnAColumnOf(table))) return [];
  return [
    {
      kind: 'no-classification',
      subject: model,
      message:
        'No tag, term or property in the catalog says what is or is not personal data, so the model may read some.',
      fix: "Add the tag PII to personal columns, ingest your warehouse's tags (extract_tags for Snowflake), or name your own labels in rules.pii.labels.",
    },
  ];
}

/** Once some column of a labelled table carries the label too, the columns say more than the table does. */
function tableFindings(context: RuleContext<object>, personal: LabelledData): RuleFinding<'table'>[] {
  const { lineage } = context;
  const { tables } = lineage;
  const copiesOf = (table: Table): Table[] => [
    ...tables.originalsOf(table),
    ...lineage.consumersOf(table).filter((consumer) => tables.originalsOf(consumer).includes(table)),
  ];
  const offenders = lineage.covered.filter(
    (table) =>
      personal.onTable(table) && ![...reachable([table], copiesOf)].some((copy) => personal.isOnAColumnOf(copy)),
  );
  const offences = offenders.map((table) => ({
    table,
    kind: 'table' as const,
    message: `${shortName(table.urn)} is labelled ${personal.onTable(table)} as a whole, but none of its columns is.`,
    fix: 'Label the columns that hold personal data, or take the label off the table.',
  }));
  return furthestUpstream(context, offences);
}
