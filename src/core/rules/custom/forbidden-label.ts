import { COLUMN_GAPS, describeColumnGaps } from '../helpers/column-gaps.ts';
import { LABEL_EVIDENCE, labelFinder } from '../helpers/label-finder.ts';
import { LabelledData } from '../helpers/labelled-data.ts';
import { type Rule, defineRule } from '../rule.ts';
import type { Definition } from './definition.ts';

/** No column, table or feature with one of these labels may reach the model. */
export function forbiddenLabelRule({ id, severity, fix }: Definition, labels: string[]): Rule {
  return defineRule({
    id,
    severities: { column: severity, possible: severity, table: severity },
    gaps: COLUMN_GAPS,
    evidence: LABEL_EVIDENCE,
    needsData: true,
    options: {},
    evaluate(context) {
      const { catalog, lineage } = context;
      const labelled = new LabelledData(
        context,
        labelFinder(catalog, () => undefined, { labels, ignoreLabels: [] }),
      );
      const findings = [...labelled.inputFindings(), ...labelled.tableFindings('table', lineage.covered)];
      return {
        findings: findings.map((finding) => ({ ...finding, fix: fix ?? finding.fix })),
        gaps: describeColumnGaps(lineage.columns.gaps),
      };
    },
  });
}
