import type { CatalogReader } from '../../core/facts/catalog.ts';
import { type Entity, exists, isIngested, isRemoved } from '../../core/facts/entity.ts';
import { policyDeclarationOf } from '../../core/gate/trace-model.ts';
import { declarationOf, linkedTablesOf } from '../../core/lineage/declarations.ts';
import { type Lineage, traceLineage } from '../../core/lineage/lineage.ts';
import { NameResolver, type Target, type WrittenName } from '../../core/lineage/written-names.ts';
import type { Policy } from '../../core/policy/policy.ts';
import { sortedUnique } from '../../core/support/collections.ts';
import { SetupError } from '../../core/support/errors.ts';
import { didYouMean, listSome } from '../../core/support/text.ts';
import { toV1Path } from '../../core/urn/field-path.ts';
import { shortName } from '../../core/urn/urn.ts';

const MAX_PROBLEMS = 5;
const MAX_COLUMNS_NAMED = 8;

/**
 * The tables and columns that the names mean, the label last, and as the schemas spell them. They are looked up as the
 * gate will look them up, and any that it would not find is refused.
 */
export async function checkedTargets(
  reader: CatalogReader,
  model: string,
  { inputs = [], label }: { inputs?: readonly WrittenName[]; label?: WrittenName },
  policy: Policy,
): Promise<{ targets: Target[]; lineage: Lineage }> {
  const resolved = await reader.settle(() => {
    const resolver = new NameResolver(reader, model, () => {
      const now = declarationOf(reader, model, policyDeclarationOf(reader, model, policy));
      return [
        ...(now.inputs ?? now.logged?.reads ?? []).map(({ dataset }) => dataset),
        ...linkedTablesOf(reader, model),
      ];
    });
    return [...inputs.map((name) => resolver.input(name)), ...(label ? [resolver.label(label)] : [])];
  });
  const proposed = resolved.flatMap((each) =>
    typeof each === 'string' ? [] : { ...each, origin: 'property' as const },
  );
  const lineage = await traceLineage(reader, model, () => ({}), policy.limits, { inputs: proposed, problems: [] });
  const checked = await reader.settle(() =>
    resolved.map((target) => (typeof target === 'string' ? target : checkTarget(lineage, target))),
  );
  refuse(checked.filter((each) => typeof each === 'string'));
  return { targets: checked.filter((each) => typeof each !== 'string'), lineage };
}

/** DataHub takes a link to anything, so a slip would be stored and show only later, as a gap. */
export async function checkLinks(reader: CatalogReader, urns: readonly string[]): Promise<void> {
  const entities = await reader.settle(() => urns.map((urn) => reader.entity(urn)));
  refuse(
    entities.flatMap((entity) =>
      exists(entity) ? (whyUnusable(entity.urn, [entity]) ?? []) : `there is no ${entity.urn} in DataHub`,
    ),
  );
}

function refuse(problems: readonly string[]): void {
  if (problems.length > 0)
    throw new SetupError(`Nothing was declared: ${listSome([...new Set(problems)], MAX_PROBLEMS, '; ')}.`);
}

/** The target, or what is wrong with it. */
function checkTarget({ tables, index, datasets }: Lineage, { dataset, column: typed }: Target): Target | string {
  const table = tables.tableOf(dataset);
  const name = shortName(dataset);
  const present = table.members.filter(isIngested);
  if (present.length === 0) {
    const nearby = datasets.filter((urn) => tables.tableOf(urn).members.some(isIngested)).map(shortName);
    return `there is no table ${name}${didYouMean(name, nearby)}`;
  }
  const problem = whyUnusable(name, present);
  if (problem !== undefined || typed === undefined) return problem ?? { dataset };

  // An accent can be typed as one character or as two, and the schema may have the other form.
  const forms = [typed, typed.normalize('NFC'), typed.normalize('NFD')];
  const column = forms.find((form) => index.knows({ dataset, column: form })) ?? typed;
  if (!index.mayHold({ dataset, column })) {
    const known = sortedUnique(index.columnsOf(table).map((each) => toV1Path(each.name)));
    const hint = didYouMean(column, known) || ` (it has ${listSome(known, MAX_COLUMNS_NAMED)})`;
    return `${name} has no column ${column}${hint}`;
  }
  if (!index.knows({ dataset, column }))
    return `${name} has no schema to find ${column} in (ingest it, or name the column under models in the policy)`;

  const matches = index
    .resolve({ dataset, column })
    .map((each) => each.spellings.find((spelling) => spelling.dataset === dataset)?.column ?? each.name);
  const names = sortedUnique(matches.map(toV1Path));
  if (names.length > 1) return `${column} of ${name} could mean ${names.join(' or ')}`;
  // The members of a union share one plain name, which stands for them all.
  return { dataset, column: matches.length === 1 ? matches[0] : names[0] };
}

function whyUnusable(name: string, entities: readonly Entity[]): string | undefined {
  if (entities.every(({ facts }) => facts.forbidden)) return `DataHub does not let this token read ${name}`;
  return entities.every(isRemoved) ? `${name} is deleted` : undefined;
}
