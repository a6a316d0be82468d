// Ways to take one piece of evidence out of a list of records.
import type { AspectRecord } from '../../../dev/harness/estate.ts';
import { idOf } from './render.ts';

export interface Removal {
  /** The dataset or job that lost something. */
  urn: string;
  what: string;
  records: AspectRecord[];
}

const isSchema = ({ aspect }: AspectRecord) => aspect === 'schemaMetadata';
const hasSibling = (urn: string, records: AspectRecord[]) =>
  records.some((each) => each.aspect === 'siblings' && idOf(each.urn) === idOf(urn));

/** An entry holds all of a column's sources. Were they spread over several, nothing could tell that one had gone. */
export function columnLineageRemovals(records: AspectRecord[]): Removal[] {
  return records.flatMap((each, index) => {
    const { fineGrainedLineages: entries = [] } = each.value as { fineGrainedLineages?: object[] };
    const keeping = (what: string, fineGrainedLineages: object[]) => ({
      urn: each.urn,
      what,
      records: records.with(index, { ...each, value: { ...each.value, fineGrainedLineages } }),
    });
    return [
      ...entries.map((_, i) => keeping(`lineage entry ${i}`, entries.toSpliced(i, 1))),
      ...(entries.length > 1 ? [keeping('all column lineage', [])] : []),
    ];
  });
}

/** Of both siblings at once. */
export function schemaRemovals(records: AspectRecord[]): Removal[] {
  const urnsByTable = new Map(records.filter(isSchema).map(({ urn }) => [idOf(urn), urn]));
  return [...urnsByTable].map(([table, urn]) => ({
    urn,
    what: 'its schema',
    records: records.filter((each) => !isSchema(each) || idOf(each.urn) !== table),
  }));
}

/** Spares schemas that hold labels: the other sibling's counts in their place, so the labels leave no trace. */
export function siblingSchemaRemovals(records: AspectRecord[]): Removal[] {
  return records
    .filter((each) => isSchema(each) && hasSibling(each.urn, records))
    .filter(({ value }) => !/globalTags|glossaryTerms/.test(JSON.stringify(value)))
    .map((schema) => ({ urn: schema.urn, what: 'its schema', records: records.filter((each) => each !== schema) }));
}

function wholeRemovals(records: AspectRecord[]): Removal[] {
  return [...new Set(records.map(({ urn }) => urn))]
    .filter((urn) => urn.startsWith('urn:li:dataset:'))
    .map((urn) => ({ urn, what: 'all records', records: records.filter((each) => !each.urn.includes(urn)) }));
}

const names = (urn: string) => (each: AspectRecord) => JSON.stringify(each.value).includes(urn);

export function datasetRemovals(records: AspectRecord[]): Removal[] {
  return wholeRemovals(records).filter(({ urn, records: left }) => !hasSibling(urn, records) && left.some(names(urn)));
}

/**
 * Only where the other sibling still names it, since a mention off the walk is no trace of it. Nor is a dbt source's
 * lineage: dbt that was ingested alone looks the same.
 */
export function siblingRemovals(records: AspectRecord[]): Removal[] {
  const isTrace = ({ urn, aspect }: AspectRecord) => aspect === 'siblings' || !urn.includes('dataPlatform:dbt,');
  return wholeRemovals(records).filter(
    ({ urn, records: left }) =>
      hasSibling(urn, records) && left.filter((each) => idOf(each.urn) === idOf(urn) && isTrace(each)).some(names(urn)),
  );
}
