// Writes an abstract estate as DataHub records, in the ways that connectors do.
import {
  type AspectRecord,
  PII,
  column,
  dataJob,
  dataset,
  feature,
  job,
  lineage,
  mlFeature,
  modelProperties,
  record,
  schema,
} from '../../../dev/harness/estate.ts';
import { churn } from '../gate.ts';
import type { Column, Estate, Mark, Place, Read, Table } from './estates.ts';

type Side = 'warehouse' | 'dbt';

/** Terms have opaque ids, so only their display names say what they mean. */
const TERMS = ['pii', 'non-pii', 'is_target', 'post_outcome', 'post_prediction'];
const termUrn = (name: string) => `urn:li:glossaryTerm:b2fd91.${TERMS.indexOf(name)}`;
const glossary = TERMS.map((name) =>
  record(termUrn(name), 'glossaryTermInfo', { name, definition: '', termSource: 'INTERNAL' }),
);

function markAspects(mark: Mark, as: 'tag' | 'term'): Record<string, object> {
  if (!mark) return {};
  return as === 'tag'
    ? { globalTags: { tags: [{ tag: mark === 'pii' ? PII : `urn:li:tag:${mark}` }] } }
    : { glossaryTerms: { terms: [{ urn: termUrn(mark) }] } };
}

const recordsOf = (urn: string, aspects: Record<string, object>) =>
  Object.entries(aspects).map(([aspect, value]) => record(urn, aspect, value));

function urnOf({ index, kind, style }: Table, side: Side) {
  if (kind === 'reference') return dataset(`t${index}`, 'mlflow');
  return side === 'dbt' ? dataset(`${style.upperOnDbt ? 'DB' : 'db'}.t${index}`, 'dbt') : dataset(`db.t${index}`);
}

const sidesOf = (table: Table): Side[] => (table.dbt ? ['warehouse', 'dbt'] : ['warehouse']);
const schemaSidesOf = (table: Table) =>
  sidesOf(table).filter((side) => table.hasSchema && (!table.dbt || ['both', side].includes(table.style.schemaOn)));
const namedSideOf = (table: Table): Side => (table.dbt && table.style.namedByDbt ? 'dbt' : 'warehouse');
const namedUrnOf = (table: Table) => urnOf(table, namedSideOf(table));

const nameOn = (table: Table, side: Side, name: string) =>
  side === 'dbt' && table.style.upperOnDbt ? name.toUpperCase() : name;
const pathOn = (table: Table, side: Side, name: string) =>
  side === 'warehouse' && table.style.v2
    ? `[version=2.0].[type=struct].[type=string].${name}`
    : nameOn(table, side, name);
const inLineage = (table: Table, side: Side, name: string) =>
  column(urnOf(table, side), table.style.upperInLineage ? name.toUpperCase() : nameOn(table, side, name));

function describeSide(table: Table, side: Side): AspectRecord[] {
  const urn = urnOf(table, side);
  const path = ({ name }: Column) => pathOn(table, side, name);
  const isHere = (onDbt: boolean, sides: Side[]) => side === (onDbt ? sides.at(-1) : sides[0]);
  const marksIn = (place: Column['style']['markIn'], { mark, style }: Column) =>
    style.markIn === place && isHere(style.markOnDbt, schemaSidesOf(table)) ? markAspects(mark, style.markAs) : {};
  const dbtType = table.dbt === 'model' ? 'Model' : 'Source';
  const warehouseType = table.view ? 'View' : 'Table';

  const records = [
    record(urn, 'datasetProperties', { name: `t${table.index}` }),
    record(urn, 'subTypes', { typeNames: [side === 'dbt' ? dbtType : warehouseType] }),
  ];
  if (isHere(table.style.markOnDbt, sidesOf(table))) {
    records.push(...recordsOf(urn, markAspects(table.mark, table.style.markAs)));
  }
  if (!schemaSidesOf(table).includes(side)) return records;

  const columns = table.columns.filter(({ inSchema }) => inSchema);
  const keys = isHere(false, schemaSidesOf(table)) ? columns.filter(({ key }) => key) : [];
  const fields = columns.map((each) => ({
    fieldPath: path(each),
    ...(table.style.keysAs === 'isPartOfKey' && keys.includes(each) && { isPartOfKey: true }),
    ...marksIn('schema', each),
  }));
  const primaryKeys = table.style.keysAs === 'primaryKeys' && keys.length > 0 && { primaryKeys: keys.map(path) };
  const edited = columns
    .map((each) => ({ fieldPath: path(each), ...marksIn('editable', each) }))
    .filter((each) => Object.keys(each).length > 1);
  return [
    ...records,
    record(urn, 'schemaMetadata', { ...schema(urn, fields).value, ...primaryKeys }),
    ...(edited.length > 0 ? [record(urn, 'editableSchemaMetadata', { editableSchemaFieldInfo: edited })] : []),
    ...columns.flatMap((each) => recordsOf(column(urn, path(each)), marksIn('entity', each))),
  ];
}

const entry = (downstream: string, upstreams: string[]) => ({
  upstreamType: upstreams.length > 0 ? 'FIELD_SET' : 'NONE',
  upstreams,
  downstreamType: 'FIELD',
  downstreams: [downstream],
});

const upstreamLineage = (urn: string, from: string[], type: string, fineGrainedLineages: object[]) =>
  record(urn, 'upstreamLineage', { ...lineage(urn, from, {}, type).value, fineGrainedLineages });

