import type { Entity } from '../../facts/entity.ts';
import type { ColumnShape } from '../../facts/table-facts.ts';
import { gather } from '../../support/collections.ts';
import { PathMatcher } from '../../urn/field-path.ts';
import { isDbt, platformOf } from '../../urn/urn.ts';
import { type SchemaChange, keepsType, schemaChanges } from './schema-changes.ts';

/** These stores have no schema, so their connectors infer one from some of the documents. */
const SAMPLED_PLATFORMS = ['mongodb', 'dynamodb', 'aerospike', 'couchbase'];

/** One URN of a table, with its earlier columns. */
export interface SchemaPast {
  member: Entity;
  columns: readonly ColumnShape[];
}

export interface WeighedChange extends SchemaChange {
  /** Why the schema may differ although the table does not. */
  unprovenBecause?: string;
}

/** The changes under one URN of a table, without those that come only from how a connector saw it. */
export function changesOfTable({ member, columns }: SchemaPast, siblings: readonly SchemaPast[]): WeighedChange[] {
  const changes = schemaChanges(columns, member.facts.schemaMetadata ?? []);
  if (changes.length === 0) return [];
  if (isDbt(member.urn)) return ofDbt(member, changes, siblings);
  const isCut = member.facts.datasetProperties?.isDownsampled;
  if (!isCut && !SAMPLED_PLATFORMS.includes(platformOf(member.urn) ?? '')) return changes;

  return gather(changes, (change): WeighedChange[] => {
    const unproven = [{ ...change, unprovenBecause: 'its schema is inferred from a sample' }];
    if (change.kind === 'nullable') return [];
    if (change.kind === 'retyped') {
      const types = [...columns, ...(member.facts.schemaMetadata ?? [])].filter(({ path }) => path === change.path);
      return types.some(({ type }) => type === 'union') ? unproven : [change];
    }
    // A field that every sampled document had cannot be missed by chance.
    const wasOptional = columns.some(({ path, nullable }) => path === change.path && nullable);
    return change.kind !== 'untyped' && (isCut || wasOptional) ? unproven : [change];
  });
}

/** The warehouse's own schema overrules a manifest, which lists only what people documented, with the types they typed. */
function ofDbt(node: Entity, changes: SchemaChange[], siblings: readonly SchemaPast[]): WeighedChange[] {
  const warehouse = siblings.filter(({ member }) => !isDbt(member.urn));
  const isFromManifest = comesFromManifest(node);
  const [own, theirs] = [finderOf([node]), finderOf(warehouse.map(({ member }) => member))];
  return gather(changes, (change): WeighedChange[] => {
    const held = theirs(change.path);
    if (isFromManifest && held.length > 0) return [];
    if (isFromManifest && warehouse.length === 0 && change.kind !== 'untyped')
      return [{ ...change, unprovenBecause: "its schema comes from dbt's manifest alone" }];
    // If the warehouse's type has changed too, the warehouse's own history shows that.
    const agrees = own(change.path).some((column) =>
      held.some((other) => other.nativeType && keepsType(column, other) && keepsType(other, column)),
    );
    return change.kind === 'retyped' && agrees ? [] : [change];
  });
}

/** The connector records a `catalog_type` for each node that it found in dbt's catalog. */
function comesFromManifest({ facts }: Entity): boolean {
  const { dbtNodeType, isInDbtCatalog } = facts.datasetProperties ?? {};
  return !isInDbtCatalog && (dbtNodeType !== undefined || (facts.subTypes?.includes('source') ?? false));
}

function finderOf(members: readonly Entity[]): (name: string) => ColumnShape[] {
  const columns = gather(members, ({ facts }) => facts.schemaMetadata ?? []);
  const matcher = PathMatcher.of(columns);
  return (name) => gather(matcher.match(name), (path) => columns.filter((column) => column.path === path));
}
