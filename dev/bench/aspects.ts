// A warehouse in DataHub's words, with the prose and stamps that make real aspects as large as they are.

import {
  type AspectRecord,
  INGESTED_AT,
  PII,
  TRAINED_AT,
  assertion,
  assertionRun,
  column as columnUrn,
  feature,
  job,
  lineage,
  modelProperties,
  owned,
  record,
  schema,
  written,
} from '../harness/estate.ts';
import type { Column, Model, Table, Warehouse } from './warehouse.ts';

const NATIVE_TYPES = { NumberType: 'NUMBER(38,0)', StringType: 'VARCHAR(16777216)', TimeType: 'TIMESTAMP_NTZ' };
const USERS = 50;

export const stampAt = (time: number): object => ({ time, actor: 'urn:li:corpuser:ingestion' });
export const urnOf = ({ table, name }: Column): string => columnUrn(table.urn, name);
const groupOf = (team: number): string => `urn:li:corpGroup:team-${team}`;
const containerOf = (team: number): string => `urn:li:container:team-${team}`;

export function schemaOf(table: Table, time: number): AspectRecord {
  const { value, ...place } = schema(
    table.urn,
    table.columns.map(({ name, type }, i) => ({
      fieldPath: name,
      type: { type: { [`com.linkedin.schema.${type}`]: {} } },
      nativeDataType: NATIVE_TYPES[type],
      nullable: i > 0,
      recursive: false,
      isPartOfKey: false,
      description: i % 3 === 0 ? `The ${name.replaceAll('_', ' ')}, as the source reports it.` : undefined,
    })),
  );
  return { ...place, value: { ...value, created: stampAt(INGESTED_AT), lastModified: stampAt(time) } };
}

function columnLineageOf({ columns }: Table): object[] {
  return columns
    .filter(({ sources }) => sources.length > 0)
    .map((column) => ({
      upstreamType: 'FIELD_SET',
      upstreams: column.sources.map(urnOf),
      downstreamType: 'FIELD',
      downstreams: [urnOf(column)],
      confidenceScore: 0.9,
      transformOperation: `SQL: ${column.sources.map(({ name }) => `"${name}"`).join(' + ')}`,
    }));
}

/** On the job that writes the table, if it has one. */
export function lineageOf(table: Table, time: number): AspectRecord {
  const upstreams = table.upstreams.map(({ urn }) => urn);
  const fineGrainedLineages = columnLineageOf(table);
  if (table.job) return job(table.job, upstreams, [table.urn], { fineGrainedLineages });
  return record(table.urn, 'upstreamLineage', {
    upstreams: upstreams.map((dataset) => ({ dataset, type: 'TRANSFORMED', auditStamp: stampAt(time) })),
    fineGrainedLineages,
  });
}

export function propertiesOf({ urn, name }: Table, rows: number): AspectRecord {
  return record(urn, 'datasetProperties', {
    name,
    qualifiedName: `analytics.${name}`,
    description: `One row for each entry of ${name}, kept for thirteen months and rebuilt by the nightly run.`,
    externalUrl: `https://warehouse.example.com/databases/analytics/tables/${name}`,
    customProperties: { materialization: 'table', row_count: `${rows}`, clustering_key: 'LINEAR(created_at)' },
    created: { time: INGESTED_AT },
    tags: [],
  });
}

export function ownershipOf({ urn, team }: Table, time: number, steward: number): AspectRecord {
  const owners = [groupOf(team), `urn:li:corpuser:steward-${steward % USERS}`].map((owner) => ({
    owner,
    type: 'TECHNICAL_OWNER',
    typeUrn: 'urn:li:ownershipType:__system__technical_owner',
    source: { type: 'SERVICE' },
  }));
  return record(urn, 'ownership', { owners, ownerTypes: {}, lastModified: stampAt(time) });
}

