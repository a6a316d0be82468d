import { shortName } from '../datahub/urn.ts';
import type { Table } from '../lineage/tables.ts';
import { reachable } from '../support/collections.ts';
import { COLUMN_GAPS, describeColumnGaps } from './helpers/column-gaps.ts';
import { LABEL_EVIDENCE, labelFinder, labelOptions } from './helpers/label-finder.ts';
import { piiClaimOf } from './helpers/label-names.ts';
import { LabelledData } from './helpers/labelled-data.ts';
import { furthestUpstream } from './helpers/offenders.ts';
import { type RuleContext, type RuleFinding, defineRule } from './rule.ts';

type Kind = 'column' | 'possible' | 'table';

/** Whether personal data reaches the model. */
export const pii = defineRule({
  id: 'pii',
  severities: { column: 'critical', possible: 'medium', table: 'low' },
  gaps: COLUMN_GAPS,
  evidence: LABEL_EVIDENCE,
  needsData: true,
  options: labelOptions,
  evaluate(context) {
    const { catalog, lineage, options } = context;
    const personal = new LabelledData(context, labelFinder(catalog, piiClaimOf, options));
    return {
      findings: [...personal.inputFindings(), ...tableFindings(context, personal)],
      gaps: describeColumnGaps(lineage.columns.gaps),
    };
  },
});

/** Once some column of a labelled table carries the label too, the columns say more than the table does. */
function tableFindings(context: RuleContext<object>, personal: LabelledData): RuleFinding<Kind>[] {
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
