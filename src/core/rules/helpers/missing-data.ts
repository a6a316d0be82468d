import type { Catalog } from '../../facts/catalog.ts';
import { isIngested } from '../../facts/entity.ts';
import { registryKeyOf, trainingOf } from '../../facts/registry.ts';
import type { Lineage } from '../../lineage/lineage.ts';
import type { Placement } from '../../lineage/logged-data.ts';
import { distinctBy } from '../../support/collections.ts';
import { listSome } from '../../support/text.ts';
import { entityTypeOf, shortName } from '../../urn/urn.ts';
import type { RuleGap } from '../rule.ts';

// Words for a model whose data cannot be found, with the next step that is open to its owner.

const SUGGEST = 'regate declare --all --suggest';
export const CONFIRM_GUESSES = `Run ${SUGGEST}, review the policy that it prints, and use it.`;

/** Finding a table by its columns takes a search of the whole catalog, which only `declare` makes. */
function adviceFor(catalog: Catalog, model: string, { declaration }: Lineage, otherwise: string): string {
  const entity = catalog.entity(model);
  const { inputs, datasets = [] } = declaration.logged ?? {};
  const key = registryKeyOf(entity);
  if (key && !trainingOf(catalog, entity))
    return `Set MLFLOW_TRACKING_URI or pass --mlflow, so that regate reads the run's signature and datasets; then run ${SUGGEST}.`;
  if (inputs || datasets.some(({ columns }) => columns))
    return `Run ${SUGGEST}, which looks for the table by its columns; review the policy that it prints, and use it.`;
  return `${otherwise}, or name what it reads: regate declare ${key?.name ?? 'MODEL'} --input TABLE.`;
}

export function noDataGap(catalog: Catalog, model: string, lineage: Lineage): RuleGap<'no-data'> {
  const { links, declaration } = lineage;
  const names = declaration.logged?.inputs?.names;
  const missing = names
    ? `it reads ${listSome(names)}, but its run names no table`
    : links.length === 0
      ? 'it has no features, training run or training data'
      : `no input dataset is recorded for ${listSome(links.map(shortName))}`;
  const otherwise = links.some((link) => entityTypeOf(link) === 'dataProcessInstance')
    ? "Log the run's input under its table's name"
    : 'Link it to its features or training data';
  const message = `${shortName(model)} reaches no data: ${missing}.`;
  return { kind: 'no-data', subject: model, message, fix: adviceFor(catalog, model, lineage, otherwise) };
}

/** The logged datasets that are tied to no table, whether MLflow or DataHub tells of them. */
export function unresolvedReferences(
  catalog: Catalog,
  model: string,
  lineage: Lineage,
): RuleGap<'unresolved-reference'>[] {
  const { covered, tables, declaration } = lineage;
  const { datasets = [], isComplete = true } = declaration.logged ?? {};
  const unplaced = isComplete ? [] : datasets.filter((each) => !each.table && each.name !== 'dataset');
  const recorded = covered.filter(
    (table) => tables.isUnresolvedReference(table) && table.members.some(isIngested) && !tables.wasCutAt(table),
  );
  const all: Pick<Placement, 'reference' | 'candidates'>[] = [
    ...unplaced,
    ...recorded.map(({ urn }) => ({ reference: urn, candidates: [] })),
  ];
  return distinctBy(all, ({ reference }) => reference).map(({ reference, candidates }) => {
    const names = listSome(candidates.map(shortName), 5);
    const why =
      candidates.length === 0
        ? 'names no table in the catalog'
        : candidates.length === 1
          ? `is named like ${names}, which does not have all its columns`
          : `could be any of ${names}`;
    return {
      kind: 'unresolved-reference',
      subject: reference,
      message: `The logged input ${shortName(reference)} ${why}.`,
      fix: adviceFor(catalog, model, lineage, "Log the input under its table's name"),
    };
  });
}