export function termsOf({ urn, team }: Table, time: number): AspectRecord {
  const terms = ['retention', `subject-${team % 20}`].map((name) => ({ urn: `urn:li:glossaryTerm:${name}` }));
  return record(urn, 'glossaryTerms', { terms, auditStamp: stampAt(time) });
}

/** What people have added to a table's columns in DataHub. */
export function notesOn(table: Table, time: number, personal: ReadonlySet<Column>): AspectRecord {
  const editableSchemaFieldInfo = table.columns
    .filter((column, i) => i % 2 === 0 || personal.has(column))
    .map((column) => ({
      fieldPath: column.name,
      description: `Agreed with the owners of ${table.name}; see the data dictionary before you change it.`,
      globalTags: personal.has(column) ? { tags: [{ tag: PII }] } : undefined,
    }));
  return record(table.urn, 'editableSchemaMetadata', { editableSchemaFieldInfo, lastModified: stampAt(time) });
}

/** All that is ingested before the watcher starts, a table or a model at a time. */
export function* firstIngestion({ tables, models, teams }: Warehouse): Generator<AspectRecord[]> {
  yield [record(PII, 'tagProperties', { name: 'PII' })];
  for (let team = 0; team < teams; team++) {
    yield [
      record(groupOf(team), 'corpGroupInfo', { displayName: `Team ${team}`, admins: [], members: [], groups: [] }),
      record(containerOf(team), 'containerProperties', { name: `team_${team}` }),
    ];
  }
  for (const table of tables) yield describeTable(table);
  for (const model of models) yield describeModel(model);
}

function describeTable(table: Table): AspectRecord[] {
  const { urn, assertion: test } = table;
  return [
    schemaOf(table, INGESTED_AT),
    propertiesOf(table, 0),
    ownershipOf(table, INGESTED_AT, table.team),
    termsOf(table, INGESTED_AT),
    record(urn, 'status', { removed: false }),
    record(urn, 'subTypes', { typeNames: ['Table'] }),
    record(urn, 'container', { container: containerOf(table.team) }),
    written(urn, Date.now()),
    ...(table.upstreams.length > 0 ? [lineageOf(table, INGESTED_AT)] : []),
    ...(test ? [assertion(test, urn), assertionRun(test, urn, 'SUCCESS', Date.now())] : []),
    ...(table.node ? describeNode(table, table.node) : []),
  ];
}

/** A source that copies its table, or a model with the same lineage as the warehouse reports. */
function describeNode(table: Table, urn: string): AspectRecord[] {
  const node: Table = { ...table, urn, job: undefined };
  node.columns = table.columns.map((column) => ({ ...column, table: node }));
  const isSource = table.upstreams.length === 0;
  return [
    record(urn, 'siblings', { siblings: [table.urn], primary: true }),
    record(table.urn, 'siblings', { siblings: [urn], primary: false }),
    schemaOf(node, INGESTED_AT),
    record(urn, 'datasetProperties', { customProperties: isSource ? {} : { materialization: 'table' } }),
    record(urn, 'subTypes', { typeNames: [isSource ? 'Source' : 'Model'] }),
    record(urn, 'status', { removed: false }),
    isSource ? lineage(urn, [table.urn], {}, 'COPY') : lineageOf(node, INGESTED_AT),
  ];
}

function describeModel({ urn, team, run, features, label }: Model): AspectRecord[] {
  return [
    ...features.flatMap((each) => feature(each.urn, [each.column.table.urn], { source_column: each.column.name })),
    record(run, 'dataProcessInstanceProperties', { name: 'training', created: stampAt(TRAINED_AT) }),
    modelProperties(urn, undefined, {
      mlFeatures: features.map((each) => each.urn),
      trainingJobs: [run],
      trainingMetrics: [{ name: 'auc', value: '0.87' }],
      customProperties: { 'regate.label': urnOf(label) },
    }),
    owned(urn, groupOf(team)),
  ];
}
