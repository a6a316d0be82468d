// What an estate exercises. Only what lies on an input's walk counts, since the rest cannot change the answer.
import type { Column, Estate, Table } from './estates.ts';
import { graphOf, inputsOf } from './oracle.ts';

const labelled = ({ mark }: Column | Table) => mark !== undefined && mark !== 'non-pii';

function tableTraits({ kind, dbt, view, hasSchema, style }: Table) {
  return {
    'lineage on a table': kind === 'derived' && style.lineageOn === 'table',
    'lineage on a job': kind === 'derived' && style.lineageOn === 'job',
    "lineage on a job's edges": kind === 'derived' && style.lineageOn === 'job edges',
    'a COPY edge': kind === 'copy',
    'a reference dataset': kind === 'reference',
    'a view': view,
    'no schema': !hasSchema,
    'a dbt source': dbt === 'source',
    'a dbt model': dbt === 'model',
    'a sibling link on dbt only': dbt && style.linkOn === 'dbt',
    'a sibling link on the warehouse only': dbt && style.linkOn === 'warehouse',
    'a sibling in another case': dbt && style.upperOnDbt,
    'a schema on one sibling only': dbt && style.schemaOn !== 'both',
    'v2 paths': style.v2,
    'lineage in another case': style.upperInLineage,
  };
}

function columnTraits(column: Column, table: Table) {
  const { name, sources = [], key, mark, style } = column;
  return {
    'a rename': sources.some((source) => source.name !== name),
    'a column missing from its schema': table.hasSchema && !column.inSchema,
    'a tag': labelled(column) && style.markAs === 'tag',
    'a term': labelled(column) && style.markAs === 'term',
    'a label in the schema': labelled(column) && style.markIn === 'schema',
    'a label from the UI': labelled(column) && style.markIn === 'editable',
    'a label on a schemaField': labelled(column) && style.markIn === 'entity',
    'a label on dbt only': labelled(column) && table.dbt && table.style.schemaOn === 'both' && style.markOnDbt,
    'a labelled table': labelled(table),
    'non-pii': mark === 'non-pii',
    is_target: mark === 'is_target',
    post_outcome: mark === 'post_outcome',
    post_prediction: mark === 'post_prediction',
    isPartOfKey: key && table.style.keysAs === 'isPartOfKey',
    primaryKeys: key && table.style.keysAs === 'primaryKeys',
    '*_id': name.endsWith('_id'),
  };
}

/** Every trait by name, present or not, so that one that never occurs still gets a count. */
export function traitsOf(estate: Estate): Map<string, boolean> {
  const { walk, parentsOf, tableOf } = graphOf(estate);
  const { known, possible, label } = inputsOf(estate);
  const { declared, reads, signature } = estate;
  const walked = walk(...known, ...possible);
  const knownVia = (via: string) =>
    !declared && reads.some((read) => read.via === via && known.some(({ table }) => table === read.table));
  const readsLabelTable = [...known, ...possible].some(({ table }) => table === label?.table);

  const traits = new Map<string, boolean>();
  for (const each of [
    ...walked.flatMap((column) => [tableTraits(tableOf(column)), columnTraits(column, tableOf(column))]),
    {
      'a cycle': walked.some((column) => walk(...parentsOf(column)).includes(column)),
      'inputs in the policy': declared?.in === 'policy',
      'inputs in properties': declared?.in === 'properties',
      'a declared table': declared?.tables.length,
      source_column: knownVia('source_column'),
      inputDatasetFields: knownVia('job fields'),
      "a feature's name": knownVia('feature name'),
      'a signature': signature && knownVia('run'),
      'possible inputs': possible.length,
      'no label': !label,
      'a label in a table that is read': readsLabelTable,
      'a label elsewhere': label && !readsLabelTable,
    },
  ]) {
    for (const [name, has] of Object.entries(each)) traits.set(name, Boolean(has || traits.get(name)));
  }
  return traits;
}
