import { z } from 'zod';
import { compareText, isRecord, nonEmpty, sortedUnique } from '../support/collections.ts';
import { foldPath } from '../urn/field-path.ts';
import { customProperties, filledIn, flag, list, optional, pluck, stampTime, strings, text } from './aspect-shapes.ts';
import { describesPersonalData } from './personal-data-names.ts';
import { classifyingProperties } from './property-labels.ts';

/** What a schema says of a column, apart from its labels. */
export interface ColumnShape {
  path: string;
  /** DataHub's class of type, such as `number` or `record`. */
  type?: string;
  nativeType?: string;
  nullable?: true;
}

export interface ColumnFact extends ColumnShape {
  /** URNs of its tags and glossary terms, and the properties that classify it. */
  labels?: string[];
  isDescribedAsPersonal?: true;
  isKey?: true;
}

/** A union's only key names its type: `com.linkedin.schema.NumberType`. NullType is what connectors write for "unknown". */
const typeClass = optional(z.object({ type: z.unknown().optional() })).transform((holder) => {
  const [key = ''] = isRecord(holder?.type) ? Object.keys(holder.type) : [];
  const name = key
    .slice(key.lastIndexOf('.') + 1)
    .toLowerCase()
    .replace(/type$/, '');
  return name === '' || name === 'null' ? undefined : name;
});

const UNKNOWN_TYPE = /^(null|none|unknown|nulltype(\(\))?|user-defined|n\/a|)$/i;

/** Connectors write a placeholder for a native type that they could not work out. */
export function knownType(nativeType = ''): string | undefined {
  return UNKNOWN_TYPE.test(nativeType.trim()) ? undefined : nativeType.trim();
}

const columns = list(
  z.object({
    fieldPath: z.string(),
    type: typeClass,
    nativeDataType: text,
    description: text,
    jsonProps: text,
    nullable: flag,
    isPartOfKey: flag,
    globalTags: optional(z.object({ tags: pluck('tag') })),
    glossaryTerms: optional(z.object({ terms: pluck('urn') })),
  }),
).transform((fields): ColumnFact[] =>
  fields
    .map((field) => ({
      path: field.fieldPath,
      type: field.type,
      nativeType: knownType(field.nativeDataType),
      nullable: field.nullable || undefined,
      isKey: field.isPartOfKey || undefined,
      labels: nonEmpty([
        ...(field.globalTags?.tags ?? []),
        ...(field.glossaryTerms?.terms ?? []),
        ...(field.jsonProps ? classifyingProperties({ jsonProps: field.jsonProps }) : []),
      ]),
      isDescribedAsPersonal: describesPersonalData(field.description) || undefined,
    }))
    .sort((a, b) => compareText(a.path, b.path)),
);

/** Spark registers a Delta table in Hive and Glue with this one column in place of its own. */
function isPlaceholder(fields: readonly ColumnFact[]): boolean {
  return (
    fields.length === 1 &&
    fields.every(({ path, nativeType }) => foldPath(path) === 'col' && nativeType === 'array<string>')
  );
}

export const tableFacts = {
  datasetProperties: z.object({ lastModified: stampTime, tags: strings, customProperties }).transform((table) => ({
    lastModified: table.lastModified,
    tags: nonEmpty(table.tags),
    labels: nonEmpty(classifyingProperties(table.customProperties)),
    dbtNodeType: table.customProperties['node_type'],
    isInDbtCatalog: table.customProperties['catalog_type'] !== undefined || undefined,
    /** The connector kept only the most frequent fields. */
    isDownsampled: table.customProperties['schema.downsampled']?.toLowerCase() === 'true' || undefined,
    dbtMaterialization: table.customProperties['materialization'],
    /** What MLflow was last told that a logged input is for, such as `training` or `eval`. */
    mlflowContext: table.customProperties['mlflow.data.context'],
    /** Its rows are files that others write. Databricks, Glue and Hive each spell the property their own way. */
    isExternal:
      Object.entries(table.customProperties).some(
        ([name, value]) => /^table[_ ]?type:?$/i.test(name) && /external/i.test(value ?? ''),
      ) || undefined,
    // Without their values, which hold row counts and the like, and would wake every reader at each ingestion.
    propertyNames: nonEmpty(Object.keys(filledIn(table.customProperties) ?? {})),
  })),

  schemaMetadata: z.object({ fields: columns, primaryKeys: strings }).transform(({ fields, primaryKeys }) => {
    if (isPlaceholder(fields)) return [];
    const keys = new Set(primaryKeys.map(foldPath));
    return fields.map((field): ColumnFact => (keys.has(foldPath(field.path)) ? { ...field, isKey: true } : field));
  }),

  editableSchemaMetadata: z
    .object({ editableSchemaFieldInfo: columns })
    .transform(({ editableSchemaFieldInfo }) =>
      nonEmpty(editableSchemaFieldInfo.filter((column) => column.labels ?? column.isDescribedAsPersonal)),
    ),

  subTypes: z
    .object({ typeNames: strings })
    .transform(({ typeNames }) => sortedUnique(typeNames.map((name) => name.toLowerCase()))),

  viewProperties: z.object({ materialized: flag }),
};