/** Lineage runs from the warehouse to dbt for a source, and from dbt to the warehouse for a model. */
function siblingRecords(table: Table): AspectRecord[] {
  if (!table.dbt) return [];
  const [from, to]: [Side, Side] = table.dbt === 'source' ? ['warehouse', 'dbt'] : ['dbt', 'warehouse'];
  const entries = table.columns
    .filter(({ inSchema }) => inSchema && table.style.siblingColumnLineage)
    .map(({ name }) => entry(inLineage(table, to, name), [inLineage(table, from, name)]));
  const links = sidesOf(table)
    .filter((side) => ['both', side].includes(table.style.linkOn))
    .map((side) =>
      record(urnOf(table, side), 'siblings', {
        siblings: [urnOf(table, side === 'dbt' ? 'warehouse' : 'dbt')],
        primary: side === 'dbt',
      }),
    );
  return [...links, upstreamLineage(urnOf(table, to), [urnOf(table, from)], 'COPY', entries)];
}

const asEdges = (urns: string[]) => urns.map((destinationUrn) => ({ destinationUrn }));

function lineageRecords(table: Table, tables: Table[]): AspectRecord[] {
  if (table.kind === 'source') return [];
  const from = table.upstreams.map((index) => namedUrnOf(tables[index]!));
  if (table.kind !== 'derived') return [lineage(urnOf(table, 'warehouse'), from, {}, 'COPY')];

  const side = table.dbt && table.style.lineageOn === 'table' ? 'dbt' : 'warehouse';
  const urn = urnOf(table, side);
  const source = ({ table: index, name }: Place) => inLineage(tables[index]!, namedSideOf(tables[index]!), name);
  const fineGrainedLineages = table.columns.flatMap(({ name, sources }) =>
    sources ? [entry(inLineage(table, side, name), sources.map(source))] : [],
  );
  if (table.style.lineageOn === 'table') return [upstreamLineage(urn, from, 'TRANSFORMED', fineGrainedLineages)];

  const builder = dataJob(`build_${table.index}`);
  const edges = { inputDatasetEdges: asEdges(from), outputDatasetEdges: asEdges([urn]) };
  return table.style.lineageOn === 'job'
    ? [job(builder, from, [urn], { fineGrainedLineages })]
    : [job(builder, [], [], { ...edges, fineGrainedLineages })];
}

/** The feature, job or run between a table and the model. */
export function readerOf({ via, table, name }: Read) {
  if (via === 'training data') return churn;
  if (via === 'run') return `urn:li:dataProcessInstance:run_${table}`;
  if (via === 'job' || via === 'job fields') return dataJob(`train_${table}`);
  return via === 'feature name' ? `urn:li:mlFeature:(view_${table},${name})` : mlFeature(`f${table}`);
}

function readRecords(read: Read, table: Table): AspectRecord[] {
  const [reader, source] = [readerOf(read), namedUrnOf(table)];
  if (read.via === 'training data') return [];
  if (read.via === 'run') {
    return [record(reader, 'dataProcessInstanceInput', { inputs: [], inputEdges: asEdges([source]) })];
  }
  if (read.via === 'job') return [job(reader, [source], [])];
  if (read.via === 'job fields') {
    return [job(reader, [source], [], { inputDatasetFields: [inLineage(table, namedSideOf(table), read.name)] })];
  }
  return feature(reader, [source], read.via === 'source_column' ? { source_column: read.name } : {});
}

function modelRecords({ tables, declared, reads, signature, label, style }: Estate) {
  const tableName = (index: number) => {
    const urn = namedUrnOf(tables[index]!);
    return style.shortNames ? urn.replace(/^.*dataPlatform:(\w+),(.*),PROD\)$/, '$1:$2') : urn;
  };
  const columnName = ({ table, name }: Place) =>
    style.shortNames ? `${tableName(table)}#${name}` : column(tableName(table), name);
  const inputs = declared && [...declared.columns.map(columnName), ...declared.tables.map(tableName)];
  const inPolicy = {
    ...(declared?.in === 'policy' && { inputs }),
    ...(label && style.labelIn === 'policy' && { label: columnName(label) }),
  };
  // Where the policy speaks, the properties say something else, which must lose.
  const overruled = columnName({ table: 0, name: 'email' });
  const customProperties = {
    'regate.label': inPolicy.label ? overruled : label && columnName(label),
    'signature.inputs': signature && JSON.stringify([{ name: signature, type: 'string' }]),
  };
  const readers = reads.map(readerOf);
  const trainingData = reads
    .filter(({ via }) => via === 'training data')
    .map(({ table }) => ({ dataset: namedUrnOf(tables[table]!) }));

  return {
    records: [
      modelProperties(churn, inPolicy.inputs ? [overruled] : inputs, {
        customProperties,
        mlFeatures: readers.filter((urn) => urn.startsWith('urn:li:mlFeature:')),
        trainingJobs: readers.filter((urn) => urn.startsWith('urn:li:data')),
      }),
      ...(trainingData.length > 0 ? [record(churn, 'mlModelTrainingData', { trainingData })] : []),
      ...reads.flatMap((read) => readRecords(read, tables[read.table]!)),
    ],
    policy: Object.keys(inPolicy).length > 0 ? { models: [{ match: { urn: churn }, ...inPolicy }] } : undefined,
  };
}

export function render(estate: Estate) {
  const { records, policy } = modelRecords(estate);
  const tables = estate.tables.flatMap((table) => [
    ...sidesOf(table).flatMap((side) => describeSide(table, side)),
    ...siblingRecords(table),
    ...lineageRecords(table, estate.tables),
  ]);
  return { records: [...glossary, ...tables, ...records], policy };
}

/** The way back: `t1` or `t1.email` under any of its spellings. Other URNs stay as they are. */
export function idOf(urn: string) {
  const [, table, path] = /[,.](t\d+),PROD\)(?:,(.*)\))?$/.exec(urn) ?? [];
  if (!table) return urn;
  return path ? `${table}.${path.split('.').at(-1)!.toLowerCase()}` : table;
}
