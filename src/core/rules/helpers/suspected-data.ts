import type { Entity } from '../../facts/entity.ts';
import { isPersonalColumnName } from '../../facts/personal-data-names.ts';
import type { ColumnFact } from '../../facts/table-facts.ts';
import type { Column } from '../../lineage/columns.ts';
import { isKnown } from '../../lineage/inputs.ts';
import { hasSchema } from '../../lineage/tables.ts';
import { cachedOn } from '../../support/cache.ts';
import { gather, groupBy, reachable } from '../../support/collections.ts';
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

/** Every model that reads a column asks this. */
const clueOf = cachedOn(({ table, spellings, name }: Column): Clue | null => {
  if (!hasSchema(table)) return isPersonalColumnName(leafOf(name)) ? 'name' : null;
  const clues = gather(table.members, (member) =>
    gather(spellings, ({ dataset, column: path }) => (dataset === member.urn ? (clueIn(member, path) ?? []) : [])),
  );
  return clues[0] ?? null;
});

const columnsByPath = cachedOn(({ facts }: Entity) => groupBy(facts.schemaMetadata ?? [], ({ path }) => path));

/** The edited ones are folded, since a description that was written in the UI may spell its column's path otherwise. */
const describedAsPersonal = cachedOn(({ facts: { schemaMetadata = [], editableSchemaMetadata = [] } }: Entity) => {
  const pathsIn = (columns: ColumnFact[]): string[] =>
    columns.filter((each) => each.isDescribedAsPersonal).map(({ path }) => path);
  return { ingested: pathsIn(schemaMetadata), edited: pathsIn(editableSchemaMetadata).map(foldPath) };
});

function clueIn(table: Entity, path: string): Clue | undefined {
  if (
    isPersonalColumnName(leafOf(path)) &&
    columnsByPath(table)
      .get(path)
      ?.some(({ type }) => type !== 'boolean')
  )
    return 'name';
  const { ingested, edited } = describedAsPersonal(table);
  const isDescribed = ingested.includes(path) || (edited.includes(foldPath(path)) && columnsByPath(table).has(path));
  return isDescribed ? 'description' : undefined;
}

function leafOf(path: string): string {
  const plain = toV1Path(path);
  return plain.slice(plain.lastIndexOf('.') + 1);
}
