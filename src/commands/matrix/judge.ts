import type { Catalog } from '../../core/facts/catalog.ts';
import { isUnreadable } from '../../core/facts/entity.ts';
import { outcomeClaimOf } from '../../core/facts/label-names.ts';
import { containersOf, labelsIn, withAncestors } from '../../core/facts/labels.ts';
import { isPropertyLabel } from '../../core/facts/property-labels.ts';
import { ColumnLabels } from '../../core/lineage/column-facts.ts';
import { ColumnWalk } from '../../core/lineage/column-walk.ts';
import type { Column } from '../../core/lineage/columns.ts';
import { type Input, isFeature, isKnown } from '../../core/lineage/inputs.ts';
import type { LabelTrace } from '../../core/lineage/label.ts';
import type { Lineage } from '../../core/lineage/lineage.ts';
import { rootCauses } from '../../core/lineage/root-causes.ts';
import { type Table, type TableGraph, hasSchema } from '../../core/lineage/tables.ts';
import type { Policy } from '../../core/policy/policy.ts';
import { RuleSettings } from '../../core/policy/rule-settings.ts';
import { kinship, leakage, leakingLabels } from '../../core/rules/built-in/leakage.ts';
import { type FindLabel, type LabelOptions, labelFinder, tableLabels } from '../../core/rules/helpers/label-finder.ts';
import { listOf, reachable } from '../../core/support/collections.ts';
import { columnUrn, isModel, parseColumnUrn } from '../../core/urn/urn.ts';
import { NONE_FOUND, type Outcome, outcomeAt, worseOf } from './outcome.ts';

/** A column of the matrix. */
export interface JudgedLabel {
  urn: string;
  trace: LabelTrace;
  /** The least that holds against every input: `unknown` where the label's own walk has a gap. */
  always: Outcome;
}

/** A row of the matrix. Most inputs have nothing to do with most labels, so only the exceptions are held. */
export interface JudgedInput {
  urn: string;
  /** The least that holds against every label. */
  always: Outcome;
  byLabel: Map<string, Outcome>;
}

/** Two models may spell one label differently, so it goes by its URN on the warehouse's side. */
export function judgeLabel(trace: LabelTrace): JudgedLabel {
  const [column, ...others] = trace.columns.knownInputs;
  const urn = column && others.length === 0 ? column.urn : columnUrn(trace.declared);
  return { urn, trace, always: unknownIn(trace.columns, trace.tables) };
}

export function outcomeOf(input: JudgedInput, label: JudgedLabel): Outcome {
  return worseOf(worseOf(input.always, label.always), input.byLabel.get(label.urn) ?? NONE_FOUND);
}

/** Asks of each column what `leakage` asks of a model's inputs together. Like a rule, it runs inside `settle`. */
export class InputJudge {
  /** Equal for two models when a column that both read gets the same row from either. */
  readonly standpoint: string;
  readonly #catalog: Catalog;
  readonly #lineage: Lineage;
  readonly #findOutcome: FindLabel;
  readonly #columnLabels: ColumnLabels;

  constructor(catalog: Catalog, lineage: Lineage, policy: Policy) {
    const { model, cut } = lineage.tables.walk;
    const { labels = [], ignoreLabels = [] } = new RuleSettings(catalog, model, leakage, policy)
      .options as Partial<LabelOptions>;
    this.standpoint = JSON.stringify([labels, ignoreLabels, cut.size > 0 && model]);
    this.#catalog = catalog;
    this.#lineage = lineage;
    this.#findOutcome = labelFinder(catalog, outcomeClaimOf, { labels, ignoreLabels });
    this.#columnLabels = new ColumnLabels(catalog);
  }

