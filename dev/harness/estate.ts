// Builders for small catalogs, in the shapes that DataHub's connectors write.

export interface AspectRecord {
  urn: string;
  aspect: string;
  value: object;
}

const STAMP = { time: 0, actor: 'urn:li:corpuser:ingestion' };

export const PII = 'urn:li:tag:PII';
export const TEAM = 'urn:li:corpGroup:data-platform';

/** When the models here were trained, and when their tables were first ingested. */
export const TRAINED_AT = Date.UTC(2025, 5, 2);
export const INGESTED_AT = Date.UTC(2025, 5, 1);

export const dataset = (name: string, platform = 'snowflake'): string =>
  `urn:li:dataset:(urn:li:dataPlatform:${platform},${name},PROD)`;
export const column = (table: string, name: string): string => `urn:li:schemaField:(${table},${name})`;
export const mlModel = (name: string): string => `urn:li:mlModel:(urn:li:dataPlatform:mlflow,${name},PROD)`;
export const deployment = (name: string): string =>
  `urn:li:mlModelDeployment:(urn:li:dataPlatform:sagemaker,${name},PROD)`;
export const mlFeature = (name: string): string => `urn:li:mlFeature:(features,${name})`;
export const dataJob = (name: string): string => `urn:li:dataJob:(urn:li:dataFlow:(airflow,nightly,prod),${name})`;

export const outcomes = dataset('outcomes');

export function record(urn: string, aspect: string, value: object): AspectRecord {
  return { urn, aspect, value };
}

export function owned(urn: string, ...owners: string[]): AspectRecord {
  return record(urn, 'ownership', { owners: owners.map((owner) => ({ owner, type: 'TECHNICAL_OWNER' })) });
}

export function tagged(urn: string, ...tags: string[]): AspectRecord {
  return record(urn, 'globalTags', { tags: tags.map((tag) => ({ tag })) });
}

/** As the UI records it. */
export function columnTagged(table: string, fieldPath: string, ...tags: string[]): AspectRecord {
  const globalTags = { tags: tags.map((tag) => ({ tag })) };
  return record(table, 'editableSchemaMetadata', { editableSchemaFieldInfo: [{ fieldPath, globalTags }] });
}

export function deprecated(urn: string, isDeprecated = true): AspectRecord {
  return record(urn, 'deprecation', { deprecated: isDeprecated, note: '', actor: STAMP.actor });
}

let lastReportedAt = 0;

export function written(table: string, time: number, operationType = 'INSERT'): AspectRecord {
  // DataHub takes two reports in one millisecond for the same one.
  lastReportedAt = Math.max(Date.now(), lastReportedAt + 1);
  return record(table, 'operation', { timestampMillis: lastReportedAt, lastUpdatedTimestamp: time, operationType });
}

const TEXT = { type: { type: { 'com.linkedin.schema.StringType': {} } }, nativeDataType: 'VARCHAR' };
const STRUCT = { type: { type: { 'com.linkedin.schema.RecordType': {} } }, nativeDataType: 'STRUCT' };

/** Unless it is given a type, a column is text, or a struct if the schema lists fields of it. */
export function schema(
  table: string,
  columns: (string | { fieldPath: string; [more: string]: unknown })[],
): AspectRecord {
  const paths = columns.map((each) => (typeof each === 'string' ? each : each.fieldPath));
  const outer = new Set(paths.flatMap((path) => [...path.matchAll(/\./g)].map(({ index }) => path.slice(0, index))));
  return record(table, 'schemaMetadata', {
    schemaName: 'schema',
    platform: 'urn:li:dataPlatform:snowflake',
    version: 0,
    hash: '',
    platformSchema: { 'com.linkedin.schema.OtherSchema': { rawSchema: '' } },
    fields: columns.map((each, i) => ({
      ...(outer.has(paths[i] ?? '') ? STRUCT : TEXT),
      ...(typeof each === 'string' ? { fieldPath: each } : each),
    })),
  });
}

/** Each column's sources, as schemaField URNs. */
export function columnLineage(table: string, sources: Record<string, string[]>): object[] {
  return Object.entries(sources).map(([name, upstreams]) => ({
    upstreamType: upstreams.length > 0 ? 'FIELD_SET' : 'NONE',
    upstreams,
    downstreamType: 'FIELD',
    downstreams: [column(table, name)],
  }));
}

export function lineage(
  table: string,
  from: string[],
  sources: Record<string, string[]> = {},
  type = 'TRANSFORMED',
): AspectRecord {
  return record(table, 'upstreamLineage', {
    upstreams: from.map((upstream) => ({ dataset: upstream, type, auditStamp: STAMP })),
    fineGrainedLineages: columnLineage(table, sources),
  });
}

export function job(urn: string, inputs: string[], outputs: string[], more: object = {}): AspectRecord {
  return record(urn, 'dataJobInputOutput', { inputDatasets: inputs, outputDatasets: outputs, ...more });
}

/** A table with nothing wrong with it: it has a schema, an owner and a recent write. */
export function table(urn: string, columns: Parameters<typeof schema>[1], writtenAt = Date.now()): AspectRecord[] {
  return [schema(urn, columns), owned(urn, TEAM), written(urn, writtenAt)];
}

export function modelProperties(urn: string, inputs?: string[], more: Record<string, unknown> = {}): AspectRecord {
  const customProperties = {
    'regate.label': column(outcomes, 'churned'),
    'regate.inputs': inputs && JSON.stringify(inputs),
    ...(more['customProperties'] as object | undefined),
  };
  return record(urn, 'mlModelProperties', { created: { time: TRAINED_AT }, ...more, customProperties });
}

/** With this in it, a catalog classifies personal data, so that a column with no label counts as having none. */
export const piiDefined = record(PII, 'tagProperties', { name: 'PII' });

/** A model with an owner, a training time, and a label in a table of its own, in a catalog that classifies. */
export function model(...args: Parameters<typeof modelProperties>): AspectRecord[] {
  return [schema(outcomes, ['churned']), modelProperties(...args), owned(args[0], TEAM), piiDefined];
}

export function feature(urn: string, sources: string[], customProperties: object = {}): AspectRecord[] {
  return [record(urn, 'mlFeatureProperties', { sources, customProperties }), owned(urn, TEAM)];
}

export function assertion(urn: string, table: string, more: object = {}): AspectRecord {
  const datasetAssertion = { dataset: table, scope: 'DATASET_ROWS', operator: '_NATIVE_', ...more };
  return record(urn, 'assertionInfo', { type: 'DATASET', datasetAssertion });
}

export function assertionRun(urn: string, table: string, type: string, time: number, partition?: string): AspectRecord {
  return record(urn, 'assertionRunEvent', {
    timestampMillis: time,
    runId: `${time}`,
    assertionUrn: urn,
    asserteeUrn: table,
    status: 'COMPLETE',
    result: { type },
    partitionSpec: partition && { type: 'PARTITION', partition },
  });
}

export function incident(
  id: string,
  entities: string[],
  { state = 'ACTIVE', ...more }: Record<string, unknown> = {},
): AspectRecord {
  const status = { state, lastUpdated: STAMP };
  return record(`urn:li:incident:${id}`, 'incidentInfo', {
    type: 'OPERATIONAL',
    entities,
    priority: 1,
    status,
    created: STAMP,
    ...more,
  });
}
