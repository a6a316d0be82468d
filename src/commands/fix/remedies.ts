import { type Catalog, CatalogReader, type CatalogSource } from '../../core/facts/catalog.ts';
import { exists, isIngested, isRemoved } from '../../core/facts/entity.ts';
import { piiClaimOf } from '../../core/facts/label-names.ts';
import { namesOf } from '../../core/facts/labels.ts';
import { isActive } from '../../core/facts/owners.ts';
import { isPropertyLabel } from '../../core/facts/property-labels.ts';
import { siblingsOf } from '../../core/facts/siblings.ts';
import type { Finding } from '../../core/gate/report.ts';
import { traceModel } from '../../core/gate/trace-model.ts';
import { ColumnLabels } from '../../core/lineage/column-facts.ts';
import type { Column } from '../../core/lineage/columns.ts';
import type { Lineage } from '../../core/lineage/lineage.ts';
import type { Policy } from '../../core/policy/policy.ts';
import { RuleSettings } from '../../core/policy/rule-settings.ts';
import { pii } from '../../core/rules/built-in/pii.ts';
import { type LabelOptions, labelFinder } from '../../core/rules/helpers/label-finder.ts';
import { reachable } from '../../core/support/collections.ts';
import { SetupError } from '../../core/support/errors.ts';
import { toV1Path } from '../../core/urn/field-path.ts';
import { entityTypeOf, isUrn, parseColumnUrn } from '../../core/urn/urn.ts';

// The two remedies that make the catalog truer. Any other write would only make a finding go away.

const OWNER_TYPES = ['corpuser', 'corpGroup'];

/** A PII label that a column inherits and does not carry. */
export interface InheritedLabel {
  dataset: string;
  /** As the schema spells it. */
  column: string;
  /** A tag or a glossary term. */
  label: string;
  /** Its display name, since a term's id may be opaque. */
  name: string;
  /** The column that carries it. */
  source: string;
}

/** The user or group that a URN or an id means. It has to be someone who can be told. */
export async function findOwner(source: CatalogSource, written: string): Promise<string> {
  if (isUrn(written) && !OWNER_TYPES.includes(entityTypeOf(written)))
    throw new SetupError(`${written} is not the URN of a user or a group.`);
  const candidates = isUrn(written) ? [written] : OWNER_TYPES.map((type) => `urn:li:${type}:${written}`);
  const reader = new CatalogReader(source);
  const found = await reader.settle(() =>
    candidates.map((urn) => reader.entity(urn)).filter((entity) => exists(entity) && !entity.facts.forbidden),
  );
  const [owner, other] = found.map(({ urn }) => urn).filter((urn) => isActive(reader, urn));
  if (other !== undefined) throw new SetupError(`${written} could mean ${owner} or ${other}; give the URN.`);
  if (owner !== undefined) return owner;
  throw new SetupError(
    found.length > 0
      ? `${written} is no longer active, so cannot be an owner.`
      : `There is no user or group ${written} in DataHub that this token may read; give --owner its id or URN.`,
  );
}

export function lacksOwner({ rule, kind }: Pick<Finding, 'rule' | 'kind'>): boolean {
  return rule === 'ownership' && kind === 'no-owner';
}

/** A table goes by its warehouse's URN even if only its sibling was ingested, and a write must not create the other. */
export function ownableOf(catalog: Catalog, asset: string): string {
  const isThere = (urn: string): boolean => isIngested(catalog.entity(urn)) && !isRemoved(catalog.entity(urn));
  return [asset, ...siblingsOf(catalog, asset)].find(isThere) ?? asset;
}

/** For the columns between each labelled one that these findings name and the model. */
export async function inheritedLabels(
  source: CatalogSource,
  model: string,
  findings: readonly Finding[],
  policy: Policy,
): Promise<InheritedLabel[]> {
  const roots = findings.filter(({ rule, subject }) => rule === pii.id && parseColumnUrn(subject));
  if (roots.length === 0) return [];
  const reader = new CatalogReader(source, policy.aliases);
  const lineage = await traceModel(reader, model, policy);
  return reader.settle(() => {
    const { labels = [], ignoreLabels = [] } = new RuleSettings(reader, model, pii, policy)
      .options as Partial<LabelOptions>;
    const findPii = labelFinder(reader, piiClaimOf, { labels, ignoreLabels });
    const columnLabels = new ColumnLabels(reader);
    // Someone has looked at such a column, perhaps a hash or a count. Their word stands, for what comes of it too.
    const isCleared = (column: Column): boolean =>
      columnLabels.of(column).some((label) => namesOf(reader, label).some((name) => piiClaimOf(name) === false));
    const heirsOf = (column: Column): Column[] =>
      lineage.columns.downstreamsOf(column).filter((each) => !isCleared(each));

    return lineage.columns.columns
      .filter(({ urn }) => roots.some(({ subject }) => subject === urn))
      .flatMap((root) => {
        const carried = [...new Set(columnLabels.of(root))].flatMap((label) => {
          const name = findPii([label]);
          return name && !isPropertyLabel(label) ? { label, name } : [];
        });
        // A label on a struct counts for all its fields, so only a copy of a struct that is labelled throughout gets one.
        const isThroughout = (label: string): boolean =>
          hasFields(lineage, root) &&
          lineage.index.nestedWith(root).every((each) => columnLabels.of(each).includes(label));
        const throughout = carried.filter(({ label }) => isThroughout(label));
        const copies = reachable([root], (column) =>
          heirsOf(column).filter(
            (each) => lineage.columns.upstreamsOf(each).length === 1 && !hasMappedFields(lineage, each),
          ),
        );
        return [...reachable([root], heirsOf)]
          .filter((column) => !findPii(columnLabels.of(column)))
          .flatMap((column) => {
            const place = placeOf(lineage, column);
            const due = hasFields(lineage, column) ? (copies.has(column) ? throughout : []) : carried;
            return place ? due.map((label) => ({ ...place, ...label, source: root.urn })) : [];
          });
      });
  });
}

function hasFields({ index }: Lineage, { spellings }: Column): boolean {
  return spellings.some(({ dataset, column }) =>
    index
      .of(dataset)
      .nestedWith(column)
      .some((path) => toV1Path(path).length > toV1Path(column).length),
  );
}

function hasMappedFields({ index }: Lineage, { spellings }: Column): boolean {
  return spellings.some(({ dataset, column }) => index.of(dataset).mappedFieldsOf(column).length > 0);
}

/** Where a label on the column would be seen: in a schema that lists it, the warehouse's if that does. */
function placeOf(
  { tables, index }: Lineage,
  { table, spellings }: Column,
): { dataset: string; column: string } | undefined {
  if (tables.isReference(table)) return undefined;
  const live = table.members.filter((member) => !isRemoved(member)).map(({ urn }) => urn);
  return spellings.find(({ dataset, column }) => live.includes(dataset) && index.of(dataset).schemaPaths.has(column));
}