  /** `labelsFedBy` gives the labels that have a table upstream: no others can be related to its columns. */
  judge(column: Column, labelsFedBy: (table: string) => readonly JudgedLabel[]): JudgedInput {
    const { tables, index } = this.#lineage;
    const input = column.spellings[0] ?? { dataset: column.table.urn, column: column.name };
    const walk = new ColumnWalk(tables, index, [{ ...input, origin: 'property', reader: tables.walk.model }]);
    const { columns } = walk;
    const onPaths = [...new Set(columns.map(({ table }) => table))];

    const marked = columns.filter((each) => this.#findOutcome(this.#columnLabels.of(each)));
    const forbidden = rootCauses(marked, (each) => walk.downstreamsOf(each)).map((each): Outcome => ({
      result: 'forbidden',
      subject: each.urn,
      path: columnsOn(walk.trace(each).path),
    }));
    const labelled = [...tables.behindReferences(column.table), ...onPaths];
    const always = [
      ...forbidden,
      this.#forbiddenAmong(labelled),
      this.#unreadAmong([
        ...columns.flatMap((each) => this.#columnLabels.of(each)),
        ...labelled.flatMap((table) => [...tableLabels(this.#catalog, table), ...this.#lendersOfLabels(table)]),
      ]),
      unknownIn(walk, tables),
    ].reduce(worseOf);

    const byLabel = new Map<string, Outcome>();
    for (const { urn, trace } of new Set(onPaths.flatMap((table) => labelsFedBy(table.urn)))) {
      if (!columns.some((each) => trace.is(each) || trace.descendsFrom(each))) continue;
      const findings = [
        ...leakingLabels(trace, walk).map((each) => ({
          kind: 'direct' as const,
          subject: each.urn,
          path: walk.trace(each).path,
          labelPath: trace.is(each) ? undefined : trace.pathFrom(each),
        })),
        ...kinship(this.#lineage, trace, walk, index.isKey(column) ? [] : [column]),
      ];
      const outcomes = findings.map(({ kind, subject, path, labelPath }): Outcome => ({
        result: kind,
        subject,
        path: columnsOn(path),
        labelPath,
      }));
      byLabel.set(urn, outcomes.reduce(worseOf, NONE_FOUND));
    }
    return { urn: column.urn, always, byLabel };
  }

  /** The rows that are not columns: a feature that is or may be forbidden, and whatever stands for columns not known. */
  judgeTheRest(): JudgedInput[] {
    const { features, inputs } = this.#lineage;
    const ofFeatures = features.flatMap((urn) => {
      const labels = labelsIn(this.#catalog, this.#catalog.entity(urn).facts);
      const always = this.#findOutcome(labels) ? outcomeAt('forbidden', [urn]) : this.#unreadAmong([urn, ...labels]);
      return always.result === 'none-found' ? [] : { urn, always };
    });
    return [
      ...ofFeatures,
      ...this.#untraced().map((urn) => ({ urn, always: outcomeAt('unknown', [urn]) })),
      ...inputs.flatMap((input) => this.#unlisted(input) ?? []),
    ].map((row) => ({ ...row, byLabel: new Map() }));
  }

  /** The features and base models that lead to no input, and the model itself if its declaration was not followed in full. */
  #untraced(): string[] {
    const { declaration, inputs, tables } = this.#lineage;
    const { model } = tables.walk;
    const readers = new Set(inputs.map(({ reader }) => reader));
    // What a model declares takes the place of its links.
    const declaring = new Set(
      inputs.filter(({ origin }) => ['policy', 'property', 'group'].includes(origin)).map(({ reader }) => reader),
    );
    const links = declaration.inputs
      ? []
      : [...reachable(tables.linksInto(model), (urn) => (declaring.has(urn) ? [] : tables.linksInto(urn)))];
    const isPartial =
      declaration.problems.length > 0 || declaration.inputs?.some(({ dataset }) => !tables.has(dataset));
    return [
      ...links.filter(
        (urn) => (isFeature(urn) || isModel(urn)) && !tables.linksFrom(urn).some((each) => readers.has(each)),
      ),
      ...(isPartial ? [model] : []),
    ];
  }

  #lendersOfLabels({ members }: Table): string[] {
    return members.flatMap(({ urn, facts }) => [...listOf(facts.logicalParent), ...containersOf(this.#catalog, urn)]);
  }

  /** A label may be forbidden by its name or by a term above it, so one whose definition cannot be read may be. */
  #unreadAmong(urns: readonly string[]): Outcome {
    const consulted = [...new Set(urns)]
      .filter((urn) => !isPropertyLabel(urn))
      .flatMap((urn) => withAncestors(this.#catalog, urn));
    return outcomeAt(
      'unknown',
      consulted.filter((urn) => isUnreadable(this.#catalog.entity(urn))),
    );
  }

  #unlisted(input: Input): Omit<JudgedInput, 'byLabel'> | undefined {
    const { tables } = this.#lineage;
    const table = tables.tableOf(input.dataset);
    const behind = tables.behindReferences(table);
    if (isKnown(input) && (input.column !== undefined || behind.every(hasSchema))) return undefined;
    // A run may read a table for its label alone, so only a sure use of a marked table counts.
    const isSurelyUsed = isKnown(input) || isFeature(input.reader);
    return {
      urn: isFeature(input.reader) ? input.reader : table.urn,
      always: worseOf(this.#forbiddenAmong(isSurelyUsed ? behind : []), outcomeAt('unknown', [table.urn])),
    };
  }

  #forbiddenAmong(tables: readonly Table[]): Outcome {
    const marked = tables.filter((table) => this.#findOutcome(tableLabels(this.#catalog, table)));
    return outcomeAt(
      'forbidden',
      marked.map(({ urn }) => urn),
    );
  }
}

/** Besides the walk's own gaps, those that `check` reports under `lineage`: a cell has no other rule to lean on. */
function unknownIn(walk: ColumnWalk, tables: TableGraph): Outcome {
  const doubted = [...new Set(walk.columns.map(({ table }) => table))].filter(
    (table) => tables.hasLostUpstreams(table) || table.members.some(isUnreadable),
  );
  return outcomeAt(
    'unknown',
    [...walk.gaps.map(({ table }) => table), ...doubted].map(({ urn }) => urn),
  );
}

/** A row belongs to no one model, so its paths end at the input. */
function columnsOn(path: readonly string[]): string[] {
  return path.filter((urn) => parseColumnUrn(urn));
}
