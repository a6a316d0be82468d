import type { AliasRule } from '../../core/facts/aliases.ts';
import { CatalogReader } from '../../core/facts/catalog.ts';
import { type Entity, exists, isIngested } from '../../core/facts/entity.ts';
import { allUrnsOf } from '../../core/facts/siblings.ts';
import type { ColumnFact } from '../../core/facts/table-facts.ts';
import { sortedUnique } from '../../core/support/collections.ts';
import { SetupError } from '../../core/support/errors.ts';
import { didYouMean, listSome } from '../../core/support/text.ts';
import { PathMatcher, toV1Path } from '../../core/urn/field-path.ts';
import { type Reference, candidateUrns, namesDataset } from '../../core/urn/reference.ts';
import { entityTypeOf, isUrn, platformOf, shortName } from '../../core/urn/urn.ts';
import { type Operation, referenceOf } from './operation.ts';
import type { Overlay } from './overlay.ts';
import type { Evidence } from './report.ts';
import { dropped, newPathOf, renamed, retyped } from './schema-edits.ts';

interface OperationContext {
  overlay: Overlay;
  aliases: readonly AliasRule[];
  /** The datasets that are known by name, to be asked only when none of the likely URNs exists. */
  datasetsNamed(likely: readonly string[]): Promise<string[]>;
}

export interface AppliedOperation {
  /** With its dataset's URN, and its label's. */
  operation: Operation;
  /** What kept it from being applied in full. */
  doubts: Evidence[];
}

/** Makes one change on the overlay. It is made to the table, and so under each of the URNs that the table has. */
export async function applyOperation(written: Operation, context: OperationContext): Promise<AppliedOperation> {
  const { overlay } = context;
  const dataset = await findDataset(referenceOf(written), written.dataset, context);
  const reader = new CatalogReader(overlay, context.aliases);
  const members = await reader.settle(() =>
    [...allUrnsOf(reader, dataset)]
      .map((urn) => reader.entity(urn))
      // MLflow's record of a logged input tells of the past, which no change alters.
      .filter((member) => member.urn === dataset || (exists(member) && platformOf(member.urn) !== 'mlflow')),
  );
  const operation = { ...written, dataset };
  const doubts: Evidence[] = [];
  const doubt = (about: Evidence['about'], subject: string, message: string): void =>
    void doubts.push({ about, subject, status: 'missing', message });
  const holdersOf = (column: string): Holder[] => {
    const holders = findColumn(members, dataset, column);
    if (holders.length === 0) doubt('schema', dataset, `${shortName(dataset)} has no schema to find ${column} in.`);
    return holders;
  };
  const editSchemas = async (holders: Holder[], edit: (holder: Holder) => ColumnFact[]): Promise<void> => {
    for (const holder of holders) await overlay.set(holder.entity.urn, 'schemaMetadata', edit(holder));
  };

  switch (operation.op) {
    case 'drop-table':
      for (const { urn } of members) await overlay.set(urn, 'status', 'removed');
      break;
    case 'deprecate-table':
      await overlay.set(dataset, 'deprecation', true);
      break;
    case 'drop-column':
      await editSchemas(holdersOf(operation.column), ({ columns, paths }) => dropped(columns, paths));
      break;
    case 'rename-column':
      await editSchemas(holdersOf(operation.column), ({ columns, paths }) => {
        const path = newPathOf(columns, paths[0] ?? '', operation.to);
        if (!columns.some((each) => toV1Path(each.path) === path)) return renamed(columns, paths, operation.to);
        throw new SetupError(`${shortName(dataset)} already has a column ${path}.`);
      });
      break;
    case 'retype-column': {
      const holders = holdersOf(operation.column);
      const isTyped = ({ columns, paths }: Holder): boolean =>
        columns.some(({ path, nativeType }) => nativeType && paths.includes(path));
      if (holders.length > 0 && !holders.some(isTyped))
        doubt('schema', dataset, `${shortName(dataset)} records no type for ${operation.column} to compare with.`);
      await editSchemas(holders, ({ columns, paths }) => retyped(columns, paths, operation.to));
      break;
    }
    case 'add-label': {
      const label = (operation.label = isUrn(operation.label) ? operation.label : `urn:li:tag:${operation.label}`);
      const isTerm = entityTypeOf(label) === 'glossaryTerm';
      if (isTerm && !(await overlay.load([label])).some(isIngested))
        doubt('label', label, `The catalog does not define ${shortName(label)}, so what it stands for is not known.`);
      const [own] = members as [Entity];
      if (operation.column === undefined) {
        const slot = isTerm ? 'glossaryTerms' : 'globalTags';
        await overlay.set(dataset, slot, sortedUnique([...(own.facts[slot] ?? []), label]));
      } else {
        const [{ entity, paths } = { entity: own, paths: [operation.column] }] = holdersOf(operation.column);
        const added = paths.map((path) => ({ path, labels: [label] }));
        await overlay.set(entity.urn, 'editableSchemaMetadata', [
          ...(entity.facts.editableSchemaMetadata ?? []),
          ...added,
        ]);
      }
    }
  }
  return { operation, doubts };
}

async function findDataset(reference: Reference, written: string, context: OperationContext): Promise<string> {
  const likely = candidateUrns(reference, 'PROD');
  const entities = await context.overlay.load(likely);
  const found = likely.find((urn) => entities.some((entity) => entity.urn === urn && exists(entity)));
  if (found) return found;

  const known = await context.datasetsNamed(likely);
  const [only, ...others] = known.filter((urn) => namesDataset(reference, urn));
  if (only && others.length === 0) return only;
  if (only) throw new SetupError(`${written} could mean ${listSome([only, ...others], 5)}; give the URN.`);
  // Any two URNs are much alike, so it is the short names that are compared.
  throw new SetupError(
    `There is no dataset ${written}${didYouMean(shortName(likely[0] ?? written), known.map(shortName))}.`,
  );
}

/** One URN of a table, and where in its schema a column is. */
interface Holder {
  entity: Entity;
  columns: readonly ColumnFact[];
  paths: string[];
}

/** Empty if the table has no schema to look in. */
function findColumn(members: readonly Entity[], dataset: string, column: string): Holder[] {
  const described = members.flatMap((entity): Holder[] => {
    const columns = entity.facts.schemaMetadata ?? [];
    return columns.length > 0 ? [{ entity, columns, paths: pathsMeant(columns, column) }] : [];
  });
  const holders = described.filter(({ paths }) => paths.length > 0);
  const meanings = holders.map(({ paths }) => sortedUnique(paths.map(toV1Path))).find((names) => names.length > 1);
  if (meanings) throw new SetupError(`In ${shortName(dataset)}, ${column} could mean ${meanings.join(' or ')}.`);
  if (holders.length > 0 || described.length === 0) return holders;

  const names = sortedUnique(described.flatMap(({ columns }) => columns.map(({ path }) => toV1Path(path))));
  throw new SetupError(
    `${shortName(dataset)} has no column ${column}${didYouMean(column, names) || ` (it has ${listSome(names, 8)})`}.`,
  );
}

/** An accent can be typed in two ways that look the same. */
function pathsMeant(columns: readonly ColumnFact[], name: string): string[] {
  const schema = new PathMatcher(columns.map(({ path }) => path));
  const spellings = [name, name.normalize('NFC'), name.normalize('NFD')];
  return spellings.map((each) => schema.match(each)).find((paths) => paths.length > 0) ?? [];
}
