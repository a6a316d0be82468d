import { labelsIn } from '../../facts/labels.ts';
import { ColumnLabels } from '../../lineage/column-facts.ts';
import type { ColumnWalk } from '../../lineage/column-walk.ts';
import type { Column } from '../../lineage/columns.ts';
import { isKnown } from '../../lineage/inputs.ts';
import type { Table } from '../../lineage/tables.ts';
import { gather, nonEmpty, sortedUnique } from '../../support/collections.ts';
import { shortName } from '../../urn/urn.ts';
import type { RuleContext, RuleFinding } from '../rule.ts';
import { cutOf } from './edges-to-cut.ts';
import { describeFlow } from './flow.ts';
import { type FindLabel, tableLabels } from './label-finder.ts';
import { furthestUpstream, rootColumns } from './offenders.ts';

/** Finds the columns, tables and features that carry a label which must not reach a model. */
export class LabelledData {
  readonly #context: RuleContext<object>;
  readonly #findLabel: FindLabel;
  readonly #columnLabels: ColumnLabels;

  constructor(context: RuleContext<object>, findLabel: FindLabel) {
    this.#context = context;
    this.#findLabel = findLabel;
    this.#columnLabels = new ColumnLabels(context.catalog);
  }

  onColumn(column: Column): string | undefined {
    return this.#findLabel(this.#columnLabels.of(column));
  }

  onTable(table: Table): string | undefined {
    return this.#findLabel(tableLabels(this.#context.catalog, table));
  }

  isOnAColumnOf({ members }: Table): boolean {
    return members.some(({ urn }) => this.#findLabel([...this.#columnLabels.inTable(urn).values()].flat()));
  }

  /** The root causes among all the labelled columns and features that reach the model. */
  inputFindings(): RuleFinding<'column' | 'possible'>[] {
    const walk = this.#context.lineage.columns;
    const kindOf = (column: Column): 'column' | 'possible' =>
      isKnown(walk.trace(column).input) ? 'column' : 'possible';
    const labelled = walk.columns.filter((column) => this.onColumn(column));
    const findings = rootColumns(this.#context, walk, labelled, kindOf).map((column) =>
      kindOf(column) === 'column' ? this.columnFinding('column', walk, column) : this.#possibleFinding(column),
    );
    return [
      ...findings,
      ...this.featureFindings(
        'column',
        findings.filter(({ kind }) => kind === 'column'),
      ),
    ];
  }

  /** For a column that flows into known inputs. */
  columnFinding<Kind extends string>(kind: Kind, walk: ColumnWalk, column: Column): RuleFinding<Kind> {
    const { relation, inputs } = describeFlow(walk, column);
    return {
      kind,
      subject: column.urn,
      path: walk.trace(column).path,
      message: `${shortName(column.urn)} is labelled ${this.onColumn(column)} and ${relation}.`,
      fix: `Remove ${inputs} from the model's inputs, or waive this finding if its use is approved.`,
      ...cutOf(this.#context, walk, column),
    };
  }

  /** For a column that flows only into a table which the model reads. */
  #possibleFinding(column: Column): RuleFinding<'possible'> {
    const { columns, tables } = this.#context.lineage;
    const { input, path } = columns.trace(column);
    const relation = column.table === tables.tableOf(input.dataset) ? 'is in' : 'flows into';
    return {
      kind: 'possible',
      subject: column.urn,
      path,
      message: `${shortName(column.urn)} is labelled ${this.onColumn(column)} and ${relation} ${shortName(input.dataset)}, which the model reads. The evidence is table-level: its input columns are not known.`,
      fix: 'Declare the columns that the model reads (regate.inputs, or source_column on a feature) to settle it.',
    };
  }

  tableFindings<Kind extends string>(kind: Kind, tables: Iterable<Table>): RuleFinding<Kind>[] {
    const offences = gather([...tables], (table) => {
      const label = this.onTable(table);
      if (label === undefined) return [];
      const message = `${shortName(table.urn)} is labelled ${label} as a whole, and the model depends on it.`;
      const fix =
        'Take the inputs that come from it out of the model, or move the label to the columns that it is meant for.';
      const { columns } = this.#context.lineage;
      const fed = gather(
        columns.columns.filter((column) => column.table === table),
        (column) => columns.knownInputsFedBy(column),
      );
      return { table, kind, message, fix, inputs: nonEmpty(sortedUnique(fed.map(({ urn }) => urn))) };
    });
    return furthestUpstream(this.#context, offences);
  }

  /** The labelled features, but for those that one of the findings already leads through. */
  featureFindings<Kind extends string>(kind: Kind, explained: readonly RuleFinding[]): RuleFinding<Kind>[] {
    const { catalog, lineage } = this.#context;
    return gather(lineage.features, (feature) => {
      const label = this.#findLabel(labelsIn(catalog, catalog.entity(feature).facts));
      if (!label || explained.some(({ path }) => path.includes(feature))) return [];
      return {
        kind,
        subject: feature,
        path: lineage.pathFrom(feature),
        message: `${shortName(feature)} is labelled ${label} and is an input of the model.`,
        fix: 'Remove the feature from the model, or waive this finding if its use is approved.',
      };
    });
  }
}
