import type { Entity } from '../../facts/entity.ts';
import { isPersonalColumnName } from '../../facts/personal-data-names.ts';
import type { ColumnFact } from '../../facts/table-facts.ts';
import type { Column } from '../../lineage/columns.ts';
import { isKnown } from '../../lineage/inputs.ts';
import { hasSchema } from '../../lineage/tables.ts';
import { gather, getOrCreate, groupBy, reachable } from '../../support/collections.ts';
import { foldPath, toV1Path } from '../../urn/field-path.ts';
import { shortName } from '../../urn/urn.ts';
import type { RuleContext, RuleFinding } from '../rule.ts';
import { cutOf } from './edges-to-cut.ts';
import { describeFlow } from './flow.ts';
import type { LabelledData } from './labelled-data.ts';
import { rootColumns } from './offenders.ts';

type Clue = 'name' | 'description';

/** The columns on a path that look like personal data, and that nobody has classified. `classified` finds a label either way. */
export function suspectedFindings(
  context: RuleContext<object>,
  personal: LabelledData,
  classified: LabelledData,
): RuleFinding<'suspected'>[] {
  const walk = context.lineage.columns;
  const candidates = walk.columns.filter(clueOf);
  if (candidates.length === 0) return [];

  // A table that is labelled PII as a whole does not say which of its columns are.
  const isSettled = (column: Column): boolean =>
    classified.onColumn(column) !== undefined ||
    (classified.onTable(column.table) !== undefined && personal.onTable(column.table) === undefined);
  const settled = new Set(walk.columns.filter(isSettled));
  const open = reachable(
    walk.inputs.filter((column) => !settled.has(column)),
    (column) => walk.upstreamsOf(column).filter((source) => !settled.has(source)),
  );
  // What is made only of classified columns has been spoken for.
  for (const column of settled) {
    for (const next of walk.downstreamsOf(column))
      if (walk.upstreamsOf(next).every((source) => settled.has(source))) settled.add(next);
  }
  const suspects = candidates.filter((column) => open.has(column) && !settled.has(column));

  return rootColumns(context, walk, suspects, () => 'suspected').map((column) => {
    const { input, path } = walk.trace(column);
    const relation = isKnown(input)
      ? describeFlow(walk, column).relation
      : `may reach the model through ${shortName(input.dataset)}`;
    return {
      kind: 'suspected',
      subject: column.urn,
      path,
      message: `${shortName(column.urn)} ${relation}. It has no label, but its ${clueOf(column)} suggests personal data.`,
      fix: 'Label the column PII if it is personal data, and non-pii if it is not.',
      ...(isKnown(input) && cutOf(context, walk, column)),
    };
  });
}

const clues = new WeakMap<Column, Clue | undefined>();

/** Every model that reads a column asks this. */
function clueOf(column: Column): Clue | undefined {
  return getOrCreate(clues, column, () => {
    const { table, spellings, name } = column;
    if (!hasSchema(table)) return isPersonalColumnName(leafOf(name)) ? 'name' : undefined;
    return gather(table.members, (member) =>
      gather(spellings, ({ dataset, column: path }) => (dataset === member.urn ? (clueIn(member, path) ?? []) : [])),
    )[0];
  });
}

const cluesByTable = new WeakMap<Entity, { columns: Map<string, ColumnFact[]>; edited: Set<string> }>();

function clueIn(table: Entity, path: string): Clue | undefined {
  const { columns, edited } = getOrCreate(cluesByTable, table, () => {
    const { schemaMetadata = [], editableSchemaMetadata = [] } = table.facts;
    const personal = editableSchemaMetadata.filter(({ isDescribedAsPersonal }) => isDescribedAsPersonal);
    return {
      columns: groupBy(schemaMetadata, (each) => each.path),
      edited: new Set(personal.map((each) => foldPath(each.path))),
    };
  });
  const alike = columns.get(path) ?? [];
  if (alike.some(({ type }) => type !== 'boolean') && isPersonalColumnName(leafOf(path))) return 'name';
  const isDescribed =
    alike.some(({ isDescribedAsPersonal }) => isDescribedAsPersonal) ||
    (alike.length > 0 && edited.has(foldPath(path)));
  return isDescribed ? 'description' : undefined;
}

function leafOf(path: string): string {
  return toV1Path(path).split('.').at(-1) ?? '';
}
